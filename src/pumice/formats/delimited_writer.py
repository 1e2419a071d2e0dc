"""Writing delimited text: afresh, or as the input's own bytes with only the changed fields rewritten."""

from collections.abc import Iterable
from typing import BinaryIO

import polars as pl

from pumice.formats.delimited import opened
from pumice.formats.dialect import Dialect, may_be_blank
from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW, column
from pumice.values.cells import as_text


def write_delimited(
    blocks: Iterable[pl.DataFrame], types: dict[str, pl.DataType], file: BinaryIO, separator: str
) -> None:
    """UTF-8, one header row, LF."""
    dialect = Dialect(separator)
    _write_rows(pl.DataFrame([list(types)], orient="row"), dialect, file)
    texts = [as_text(column(name), dtype).alias(name) for name, dtype in types.items()]
    for block in filter(len, blocks):
        plain = set(block.dtypes) == {pl.String()} and 0 not in block.select(pl.all().str.len_bytes().min()).row(0)
        _write_rows(block if plain else block.select(texts), dialect, file)


def _write_rows(rows: pl.DataFrame, dialect: Dialect, file: BinaryIO) -> None:
    blank = dialect.is_blank(pl.all().fill_null(""))
    if not (may_be_blank(rows.to_series()) and rows.select(pl.all_horizontal(blank).any()).item()):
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
        records = dialect.records(chunk.text, chunk.strict)
        places = records.to_frame().select((~dialect.is_blank(pl.col("record"))).arg_true()).to_series()
        here = changes.filter(pl.col(ROW).is_between(rows_before + 1, rows_before + len(places)))
        text = chunk.text
        if not here.is_empty():
            here = here.with_columns(place=places.gather(here[ROW] - rows_before - 1))
            patched = _patched(here.with_columns(record=records.gather(here["place"])), dialect)
            text = records.scatter(patched["place"], patched["record"]).str.join().item()
        rows_before += len(places)
        file.write(source.encode(text))


def _patched(changes: pl.DataFrame, dialect: Dialect) -> pl.DataFrame:
    record, field, body = pl.col("record"), pl.col("field"), dialect.body(pl.col("record"))
    records = changes.group_by("place").agg(record.first(), last=pl.max("position"))
    records = records.with_columns(end=record.str.slice(body.str.len_chars()), field=dialect.fields(body))
    filler = pl.lit("").repeat_by((pl.col("last") + 1 - field.list.len().cast(pl.Int64)).clip(0))  # for short rows
    fields = (
        records.select("place", "end", field.list.concat(filler))
        .with_columns(position=pl.int_ranges(field.list.len()))
        .explode("field", "position")
        .join(
            changes.select("place", "position", "text", changed=True),
            ["place", "position"],
            "left",
            maintain_order="left",
        )
    )
    kept_space = pl.when(dialect.padded, field.str.starts_with(" ")).then(pl.lit(" ")).otherwise(pl.lit(""))
    rewritten = kept_space + dialect.written(pl.col("text"), dialect.is_quoted(field))
    fields = fields.with_columns(field=pl.when("changed").then(rewritten).otherwise(field))
    if fields["field"].has_nulls():
        raise InputError("A step writes a separator or a line break into a file that has no quotes. Drop --quote ''.")
    joined = fields.group_by("place").agg(field.str.join(dialect.separator), pl.first("end"))
    # A row whose cells are all emptied must stay a row.
    emptied = dialect.quote * 2 + field.str.strip_chars_start(" ")
    return joined.select(
        "place", record=pl.when(dialect.is_blank(field)).then(emptied).otherwise(field) + pl.col("end")
    )
