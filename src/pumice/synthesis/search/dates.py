"""Dates in the inputs, perhaps moved, whose fields are in the outputs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations, islice, product

import polars as pl

from pumice.synthesis.measures import MOVES, moved
from pumice.synthesis.operations import agreed
from pumice.synthesis.program import OPERATIONS, Node
from pumice.synthesis.search.assembly import Spelling
from pumice.synthesis.search.pool import MARGIN, Piece, Pieces, Pool, Values, best_options
from pumice.values.calendar import Order, can_show, outline, plan_for, read_dates

FIELD = "field of date"  # stands in a program only until `merged` has made formats of the fields
# The cost of each field, and of each order of reading: the usual ones are cheapest.
_FIELDS = {
    **dict.fromkeys(
        ["%Y", "%m", "%-m", "%d", "%-d", "%B", "%b", "%H", "%-H", "%I", "%-I", "%M", "%S", "%p", "%P"], 0.2
    ),
    **dict.fromkeys(["%y", "%A", "%a", "%s", "%3f", "%6f"], 0.35),
    **dict.fromkeys(["%q", "%V", "%-V", "%j", "%-j", "%u", "%w", "%G", "%e"], 0.7),
}
_ORDERS: dict[Order, float] = {"mdy": 0.4, "dmy": 0.4, "ymd": 0.7}
_SOURCES = 5  # dates of a row that are tried
_DAY = 86_400  # seconds


@dataclass(frozen=True)
class DateSource:
    piece: Piece  # its nodes are `date` operations that lack their format
    read: pl.DataFrame

    @property
    def node(self) -> Node:
        return agreed([node for _, node in self.piece.options])

    def fields(self) -> dict[str, Values]:
        shown = self.read.select(
            pl.when(can_show(code)).then(pl.col("moment").dt.to_string(code)).alias(code) for code in _FIELDS
        )
        return {code: tuple(values) for code, values in shown.to_dict(as_series=False).items() if None not in values}

    def as_seconds(self) -> Piece:
        return Piece(
            tuple(map(str, self.read["moment"].dt.epoch("s"))), [(c, (*n, "%s")) for c, n in self.piece.options]
        )


def _readings(values: Values) -> Iterator[tuple[Order, pl.DataFrame]]:
    known: dict[object, pl.DataFrame] = {}
    for order in _ORDERS:
        plans = tuple(plan_for(outline(value.strip()), order) for value in values)
        if None not in plans:
            if plans not in known:
                known[plans] = read_dates(pl.Series(values), order)
            if not known[plans]["moment"].has_nulls():
                yield order, known[plans]


def date_sources(pieces: Sequence[Piece]) -> list[DateSource]:
    """`pieces` come cheapest first. A part of a date that is already found tells nothing new."""
    found, reads, wholes = Pieces(), dict[Values, pl.DataFrame](), list[str]()
    dated = (piece for piece in pieces if all(plan_for(outline(value.strip()), "mdy") for value in piece.values))
    for piece in islice(dated, 2 * _SOURCES):
        if any(piece.values[0] in whole for whole in wholes):
            continue
        for order, read in _readings(piece.values):
            wholes.append(piece.values[0])
            key = tuple(map(str, read["moment"]))
            reads.setdefault(key, read)
            found.add(piece.then(key, _ORDERS[order], "date", order, ""))
    return [DateSource(piece, reads[piece.values]) for piece in found.cheapest(_SOURCES)]


def moved_sources(source: DateSource, outputs: Values) -> Iterator[DateSource]:
    """The source moved so that it may be the date which each output is."""
    start = source.read["moment"]
    moves = ["to UTC"] if not source.read["offset"].has_nulls() else []
    for _, read in _readings(outputs):
        seconds = (read["moment"] - start).dt.total_seconds()
        if not read["pattern"].str.contains("%d").any():
            seconds = (seconds + _DAY // 2) % _DAY - _DAY // 2
        elif not read["pattern"].str.contains("%[HI]").any():
            seconds = (read["moment"] - start.dt.truncate("1d")).dt.total_seconds()
        months = [12 * moments.dt.year() + moments.dt.month() for moments in (read["moment"], start)]
        if seconds.n_unique() == 1:
            size, unit = next((s, u) for s, u in ((_DAY, "d"), (3600, "h"), (60, "m"), (1, "s")) if not seconds[0] % s)
            moves += [f"{seconds[0] // size}{unit}"] * bool(seconds[0])
        if (apart := months[0] - months[1]).n_unique() == 1 and apart[0]:
            moves.append(f"{apart[0]}mo")
        if seconds.n_unique() > 1:
            moves += [move for move in MOVES if move != "to UTC"]
    for move in dict.fromkeys(moves):
        options = [(cost + 0.6, (*node[:3], move)) for cost, node in source.piece.options]
        yield DateSource(Piece(source.piece.values, options), moved(source.read, move))


def spans_between(sources: Sequence[DateSource]) -> Iterator[Piece]:
    """Dates as numbers: the seconds of one, and the seconds between two."""
    seconds = [source.as_seconds() for source in sources if source.read.select(can_show("%s").all()).item()]
    yield from seconds
    for early, late in combinations(seconds, 2):
        for left, right in (late, early), (early, late):
            values = tuple(str(int(a) - int(b)) for a, b in zip(left.values, right.values, strict=True))
            options = [
                (a + b - 1, ("minus", x, y)) for (a, x), (b, y) in product(left.options, right.options) if x[2] == y[2]
            ]
            if options:
                yield (span := Piece(values, best_options(options)))
                for unit in 60, 3600, _DAY:
                    yield span.then(tuple(repr(int(value) / unit) for value in values), 0.1, "over", str(unit))


def field_pieces(pool: Pool, source: DateSource) -> Iterator[Piece]:
    """Each is cheap: the cost of reading the date is paid once."""
    for code, values in source.fields().items():
        if pool.may_use(values):
            yield Piece(values, [(_FIELDS[code], (FIELD, code))])
            alone = Piece(values, [(_FIELDS[code], _formatted(source.node, [code]))])
            for name in ("upper", "lower") if code in ("%B", "%b", "%A", "%a") else ("ordinal",) * (code == "%-d"):
                yield alone.then(tuple(map(OPERATIONS[name].one, values)), 0.15, name)  # type: ignore[arg-type]


def _formatted(dates: Node, patterns: Sequence[str]) -> Node:
    return agreed(
        [(*date, pattern) for pattern in patterns for date in (dates[1:] if dates[0] == "agreed" else [dates])]
    )


def merged(spelling: Spelling, source: DateSource) -> Spelling:
    """Make one format of each run of fields and the constants among them."""
    result: list[list[Node]] = []
    run: list[list[Node]] = []
    end: list[Node] = [("end",)]
    for part in [*spelling.parts, end]:
        if part[0][0] == FIELD or isinstance(part[0], str):
            run.append(part)
            continue
        if any(each[0][0] == FIELD for each in run):
            choices = [
                [
                    n.replace("%", "%%") if isinstance(n, str) else n[1]
                    for n in each
                    if isinstance(n, str) or n[0] == FIELD
                ]
                for each in run
            ]
            patterns = best_options((_oddness(text), text) for text in map("".join, islice(product(*choices), 512)))
            written = _formatted(source.node, [str(text) for _, text in patterns])
            run = [[_unwrapped(written, str(patterns[0][1]), source)]]
        result += [*run, [rival for rival in part if rival[0] != FIELD]]
        run = []
    return Spelling(spelling.cost + source.piece.cost, result[:-1], [max(spelling.prices)] * len(result[:-1]))


def _unwrapped(node: Node, pattern: str, source: DateSource) -> Node:
    """A count of seconds that is shown as a clock must not go round it."""
    text, limit = source.piece.options[0][1][1], _DAY if re.search("%-?[HI]", pattern) else 3600
    is_span = text[0] == "from unix seconds" and (source.read["moment"].dt.epoch("s") < limit).all()
    return ("if", ("is at least", str(limit - 1), text[1]), node) if is_span else node


def _oddness(pattern: str) -> float:
    """How far a format is from those that people use, where the examples fit several."""
    has = [bool(re.search(each, pattern)) for each in ("%[pP]", "%-?I", "%-?H", "%-[dm]", "%[dm]", "%[bB]")]
    half_day, twelve, twenty_four, bare, padded, named = has
    signs = [half_day and twenty_four, twelve and not half_day, bare and padded, bare and not named, "%-H" in pattern]
    return 2 * MARGIN * (sum(signs) + (bare and padded))
