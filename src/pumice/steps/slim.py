"""The step that removes the columns which `slim` found redundant, where they still are."""

from collections.abc import Sequence
from functools import partial
from typing import ClassVar, Self

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.redundancy.graph import Graph
from pumice.redundancy.planning import Plan, Trial, Wishes, tried
from pumice.redundancy.removals import CHOSEN, KINDS, Kind, Removal
from pumice.redundancy.tallies import Tally
from pumice.values.cells import text_view

_SAMPLE_CELLS = 3_000_000


class Slim(Step):
    spreads: ClassVar[bool] = True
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
        return f"Remove {f'up to {len(self.removals):,}' if self.removals else 'the'} redundant columns."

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

    def _trial(self, table: Table, engine: Engine) -> Trial:
        text, wishes = text_view(table.frame, table.types).drop(ROW), self.wishes()

        def attempt(trial: Trial) -> None:
            plan = trial.plan
            tally = engine.fold(text, lambda rows: Tally.of(plan, wishes, [rows]), partial(Tally.merged, plan, wishes))
            tally.tell(trial)

        return tried(engine.first(text, max(_SAMPLE_CELLS // len(table.columns), 1000)), wishes, attempt)

    def settled(self, table: Table, engine: Engine) -> Self:
        return self.having(self._trial(table, engine).plan) if self.removals is None else self

    def apply(self, table: Table, engine: Engine) -> Table:
        trial, types = self._trial(table, engine), table.types
        odd = {str(each.removal.exceptions): each for each in trial.formulas.values() if each.removal.exceptions}

        def with_exceptions(rows: pl.DataFrame) -> pl.DataFrame:
            text = text_view(rows.lazy(), types).collect()
            return rows.with_columns(formula.exceptions(text).alias(name) for name, formula in odd.items())

        frame = engine.transform(table.frame, with_exceptions) if odd else table.frame
        return table.with_frame(frame.select(ROW, *map(column, trial.plan.kept)))
