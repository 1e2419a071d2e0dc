"""Steps that replace whole values: anywhere in a column, or only beside a given value of another."""

from typing import Self

import polars as pl
from pydantic import model_validator

from pumice.model.phrases import counted
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, OLD, ColumnStep, require_distinct

_KEY = ROW + "key"


class Replace(ColumnStep):
    name = "replace"
    values: dict[str, str]  # old: new

    def describe(self) -> str:
        return f"In {self.column}, replace {counted(len(self.values), 'value')} wherever found."

    def apply(self, table: Table) -> Table:
        entries = pl.DataFrame([list(self.values), list(self.values.values())], dict.fromkeys([OLD, NEW], pl.String))
        return self.looked_up(table, {OLD: self.text(table)}, entries)


class ReplaceWhere(ColumnStep):
    name = "replace_where"
    where: str
    changes: list[tuple[str, str, str]]  # the value in `where`, old, new

    @model_validator(mode="after")
    def _one_change_each(self) -> Self:
        require_distinct(change[:2] for change in self.changes)
        return self

    @property
    def reads(self) -> tuple[str, ...]:
        return self.column, self.where

    def describe(self) -> str:
        return f"In {self.column}, replace {counted(len(self.changes), 'value')} in the rows with a given {self.where}."

    def apply(self, table: Table) -> Table:
        entries = pl.DataFrame(self.changes, dict.fromkeys([_KEY, OLD, NEW], pl.String), orient="row")
        return self.looked_up(table, {_KEY: self.text(table, self.where), OLD: self.text(table)}, entries)
