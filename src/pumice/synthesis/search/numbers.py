"""Numbers in the outputs that are a number of the inputs scaled, shifted, rounded or written in another style.

A printed number stands for an interval, so the examples leave a range of factors. The plainest one in it is taken.
"""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations, permutations

import polars as pl

from pumice.synthesis.measures import ARITHMETIC
from pumice.synthesis.program import OPERATIONS, Node
from pumice.synthesis.search.pool import EPSILON, MARGIN, Piece, Pieces, Pool, Values
from pumice.synthesis.tokens import items_of, pattern_of
from pumice.values.domains import compiled
from pumice.values.numerals import EXACT
from pumice.values.units import common_conversions

Interval = tuple[float, float]
_SOURCES = 40  # numbers that may be combined with the plainest
_CHECKED = 24  # fits of one target that are tried by writing their numbers
_NUMBER = re.compile(r"-?(?:[0-9]{1,3}(?:,[0-9]{3})+|[0-9]*)\.?[0-9]+(?:[eE][-+]?[0-9]+)?")
_MARKS = {",.": 0.0, ".,": 0.1, " ,": 0.25, " .": 0.25, "'.": 0.25}  # between thousands, and the point: their cost
# The cost of each, and how far below and above a printed number the true one may be, in last digits.
_ROUNDINGS = {"nearest": (0.0, -0.5, 0.5), "even": (0.15, -0.5, 0.5), "down": (0.3, 0.0, 1.0), "up": (0.45, -1.0, 0.0)}
_STEPS = 1e6, 1e5, 1e4, 1000, 500, 100, 60, 50, 30, 25, 15, 10, 5, 0.5, 0.25, 0.05  # that people round to
_USUAL_FACTORS = [Fraction(n) ** power for n in (2, 7, 10, 12, 24, 60, 100, 1000, 3600, 10**6) for power in (1, -1)]
_DIGIT = 0.13  # the cost of each digit in a factor


@dataclass(frozen=True)
class _Style:
    pattern: str
    cost: float
    units: list[float]  # the worth of the last digit that it may show, for each example


@dataclass(frozen=True)
class _Fit:
    cost: float
    lines: list[tuple[str, str]]  # scale and offset; several if the examples leave them open


def numbers_in(piece: Piece) -> list[float] | None:
    if not all(map(_NUMBER.fullmatch, piece.values)):
        return None
    numbers = [float(value.replace(",", "")) for value in piece.values]
    return numbers if all(abs(number) < 1e18 for number in numbers) else None


def number_sources(pieces: Pieces) -> list[Piece]:
    """The pieces that are numbers, and sums, differences, products and ratios of the plainest."""
    found = Pieces(piece for piece in pieces if numbers_in(piece) and not _is_fragment(piece))
    plainest = found.cheapest(4)
    for name in ARITHMETIC:
        for left, right in (combinations if name in ("plus", "times") else permutations)(plainest, 2):
            _add_combined(found, name, left, right)
    first = found.cheapest(_SOURCES)
    for left, right in ((a, b) for a in first[4:] for b in plainest[:3] if b.cost < 1.4 and a.cost < 2.3):
        for name in "plus", "minus", "times", "over":
            _add_combined(found, name, left, right)
            _add_combined(found, name, right, left)
    return found.cheapest(2 * _SOURCES)


def _is_fragment(piece: Piece) -> bool:
    """So many characters of a number are no quantity."""
    node = piece.options[0][1]
    is_cut = node[0] in ("head", "tail", "from", "through", "before", "after")
    return (is_cut and piece.cost > 1.7) or node[2:3] == ("digit",)


def _add_combined(found: Pieces, name: str, left: Piece, right: Piece) -> None:
    pairs = list(zip(numbers_in(left) or (), numbers_in(right) or (), strict=False))
    if pairs and (name not in ("over", "modulo") or all(b for _, b in pairs)):
        values = tuple(repr(ARITHMETIC[name](a, b)) for a, b in pairs)
        combined = left.then(values, right.cost - 0.5 + 0.3 * (name == "modulo"), name, right.options[0][1])
        if numbers_in(combined):
            found.add(combined)


