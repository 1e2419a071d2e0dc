"""Writing delimited text: afresh, or as the input's own bytes with only the changed fields rewritten."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from pumice.formats.delimited import opened
from pumice.formats.dialect import Dialect, decoded, may_be_blank
from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW, column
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


def patch_delimited(layout: Layout, changes: pl.DataFrame, file: BinaryIO) -> None:
    """Copy the source with `changes` (ROW, column, text) made. Quoting, line ends, titles and encoding stay."""
    source = Text(layout.source, str(layout.options.encoding))
    head, chunks = opened(source, layout.options)
    dialect, positions = Dialect.of(head.options), {name: at for at, name in enumerate(layout.columns)}
    changes = changes.with_columns(position=pl.col("column").replace_strict(positions, return_dtype=pl.Int64))
    file.write(source.encode(source.start[: head.length]))
    rows_before = 0
    for chunk in chunks:
        records = dialect.records(text := decoded(chunk.text), chunk.strict)
        places = records.to_frame().select(dialect.is_row(pl.col("record")).arg_true()).to_series()
        here = changes.filter(pl.col(ROW).is_between(rows_before + 1, rows_before + len(places)))
        if not here.is_empty():
            here = here.with_columns(place=places.gather(here[ROW] - rows_before - 1))
            for (position,), own in here.partition_by("position", as_dict=True).items():
                patched = _patched(own.with_columns(record=records.gather(own["place"])), position, dialect)
                records = records.scatter(own["place"], patched)
            emptied = (
                here.filter(pl.col("text").fill_null("").str.strip_chars(" \t\x1a") == "")["place"].unique().sort()
            )
            text = (
                (records.scatter(emptied, _still_rows(records.gather(emptied), dialect)) if len(emptied) else records)
                .str.join()
                .item()
            )
        rows_before += len(places)
        file.write(source.encode(text))


def _patched(changes: pl.DataFrame, position: int, dialect: Dialect) -> pl.Series:
    """Each `record` with its field at that position set to `text`."""
    record, fields, field, separator = pl.col("record"), pl.col("fields"), pl.col("field"), dialect.separator
    has_quotes = bool(dialect.quote) and changes["record"].str.contains(dialect.quote, literal=True).any()
    body = dialect.body(record)
    lacking = (position + 1 - fields.list.len().cast(pl.Int64)).clip(0)  # in a short row
    kept_space = pl.when(dialect.padded, field.str.starts_with(" ")).then(pl.lit(" ")).otherwise(pl.lit(""))
    written = kept_space + dialect.written(pl.col("text"), dialect.is_quoted(field) if has_quotes else pl.lit(False))
    start = pl.col("before").str.len_chars() + ((lacking == 0) & (position > 0)).cast(pl.UInt32)
    joint = pl.lit("").str.pad_end(lacking.clip(int(position > 0)), separator)
    patched = (
        changes.lazy()
        .with_columns(fields=dialect.fields(body) if has_quotes else body.str.split(separator))
        .with_columns(
            before=fields.list.head(position).list.join(separator),
            field=fields.list.get(position, null_on_oob=True).fill_null(""),
        )
        .select(pl.concat_str("before", joint, written, record.str.slice(start + field.str.len_chars())))
        .collect()
        .to_series()
    )
    if patched.has_nulls():
        raise InputError("A step writes a separator or a line break into a file that has no quotes. Drop --quote ''.")
    return patched


def _still_rows(records: pl.Series, dialect: Dialect) -> pl.Series:
    """A row whose cells are all emptied must stay a row."""
    record = pl.col("record")
    emptied = dialect.quote * 2 + record.str.strip_chars_start(" ")
    return (
        records.to_frame("record").select(pl.when(dialect.is_blank(record)).then(emptied).otherwise(record)).to_series()
    )
