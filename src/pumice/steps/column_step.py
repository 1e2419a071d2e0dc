"""What the steps that rewrite cells of one column share."""

import csv
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Annotated, ClassVar

import polars as pl
from pydantic import BeforeValidator, Field

from pumice.engines.engine import Engine
from pumice.engines.threads import in_threads
from pumice.model.errors import InputError
from pumice.model.step import Step
from pumice.model.table import ROW, Table, cells_of, column
from pumice.values.cells import as_text, from_text

OLD, NEW = ROW + "old", ROW + "new"  # names that no column of the user's has
_PROBED = 20_000  # cells that show whether a column's values repeat
_FEW = 1000  # so few distinct values are not worth handing to threads


def comma_list(given: object) -> object:
    if not isinstance(given, str):
        return given
    try:
        return [name.strip() for name in next(csv.reader([given], skipinitialspace=True))]
    except csv.Error:
        raise InputError(
            f"{given[:60]!r} is no list of names. Put a name with a line break in double quotes."
        ) from None


Name = Annotated[str, Field(min_length=1)]
Names = Annotated[list[Name], BeforeValidator(comma_list), Field(min_length=1)]


def text_of(table: Table, name: str) -> pl.Expr:
    return as_text(column(name), table.types[name])


def require_new(names: Sequence[str], table: Table, freed: Iterable[str] = ()) -> None:
    """A step never overwrites a column unasked."""
    taken = set(table.columns).difference(freed)
    for name in names:
        if name in taken or name.startswith(ROW):
            raise InputError(f"There would be two columns named {name!r}. Choose another name, or drop the first.")
        taken.add(name)


def placed(table: Table, frame: pl.LazyFrame, new: Sequence[str], after: str, gone: Iterable[str] = ()) -> Table:
    """The table with the `new` columns of `frame` behind the one that they come from."""
    dropped = {*gone, *new}
    order = [each for name in table.columns for each in [name] * (name not in dropped) + list(new) * (name == after)]
    return table.with_frame(frame.select(ROW, *map(column, order)))


class ColumnStep(Step):
    spreads: ClassVar[bool] = True
    positional: ClassVar[tuple[str, ...]] = ("column",)
    column: str

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.column,)

    def text(self, table: Table, name: str | None = None) -> pl.Expr:
        return text_of(table, self.column if name is None else name)

    def rewritten(self, table: Table, new: pl.Expr, frame: pl.LazyFrame | None = None) -> Table:
        """The table with cells set to the text `new`. Null leaves a cell; so does text that its type cannot hold."""
        if table.types[self.column] == pl.String and frame is None:
            return table.with_frame(table.frame.with_columns(new.alias(self.column)))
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


class Conversion(ColumnStep):
    """Rewrites each value by itself. One that does not convert is reported, and stays as it was."""

    into: Name | None = None  # a new column for the results
    is_quick: ClassVar[bool] = False  # so quick that finding the distinct values pays only if they are few

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into or self.column,)

    @property
    def place(self) -> str:
        return f"In {self.into}, a copy of {self.column}," if self.into else f"In {self.column},"

    def converted(self, text: pl.Series) -> pl.Series:
        """Null where a value does not convert."""
        return text.to_frame("value").select(self.expression(pl.col("value"))).to_series()

    def reason(self, text: pl.Series) -> pl.Series | str:
        """Why those values do not convert."""
        return "does not convert"

    def expression(self, text: pl.Expr) -> pl.Expr | None:
        """The conversion as one expression, if it is that simple and never fails."""
        return None

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new([self.into] if self.into else [], table)
        dtype, text, name = table.types[self.column], self.text(table), self.into or self.column
        if dtype == pl.String and (cells := self.expression(column(self.column))) is not None:
            return with_text(engine, table, table.frame.with_columns(cells.alias(NEW)), name, self.column)

        def with_new(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame | None]:
            old = cells_of(rows, self.column) if dtype == pl.String else rows.select(value=text)["value"]
            if (new := self._of_distinct(old)).null_count() <= old.null_count():
                return rows.with_columns(new.alias(NEW)), None
            failed = rows.select(ROW).with_columns(value=old).filter(new.is_null() & (old.str.strip_chars() != ""))
            failed = failed.with_columns(column=pl.lit(self.column), reason=pl.lit(self.reason(failed["value"])))
            return rows.with_columns(new.zip_with(new.is_not_null(), old).alias(NEW)), failed

        frame, problems = engine.rewrite(table.frame, with_new)
        written = with_text(engine, table, frame, name, self.column, self.keeps_type)
        return replace(written, problems=tuple(each for each in problems if each is not None))

    @property
    def keeps_type(self) -> bool:
        """Whether the results may be stored as numbers, dropping how they are written."""
        return False

    def _of_distinct(self, text: pl.Series) -> pl.Series:
        start = text.head(_PROBED)
        if self.is_quick and start.n_unique() > len(start) / 2 > _FEW:
            return in_threads(self.converted, text)
        distinct = text.drop_nulls().unique(maintain_order=True)
        return text.replace_strict(distinct, self.converted(distinct), default=None, return_dtype=pl.String)


def with_text(
    engine: Engine, table: Table, frame: pl.LazyFrame, name: str, model: str, as_numbers: bool = False
) -> Table:
    """The table with the text in `frame`'s NEW as a column. It has the type of `model`, if that can hold it all."""
    dtype, text = table.types[model], pl.col(NEW)
    cells = text
    if dtype != pl.String:
        options = [from_text(text, dtype), *[text.cast(pl.Float64, strict=False)] * (as_numbers and dtype.is_numeric())]
        holds = frame.select(
            (each.is_not_null() | (text == "")).or_(text.is_null()).alias(str(at)) for at, each in enumerate(options)
        )
        cells = next(
            (
                each
                for each, fits in zip(options, engine.reduce(holds, pl.all().all()), strict=True)
                if fits and dtype != pl.Null
            ),
            text,
        )
    frame = frame.with_columns(cells.alias(name)).drop(NEW)
    return table.with_frame(frame) if name in table.types else placed(table, frame, [name], model)


def require_distinct(keys: Iterable[tuple[object, ...]]) -> None:
    """For validators: two entries for one cell would leave its value to chance."""
    seen = set()
    for key in keys:
        if key in seen:
            raise ValueError(f"{list(key)} is listed twice")
        seen.add(key)
