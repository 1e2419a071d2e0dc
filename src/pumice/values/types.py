"""A column's type, as a view of its text: nothing is converted, and a value that misfits stays."""

import ipaddress
import re
from dataclasses import dataclass, replace
from typing import Literal

import polars as pl

from pumice.values.dates import has_date, has_time, possible_formats, read_moments, spelled_out
from pumice.values.domains import IPV4
from pumice.values.numbers import DecimalMark, number_values, read_numbers, unit_key
from pumice.values.shapes import shape_of

TypeName = Literal[
    "empty", "integer", "decimal", "date", "time", "datetime", "boolean", "code",
    "ip", "email", "url", "category", "text",
]  # fmt: skip

MOST = 0.75  # the share of values that must fit; the tables that come here are dirty
TRUE_WORDS, FALSE_WORDS = ("true", "yes", "y", "t", "on"), ("false", "no", "n", "f", "off")
_PATTERNS: dict[TypeName, str] = {
    "ip": f"^{IPV4}$",
    "email": r"^[^@\s,;]+@[^@\s,;.]+(?:\.[^@\s,;.]+)+$",
    "url": r"^(?:[A-Za-z][A-Za-z0-9+.-]*://|www\.)\S+$",
}
_CODE_WORDS = {"zip", "zipcode", "postcode", "postal", "phone", "telephone", "fax", "mobile", "code", "sku", "isbn"}
_ID_WORDS = {"id", "no", "nr", "number", "key", "ref"}


@dataclass(frozen=True)
class ValueType:
    name: TypeName
    format: str | None = None  # strftime, for dates and times
    rival_format: str | None = None  # fits as well: nothing in the column tells day from month
    decimal_mark: DecimalMark = "."
    unit: str | None = None

    @property
    def is_number(self) -> bool:
        return self.name in ("integer", "decimal")

    @property
    def is_strict(self) -> bool:
        """Whether a value can misfit."""
        return self.name not in ("empty", "code", "category", "text")

    @property
    def label(self) -> str:
        return {"ip": "IP address", "email": "e-mail", "url": "URL", "text": "free text"}.get(self.name, self.name)

    @property
    def detail(self) -> str:
        """The format, in words."""
        formats = " or ".join(spelled_out(pattern) for pattern in (self.format, self.rival_format) if pattern)
        return ", ".join(filter(None, [formats, "decimal comma" * (self.decimal_mark == ","), self.unit]))

    def read(self, text: pl.Series) -> pl.Series:
        """Each text as a number, a moment or itself; null where it does not fit."""
        text = text.str.strip_chars()
        if self.is_number:
            return number_values(text, self.decimal_mark, self.unit)
        if self.format:
            return read_moments(text, self.format)
        if self.name == "boolean":
            return text.set(~text.str.to_lowercase().is_in([*TRUE_WORDS, *FALSE_WORDS, "0", "1"]), None)
        if self.name not in _PATTERNS:
            return text
        fits = text.str.contains(_PATTERNS[self.name])
        if self.name == "ip":
            colons = text.filter(text.str.contains("^[0-9A-Fa-f]*:[0-9A-Fa-f]*:")).unique()
            fits |= text.is_in([value for value in colons if _is_ipv6(value)])
        return text.set(~fits, None)


def _is_ipv6(text: str) -> bool:
    try:
        ipaddress.IPv6Address(text)
    except ValueError:
        return False
    return True


