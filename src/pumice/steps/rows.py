"""Steps that choose and order rows, or read a cell from the rows above."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Annotated, ClassVar, Self

import polars as pl
from pydantic import Field, model_validator

from pumice.engines.engine import Engine
from pumice.model.phrases import counted, listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, cells_of, column
from pumice.rules.checking.violations import Cells, scales_of
from pumice.rules.parsing import parse_condition
from pumice.rules.predicates import Comparison
from pumice.steps.column_step import NEW, ColumnStep, Names, placed, require_new, text_of
from pumice.steps.columns import ColumnsStep
from pumice.steps.row_names import RowName, rows_named


def _by_condition(
    table: Table, engine: Engine, where: str, use: Callable[[pl.DataFrame, pl.Series], pl.DataFrame]
) -> Table:
    """What `use` makes of each partition and of whether its rows meet the condition."""
    choices, scales = parse_condition(where, table.columns), scales_of(engine, table)
    orders = [
        each
        for choice in choices
        for each in choice
        if isinstance(each, Comparison) and each.operator not in ("=", "!=")
    ]
    compared = dict.fromkeys((cell, scales.of(each)) for each in orders for cell in each.cells)
    scales.ready(cell.column for choice in choices for each in choice for cell in each.cells)
    texts = {cell.column: text_of(table, cell.column) for cell, _ in compared}

    def judged(rows: pl.DataFrame) -> tuple[pl.DataFrame, list[pl.DataFrame]]:
        cells, problems = Cells(rows, scales), []
        for cell, scale in compared:
            if (read := cells.on(cell, scale)).has_nulls():
                unread = rows.filter(read.is_null()).select(ROW, value=texts[cell.column]).drop_nulls()
                reason = f"is no {'number' if scale == 'number' else 'date'}, so it meets no < or >"
                problems.append(unread.with_columns(column=pl.lit(cell.column), reason=pl.lit(reason)))
        return use(rows, reduce(operator.or_, map(cells.meet, choices))), problems

    frame, problems = engine.rewrite(table.frame, judged)
    return replace(table, frame=frame, problems=tuple(each for own in problems for each in own))


class Select(Step):
    spreads: ClassVar[bool] = True
    name = "select"
    takes_rest: ClassVar[str] = "where"
    where: str = ""
    rows: list[RowName] = []

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.where) == bool(self.rows):
            raise ValueError("give a condition in where, or the names of rows")
        return self

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        which = counted(len(self.rows), "chosen row") if self.rows else "the rows that meet a condition"
        return f"{'Keep' if self.name == 'select' else 'Remove'} {which}."

    def apply(self, table: Table, engine: Engine) -> Table:
        if self.rows:
            is_named = pl.col(ROW).is_in(rows_named(engine, table, self.rows)[ROW].implode())
            return table.with_frame(table.frame.filter(is_named == (self.name == "select")))
        return _by_condition(
            table, engine, self.where, lambda rows, met: rows.filter(met if self.name == "select" else ~met)
        )


class Remove(Select):
    name = "remove"


class Divide(ColumnStep):
    name = "divide"
    takes_rest: ClassVar[str] = "where"
    where: str
    into: Annotated[Names, Field(min_length=2, max_length=2)]  # for the rows that meet the condition, and the others

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self.into)

    def describe(self) -> str:
        return f"Divide {self.column} into {listed(self.into)} by a condition."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new(self.into, table, [self.column])

        def divided(rows: pl.DataFrame, met: pl.Series) -> pl.DataFrame:
            sides = zip((met, ~met), self.into, strict=True)
            return rows.with_columns(pl.when(side).then(column(self.column)).alias(name) for side, name in sides)

        made = _by_condition(table, engine, self.where, divided)
        return replace(placed(table, made.frame, self.into, self.column, [self.column]), problems=made.problems)


class Sort(ColumnsStep):
    """Numbers and dates by value. Ties keep their order, and empty cells go last."""

    name = "sort"
    descending: bool = False  # or a minus before one name

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(name.removeprefix("-") for name in self.columns)

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Sort by {listed(self.columns)}{', descending' * self.descending}."

    def apply(self, table: Table, engine: Engine) -> Table:
        scales, keys = scales_of(engine, table), [f"{NEW}{at}" for at in range(len(self.columns))]
        scales.ready(self.reads)

        def keyed(rows: pl.DataFrame) -> pl.DataFrame:
            read = (scales.read(cells_of(rows, name), name, scales.natural(name)) for name in self.reads)
            return rows.with_columns(cells.alias(key) for cells, key in zip(read, keys, strict=True))

        descending = [self.descending != name.startswith("-") for name in self.columns]
        return table.with_frame(engine.sorted(engine.transform(table.frame, keyed), keys, descending).drop(keys))


class FillDown(ColumnStep):
    name = "fill_down"
    within: Names | None = None  # only from rows that agree on these

    @property
    def reads(self) -> tuple[str, ...]:
        return self.column, *(self.within or ())

    def describe(self) -> str:
        return f"In {self.column}, fill each empty cell from the one above."

    def apply(self, table: Table, engine: Engine) -> Table:
        cells = self.text(table) if table.types[self.column] == pl.String else column(self.column)
        frame, within = table.frame.with_columns(cells.alias(self.column)), list(dict.fromkeys(self.within or ()))
        own, groups = column(self.column), list(map(column, within))

        def latest(rows: pl.DataFrame) -> pl.DataFrame:
            """The last filled row of each group."""
            filled = rows.select(map(column, dict.fromkeys([self.column, *within]))).filter(own.is_not_null())
            return filled.filter(pl.struct(groups).is_last_distinct()) if groups else filled.tail(1)

        def filled_down(rows: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
            both = pl.concat([before, rows.select(map(column, before.columns))])
            cells = both.select(own.forward_fill().over(groups) if groups else own.forward_fill()).to_series()
            return rows.with_columns(cells[before.height :])

        return table.with_frame(engine.carry(frame, latest, lambda parts: latest(pl.concat(parts)), filled_down))
