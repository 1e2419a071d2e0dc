"""Parquet and Arrow. Columns keep their types, and a patched file keeps the schema and metadata of its source."""

from collections.abc import Iterable, Iterator
from typing import Any, BinaryIO

import polars as pl

from pumice.formats.changes import Changes
from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.layout import Format, Layout, ReadOptions
from pumice.model.source import Source
from pumice.model.table import ROW
from pumice.values.cells import from_text

_BLOCK_ROWS = 1 << 17
_GROUP_CELLS = 1 << 21  # a writer holds several row groups in memory


def _opened(file: BinaryIO, found: Format) -> tuple[Any, Iterable[Any], Any]:
    """The schema, the batches, and the class that writes the same kind of file."""
    import pyarrow as pa
    import pyarrow.parquet as pq

    if found == "parquet":
        parquet = pq.ParquetFile(file, pre_buffer=False)
        return parquet.schema_arrow, parquet.iter_batches(_BLOCK_ROWS), _parquet_writer
    is_stream = file.read(6) != b"ARROW1"
    file.seek(0)
    if is_stream:
        stream = pa.ipc.open_stream(file)
        return stream.schema, stream, pa.ipc.new_stream
    arrow = pa.ipc.open_file(file)
    return arrow.schema, map(arrow.get_batch, range(arrow.num_record_batches)), pa.ipc.new_file


def _parquet_writer(file: BinaryIO, schema: Any) -> Any:
    import pyarrow.parquet as pq

    return pq.ParquetWriter(file, schema, compression="zstd")


class ColumnarReader(Reader):
    def __init__(self, source: Source, found: Format, options: ReadOptions) -> None:
        super().__init__(source, options)
        self._format = found

    def _blocks(self) -> Iterator[pl.DataFrame]:
        import pyarrow as pa

        source = self.source.seekable()
        try:
            with source.open() as file:
                schema, batches, _ = _opened(file, self._format)
                yield pl.DataFrame(schema.empty_table())
                for batch in batches:
                    self.share_read = file.tell() / source.size
                    yield pl.DataFrame(pa.Table.from_batches([batch]))
        except (pa.ArrowException, pl.exceptions.PolarsError, pl.exceptions.PanicException, OSError) as error:
            kind, cause = self._format.title(), str(error).splitlines()[0]
            raise InputError(f"{self.source.name} is not a readable {kind} file ({cause}). Export it again.") from error

    def layout(self) -> Layout:
        return self._layout(self._format, ReadOptions())


def write_parquet(blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO) -> None:
    from polars.io.plugins import register_io_source

    failures: list[BaseException] = []

    def source(*_: object) -> Iterator[pl.DataFrame]:
        try:
            yield from blocks
        except BaseException as failure:  # Polars would pass on only its text
            failures.append(failure)

    register_io_source(source, schema=types).sink_parquet(
        file, row_group_size=max(1024, min(_BLOCK_ROWS, _GROUP_CELLS // len(types)))
    )
    if failures:
        raise failures[0]


def write_arrow(blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO) -> None:
    import pyarrow as pa

    plain = {pl.Categorical: pl.String}  # a file cannot change its dictionary from block to block
    with pa.ipc.new_file(file, pl.DataFrame(schema=types).cast(plain).to_arrow().schema) as writer:  # type: ignore[arg-type]
        for block in blocks:
            writer.write_table(block.cast(plain).to_arrow())  # type: ignore[arg-type]


def patch_columnar(layout: Layout, changes: Changes, file: BinaryIO) -> None:
    """Copy the source with `changes` made. Other columns never pass through Polars."""
    source = layout.source.seekable()
    with source.open() as original:
        schema, batches, new_writer = _opened(original, layout.format)
        with new_writer(file, schema) as writer:
            for batch in batches:
                here = changes.take(batch.num_rows)
                for (name,), cells in here.partition_by("column", as_dict=True).items():
                    field, old = schema.field(name), pl.Series(batch.column(name))
                    new = cells.select(from_text(pl.col("text"), old.dtype)).to_series()
                    if new.count() < cells["text"].count():
                        raise InputError(
                            f"Column {name!r} of {source.name} holds {old.dtype}, and a step writes other text."
                        )
                    patched = old.scatter(cells[ROW], new).rechunk().to_arrow()
                    batch = batch.set_column(layout.columns.index(name), field, patched.cast(field.type))
                writer.write_batch(batch)