def _targets(outputs: Values) -> Iterator[tuple[Values, Values, str]]:
    """Each number that the outputs have in the same place: as written, plainly, and with which marks."""
    seen = set()
    for marks in _MARKS:
        if marks != ",." and not any(
            re.search(f"[0-9][{marks.replace('.', '') if marks[1] == '.' else ','}][0-9]", o) for o in outputs
        ):
            continue
        group, point = map(re.escape, marks)
        pattern = (
            rf"(?:\B-)?(?:[0-9]{{1,3}}(?:{group}[0-9]{{3}})+(?![0-9])|[0-9]+)(?:{point}[0-9]+)?(?:[eE][-+]?[0-9]+)?"
        )
        lists = [re.findall(pattern, output) for output in outputs]
        for at in (0, -1, 1, 2)[: 2 * min(map(len, lists))]:
            if at < min(map(len, lists)) and (written := tuple(items[at] for items in lists), marks) not in seen:
                seen.add((written, marks))
                plain = tuple(text.replace(marks[0], "").replace(marks[1], ".") for text in written)
                if all(len(text) < 25 and abs(float(text)) < 1e100 for text in plain):
                    yield written, plain, marks


def _styles(written: Values, plain: Values, marks: str) -> Iterator[_Style]:
    figures, powers = zip(*(re.fullmatch(r"-?([0-9.]+)(.*)", text).groups() for text in plain), strict=True)  # type: ignore[union-attr]
    sizes = [abs(float(text)) for text in plain]
    decimals = [len(figure.partition(".")[2]) for figure in figures]
    digits = [len(f.replace(".", "").lstrip("0") if "." in f else f.strip("0")) for f in figures]
    leads = [math.floor(math.log10(size)) if size else 0 for size in sizes]
    least, most = min(decimals), max(decimals)
    if least < most and not any("." in figure and figure.endswith("0") for figure in figures):
        least = 0
    fixed = "." * (most > 0) + "0" * least + "#" * (most - least)
    if any(powers):
        power = min(powers, key=len).replace("-", "")
        power = power[:1] + "+" * ("+" in "".join(powers)) + "0" * len(power[1:].lstrip("+"))
        yield _Style(f"0{fixed}{power}", 0.15 * (least < most), [10.0 ** (lead - most) for lead in leads])
        yield _Style(EXACT + power, 0.12, [10.0 ** (lead - 12) for lead in leads])
        return
    group = "#,##" * any(marks[0] in text for text in written)
    width = (
        min(len(figure.partition(".")[0]) for figure in figures) if any(re.match("0[0-9]", f) for f in figures) else 1
    )
    yield _Style(
        group + "0" * width + fixed, 0.3 * (least < most) + 0.15 * (most == 0 or most > 3), [10.0**-most] * len(sizes)
    )
    if width == 1:
        yield _Style(group + EXACT, 0.0 if most == 0 or least < most else 0.15, [10.0 ** (lead - 12) for lead in leads])
        count = max(*digits, 1)
        units = [10.0 ** (lead + 1 - count) for lead in leads]
        yield _Style(group + "@" + "#" * (count - 1), 0.45, units)
        yield _Style(group + "@" * count, 0.6, units)
        if least:
            yield _Style(f"{group}0.{'0' * least}{'#' * (9 - least)}", 0.15, [1e-9] * len(sizes))


def _plainest(low: float, high: float) -> tuple[str, int, bool]:
    """The number with fewest digits in a range, their count, and whether chance would hardly have put it there."""
    if low <= 0 <= high:
        return "0", 0, True
    for digits in range(1, 16):
        if low <= (number := float(f"{(low + high) / 2:.{digits}g}")) <= high:
            break
    last_digit = 10.0 ** (math.floor(math.log10(abs(number))) + 1 - digits)
    return f"{number:.15g}", digits, high - low < last_digit / 8


def _common(intervals: Sequence[Interval]) -> Interval | None:
    low, high = max(min(each) for each in intervals), min(max(each) for each in intervals)
    return (low, high) if low <= high else None


