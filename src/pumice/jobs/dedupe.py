"""`dedupe`: find the rows that stand for one thing."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import check_written
from pumice.jobs.inputs import Input, Location, Reading, load, local_path, named_columns, share_of, source_of
from pumice.jobs.matchable import as_table, comparable, text_of, unused
from pumice.jobs.outputs import Destination
from pumice.matching.records.columns import LEVELS, Column
from pumice.matching.records.deduping import THRESHOLD, Duplicates, find_duplicates
from pumice.matching.records.merging import merged
from pumice.matching.records.scoring import NO_ANSWERS, Answers
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, cells_of, require_columns
from pumice.rules.checking.violations import scales_of
from pumice.values.codes import dense_codes, joint_codes
from pumice.values.types import FALSE_WORDS, TRUE_WORDS

_ANSWERED = "left_row", "right_row", "match"


def dedupe(
    data: Input,
    output: Location | None = None,
    *,
    merge: bool = False,
    rules: Mapping[str, str] | None = None,
    columns: str | Sequence[str] = (),
    block: str | Sequence[str] = (),
    threshold: float | str = THRESHOLD,
    answers: Location | None = None,
    ask: int = 0,
    explain: Sequence[int] = (),
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> "Deduped":
    """Give each row its `cluster`. With `merge`, make one row of each cluster, by `rules` for its columns."""
    engine, options, least = engine or LocalEngine(), ReadOptions.given(**reading), share_of(threshold, "--threshold")
    if ask and not answers:
        raise InputError("--ask adds its questions to a file. Name that with --answers FILE.csv.")
    destination, asked = (
        Destination.of(output, data, None, False, False),
        answers and Destination(p := local_path(answers), p.name),
    )
    source = source_of(data, options)
    for each, other in (destination, asked), (asked if ask else None, destination):
        if each:
            check_written(each.name)
            each.check(source, other.path if other else None)
    table = load(engine, source, options)
    text, notes = text_of(engine, table), list(table.layout.notes)
    if len(explain) not in (0, 2) or not all(1 <= row <= table.height for row in explain):
        raise InputError(f"--explain takes two row numbers from 1 to {table.height:,}, such as 3,17.")
    names, keys = (
        named_columns(columns, table, "--columns") or comparable(text, notes),
        named_columns(block, table, "--block"),
    )
    compared = [one for name in names if len((one := Column(name, cells_of(text, name))).values)]
    if table.height < 2 or not compared:
        raise InputError(f"{source.name} has nothing to compare: it needs two rows, and a column with words or digits.")
    earlier = _read_answers(engine, asked, table.height) if asked and (not ask or p.exists()) else NO_ANSWERS
    engine.progress("Matching", 0)
    blocks = joint_codes([dense_codes(cells_of(text, name)) for name in keys], table.height) if keys else None
    found = find_duplicates(compared, earlier, least, blocks)
    if broken := int(((found.clusters[earlier.left] == found.clusters[earlier.right]) != earlier.is_match).sum()):
        notes.append(f"{counted(broken, 'answer')} could not hold, since others contradict them.")
    result = Deduped(table, text, found, merge or bool(rules), rules or {}, tuple(explain), notes, destination, engine)
    if destination:
        destination.write(engine, as_table(result.data, table), None)
    if asked and ask:
        asked.write_report(iter([_questions(text, found, earlier, ask)]), source)
        notes.append(f"In {asked}, type yes or no under match, and run this again.")
    return result


def _read_answers(engine: LocalEngine, place: Destination, height: int) -> Answers:
    table = load(engine, source_of(str(place.path), ReadOptions()), ReadOptions())
    require_columns(_ANSWERED, table.columns, "--answers")
    rows = (
        text_of(engine, table)
        .select(pl.col(*_ANSWERED).str.strip_chars().str.to_lowercase())
        .with_row_index("row", 1)
        .filter(pl.col("match") != "")
    )
    ends = [pl.col(name).cast(pl.Int32, strict=False) for name in _ANSWERED[:2]]
    is_sound = pl.all_horizontal(
        *(end.is_between(1, height) for end in ends),
        ends[0] != ends[1],
        pl.col("match").is_in([*TRUE_WORDS, *FALSE_WORDS, "0", "1"]),
    )
    for row in rows.filter(~is_sound.fill_null(False))["row"].head(1):
        raise InputError(f"Row {row:,} of {place} needs two different row numbers up to {height:,}, and yes or no.")
    read = rows.select(
        a=pl.min_horizontal(ends) - 1, b=pl.max_horizontal(ends) - 1, yes=pl.col("match").is_in([*TRUE_WORDS, "1"])
    )
    return Answers(*(cells.to_numpy() for cells in read))


def _questions(text: pl.DataFrame, found: Duplicates, earlier: Answers, count: int) -> pl.DataFrame:
    """The earlier answers, then the new pairs, each with both rows' cells side by side."""
    new = found.doubtful(count)
    left, right = np.append(earlier.left, found.left[new]), np.append(earlier.right, found.right[new])
    said = pl.Series([*("yes" if each else "no" for each in earlier.is_match), *[None] * len(new)], dtype=pl.String)
    sides = {
        f"{name} ({side})": cells_of(text, name).gather(rows)
        for name in text.columns
        for side, rows in (("left", left), ("right", right))
    }
    return pl.DataFrame({**dict(zip(_ANSWERED, (left + 1, right + 1, said), strict=True)), **sides})


