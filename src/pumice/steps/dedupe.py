"""The step that finds duplicate rows and merges them."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, ClassVar, Self

import numpy as np
import polars as pl
from pydantic import Field

from pumice.engines.engine import PLACE, Engine
from pumice.matching.records.merging import merged
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, cells_of
from pumice.rules.checking.violations import scales_of
from pumice.steps.column_step import Name, Names, require_new, text_of
from pumice.steps.row_names import RowName, rows_named
from pumice.values.cells import text_view
from pumice.values.codes import dense_codes

if TYPE_CHECKING:
    from pumice.matching.records.kernels import Ints
    from pumice.matching.records.scoring import Answers

_MOST_CELLS = 200_000_000
Answer = tuple[int, int, bool]  # two rows of the table, from 1, and whether they stand for one thing


def answers_of(said: Sequence[Answer]) -> Answers:
    from pumice.matching.records.scoring import Answers

    pairs = np.array(said, np.int32).reshape(-1, 3)
    return Answers(pairs[:, :2].min(1) - 1, pairs[:, :2].max(1) - 1, pairs[:, 2] == 1)


def text_in_memory(engine: Engine, table: Table) -> pl.DataFrame:
    if table.height * len(table.columns) > _MOST_CELLS:
        raise InputError(f"Matching holds a table in memory, up to {_MOST_CELLS:,} cells. Split it, or drop columns.")
    return engine.gather(text_view(table.frame, table.types)).drop(ROW)


def merged_rows(
    engine: Engine, table: Table, clusters: np.ndarray, rules: Mapping[str, str], members: str | None
) -> Table:
    """A row for each cluster, with the ROW of its first. The column `members` lists the rows that it came from."""
    rows, scales, problems = engine.gather(table.frame), scales_of(engine, table), {}
    ranks = pl.Series("cluster", dense_codes(pl.Series(clusters).cast(pl.String)))

    def ordered(name: str) -> pl.Series:
        if (scale := scales.natural(name)) == "text" and rows[name].count():
            raise InputError(f"{name} holds neither dates nor numbers, so it cannot say which row is newest.")
        read = scales.read(cells_of(rows, name), name, scale)
        unread = rows.filter(read.is_null() & ranks.is_duplicated()).select(ROW, value=text_of(table, name))
        reason = f"is no {'number' if scale == 'number' else 'date'}, so its row counts as the oldest"
        problems[name] = unread.drop_nulls().with_columns(column=pl.lit(name), reason=pl.lit(reason))
        return read

    lists = [pl.col(ROW).cast(pl.String).str.join(" ").alias(members)] if members else []
    own = rows.select(ROW).group_by(ranks.alias(ROW + "cluster"), maintain_order=True).agg(pl.first(ROW), *lists)
    made = own.select(ROW).hstack(merged(rows, ranks, rules, ordered)).hstack(own[:, 2:])
    return replace(table, frame=made.lazy(), problems=tuple(problems.values()))


class Dedupe(Step):
    name = "dedupe"
    settings: ClassVar[tuple[str, ...]] = "columns", "block", "threshold", "members"
    rules: dict[str, str] = {}  # column: how to merge it
    columns: Names | None = None  # to compare; by default all but ids
    compare: dict[str, str] = {}  # column: kind
    block: Names | None = None
    threshold: Annotated[float, Field(gt=0, le=1)] | None = None
    members: Name | None = None  # a new column for the rows that each came from
    same: list[tuple[RowName, RowName]] = []  # the user's answers
    different: list[tuple[RowName, RowName]] = []
    only_same: bool = False  # merge no rows but those

    @property
    def reads(self) -> tuple[str, ...]:
        return *self.rules, *(self.columns or ()), *self.compare, *(self.block or ())

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Merge the rows that stand for one thing{f', by {listed(self.columns)}' if self.columns else ''}."

    def settled(self, table: Table, engine: Engine) -> Self:
        from pumice.matching.records.kinds import chosen_kinds

        given = {name: kind for name, kind in self.compare.items() if name in (self.columns or self.compare)}
        kinds = chosen_kinds(text_in_memory(engine, table), self.columns or (), given, [])
        return self.model_copy(update={"columns": list(kinds) or None, "compare": kinds})

    def answers(self, table: Table, engine: Engine) -> list[Answer]:
        """Those whose rows are both in the table."""
        said = [(*pair, is_same) for pairs, is_same in ((self.same, True), (self.different, False)) for pair in pairs]
        if not said:
            return []
        named = rows_named(engine, table, (name for each in said for name in each[:2]))
        places = dict(engine.join(engine.numbered(table.frame.select(ROW)), named, [ROW]).select("name", PLACE).rows())
        return [(places[a], places[b], is_same) for a, b, is_same in said if a != b and {a, b} <= places.keys()]

    def clusters(self, table: Table, engine: Engine) -> Ints:
        from pumice.matching.pair_clusters import connected_components
        from pumice.matching.records.deduping import THRESHOLD, Deduper

        said = answers_of(self.answers(table, engine))
        if self.only_same:
            return connected_components(table.height, pl.DataFrame(said._asdict()).filter("is_match"))
        if table.height < 2 or not self.compare:
            return np.arange(1, table.height + 1, dtype=np.int32)
        text, apart = text_in_memory(engine, table), np.append(said.left, said.right)
        deduper = Deduper(text, self.compare, self.block or [], apart)  # type: ignore[arg-type]
        return deduper.cluster(deduper.fit(said), said, self.threshold or THRESHOLD).clusters

    def merging(self, table: Table, engine: Engine, clusters: Ints) -> Table:
        require_new([self.members] if self.members else [], table)
        return merged_rows(engine, table, clusters, self.rules, self.members)

    def apply(self, table: Table, engine: Engine) -> Table:
        return self.merging(table, engine, self.clusters(table, engine))
