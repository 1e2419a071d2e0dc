"""`link`: find the rows of two tables that stand for the same thing."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import check_written
from pumice.jobs.inputs import Input, Location, Reading, load, share_of, source_of, split_names
from pumice.jobs.matchable import as_table, comparable, text_of, unused
from pumice.jobs.outputs import Destination
from pumice.matching.fields import match_fields
from pumice.matching.records.columns import Column
from pumice.matching.records.linking import link_records
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW, cells_of, require_columns

_ALIGNING_ROWS = 5000


def link(
    left: Input,
    right: Input,
    output: Location | None = None,
    *,
    columns: str | Sequence[str] = (),
    threshold: float | str = 0.5,
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> "Linked":
    """Pair the rows of two tables. An entry of `columns` is a name that both have, or `left=right`."""
    engine, options, least = engine or LocalEngine(), ReadOptions.given(**reading), share_of(threshold, "--threshold")
    sources = [source_of(each, options) for each in (left, right)]
    if destination := Destination.of(output, left, None, False, False):
        check_written(destination.name)
        destination.check(sources[0], *sources[1].paths)
    tables = [load(engine, source, options) for source in sources]
    (ours, theirs), notes = (text_of(engine, table) for table in tables), [n for t in tables for n in t.layout.notes]
    pairs = _named(columns, ours, theirs) or _aligned(ours, theirs, notes)
    both = (Column(a, pl.concat([cells_of(ours, a), cells_of(theirs, b)])) for a, b in pairs.items())
    if not (compared := [each for each in both if len(each.values)]) or not ours.height or not theirs.height:
        raise InputError("The tables have nothing to compare. Both need rows; pair their columns with --columns a=b.")
    engine.progress("Matching", 0)
    found = link_records(compared, [range(ours.height), range(ours.height, ours.height + theirs.height)], least)
    places = found.left, found.right - ours.height
    data = {
        "left_row": pl.Series(places[0] + 1),
        "right_row": pl.Series(places[1] + 1),
        "probability": pl.Series(found.chances).round(4),
    }
    for table, other, side, rows in zip(tables, tables[::-1], ("left", "right"), places, strict=True):
        for cells in engine.gather(table.frame).drop(ROW)[rows]:
            data[unused(f"{side}_{cells.name}" if cells.name in other.types else cells.name, data)] = cells
    result = Linked(pl.DataFrame(data), pairs, (ours.height, theirs.height), notes, destination)
    if destination:
        destination.write(engine, as_table(result.data, tables[0]), None)
    return result


def _named(given: str | Sequence[str], ours: pl.DataFrame, theirs: pl.DataFrame) -> dict[str, str]:
    cut = ((name, "", "") if name in ours.columns else name.partition("=") for name in split_names(given, ours.columns))
    pairs = {a: b or a for a, _, b in cut}
    require_columns(pairs, ours.columns, "For the left table, --columns")
    require_columns(pairs.values(), theirs.columns, "For the right table, --columns")
    return pairs


def _aligned(ours: pl.DataFrame, theirs: pl.DataFrame, notes: list[str]) -> dict[str, str]:
    """Columns of one name go together, and the rest as their names and values suggest."""
    own, other = comparable(ours, notes), comparable(theirs, notes)
    pairs = {name: name for name in own if name in other}
    rest = [
        pl.DataFrame({n: rows[n].head(_ALIGNING_ROWS) for n in names if n not in pairs})
        for rows, names in ((ours, own), (theirs, other))
    ]
    for each in match_fields(rest[0], rest[1]) if all(part.width for part in rest) else ():
        if each.log and each.decision != "none" and each.log not in pairs.values():
            pairs[each.report] = each.log
    return pairs


@dataclass(frozen=True, repr=False)
class Linked:
    """The result of `link`."""

    data: pl.DataFrame  # left_row, right_row, probability, then both rows' columns
    columns: dict[str, str]  # that were compared: left, right
    heights: tuple[int, int]
    notes: list[str]
    destination: Destination | None

    @property
    def relation(self) -> str:
        left, right = (self.data[name].is_duplicated().any() for name in ("left_row", "right_row"))
        return f"{'many' if right else 'one'} to {'many' if left else 'one'}"

    def to_dict(self) -> dict[str, Any]:
        found = {"rows": self.heights, "links": self.data.height, "relation": self.relation, "columns": self.columns}
        return {**found, "notes": self.notes, "output": self.destination and str(self.destination)}

    def __repr__(self) -> str:
        return f"<Linked: {counted(self.data.height, 'pair')}, {self.relation}>"
