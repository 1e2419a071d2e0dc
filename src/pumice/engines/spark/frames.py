"""Between Spark's DataFrames and partitions."""

from collections.abc import Iterable, Iterator
from typing import Any

import polars as pl
import pyarrow as pa

from pumice.model.table import column
from pumice.values.cells import as_text

_PARTITION_BYTES = 96 << 20  # so that wide rows make shorter partitions
_WIDER: dict[Any, pl.DataType] = {
    pl.UInt8: pl.Int16(),
    pl.UInt16: pl.Int32(),
    pl.UInt32: pl.Int64(),
    pl.UInt64: pl.Decimal(20, 0),
    pl.Int128: pl.Decimal(38, 0),
    pl.Float16: pl.Float32(),
    pl.Duration: pl.Duration("us"),
}


def in_partitions(blocks: Iterable[pl.DataFrame], rows: int) -> Iterator[list[pl.DataFrame]]:
    """Blocks in groups of a partition's size. The last group may be empty."""
    held, height, size = list[pl.DataFrame](), 0, 0
    for whole in blocks:
        for block in whole.iter_slices(rows) if whole.height else [whole]:
            if height and (height + block.height > rows or size > _PARTITION_BYTES):
                yield held
                held, height, size = [], 0, 0
            held.append(block)
            height, size = height + block.height, size + int(block.estimated_size()) + 16 * block.height * block.width
    yield held


def in_spark_types(frame: pl.LazyFrame) -> pl.LazyFrame:
    """Spark has no unsigned numbers, categories or times of day."""

    def cells(name: str, dtype: pl.DataType) -> pl.Expr:
        if dtype in (pl.Time, pl.Categorical, pl.Enum, pl.Null):
            return as_text(column(name), dtype).alias(name)
        return column(name) if (own := _spark_type(dtype)) == dtype else column(name).cast(own)

    return frame.select(cells(name, dtype) for name, dtype in frame.collect_schema().items())


def _spark_type(dtype: Any) -> Any:
    if isinstance(dtype, pl.Struct):
        return pl.Struct({each.name: _spark_type(each.dtype) for each in dtype.fields})
    if isinstance(dtype, pl.List | pl.Array):
        return pl.List(_spark_type(dtype.inner))
    if isinstance(dtype, pl.Datetime):
        return pl.Datetime("us", dtype.time_zone)
    if dtype in (pl.Time, pl.Categorical, pl.Enum):
        return pl.String()
    return _WIDER.get(dtype.base_type(), dtype)


def spark_schema(schema: pl.Schema) -> tuple[Any, Any]:
    """As Spark has it, and as the Arrow batches that Spark takes."""
    from pyspark.sql.pandas.types import from_arrow_schema, to_arrow_schema

    found = from_arrow_schema(_table(pl.DataFrame(schema=schema)).schema, prefer_timestamp_ntz=True)
    return found, to_arrow_schema(found, timezone="UTC")


def batches_of(rows: pl.DataFrame, schema: Any) -> list[Any]:
    return list(_table(rows).cast(schema).to_batches(1 << 16))


def _table(rows: pl.DataFrame) -> Any:
    return pa.table(rows.to_arrow(compat_level=pl.CompatLevel.oldest()))