@dataclass(frozen=True, repr=False)
class Deduped:
    """The result of `dedupe`."""

    table: Table  # the input
    text: pl.DataFrame
    found: Duplicates
    is_merged: bool
    rules: Mapping[str, str]
    explained: tuple[int, ...]
    notes: list[str]
    destination: Destination | None
    engine: LocalEngine

    @property
    def clusters(self) -> pl.Series:
        return pl.Series(unused("cluster", self.table.types), self.found.clusters)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.found.clusters)[1:]

    @cached_property
    def data(self) -> pl.DataFrame:
        rows, clusters = self.engine.gather(self.table.frame), self.clusters
        if not self.is_merged:
            return rows.drop(ROW).with_columns(clusters)
        scales = scales_of(self.engine, self.table)
        made = merged(
            rows, clusters, self.rules, lambda name: scales.read(cells_of(rows, name), name, scales.natural(name))
        )
        members = (
            rows.select(ROW, clusters)
            .group_by(clusters.name, maintain_order=True)
            .agg(pl.col(ROW).cast(pl.String).str.join(" "))
        )
        return made.hstack(members.rename({ROW: unused("rows", self.table.types)}))

    def explain(self, one: int, other: int) -> pl.DataFrame:
        """For two rows, each column's `level` of agreement and the `bits` that it speaks for a match, or against."""
        scorer, ends = self.found.scorer, [np.array([row - 1], np.int32) for row in (one, other)]
        parts = zip(scorer.columns, scorer.levels(*ends), scorer.weights(*ends), strict=True)
        rows = [
            (c.name, *self.text[c.name][[one - 1, other - 1]], [*LEVELS, "empty"][level[0]], float(bits[0]))
            for c, level, bits in parts
        ]
        rows.append(("(any two rows)", None, None, "", float(np.log2(scorer.model.share))))
        return pl.DataFrame(
            rows, {**dict.fromkeys(["column", "left", "right", "level"], pl.String), "bits": pl.Float64}, orient="row"
        )

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": self.table.layout.source.name,
            "rows": self.table.height,
            "clusters": len(self.sizes),
            "duplicates": self.table.height - len(self.sizes),
            "columns": [each.name for each in self.found.scorer.columns],
            "explanation": self.explain(*self.explained).to_dicts() if self.explained else None,
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return f"<Deduped {self.table.layout.source.name}: {self.table.height:,} rows in {len(self.sizes):,} clusters>"
