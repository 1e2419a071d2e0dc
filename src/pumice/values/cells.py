"""The text view of a cell of any type, and the way back to that type."""

from collections.abc import Mapping

import polars as pl
from polars.datatypes import DataTypeClass

from pumice.model.table import ROW, column
from pumice.values.calendar import read_dates


def as_text(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cells as text. An empty cell is null."""
    if dtype.is_nested():
        return as_json(cells, dtype)
    if dtype == pl.Binary:
        text = cells.bin.encode("hex")
    elif isinstance(dtype, pl.Datetime):
        text = cells.dt.to_string(_format_of(dtype))
    elif dtype == pl.Time:
        text = cells.dt.to_string("%T%.f")
    elif dtype == pl.Duration:
        text = cells.dt.to_string("iso")
    else:
        text = cells.cast(pl.String)
    return pl.when(text != "").then(text)


def _format_of(dtype: pl.Datetime) -> str:
    return "%F %T%.f" + ("%:z" if dtype.time_zone else "")


def as_json(cells: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """Cells as JSON. What JSON has no type for is a string, so that no digit and no NaN is lost."""
    if dtype.is_numeric() or dtype == pl.Boolean:
        text = cells.cast(pl.String)
        return pl.when(cells.is_finite()).then(text).otherwise('"' + text + '"') if dtype.is_float() else text
    value = _without_bytes(cells, dtype) if dtype.is_nested() or dtype == pl.String else as_text(cells, dtype)
    wrapped = pl.struct(value.alias("v")).struct.json_encode()
    return pl.when(cells.is_not_null()).then(wrapped.str.strip_prefix('{"v":').str.strip_suffix("}"))


def _without_bytes(cells: pl.Expr, dtype: pl.DataType | DataTypeClass) -> pl.Expr:
    """JSON has no bytes, so those inside lists and structs become hexadecimal text."""
    if "Binary" not in str(dtype):
        return cells
    if isinstance(dtype, pl.Struct):
        inner = (
            _without_bytes(cells.struct[at], field.dtype).alias(field.name) for at, field in enumerate(dtype.fields)
        )
        return pl.when(cells.is_not_null()).then(pl.struct(inner))
    if isinstance(dtype, pl.List | pl.Array):
        return cells.cast(pl.List(dtype.inner)).list.eval(_without_bytes(pl.element(), dtype.inner))
    return cells.bin.encode("hex") if dtype == pl.Binary else cells


def from_text(text: pl.Expr, dtype: pl.DataType) -> pl.Expr:
    """The inverse of `as_text`. Null where the type cannot hold exactly that text."""
    if dtype == pl.String:
        return pl.when(text != "").then(text)
    if isinstance(dtype, pl.Datetime):
        pattern = _format_of(dtype)
        typed = text.str.to_datetime(pattern, time_unit=dtype.time_unit, time_zone=dtype.time_zone, strict=False)
    elif dtype == pl.Date:
        typed = text.str.to_date("%F", strict=False)
    elif dtype == pl.Time:
        typed = text.str.to_time("%T%.f", strict=False)
    elif dtype == pl.Boolean:
        typed = text == "true"
    elif dtype.is_numeric() or dtype in (pl.Categorical, pl.Enum):
        typed = text.cast(dtype, strict=False)
    else:
        return pl.lit(None, dtype)
    return pl.when(as_text(typed, dtype) == text).then(typed)


def as_typed(text: pl.Series, dtype: pl.DataType) -> pl.Series:
    """What a person wrote, as `as_text` would write that value of the type. Other text stays.

    >>> as_typed(pl.Series(["71", "71.50", "tea"]), pl.Float64()).to_list()
    ['71.0', '71.5', 'tea']
    """
    bare = text.str.strip_chars()
    if dtype.is_numeric():
        typed = (bare.str.replace(r"\.0+$", "") if dtype.is_integer() else bare).cast(dtype, strict=False)
    elif dtype == pl.Boolean:
        typed = bare.str.to_lowercase().replace_strict({"true": True, "false": False}, default=None)
    elif dtype in (pl.Date, pl.Datetime) and not getattr(dtype, "time_zone", None):
        typed = read_dates(bare.set(~bare.str.contains("^[0-9]{4}-"), None), "dmy")["moment"].cast(dtype)
    else:
        return text
    return typed.to_frame("value").select(as_text(pl.col("value"), dtype)).to_series().fill_null(text)


def text_view(frame: pl.LazyFrame, types: Mapping[str, pl.DataType]) -> pl.LazyFrame:
    """ROW, and the named columns as text."""
    return frame.select(ROW, *(as_text(column(name), dtype).alias(name) for name, dtype in types.items()))
