"""Edits of single cells. A row is named by what it said, so in another file an edit never hits a stranger."""

from typing import Annotated, Self

import polars as pl
from pydantic import Field, model_validator

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import counted
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, OLD, ColumnStep, require_distinct
from pumice.steps.row_names import with_names, with_rows

_AT = ROW + "at"
RowHash = Annotated[str, Field(pattern="^[0-9a-f]{16}$")]
_Number = Annotated[int, Field(ge=1, lt=2**63)]  # it must fit an Int64


class EditCells(ColumnStep):
    name = "edit"
    cells: list[tuple[RowHash, _Number, str, str]] = []  # hash, occurrence, old, new
    row: _Number | None = None  # of the input; `settled` turns it into an entry of `cells`
    value: str | None = None

    @model_validator(mode="after")
    def _one_edit_each(self) -> Self:
        require_distinct(cell[:2] for cell in self.cells)
        if (self.row is None) != (self.value is None) or not (self.cells or self.row):
            raise ValueError("give row= and value=")
        return self

    @classmethod
    def of(cls, name: str, edits: pl.DataFrame) -> Self:
        """From each cell's `hash`, `occurrence`, `value` and `suggestion`."""
        rows = edits.select("hash", "occurrence", "value", "suggestion").iter_rows()
        return cls(
            column=name, cells=[(f"{number:016x}", occurrence, old, new) for number, occurrence, old, new in rows]
        )

    def settled(self, table: Table, engine: Engine) -> Self:
        if self.row is None:
            return self
        cell = table.frame.select(ROW, self.text(table).fill_null("").alias(OLD)).filter(pl.col(ROW) == self.row)
        if (found := with_names(engine, table, engine.gather(cell))).height != 1:
            raise InputError(
                f"Row {self.row:,} of the input is not in the table, or not just once. Edit before moving rows."
            )
        name, occurrence, old = found.select("hash", "occurrence", OLD).row(0)
        cells = [*self.cells, (f"{name:016x}", occurrence, old, self.value)]
        return self.model_copy(update={"cells": cells, "row": None, "value": None})

    def describe(self) -> str:
        return f"In {self.column}, edit {counted(len(self.cells) + bool(self.row), 'cell')}."

    def apply(self, table: Table, engine: Engine) -> Table:
        schema = {"hash": pl.String, "occurrence": pl.Int64, OLD: pl.String, NEW: pl.String}
        edits = pl.DataFrame(self.cells, schema, orient="row")
        edits = edits.with_columns(pl.col("hash").str.to_integer(base=16, dtype=pl.UInt64))
        entries = with_rows(engine, table, edits).select(pl.col(ROW).alias(_AT), OLD, NEW)
        return self.looked_up(table, {_AT: pl.col(ROW).cast(pl.String), OLD: self.text(table)}, entries.cast(pl.String))
