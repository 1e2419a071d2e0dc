"""The structure of a column: the sequence of domains that describes its values in the fewest bits.

This is the minimum description length method of Potter's Wheel (Raman and Hellerstein, 2001). A value that fits costs
only the bits that its domains leave open. One that does not is spelled out in full, and is a discrepancy.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import polars as pl

from pumice.model.functions import UserFunction, user_functions
from pumice.values.domains import PATTERNS, compiled, escaped
from pumice.values.shapes import shape_of

TEXT = "text"
_ANY_BITS, _PART_BITS = 7.0, 8.0
_NAMED = "UUID", "MAC address", "IP address", "URL", "e-mail address", "date", "time"
# The bits that a character takes. A named domain is so narrow that a value in it says little more.
_BITS = {
    **dict.fromkeys(_NAMED, 1.0),
    **{"digits": 3.32, "number": 3.5, "hex digits": 4.2, "space": 0.0, "letters": 5.7, "letters and digits": 5.95},
    **{"capitals": 4.7, "small letters": 4.7, "capitalised word": 4.7, "words": 5.75, "word": 6.55, TEXT: _ANY_BITS},
}
# Each way to cut a value into parts. What no domain takes is a constant.
_GRAINS = [
    (*_NAMED, "digits", "capitalised word", "capitals", "small letters"),
    (*_NAMED, "number", "words"),
    ("digits", "letters"),
    ("digits", "words"),
    ("hex digits",),
    ("letters and digits",),
    ("word",),
]
_SAMPLE, _SHAPES, _LONGEST, _MOST_PARTS = 250, 8, 200, 16
_MOST_STRUCTURES, _LEAST_SHARE = 3, 0.05


@dataclass(frozen=True)
class Part:
    domain: str  # "" for a mark between the others
    constant: str | None = None
    length: int | None = None
    bounds: tuple[int, int] | None = None  # of the sampled numbers
    own: UserFunction | None = None

    @property
    def pattern(self) -> str:
        if self.constant is not None:
            return escaped(self.constant)
        general = f"(?:{self.own.domain})" if self.own else "(?s:.+?)" if self.domain == TEXT else PATTERNS[self.domain]
        return f"{general[:-1]}{{{self.length}}}" if self.length else general

    @property
    def bits(self) -> float:
        return 0.0 if self.constant is not None else 0.5 if self.own else _BITS[self.domain]

    def __str__(self) -> str:
        if self.constant is not None:
            return self.constant
        size = f"{self.length} " if self.length else ""
        name = self.domain.removesuffix("s") if self.length == 1 else self.domain
        return f"<{size}{name}{' {}-{}'.format(*self.bounds) if self.bounds else ''}>"


@dataclass(frozen=True)
class Structure:
    parts: tuple[Part, ...]
    share: float = 1.0  # of the column's values

    def __str__(self) -> str:
        return "".join(map(str, self.parts))

    @property
    def pattern(self) -> str:
        return "".join(part.pattern for part in self.parts)

    @cached_property
    def _groups(self) -> str:
        return "".join(f"({part.pattern})" for part in self.parts)

    @property
    def is_free_text(self) -> bool:
        return [part.domain for part in self.parts] == [TEXT]

    def parse(self, value: str) -> tuple[str, ...] | None:
        found = compiled(self._groups).fullmatch(value)
        if not found or not all(
            _is_in(part.own, text) for part, text in zip(self.parts, found.groups(), strict=True) if part.own
        ):
            return None
        return found.groups()

    def fits(self, values: pl.Series) -> pl.Series:
        fitting = values.str.contains(f"^{self.pattern}$")
        if any(part.own for part in self.parts):
            return values.is_in([value for value in values.filter(fitting).unique() if self.parse(value)])
        return fitting


def _is_in(domain: UserFunction, text: str) -> bool:
    try:
        return domain.call(text) not in (None, False)
    except Exception:  # it is tried on every column
        return False


def _cut(value: str, grain: Sequence[Part]) -> tuple[Part, ...]:
    parts, at = list[Part](), 0
    while at < len(value) and len(parts) <= _MOST_PARTS:
        matches = ((part, compiled(part.pattern).match(value, at)) for part in grain)
        taken = next(((p, m) for p, m in matches if m and m[0] and (not p.own or _is_in(p.own, m[0]))), None)
        parts.append(taken[0] if taken else Part("", value[at]))
        at = taken[1].end() if taken else at + 1
    return tuple(parts)


def _candidates(examples: Sequence[str]) -> Iterator[tuple[Part, ...]]:
    own = [Part(each.name, own=each) for each in user_functions() if each.domain]
    yield (rest := Part(TEXT),)
    for at, grain in enumerate(_GRAINS):
        domains = own * (at < 2) + [Part(name) for name in grain]
        for parts in dict.fromkeys(_cut(example[:_LONGEST], domains) for example in examples):
            yield from [parts] * (len(parts) <= _MOST_PARTS)
            if at == 1 and len(parts) > 3:  # only one end may be regular
                yield from ((*parts[:2], rest), (*parts[:4], rest), (rest, *parts[-2:]))


def _with_parameters(part: Part, texts: Counter[str]) -> Part:
    total = texts.total()
    if part.constant is not None or part.own or part.domain in (*_NAMED, TEXT) or total < 5:
        return part
    lengths: Counter[int] = Counter()
    for text, count in texts.items():
        lengths[len(text)] += count
    ((length, usual),) = lengths.most_common(1)
    # Where some numbers are padded with zeros, a short one has lost them.
    padded = part.domain == "digits" and any(len(text) == length > 1 and text[0] == "0" for text in texts)
    is_fixed = usual >= 0.6 * total if padded else total - usual <= 0.02 * total + (total >= 15)
    if is_fixed and part.domain not in ("number", "words", "capitalised word"):
        part = replace(part, length=length)
    if len(texts) == 1:
        return replace(part, constant=next(iter(texts)))
    if part.domain == "digits" and not padded and max(lengths) < 19:
        numbers = [int(text) for text in texts if part.length in (None, len(text))]
        part = replace(part, bounds=(min(numbers), max(numbers)))
    return part


def _described(parts: tuple[Part, ...], counts: Mapping[str, int], general: bool) -> tuple[float, Structure]:
    """The bits for a structure and all the values, and that structure with its parameters."""
    structure, columns = Structure(parts), [Counter[str]() for _ in parts]
    bits, fitting, total = 0.0, 0, sum(counts.values())
    for value, count in counts.items():
        if texts := structure.parse(value):
            fitting += count
            for column, text in zip(columns, texts, strict=True):
                column[text] += count
        else:
            bits += count * (_ANY_BITS * len(value) + 4)
    if not fitting or (general and fitting < total):
        return math.inf, structure
    parts = parts if general else tuple(map(_with_parameters, parts, columns))
    for part, column in zip(parts, columns, strict=True):
        sizes = list(map(len, column))
        choice = 0 if part.length else math.log2(max(sizes) - min(sizes) + 1)
        bits += _PART_BITS + _ANY_BITS * len(part.constant or "")
        bits += sum(count * (part.bits * len(text) + choice) for text, count in column.items())
    bits -= sum(count * math.log2(count / total) for count in (fitting, total - fitting) if count)
    return bits, Structure(parts)


def best_structure(counts: Mapping[str, int], examples: Sequence[str], general: bool = False) -> Structure:
    """The best of the structures that the examples suggest. A `general` one fits every value, and has no parameters.

    >>> values = [f"INV-{n:04}/{2000 + n % 25}" for n in range(40)]
    >>> print(best_structure(dict.fromkeys(values, 1), values[:1]))
    INV-<4 digits>/<4 digits 2000-2024>
    """
    described = (_described(parts, counts, general) for parts in dict.fromkeys(_candidates(examples)))
    return min(described, key=lambda each: each[0])[1]


def structures_of(sample: pl.Series) -> list[Structure]:
    """A column's structure, then those of the values that it leaves over, if they are many."""
    left, found = sample.str.strip_chars().alias("value"), list[Structure]()
    while len(left) > (_LEAST_SHARE * len(sample) + 1) * bool(found) and len(found) < _MOST_STRUCTURES:
        few = left.head(_SAMPLE).str.head(_LONGEST).to_frame()
        shapes = few.group_by(shape=shape_of(pl.col("value")), maintain_order=True).agg(pl.first("value"), pl.len())
        examples = shapes.sort("len", descending=True, maintain_order=True)["value"].head(_SHAPES)
        structure = best_structure(Counter(few["value"].to_list()), examples.to_list())
        fits = structure.fits(left)
        if found and (structure.is_free_text or fits.sum() < _LEAST_SHARE * len(sample)):
            break
        found.append(replace(structure, share=int(fits.sum()) / len(sample)))
        left = left.filter(~fits)
    return sorted(found, key=lambda structure: -structure.share)
