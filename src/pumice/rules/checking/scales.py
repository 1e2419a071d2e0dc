"""How each predicate reads its cells: as text, as numbers or as moments. Files and databases share these choices."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Literal

import polars as pl

from pumice.model.errors import InputError
from pumice.rules.predicates import Cell, Comparison, Constant, Predicate, Test
from pumice.values.cells import as_text, from_text
from pumice.values.dates import possible_formats, read_moments
from pumice.values.missing import may_mean_missing
from pumice.values.types import ValueType, infer_type, settle_day_and_month

Scale = Literal["text", "number", "moment"]
TYPE_SAMPLE = 2000


@dataclass
class Scales:
    dtypes: Mapping[str, pl.DataType]
    first_values: Callable[[str], pl.Series]  # of a column, as text: its first TYPE_SAMPLE filled cells
    all_values: Callable[[str], pl.Series]  # each distinct one
    travels: bool = False
    _types: dict[str, ValueType] = field(default_factory=dict)

    def ready(self, names: Iterable[str]) -> None:
        """Before it is used for these columns in a function of partitions, which may run where the table is not."""
        for name in names if self.travels else ():
            self.type_of(name)

    def __getstate__(self) -> dict[str, object]:
        return {"dtypes": self.dtypes, "_types": self._types}

    def is_native(self, name: str, scale: Scale) -> bool:
        """Whether the source itself holds the column on that scale."""
        dtype = self.dtypes[name]
        return dtype.is_numeric() if scale == "number" else scale == "moment" and dtype in (pl.Date, pl.Datetime)

    def type_of(self, name: str) -> ValueType:
        if name not in self._types:
            sample = self.first_values(name)
            found = infer_type("", sample.filter(~may_mean_missing(sample)), repeats=False)
            if found.name == "code" and sample.str.contains("^[0-9]+$").all():
                found = ValueType("integer")
            self._types[name] = settle_day_and_month(found, self.all_values(name)) if found.rival_format else found
        return self._types[name]

    def natural(self, name: str) -> Scale:
        if self.is_native(name, "number") or self.is_native(name, "moment"):
            return "number" if self.is_native(name, "number") else "moment"
        found = self.type_of(name)
        return "number" if found.is_number else "moment" if found.format else "text"

    def can_order(self, name: str) -> bool:
        """Whether the column holds amounts or moments: not codes, and not dates that read two ways."""
        if self.dtypes[name] != pl.String:
            return self.natural(name) != "text"
        return self.natural(name) != "text" and not self.type_of(name).rival_format and not self._is_code(name)

    def _is_code(self, name: str) -> bool:
        return infer_type(name, self.first_values(name), repeats=False).name == "code"

    def of(self, predicate: Predicate) -> Scale:
        name = predicate.cell.column
        if isinstance(predicate, Test):
            if predicate.kind == "comparable":
                return self.of(Comparison(predicate.cell, "<", predicate.values[0]))
            return "text"
        other, is_order = predicate.other, predicate.operator not in ("=", "!=")
        if isinstance(other, Constant):
            if not is_order:
                return "number" if other.is_number else "text"
            if other.is_number and self.natural(name) == "moment":
                raise InputError(f'{name} holds dates, so {other} cannot bound it. Write a date: "2024-01-31".')
            dated = self.natural(name) == "text" and possible_formats(other.text)
            return "number" if other.is_number else "moment" if dated else self.natural(name)
        if not is_order and other.column == name:
            return "text"
        return self._shared(predicate.cell, other, is_order)

    def _shared(self, ours: Cell, theirs: Cell, is_order: bool) -> Scale:
        scales = self.natural(ours.column), self.natural(theirs.column)
        if scales[0] == scales[1]:
            return scales[0]
        if is_order and "text" not in scales:
            raise InputError(f"{ours} and {theirs} cannot be ordered: one holds numbers, and the other dates.")
        return "text" if not is_order else scales[1] if scales[0] == "text" else scales[0]

    def read(self, cells: pl.Series, name: str, scale: Scale) -> pl.Series:
        """A column's cells on a scale. Null where a cell is empty or does not read."""
        cells = cells.alias("value")
        if self.is_native(name, scale) and cells.dtype != pl.String:
            if scale == "number":
                return cells if cells.dtype.is_integer() else _as_text(cells).cast(pl.Float64).fill_nan(None)
            in_utc = cells.dt.convert_time_zone("UTC") if getattr(cells.dtype, "time_zone", None) else cells
            return in_utc.cast(pl.Datetime("us", "UTC")).dt.replace_time_zone(None)
        text = _as_text(cells)
        if scale == "text":
            return text
        for part in (text.head(100), text) if scale == "number" else ():
            if (whole := part.cast(pl.Int64, strict=False)).null_count() > part.null_count():
                break
            if part is text:
                return whole  # exact beyond the 15 digits of a float
        found = self.type_of(name)
        if scale == "number":
            return (found if found.is_number else ValueType("decimal")).read(text)
        if found.rival_format:
            raise InputError(
                f"Nothing in {name} tells whether the day or the month comes first, so its dates cannot be ordered. "
                "Write them as YYYY-MM-DD first."
            )
        moments = (found if found.format else ValueType("date", "%F")).read(text)
        for word, moment in ("infinity", datetime.max), ("-infinity", datetime.min):  # as PostgreSQL has them
            moments = moments.scatter((text == word).arg_true(), moment)
        return moments

    def constant(self, constant: Constant, name: str, scale: Scale) -> str | int | float | datetime:
        """A constant on the scale of the column that it is compared with."""
        text = pl.Series([constant.text])
        if scale == "text":
            return self._as_stored(constant.text, self.dtypes[name])
        if scale == "number":
            if text.cast(pl.Float64, strict=False).is_finite().fill_null(False).item():
                number = Decimal(constant.text)
                return int(number) if abs(number) < 2**63 and number == int(number) else float(number)
            raise InputError(f"{name} holds numbers, and {constant} is not one. Write it in plain digits.")
        own = None if self.is_native(name, scale) else self.type_of(name)
        formats = possible_formats(constant.text)
        if own and own.format in formats and not own.rival_format:
            formats = [str(own.format)]
        moments = {read_moments(text, pattern).item() for pattern in formats} - {None}
        if len(moments) != 1:
            raise InputError(f'{name} holds dates, and {constant} is not clearly one. Write it as "2024-01-31".')
        return moments.pop()  # type: ignore[no-any-return]

    @staticmethod
    def _as_stored(text: str, dtype: pl.DataType) -> str:
        """In a typed column "1" may be 1.0, and "TRUE" true."""
        if dtype == pl.Boolean:
            return text.lower()
        if not dtype.is_float() and dtype != pl.Decimal:
            return text
        return pl.select(as_text(pl.lit(text).cast(dtype, strict=False), dtype)).item() or text

    def holds(self, name: str, text: str) -> bool:
        """Whether a column's type has a value that is written so."""
        return pl.select(from_text(pl.lit(text), self.dtypes[name])).item() is not None


def _as_text(cells: pl.Series) -> pl.Series:
    return cells.to_frame().select(value=as_text(pl.col("value"), cells.dtype)).to_series()
