"""The step that removes the columns which `slim` found redundant, where they still are."""

from collections.abc import Sequence
from typing import Self

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.redundancy.graph import Graph
from pumice.redundancy.planning import Plan, Trial, Wishes, tried
from pumice.redundancy.removals import CHOSEN, KINDS, Kind, Removal
from pumice.values.cells import text_view

_SAMPLE_CELLS = 3_000_000


class Slim(Step):
    name = "slim"
    types: list[Kind] = list(KINDS)
    removals: list[Removal] | None = None  # by default, whatever is redundant
    keep: list[str] | None = None  # all others leave the table
    drop: list[str] = []
    discard: bool = False
    protect: list[str] = []
    delimiter: str | None = None
    singles: list[str] = []
    subtables: list[str] = []

    def describe(self) -> str:
        return f"Remove {'the' if self.removals is None else f'up to {len(self.removals):,}'} redundant columns."

    def is_chosen(self, name: str) -> bool:
        return name in self.drop or (self.keep is not None and name not in self.keep)

    def graph(self, columns: Sequence[str]) -> Graph:
        if not self.singles and not self.subtables:
            return Graph.by_delimiter(columns, self.delimiter)
        return Graph.by_lists(
            columns, [name for name in self.singles if name in columns], self.subtables, self.delimiter
        )

    def wishes(self, typed: bool = False) -> Wishes:
        return Wishes(self.types, self.is_chosen, self.protect, self.graph, self.removals, typed)

    def having(self, plan: Plan) -> Self:
        """The step that removes no more than a plan does. A constant's value is read afresh from each file."""
        found = [
            each.model_copy(update={"value": None, "exceptions": None}) for each in plan.removals if each.kind != CHOSEN
        ]
        return self.model_copy(update={"removals": found})

    def _trial(self, table: Table, engine: LocalEngine) -> tuple[Trial, list[pl.LazyFrame]]:
        parts: list[pl.LazyFrame] = []

        def attempt(trial: Trial) -> None:
            parts.clear()
            for rows in engine.partitions(table.frame):
                if (slimmed := trial.slimmed(text_view(rows.lazy(), table.types).drop(ROW).collect())) is not None:
                    own = (column(name) if name in table.types else slimmed[name] for name in slimmed.columns)
                    parts.append(engine.keep(rows.select(ROW, *own)))

        first = text_view(table.frame, table.types).drop(ROW).head(max(_SAMPLE_CELLS // len(table.columns), 1000))
        return tried(engine.gather(first), self.wishes(), attempt), parts

    def settled(self, table: Table, engine: LocalEngine) -> Self:
        return self.having(self._trial(table, engine)[0].plan) if self.removals is None else self

    def apply(self, table: Table, engine: LocalEngine) -> Table:
        return table.with_frame(pl.concat(self._trial(table, engine)[1]))
