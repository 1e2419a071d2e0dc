"""Writing delimited text afresh."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from pumice.formats.dialect import Dialect, may_be_blank
from pumice.model.table import column
from pumice.values.cells import as_text


def write_delimited(
    blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO, separator: str, header: bool = True
) -> None:
    """UTF-8, one header row, LF."""
    dialect = Dialect(separator)
    if header:
        _write_rows(pl.DataFrame([list(types)], orient="row"), dialect, file)
    texts = [as_text(column(name), dtype).alias(name) for name, dtype in types.items()]
    for block in filter(len, blocks):
        plain = set(block.dtypes) == {pl.String()} and not any((cells == "").any() for cells in block)
        _write_rows(block if plain else block.select(texts), dialect, file)


def _write_rows(rows: pl.DataFrame, dialect: Dialect, file: BinaryIO) -> None:
    blank = pl.all().fill_null("").str.strip_chars(" \t\x1a".replace(dialect.separator, "")) == ""
    if not (all(map(may_be_blank, rows)) and rows.select(pl.all_horizontal(blank).any()).item()):
        rows.write_csv(file, include_header=False, separator=dialect.separator)
        return
    fields = [dialect.written(pl.nth(0), pl.all_horizontal(blank))]
    fields += [dialect.written(pl.nth(at), pl.lit(False)) for at in range(1, rows.width)]
    lines = rows.select(pl.concat_str(fields, separator=dialect.separator) + "\n").to_series()
    file.write(lines.str.join().item().encode())