def name_words(name: str) -> set[str]:
    """The words of a column's name.

    >>> sorted(name_words("billingZip_2"))
    ['billing', 'zip']
    """
    return {word.lower() for word in re.findall("[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)}


def infer_type(name: str, sample: pl.Series, repeats: bool) -> ValueType:
    """The type of a column from a sample of its values. `repeats` says that few are distinct.

    >>> infer_type("paid", pl.Series(["31 Jan 2024", "1 Feb 2024"]), False).detail
    'DD Mon YYYY'
    """
    if sample.is_empty():
        return ValueType("empty")
    sample = sample.str.strip_chars()
    has_digit = _share(sample.str.contains(r"\d"))
    if has_digit < MOST and _is_boolean(sample):
        return ValueType("boolean")
    if has_digit >= MOST and (strict := _number_type(name, sample) or _moment_type(sample)):
        return strict
    for candidate in map(ValueType, _PATTERNS):
        if _share(candidate.read(sample).is_not_null()) >= MOST:
            return candidate
    if has_digit >= MOST and _share(sample.str.contains(r"\p{L}{3}.*\s|\s.*\p{L}{3}")) < 1 - MOST:
        return ValueType("code")
    return ValueType("category" if repeats else "text")


def _share(flags: pl.Series) -> float:
    return int(flags.sum()) / len(flags)


def _is_boolean(sample: pl.Series) -> bool:
    words = sample.str.to_lowercase()
    yes, no = _share(words.is_in(TRUE_WORDS)), _share(words.is_in(FALSE_WORDS))
    # N alone may be north, and F female.
    return yes + no >= 0.9 and (min(yes, no) > 0 or _share(words.str.len_chars() > 1) >= MOST)


def _number_type(name: str, sample: pl.Series) -> ValueType | None:
    plain = not sample.cast(pl.Float64, strict=False).has_nulls()
    found = ValueType("integer") if plain else _number_dress(sample)
    numbers = found.read(sample).drop_nulls()
    if len(numbers) < MOST * len(sample):
        return None
    if found.unit is None and _are_identifiers(name, sample):
        return ValueType("code")
    # 10.00 is a decimal; 10.0 is how a program that knows only floats writes an integer.
    in_cents = sample.str.contains(f"[{found.decimal_mark}][0-9]{{2}}").any()
    return found if not in_cents and (numbers == numbers.floor()).all() else replace(found, name="decimal")


def _number_dress(sample: pl.Series) -> ValueType:
    """The decimal mark and the unit under which most of a sample reads as numbers."""
    marks: list[DecimalMark] = [".", ","] if sample.str.contains(",", literal=True).any() else ["."]
    readings = {mark: read_numbers(sample, mark).drop_nulls("number") for mark in marks}
    mark = max(marks, key=lambda mark: readings[mark].height)
    unit = readings[mark].select(unit_key(pl.col("unit")).drop_nulls().mode().sort().first()).item()
    # A few letters after numbers are typos or house numbers. A currency or a percent sign is meant.
    meant = 4 * readings[mark]["unit"].count() >= readings[mark].height or (unit and not unit.isalpha())
    return ValueType("integer", decimal_mark=mark, unit=unit if meant else None)


def _are_identifiers(name: str, sample: pl.Series) -> bool:
    """Digits that name something: adding them up, or dropping a leading zero, would be wrong."""
    if _share(sample.str.contains(r"^0[0-9]|^\+?[0-9]{16,}$")) >= 0.02:
        return True
    words = name_words(name)
    if not words & (_CODE_WORDS | _ID_WORDS) or _share(sample.str.contains(r"^\+?[0-9 ]+$")) < MOST:
        return False
    lengths = sample.str.len_chars()
    width = lengths.mode().sort()[-1]
    fixed_width = width >= 5 and _share(lengths == width) >= 0.9
    return bool(words & _CODE_WORDS or (words & _ID_WORDS and fixed_width))


def _moment_type(sample: pl.Series) -> ValueType | None:
    """Dates may be in several formats; the commonest is the column's."""
    dated = sample.filter(sample.str.contains("[0-9][-/.:][0-9]|[0-9][-/ ]?[A-Za-z]{3}|[A-Za-z]{3} [0-9]"))
    if len(dated) < MOST * len(sample):
        return None
    examples = dated.to_frame("value").group_by(shape=shape_of(pl.col("value"))).agg(pl.len(), pl.min("value"))
    commonest = examples.sort("len", "shape", descending=True).head(20)["value"]
    formats = dict.fromkeys(pattern for example in commonest for pattern in possible_formats(example))
    fits = {pattern: read_moments(sample, pattern).is_not_null() for pattern in formats}
    if not fits or _share(pl.select(pl.any_horizontal(fits.values())).to_series()) < MOST:
        return None
    best = max(fits, key=lambda pattern: fits[pattern].sum())
    swapped = best.replace("%d", "%_").replace("%m", "%d").replace("%_", "%m")
    kind: TypeName = "time" if not has_date(best) else "datetime" if has_time(best) else "date"
    return ValueType(kind, best, swapped if swapped in fits and swapped != best else None)


def settle_day_and_month(found: ValueType, values: pl.Series) -> ValueType:
    """Choose between day first and month first by all the column's values, or leave both standing."""
    if not (found.format and found.rival_format):
        return found
    rival = replace(found, format=found.rival_format, rival_format=None)
    lead = found.read(values).count() - rival.read(values).count()
    return found if lead == 0 else replace(found, rival_format=None) if lead > 0 else rival
