"""Parquet. Columns keep their types, and a patched file keeps the schema and metadata of its source."""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import polars as pl

from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.table import ROW
from pumice.values.cells import from_text

_BLOCK_ROWS = 1 << 18


class ParquetReader(Reader):
    def blocks(self) -> Iterator[pl.DataFrame]:
        try:
            with self.source.open() as file:
                frame = pl.scan_parquet(file)
                height, read = frame.select(pl.len()).collect().item(), 0
                yield frame.clear().collect()
                for block in frame.collect_batches(chunk_size=_BLOCK_ROWS):
                    read += block.height
                    self.share_read = read / max(height, 1)
                    yield block
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            cause = str(error).splitlines()[0]
            raise InputError(
                f"{self.source.name} is not a readable Parquet file ({cause}). Export it again."
            ) from error

    def layout(self) -> Layout:
        return Layout(self.source, "parquet", ReadOptions())


def write_parquet(blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO) -> None:
    import pyarrow.parquet as pq

    with pq.ParquetWriter(file, pl.DataFrame(schema=types).to_arrow().schema, compression="zstd") as writer:
        for block in blocks:
            writer.write_table(block.to_arrow())


def patch_parquet(layout: Layout, changes: pl.DataFrame, file: BinaryIO) -> None:
    """Copy the source with `changes` (ROW, position, text) made. Other columns never pass through Polars."""
    import pyarrow.parquet as pq

    with layout.source.open() as original:
        source, rows_before = pq.ParquetFile(original), 0
        with pq.ParquetWriter(file, source.schema_arrow, compression="zstd") as writer:
            for batch in source.iter_batches(_BLOCK_ROWS):
                here = changes.filter(pl.col(ROW).is_between(rows_before + 1, rows_before + batch.num_rows))
                for (position,), cells in here.partition_by("position", as_dict=True).items():
                    field, old = batch.schema.field(position), pl.Series(batch.column(position))
                    new = cells.select(from_text(pl.col("text"), old.dtype)).to_series()
                    patched = old.scatter(cells[ROW] - rows_before - 1, new).rechunk().to_arrow()
                    batch = batch.set_column(position, field, patched.cast(field.type))
                writer.write_batch(batch)
                rows_before += batch.num_rows
