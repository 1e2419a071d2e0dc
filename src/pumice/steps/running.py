"""Running steps in order, with an account of what each did."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any

import polars as pl

from pumice.engines.changes import count_changes
from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError
from pumice.model.phrases import counted
from pumice.model.progress import tracked
from pumice.model.step import Step
from pumice.model.table import ROW, Table, require_columns
from pumice.steps.column_step import ColumnStep, comma_list

PROBLEMS = pl.Schema({"row": pl.Int64(), "column": pl.String(), "value": pl.String(), "reason": pl.String()})


@dataclass(frozen=True)
class Effect:
    step: Step  # with whatever it worked out from the table
    changed: int  # cells
    rows: int  # more than before
    is_reshaping: bool
    problems: pl.DataFrame  # the values that it left as they were

    @property
    def is_idle(self) -> bool:
        return not self.changed and not self.is_reshaping

    @property
    def summary(self) -> str:
        rows = f"{counted(abs(self.rows), 'row')} {'more' if self.rows > 0 else 'fewer'}"
        return rows if self.rows else counted(self.changed, "cell") if self.changed or self.is_idle else ""

    def to_dict(self) -> dict[str, Any]:
        return {"step": self.step.describe(), "changed": self.changed, "rows": self.rows, "left": self.problems.height}


def run_steps(engine: LocalEngine, table: Table, steps: Sequence[Step]) -> tuple[Table, list[Effect]]:
    effects: list[Effect] = []
    in_place = takewhile(lambda step: isinstance(step, ColumnStep) and step.writes == step.reads[:1], steps)
    needed = (name for step in in_place for each in _for_each_column(step, table) for name in each.reads)
    require_columns(needed, table.columns, "A step")  # all at once, as far as the columns are known
    for number, given in enumerate(tracked(steps, "Applying", engine.progress), 1):
        for step in _for_each_column(given, table):
            require_columns(step.reads, table.columns, f"Step {number} ({step.name})")
            try:
                table, effect = _run(engine, table, step.settled(table, engine))
            except InputError as error:
                raise InputError(f"Step {number} ({step.name}): {error}") from error
            effects.append(effect)
    return table, effects


def _for_each_column(step: Step, table: Table) -> Iterator[Step]:
    """A step on one column may name several, or * for all that hold text."""
    if not isinstance(step, ColumnStep) or step.column in table.types or not step.column:
        yield step
        return
    texts = [name for name, dtype in table.types.items() if dtype == pl.String]
    for name in texts if step.column == "*" else comma_list(step.column):  # type: ignore[attr-defined]
        yield step.model_copy(update={"column": name})


def _run(engine: LocalEngine, before: Table, step: Step) -> tuple[Table, Effect]:
    made = step.apply(before, engine)
    frame = engine.settle(made.frame)
    height = frame.select(pl.len()).collect().item() if step.moves_rows else before.height
    keeps_types = made.types == before.types or before.layout.format == "excel"  # whose cells each have their own
    is_reshaping = step.moves_rows or made.columns != before.columns or not keeps_types
    if step.reads and step.reads[-1] in made.layout.bare:  # what comes of JSON's numbers is written as numbers
        added = made.types.keys() - before.types.keys()
        made = replace(made, layout=replace(made.layout, bare=made.layout.bare | added))
    after = replace(made, frame=frame, height=height, reshaped=before.reshaped or is_reshaping, problems=())
    changed = 0 if step.moves_rows else count_changes(before, after, step.writes)
    problems = (each.rename({ROW: "row"}).select(PROBLEMS.names()).cast(PROBLEMS) for each in made.problems)
    return after, Effect(
        step, changed, height - before.height, is_reshaping, pl.concat([PROBLEMS.to_frame(), *problems])
    )