def _factors(low: float, high: float, deep: bool) -> Iterator[tuple[float, list[str]]]:
    """The cost of each way to name a factor in a range, and the factors that it leaves."""
    if low <= 0 <= high:
        return
    factor, digits, sure = _plainest(low, high)
    divisor, divisor_digits, sure_divisor = _plainest(1 / high, 1 / low)
    if sure:
        yield _DIGIT * digits, [factor]
    elif usual := [str(each) for each in _USUAL_FACTORS if low <= each <= high]:
        yield _DIGIT, usual
    if sure_divisor and divisor_digits < digits:
        yield _DIGIT * (divisor_digits + 1), [f"1/{divisor}" if divisor.isdigit() else str(1 / Fraction(divisor))]
    if min(digits, divisor_digits) > 2 or not (sure or sure_divisor):
        close = deep and high - low < abs(low) / 200
        known = [c.scale for c in common_conversions() if not c.offset and low <= c.scale <= high] if close else []
        if known:
            yield 3 * _DIGIT, [repr(scale) for scale in known[:3]]
        elif not sure:
            inside = (high - low) / 1000
            yield _DIGIT * (digits + 2), [factor, f"{low + inside:.15g}", f"{high - inside:.15g}"]


def _slopes(xs: list[float], bounds: list[Interval]) -> Interval | None:
    pairs = ((xs[a] - xs[b], bounds[a], bounds[b]) for a, b in permutations(range(len(xs)), 2) if xs[a] > xs[b])
    return _common([((right[0] - left[1]) / run, (right[1] - left[0]) / run) for run, right, left in pairs])


def _fits(xs: list[float], bounds: list[Interval], evidence: float, deep: bool) -> Iterator[_Fit]:
    """The lines through all the bounds that take fewer digits to state than the outputs give as `evidence`."""

    def offsets(scale: float) -> Interval | None:
        return _common([(low - scale * x, high - scale * x) for x, (low, high) in zip(xs, bounds, strict=True)])

    if (shift := offsets(1)) and shift[0] <= 0 <= shift[1]:
        yield from [_Fit(0, [("1", "0")])] * (evidence > 0.4)
        return
    if len(set(xs)) < 2:
        return
    if shift and (plain := _plainest(*shift))[1] < evidence - 0.5:
        yield _Fit(0.65 + _DIGIT * plain[1], [("1", plain[0])])
    ratios = _common([(low / x, high / x) for x, (low, high) in zip(xs, bounds, strict=True) if x])
    if ratios and all(x or low <= 0 <= high for x, (low, high) in zip(xs, bounds, strict=True)):
        for cost, scales in _factors(*ratios, deep):
            if cost / _DIGIT < evidence - 0.5:
                yield _Fit(0.6 + cost, [(scale, "0") for scale in scales])
        return
    if not (slopes := _slopes(xs, bounds)) or (len(set(xs)) < 3 and evidence < 4):
        return
    for cost, scales in _factors(*slopes, deep):
        if len(scales) == 1 and (shift := offsets(float(Fraction(scales[0])))):
            offset, digits, _ = _plainest(*shift)
            if cost / _DIGIT + digits < evidence - 1.5:
                yield _Fit(1.15 + cost + _DIGIT * digits, [(scales[0], offset)])
    for scale, zero in common_conversions() if deep and slopes[1] - slopes[0] < abs(slopes[0]) / 5 else ():
        if zero and (shift := offsets(scale)) and shift[0] <= zero <= shift[1]:
            yield _Fit(0.6 + 3 * _DIGIT, [(repr(scale), repr(zero))])


def _evidence(plain: Values) -> float:
    """How many digits the outputs give away."""
    digits = [len(re.sub(r"[eE].*|\D", "", text).strip("0")) or 0.5 for text in set(plain)]
    numbers, decimals = list(map(float, plain)), max(len(text.partition(".")[2]) for text in plain)
    # The leading digits that they all share are given only once.
    differing = math.log10(1 + (max(numbers) - min(numbers)) * 10**decimals)
    return sum(digits) if "e" in plain[0].lower() else min(sum(digits), 0.5 + differing * len(digits))


def _bounds(ys: list[float], units: list[float], rounding: str) -> list[Interval]:
    _, below, above = _ROUNDINGS[rounding]
    bounds = []
    for y, unit in zip(ys, units, strict=True):
        slack = 4e-15 * abs(y)
        low, high = abs(y) + below * unit - slack, abs(y) + above * unit + slack
        bounds.append((low, high) if y >= 0 else (-high, -low))
    return bounds


