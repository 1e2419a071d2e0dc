"""Running steps in order, with an account of what each did."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Any, cast

import polars as pl

from pumice.engines.changes import count_changes
from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import counted
from pumice.model.progress import tracked
from pumice.model.step import MAIN, Step
from pumice.model.table import ROW, Table, require_columns
from pumice.steps.column_step import ColumnStep, comma_list
from pumice.steps.exceptions import NO_EXCEPTIONS, Corrections, exception_rows
from pumice.steps.references import files_named

PROBLEMS = pl.Schema({"row": pl.Int64(), "column": pl.String(), "value": pl.String(), "reason": pl.String()})


@dataclass(frozen=True)
class Effect:
    step: Step  # with whatever it worked out from the table
    changed: int  # cells
    rows: int  # more than before
    is_reshaping: bool
    problems: pl.DataFrame  # the values that it left as they were
    held: pl.DataFrame = field(default_factory=NO_EXCEPTIONS.clone)  # their rows, if those went no further
    new_rows: int | None = None  # of a result whose rows are not the table's own

    @property
    def is_idle(self) -> bool:
        return not self.changed and not self.is_reshaping

    @property
    def summary(self) -> str:
        if self.new_rows is not None:
            return counted(self.new_rows, "row")
        rows = f"{counted(abs(self.rows), 'row')} {'more' if self.rows > 0 else 'fewer'}"
        return rows if self.rows else counted(self.changed, "cell") if self.changed or self.is_idle else ""

    @property
    def sentence(self) -> str:
        step = self.step
        return f"{step.result} = " * bool(step.result) + f"{step.table}: " * bool(step.table) + step.describe()

    def to_dict(self) -> dict[str, Any]:
        return {"step": self.sentence, "changed": self.changed, "rows": self.rows, "left": self.problems.height}


def run_steps(engine: Engine, table: Table, steps: Sequence[Step]) -> tuple[Table, list[Effect]]:
    """Steps on one table."""
    effects = run_recipe(engine, tables := {MAIN: table}, steps, Corrections())
    return tables[MAIN], effects


def run_recipe(
    engine: Engine,
    tables: dict[str, Table],
    steps: Sequence[Step],
    corrections: Corrections,
    holds: bool = False,
    files: Mapping[str, Table] | None = None,
) -> list[Effect]:
    """Each step's result goes into `tables`. If it `holds`, the rows that a step cannot handle go no further."""
    effects: list[Effect] = []
    if main := tables.get(MAIN):  # all at once, as far as the columns are known
        in_place = takewhile(_is_in_place, steps)
        needed = (name for step in in_place for each in _for_each_column(step, main) for name in each.reads)
        require_columns(needed, main.columns, "A step")
    for number, given in enumerate(tracked(steps, "Applying", engine.progress), 1):
        for step in _for_each_column(given, tables[given.subject]):
            require_columns(step.reads, tables[step.subject].columns, f"Step {number} ({step.name})")
            try:
                tables[step.subject] = corrections.applied(len(effects) + 1, tables[step.subject], engine)
                before = replace(tables[step.subject], named={**(files or {}), **tables})
                after, effect = _settled_and_run(engine, before, step)
                if holds and effect.problems.height:
                    after, effect = _holding_back(engine, before, effect, len(effects) + 1)
            except InputError as error:
                raise InputError(f"Step {number} ({step.name}): {error}") from error
            tables[step.target] = replace(after, named={})
            effects.append(effect)
        tables.setdefault(given.target, tables[given.subject])  # * may stand for no column
    return effects


def _is_in_place(step: Step) -> bool:
    return isinstance(step, ColumnStep) and step.writes == step.reads[:1] and not step.table and not step.result


def _holding_back(engine: Engine, before: Table, first: Effect, number: int) -> tuple[Table, Effect]:
    """Run a step again, without the rows that it could not handle."""
    frame, key, problems = before.frame, pl.col(ROW), first.problems
    if frame.select(key.n_unique() < pl.len()).collect().item():  # rows made from one share its number
        key = pl.int_range(1, pl.len() + 1)
        problems = _run(engine, before.with_frame(frame.with_columns(key.alias(ROW))), first.step)[1].problems
    keys = engine.gather(frame.select(row=key))
    reasons = keys.join(problems.unique("row", keep="first"), "row", maintain_order="left")
    is_held = key.is_in(reasons["row"].implode())
    held = exception_rows(number, engine.gather(frame.filter(is_held)), reasons)
    rest = replace(before, frame=frame.filter(~is_held), height=before.height - held.height, reshaped=True)
    after, effect = _run(engine, rest, first.step)
    return after, replace(
        effect, rows=after.height - before.height, is_reshaping=True, problems=first.problems, held=held
    )


def _for_each_column(step: Step, table: Table) -> Iterator[Step]:
    """A step on one column may name several, or * for all that hold text."""
    if not isinstance(step, ColumnStep) or step.column in table.types or not step.column:
        yield step
        return
    texts = [name for name, dtype in table.types.items() if dtype == pl.String]
    for at, name in enumerate(texts if step.column == "*" else cast(list[str], comma_list(step.column))):
        onward = {"table": step.result, "result": None} if at and step.result else {}
        yield step.model_copy(update={"column": name, **onward})


def _settled_and_run(engine: Engine, before: Table, step: Step) -> tuple[Table, Effect]:
    if step.spreads or engine.is_local:
        return _run(engine, before, step.settled(before, engine))
    before = replace(before, named={**files_named(engine, [step], before.named), **before.named})
    after, effect = engine.alone(lambda local: _settled_and_run(local, before, step))
    return replace(after, reshaped=True), effect  # its partitions are no longer those of the input


def _run(engine: Engine, before: Table, step: Step) -> tuple[Table, Effect]:
    made = step.apply(before, engine)
    frame = engine.settle(made.frame)
    height = engine.height(frame) if step.moves_rows else before.height
    keeps_types = made.types == before.types or before.layout.format == "excel"  # whose cells each have their own
    is_reshaping = step.moves_rows or made.columns != before.columns or not keeps_types
    if step.reads and step.reads[-1] in made.layout.bare:  # what comes of JSON's numbers is written as numbers
        added = made.types.keys() - before.types.keys()
        made = replace(made, layout=replace(made.layout, bare=made.layout.bare | added))
    after = replace(made, frame=frame, height=height, reshaped=before.reshaped or is_reshaping, problems=())
    changed = 0 if step.moves_rows else count_changes(engine, before, after, step.writes)
    problems = (each.rename({ROW: "row"}).select(PROBLEMS.names()).cast(PROBLEMS) for each in made.problems)
    left, new_rows = pl.concat([PROBLEMS.to_frame(), *problems]), None if made.original is before.original else height
    return after, Effect(step, changed, height - before.height, is_reshaping, left, new_rows=new_rows)
