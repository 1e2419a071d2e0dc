"""What the steps that rewrite cells of one column share."""

from collections.abc import Iterable

import polars as pl

from pumice.model.errors import InputError
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text, from_text

OLD, NEW = ROW + "old", ROW + "new"  # names that no column of the user's has


class ColumnStep(Step):
    column: str

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.column,)

    def text(self, table: Table, name: str | None = None) -> pl.Expr:
        name = self.column if name is None else name
        return as_text(column(name), table.types[name])

    def rewritten(self, table: Table, new: pl.Expr, frame: pl.LazyFrame | None = None) -> Table:
        """The table with cells set to the text `new`. Null leaves a cell; so does text that its type cannot hold."""
        typed = from_text(pl.col(NEW), table.types[self.column])
        changes = pl.col(NEW).ne_missing(self.text(table).fill_null("")) & ((pl.col(NEW) == "") | typed.is_not_null())
        cells = pl.when(changes).then(typed).otherwise(column(self.column)).alias(self.column)
        frame = (table.frame if frame is None else frame).with_columns(new.alias(NEW))
        return table.with_frame(frame.with_columns(cells).drop(NEW))

    def looked_up(self, table: Table, keys: dict[str, pl.Expr], entries: pl.DataFrame) -> Table:
        """The table with each cell set to the NEW of the entry that its keys match. An empty cell matches ""."""
        self._check_type(table, entries[NEW])
        frame = table.frame.with_columns(**{name: key.fill_null("") for name, key in keys.items()})
        frame = frame.join(entries.lazy(), list(keys), "left", maintain_order="left").drop(keys)
        return self.rewritten(table, pl.col(NEW), frame)

    def _check_type(self, table: Table, new: pl.Series) -> None:
        dtype = table.types[self.column]
        misfits = new.to_frame().filter(pl.col(NEW) != "", from_text(pl.col(NEW), dtype).is_null())
        if misfits.height:
            raise InputError(f"Column {self.column!r} holds {dtype}, so a step cannot write {misfits[NEW][0]!r} in it.")


def require_distinct(keys: Iterable[tuple[object, ...]]) -> None:
    """For validators: two entries for one cell would leave its value to chance."""
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{list(key)} is listed twice")
        seen.add(key)
