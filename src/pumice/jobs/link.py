"""`link`: find the rows of two tables that stand for the same thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.threads import each_in_threads
from pumice.jobs.cluster.matching import Matched, matched
from pumice.jobs.inputs import Input, Location, Reading, engine_for, load, local_path, share_of, source_of, split_names
from pumice.jobs.matchable import Records, Scored, as_table, check_outputs
from pumice.jobs.outputs import Destination, file_at
from pumice.jobs.questions import Prompt, Questions
from pumice.matching.records.aligning import aligned
from pumice.matching.records.columns import Column, coded
from pumice.matching.records.kinds import Kind, chosen_kinds, comparable_text
from pumice.matching.records.linking import Linker, Links
from pumice.matching.records.scoring import Answers
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, cells_of, require_columns, unused
from pumice.report.matches import links_page
from pumice.report.page import notebook_frame
from pumice.steps.dedupe import text_in_memory
from pumice.values.codes import dense_codes, joint_codes


def link(
    left: Input,
    right: Input,
    output: Location | None = None,
    *,
    columns: str | Sequence[str] = (),
    compare: Mapping[str, str] | None = None,
    block: str | Sequence[str] = (),
    threshold: float | str | None = None,
    answers: Location | None = None,
    ask: int = 0,
    prompt: Prompt | None = None,
    explain: Sequence[int] = (),
    report: Location | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Linked | Matched:
    """Pair the rows of two tables. An entry of `columns` or `block` is a name that both have, or `left=right`."""
    engine, options = engine_for(engine, left, right), ReadOptions.given(**reading)
    if not engine.is_local:
        comparing = {"columns": columns, "compare": compare, "block": block, "threshold": threshold}
        files, asking = {"answers": answers, "report": report}, {"ask": ask, "prompt": prompt, "explain": explain}
        return matched(link, engine, [left, right], output, options, files, {**comparing, **asking})
    least = 0.5 if threshold is None else share_of(threshold, "--threshold")
    questions, sources = Questions.of(answers, ask, prompt), [source_of(each, options) for each in (left, right)]
    destination, page = Destination.of(output), file_at(report)
    read = [*sources[1].paths, local_path(answers) if answers and not ask else None]
    check_outputs([destination, questions.written], [page], sources[0], *read)
    tables = [load(engine, source, options) for source in sources]
    ours, theirs = (text_in_memory(engine, table) for table in tables)
    notes = [f"{each.layout.source.name}: {note}" for each in tables for note in each.layout.notes]
    if not (pairs := _named(columns, ours, theirs, "--columns")):
        ours, theirs, pairs = aligned(ours, theirs, notes)
    text, keys = (_stacked(each, ours, theirs) for each in (pairs, _named(block, ours, theirs, "--block")))
    if not (pairs and ours.height and theirs.height and (kinds := chosen_kinds(text, list(pairs), compare or {}, []))):
        raise InputError("The tables have nothing to compare. Both need rows; pair their columns with --columns a=b.")
    records = Records(text, (range(ours.height), range(ours.height, text.height)))
    records.check_pair(explain)
    said = questions.earlier(records)

    engine.progress("Matching", 0)
    compared = each_in_threads(
        lambda name: _column(cells_of(text, name), name, kinds[name], records.sides), list(kinds)
    )
    blocks = joint_codes([dense_codes(comparable_text("text", each)) for each in keys], text.height)
    linker, rows = Linker(compared, records.sides, blocks), np.arange(text.height, dtype=np.int32)

    def solve(said: Answers) -> tuple[Links, Scored]:
        found = linker.link(said, least)
        at = ~found.is_answered
        return found, Scored(records, found.scorer, rows, found.left[at], found.right[at], found.chances[at], rows)

    found, scored, _ = questions.settle(solve, said, sources[0], notes)
    data = _side_by_side(engine, tables, records, found)
    result = Linked(
        data, tables, scored, {a: pairs[a] for a in kinds}, kinds, least, tuple(explain), notes, destination
    )
    if destination:
        destination.write(engine, as_table(data, tables[0]), None)
    if page:
        page.write_text(result.report(), sources[0])
    return result


def _column(cells: pl.Series, name: str, kind: Kind, sides: Sequence[range]) -> Column:
    """Each table has its own way to write a date or a number."""
    (ours, left), (theirs, right) = (coded(cells[side.start : side.stop], kind) for side in sides)
    values, places = coded(pl.concat([ours, theirs]))
    codes = [np.append(own, -1)[rows] for own, rows in zip(np.split(places, [len(ours)]), (left, right), strict=True)]
    return Column(name, kind, values, np.concatenate(codes, dtype=np.int32))


def _named(given: str | Sequence[str], ours: pl.DataFrame, theirs: pl.DataFrame, option: str) -> dict[str, str]:
    cut = ((name, "", "") if name in ours.columns else name.partition("=") for name in split_names(given, ours.columns))
    pairs = {a: b or a for a, _, b in cut}
    require_columns(pairs, ours.columns, f"For the left table, {option}")
    require_columns(pairs.values(), theirs.columns, f"For the right table, {option}")
    return pairs


def _stacked(pairs: Mapping[str, str], ours: pl.DataFrame, theirs: pl.DataFrame) -> pl.DataFrame:
    return pl.DataFrame({a: pl.concat([cells_of(ours, a), cells_of(theirs, b)]) for a, b in pairs.items()})


def _side_by_side(engine: Engine, tables: Sequence[Table], records: Records, found: Links) -> pl.DataFrame:
    numbers = records.numbers(found.left[found.is_linked], found.right[found.is_linked])
    data = {
        "left_row": pl.Series(numbers[0]),
        "right_row": pl.Series(numbers[1]),
        "probability": pl.Series(found.chances[found.is_linked]).round(4),
    }
    for table, other, side, rows in zip(tables, tables[::-1], ("left", "right"), numbers, strict=True):
        for cells in engine.gather(table.frame).drop(ROW)[rows - 1]:
            data[unused(f"{side}_{cells.name}" if cells.name in other.types else cells.name, data)] = cells
    return pl.DataFrame(data)


@dataclass(frozen=True, repr=False)
class Linked:
    """The result of `link`. In a notebook it shows as the report."""

    data: pl.DataFrame  # left_row, right_row, probability, then both rows' columns
    tables: Sequence[Table]
    scored: Scored
    columns: dict[str, str]  # that were compared: left, right
    kinds: dict[str, Kind]
    threshold: float
    explained: tuple[int, ...]
    notes: list[str]
    destination: Destination | None

    @property
    def relation(self) -> str:
        left, right = (self.data[name].is_duplicated().any() for name in ("left_row", "right_row"))
        return f"{'many' if right else 'one'} to {'many' if left else 'one'}"

    def explain(self, left: int, right: int) -> pl.DataFrame:
        """For a row of each table, each comparison's `level`, and the `bits` that it speaks for a match or against."""
        return self.scored.explain(left, right)

    def report(self) -> str:
        """The HTML page."""
        return links_page(self)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": [each.height for each in self.tables],
            "links": self.data.height,
            "relation": self.relation,
            "columns": self.columns,
            "explanation": self.explain(*self.explained).to_dicts() if self.explained else None,
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return f"<Linked: {counted(self.data.height, 'pair')}, {self.relation}>"

    def _repr_html_(self) -> str:
        return notebook_frame(self.report())
