"""Steps that choose and order rows, or read a cell from the rows above."""

import operator
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Annotated, ClassVar, Self

import polars as pl
from pydantic import Field, model_validator

from pumice.engines.local import LocalEngine
from pumice.model.phrases import counted, listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, cells_of, column
from pumice.rules.checking.violations import Cells, scales_of
from pumice.rules.parsing import parse_condition
from pumice.rules.predicates import Comparison
from pumice.steps.column_step import NEW, ColumnStep, Names, placed, require_new, text_of
from pumice.steps.columns import ColumnsStep
from pumice.steps.row_names import RowName, places_of


def _by_condition(
    table: Table, engine: LocalEngine, where: str, use: Callable[[pl.DataFrame, pl.Series], pl.DataFrame]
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
    parts, problems = [], []
    for rows in engine.partitions(table.frame):
        cells = Cells(rows, scales)
        parts.append(engine.keep(use(rows, reduce(operator.or_, map(cells.meet, choices)))))
        for cell, scale in compared:
            if (read := cells.on(cell, scale)).has_nulls():
                unread = rows.filter(read.is_null()).select(ROW, value=text_of(table, cell.column)).drop_nulls()
                reason = f"is no {'number' if scale == 'number' else 'date'}, so it meets no < or >"
                problems.append(unread.with_columns(column=pl.lit(cell.column), reason=pl.lit(reason)))
    return replace(table, frame=pl.concat(parts), problems=tuple(problems))


class Select(Step):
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

    def apply(self, table: Table, engine: LocalEngine) -> Table:
        if self.rows:
            is_named = pl.int_range(pl.len()).is_in(places_of(engine, table, self.rows)["place"].implode())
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

    def apply(self, table: Table, engine: LocalEngine) -> Table:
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

    def apply(self, table: Table, engine: LocalEngine) -> Table:
        scales, keys = scales_of(engine, table), [f"{NEW}{at}" for at in range(len(self.columns))]

        def key(rows: pl.DataFrame, name: str) -> pl.Series:
            return scales.read(cells_of(rows, name), name, scales.natural(name))

        parts = [
            engine.keep(
                rows.with_columns(key(rows, name).alias(alias) for name, alias in zip(self.reads, keys, strict=True))
            )
            for rows in engine.partitions(table.frame)
        ]
        descending = [self.descending != name.startswith("-") for name in self.columns]
        frame = pl.concat(parts, how="vertical_relaxed").sort(
            keys, descending=descending, nulls_last=True, maintain_order=True
        )
        return table.with_frame(frame.drop(keys))


class FillDown(ColumnStep):
    name = "fill_down"
    within: Names | None = None  # only from rows that agree on these

    @property
    def reads(self) -> tuple[str, ...]:
        return self.column, *(self.within or ())

    def describe(self) -> str:
        return f"In {self.column}, fill each empty cell from the one above."

    def apply(self, table: Table, engine: LocalEngine) -> Table:
        cells = (self.text(table) if table.types[self.column] == pl.String else column(self.column)).forward_fill()
        cells = cells.over([*map(column, self.within)]) if self.within else cells
        return table.with_frame(table.frame.with_columns(cells.alias(self.column)))
