"""Steps that replace whole values: anywhere in a column, or only beside a given value of another."""

from typing import Self

import polars as pl
from pydantic import model_validator

from pumice.engines.engine import Engine
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table, column
from pumice.steps.column_step import NEW, OLD, ColumnStep, require_distinct

_KEY = ROW + "key"
_FEW = 4  # so few comparisons beat a join


class Replace(ColumnStep):
    name = "replace"
    values: dict[str, str]  # old: new

    def describe(self) -> str:
        return f"In {self.column}, replace {counted(len(self.values), 'value')} wherever found."

    def apply(self, table: Table, engine: Engine) -> Table:
        if table.types[self.column] == pl.String and len(self.values) <= _FEW:
            old = new = column(self.column)
            for given, wanted in self.values.items():
                new = (
                    pl.when(old == given if given else old.fill_null("") == "")
                    .then(pl.lit(wanted or None, pl.String))
                    .otherwise(new)
                )
            return self.rewritten(table, new)
        entries = pl.DataFrame([list(self.values), list(self.values.values())], dict.fromkeys([OLD, NEW], pl.String))
        return self.looked_up(table, {OLD: self.text(table)}, entries)


class ReplaceWhere(ColumnStep):
    name = "replace_where"
    where: str | list[str]
    changes: list[tuple[str, ...]]  # the values in `where`, old, new

    @model_validator(mode="after")
    def _one_change_each(self) -> Self:
        if any(len(change) != len(self._keys) + 2 for change in self.changes):
            raise ValueError("each change needs a value for each column of where, then the old and the new value")
        require_distinct(change[:-1] for change in self.changes)
        return self

    @property
    def _keys(self) -> list[str]:
        return [self.where] if isinstance(self.where, str) else self.where

    @property
    def reads(self) -> tuple[str, ...]:
        return self.column, *self._keys

    def describe(self) -> str:
        count, given = counted(len(self.changes), "value"), " and ".join(self._keys)
        return f"In {self.column}, replace {count} in the rows with a given {given}."

    def apply(self, table: Table, engine: Engine) -> Table:
        keys = {f"{_KEY}{at}": self.text(table, name) for at, name in enumerate(self._keys)} | {OLD: self.text(table)}
        entries = pl.DataFrame(self.changes, dict.fromkeys([*keys, NEW], pl.String), orient="row")
        return self.looked_up(table, keys, entries)
