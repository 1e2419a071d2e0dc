"""Rules on single columns that new good rows will very likely keep: never empty, one of a list, not negative.

A sample proposes them, and one pass over the table drops each that any row breaks. A list is proposed only if no member
is rare, since it is the rare values that foretell unseen ones (Good, 1953). The least or greatest value is never a
bound: of two like tables, the second has a new greatest value half of the time.
"""

from collections.abc import Iterator, Sequence
from itertools import permutations

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, cells_of, column
from pumice.rules.checking.scales import TYPE_SAMPLE, Scales
from pumice.rules.checking.violations import Cells
from pumice.rules.discovery.listing import Listing
from pumice.rules.language import OneOf, Range, Required, Rule
from pumice.rules.predicates import Cell, Constant
from pumice.values.calendar import MONTHS
from pumice.values.cells import text_view
from pumice.values.spelling import SUBSTITUTION, TWO_EDITS, coincidence
from pumice.values.types import infer_type, name_words

_MOST_LINES = {Required.kind: 20, OneOf.kind: 10, Range.kind: 10}  # a person must read them
KINDS = tuple(_MOST_LINES)
_FEWEST_ROWS = 100  # by the rule of three, these put the share of rows that break a rule under 3%
_SAMPLE_ROWS = 5000  # has some 50 rows of the rarest member that a list may have
_WIDEST = 100  # columns
_MOST_MEMBERS, _LONGEST_MEMBER = 12, 40  # beyond them, the values are names or prose
_MEMBER_ROWS, _MEMBER_SHARE = 5, 0.01  # below either, a value is rare
_RARER = 5  # times; then even a short word beside its neighbour is likely a slip
_MONTH_NAMES = {*MONTHS, *(month[:3] for month in MONTHS)}
_NO_AMOUNTS = {"id", "key", "ref", "nr", "year", "month"}
# These may well go below zero, though they have not yet.
_SIGNED = {
    "balance", "profit", "margin", "net", "change", "delta", "diff", "difference", "growth", "offset", "adjustment",
    "temp", "temperature", "lat", "latitude", "lon", "lng", "long", "longitude", "altitude", "elevation",
}  # fmt: skip


def add_column_rules(listing: Listing, engine: Engine, table: Table, scales: Scales, top: int) -> None:
    """Up to `top` lines of each kind, in the order of the columns."""
    if table.height < _FEWEST_ROWS:
        listing.notes.append(f"Under {_FEWEST_ROWS} rows are too few to propose required, list and range rules.")
        return
    types = {name: table.types[name] for name in table.columns[:_WIDEST]}
    if len(types) < len(table.columns):
        listing.notes.append(f"Required, list and range rules were tried on {_WIDEST} columns. Choose --columns.")
    frame = table.frame.select(ROW, *map(column, types))
    sample = text_view(engine.sample(frame, _SAMPLE_ROWS).lazy(), types).collect()
    proposed = [rule for name, dtype in types.items() for rule in _proposed(sample, name, dtype)]
    proved = _proved(engine, frame, scales, proposed)
    room = {kind: min(top, most) for kind, most in _MOST_LINES.items()}
    required = [rule.columns[0] for rule in proved if isinstance(rule, Required)]
    lines = dict.fromkeys(_sharing_lines(required, room[Required.kind]), table.height)
    lines |= {rule: support for rule, support in proved.items() if not isinstance(rule, Required)}
    for kind, most in room.items():
        rules = [rule for rule in lines if rule.kind == kind]
        for rule in rules[:most]:
            listing.add([str(rule)], kind, support=pl.Series([lines[rule]]), confidence=pl.Series([1.0]))
        if len(rules) > most:
            listing.notes.append(f"{counted(len(rules) - most, f'more {kind} rule')} held. Choose --columns.")


def _proposed(sample: pl.DataFrame, name: str, dtype: pl.DataType) -> Iterator[Rule]:
    cells = pl.DataFrame([sample[ROW], cells_of(sample, name)]).drop_nulls()
    if cells.height == sample.height:
        yield Required((name,))
    if cells.height < _FEWEST_ROWS:
        return
    if dtype in (pl.String, pl.Categorical) and (members := _closed_vocabulary(cells)):
        yield OneOf(name, tuple(map(Constant, members)))
    elif _is_amount(name, cells["value"]):
        yield Range(name, ((">=", Constant("0", is_number=True)),))


def _closed_vocabulary(cells: pl.DataFrame) -> list[str]:
    """The values in order, if no other is to be expected. Else none."""
    if not 1 < cells["value"].n_unique() <= _MOST_MEMBERS:
        return []
    values = cells.group_by("value").agg(pl.len(), first=pl.min(ROW), last=pl.max(ROW)).sort("first")
    members = sorted(values["value"])
    has_rare = (values["len"] < max(_MEMBER_ROWS, _MEMBER_SHARE * cells.height)).any()
    # Where each value ends before the next begins, as campaigns do, new rows will bring a new one.
    is_succession = (values["first"] > values["last"].shift()).all()
    if has_rare or is_succession or not all(map(_is_label, members)):
        return []
    has_slip = any(
        coincidence(value, other) <= (TWO_EDITS if _RARER * count <= others else SUBSTITUTION)
        for (value, count), (other, others) in permutations(values.select("value", "len").rows(), 2)
    )
    return [] if has_slip else members


def _is_label(value: str) -> bool:
    """Not one of a series, such as v2, 2024-Q1 or March, and fit to stand in a rule."""
    in_series = any(map(str.isdigit, value)) or value.lower() in _MONTH_NAMES
    return not in_series and len(value) <= _LONGEST_MEMBER and value.isprintable() and value == value.strip()


def _is_amount(name: str, cells: pl.Series) -> bool:
    if name_words(name) & (_NO_AMOUNTS | _SIGNED) or cells.n_unique() <= 2:  # two numbers are a flag
        return False
    return infer_type(name, cells.head(TYPE_SAMPLE), repeats=False).is_number


def _proved(engine: Engine, frame: pl.LazyFrame, scales: Scales, rules: Sequence[Rule]) -> dict[Rule, int]:
    """The rules that no row breaks as `check` reads it, each with the filled cells of its column."""

    def faults_and_support(rows: pl.DataFrame) -> list[tuple[int, int]]:
        cells = Cells(rows, scales)
        faults = (sum(int(cells.meet(denial.predicates).sum()) for denial in rule.denials()) for rule in rules)
        filled = (cells.on(Cell("a", rule.columns[0]), "text").count() for rule in rules)
        return list(zip(faults, filled, strict=True))

    if not rules:
        return {}
    scales.ready(rule.column for rule in rules if isinstance(rule, Range))
    totals = np.sum(engine.each(frame, faults_and_support), axis=0).tolist()
    return {rule: support for rule, (faults, support) in zip(rules, totals, strict=True) if not faults}


def _sharing_lines(names: list[str], most: int) -> list[Rule]:
    """A column a line where there is room, so that a failed check names the column."""
    size = max(-(-len(names) // most), 1)
    return [Required(tuple(names[at : at + size])) for at in range(0, len(names), size)]
