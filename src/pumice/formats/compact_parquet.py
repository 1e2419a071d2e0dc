"""Ordinary Parquet, made small: each column gets the standard encoding that does best on its first rows."""

import io
import re
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, BinaryIO

import polars as pl

_GROUP_ROWS, _GROUP_BYTES = 1 << 19, 96 << 20
_TRIAL_CELLS, _TRIAL_ROWS, _TRIAL_BYTES = 600_000, 70_000, 12 << 20
_DICTIONARY = "dictionary"
_LEVELS = {4 << 20: 19, 16 << 20: 12, 128 << 20: 9}  # of Zstandard, for inputs of up to so many bytes


def _encodings(kind: Any) -> list[str]:
    """Only those that Spark, DuckDB and Polars all read."""
    import pyarrow as pa

    if pa.types.is_large_string(kind):
        return [_DICTIONARY, "PLAIN", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY"]
    if pa.types.is_integer(kind) or pa.types.is_temporal(kind) or (pa.types.is_decimal(kind) and kind.precision <= 18):
        return [_DICTIONARY, "PLAIN", "DELTA_BINARY_PACKED"]
    return [_DICTIONARY, "PLAIN"] if pa.types.is_floating(kind) else [_DICTIONARY]


def _settings(encodings: dict[str, str], level: int) -> dict[str, Any]:
    return {
        "compression": "zstd",
        "compression_level": level,
        "use_dictionary": [name for name, encoding in encodings.items() if encoding == _DICTIONARY],
        "column_encoding": {name: encoding for name, encoding in encodings.items() if encoding != _DICTIONARY},
        "store_decimal_as_integer": True,
        "dictionary_pagesize_limit": 16 << 20,
        "data_page_size": 4 << 20,
        "max_rows_per_page": _GROUP_ROWS,
    }


def _best_encodings(table: Any, level: int) -> dict[str, str]:
    import pyarrow.parquet as pq

    rows = table.slice(0, max(min(_TRIAL_CELLS // table.num_columns, _TRIAL_ROWS), 1000))
    rows = rows.slice(0, max(rows.num_rows * _TRIAL_BYTES // max(rows.nbytes, 1), 1))
    options = {field.name: _encodings(field.type) for field in table.schema}
    sizes: dict[str, dict[str, int]] = {name: {} for name in options}
    for turn in range(max(map(len, options.values()))):
        tried = {name: choices[turn] for name, choices in options.items() if turn < len(choices) > 1}
        pq.write_table(
            rows.select(list(tried)), file := io.BytesIO(), write_statistics=False, **_settings(tried, level)
        )
        written = pq.read_metadata(file)
        for at, (name, encoding) in enumerate(tried.items() if rows.num_rows else ()):
            sizes[name][encoding] = written.row_group(0).column(at).total_compressed_size
    return {name: min(own, key=own.__getitem__, default=_DICTIONARY) for name, own in sizes.items()}


class CompactWriter:
    """Groups of rows are encoded in another thread. Give it one block or more, then `finish`, and always `close`."""

    def __init__(self, file: BinaryIO, input_bytes: int) -> None:
        self._file, self._worker = file, ThreadPoolExecutor(1)
        self._level = next((level for most, level in _LEVELS.items() if input_bytes <= most), 3)
        self._blocks: list[Any] = []
        self._rows = self._bytes = 0
        self._writer: Any = None
        self._writing: Future[None] | None = None

    def write(self, block: pl.DataFrame) -> None:
        if self._rows >= _GROUP_ROWS or self._bytes >= _GROUP_BYTES:
            self._flush(False)
        self._blocks.append(block.to_arrow(compat_level=pl.CompatLevel.oldest()))  # which lets go of the input's text
        self._rows += block.height
        self._bytes += self._blocks[-1].get_total_buffer_size()

    def _flush(self, is_last: bool) -> None:
        self._wait()
        self._writing = self._worker.submit(self._write_group, self._blocks, is_last)
        self._blocks, self._rows, self._bytes = [], 0, 0

    def _wait(self) -> None:
        if self._writing:
            self._writing.result()

    def _write_group(self, blocks: list[Any], is_last: bool) -> None:
        import pyarrow as pa
        import pyarrow.parquet as pq

        table = pa.concat_tables(blocks)
        if not self._writer:
            settings = _settings(_best_encodings(table, min(self._level, 9)), self._level)
            # The bounds of times let a query skip groups of rows. Arrow's own schema is for what Parquet cannot say.
            bounded = [field.name for field in table.schema if pa.types.is_temporal(field.type) and not is_last]
            self._writer = pq.ParquetWriter(
                self._file, table.schema, write_statistics=bounded, store_schema=_needs_schema(table.schema), **settings
            )
        self._writer.write_table(table, max(table.num_rows, 1))

    def finish(self) -> None:
        if self._blocks:
            self._flush(True)
        self._wait()

    def close(self) -> None:
        self._worker.shutdown()
        if self._writer:
            self._writer.close()


def _needs_schema(schema: Any) -> bool:
    plain = r"large_string|u?int\d+|double|float|bool|date32.*|time64.*|decimal128.*|timestamp\[.s(, tz=UTC)?\]"
    return not all(re.fullmatch(plain, str(field.type)) for field in schema)