def _candidates(
    source: Piece, written: Values, plain: Values, marks: str, styles: list[_Style], deep: bool
) -> Iterator[tuple[float, list[list[str]]]]:
    """Costs, each with the arguments of `number` for its rivals."""
    if not (xs := numbers_in(source)):
        return
    ys = list(map(float, plain))
    # Among the many things that an input could be made into, one fits by chance.
    evidence = _evidence(plain) - 1.5 * max(source.cost - 1.45, 0)
    # No line goes through the outputs at the loosest reading of them, and so none at any other.
    loosest = [
        (y - unit, y + unit)
        for y, unit in zip(ys, map(max, zip(*(style.units for style in styles), strict=True)), strict=True)
    ]
    if len(set(xs)) > 1 and not _slopes(xs, loosest):
        return
    for style in styles:
        for rounding, (rounding_cost, _, _) in (
            _ROUNDINGS.items() if EXACT not in style.pattern else [("nearest", (0, 0, 0))]
        ):
            for fit in _fits(xs, _bounds(ys, style.units, rounding), evidence, deep and source.cost < 2.6):
                cost = 0.2 + _MARKS[marks] + style.cost + rounding_cost + fit.cost
                yield cost, [[*line, style.pattern, marks, rounding] for line in fit.lines]


def offer_numbers(pool: Pool, sources: list[Piece], bound: float) -> None:
    for written, plain, marks in _targets(pool.outputs):
        known = pool.by_values.get(written)
        limit = min(bound, known.cost + MARGIN if known else math.inf)
        styles = list(_styles(written, plain, marks))
        tried = [each for each in sources if each.cost + 0.2 <= limit]
        tried += _rounded_sources(tried[:3], list(map(float, plain)))
        found = [
            (source.cost + cost, at, cost, rivals)
            for at, source in enumerate(tried)
            for cost, rivals in _candidates(source, written, plain, marks, styles, limit > 2)
        ]
        for total, at, cost, rivals in sorted(found)[:_CHECKED]:
            if total > limit + EPSILON:
                break
            right = [each for each in rivals if _written(tried[at].values, each) == written]
            for arguments in right:
                piece = tried[at].then(written, cost, "number", *arguments)
                pool.keep(_guarded(pool, piece))
                limit = min(limit, total + MARGIN)


def _written(values: Values, arguments: list[str]) -> Values:
    return tuple(OPERATIONS["number"].many(pl.Series(values), *arguments))  # type: ignore[misc]


def _rounded_sources(sources: list[Piece], ys: list[float]) -> list[Piece]:
    """The sources as a count of steps, where the outputs are all multiples of one, and what is left over."""
    made = []
    for source in sources:
        xs = numbers_in(source) or []
        for step in _STEPS:
            if all(abs(y / step - round(y / step)) < 1e-9 and abs(x - y) < step for x, y in zip(xs, ys, strict=True)):
                for rounding in "nearest", "down", "up":
                    arguments = [str(1 / Fraction(str(step))), "0", "0", ",.", rounding]
                    if None not in (values := _written(source.values, arguments)):
                        made.append(source.then(values, 0.1 + _ROUNDINGS[rounding][0], "number", *arguments))
                break
        for size in 12, 16, 24, 60, 100, 1000:
            if all(0 <= y < size for y in ys) and any(x >= size for x in xs):
                made.append(source.then(tuple(repr(x % size) for x in xs), 0.7, "modulo", str(size)))
    return made


def _guarded(pool: Pool, piece: Piece) -> Piece:
    """A factor holds for one unit, and a sign may stand apart. What every example has beside its number, a row must."""
    for source in pool.inputs:
        rests = {compiled(pattern_of("number")).sub("", text) for text in source.values}
        if len(rests) == 1 and len(words := items_of(rest := rests.pop(), "letters")) < 3 and rest.strip(" .,:/-"):
            stem = words[0].removesuffix("s") if words and len(words[0]) > 3 else ""
            bare: Node = ("replace", source.options[0][1], "number", "")
            test = (
                ("has", bare, "=" + stem) if stem else ("equals", ("replace", bare, "space", ""), "".join(rest.split()))
            )
            return Piece(piece.values, [(cost, ("if", test, node)) for cost, node in piece.options])
    return piece
