"""Copying delimited text with only the changed fields rewritten."""

from dataclasses import dataclass
from typing import BinaryIO, Self

import numpy as np
import polars as pl

from pumice.formats.changes import Changes
from pumice.formats.delimited import opened
from pumice.formats.dialect import Chunk, Dialect
from pumice.formats.reader import ahead
from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW
from pumice.values.splicing import Offsets, cut_at, spliced


def patch_delimited(layout: Layout, changes: Changes, file: BinaryIO) -> None:
    """Copy the source with `changes` made. Quoting, line ends, titles and encoding stay."""
    source = Text(layout.source, str(layout.options.encoding))
    head, chunks = opened(source, layout.options)
    dialect, positions = Dialect.of(head.options), {name: at for at, name in enumerate(layout.columns)}
    file.write(source.encode(source.start[: head.length]))
    for chunk in ahead(_Fields.of(each, dialect) for each in chunks):
        here = changes.take(len(chunk.rows))
        position = here["column"].replace_strict(positions, return_dtype=pl.Int64).to_numpy()
        data = chunk.patched(here[ROW].to_numpy(), position, here["text"]) if here.height else chunk.data
        data = data.removesuffix(chunk.added)
        file.write(data if source.codec == "utf-8" else source.encode(data.decode()))


@dataclass(frozen=True)
class _Fields:
    """Where the fields of a chunk are."""

    dialect: Dialect
    data: bytes
    added: bytes  # a line end, if the last record had none
    edges: Offsets  # each field's start, then the end of the data
    firsts: Offsets  # each record's first field, then the number of fields
    rows: Offsets  # the records that are rows

    @classmethod
    def of(cls, chunk: Chunk, dialect: Dialect) -> Self:
        data = chunk.text if isinstance(chunk.text, bytes) else chunk.text.encode()
        data += (added := b"" if data.endswith((b"\r", b"\n")) else b"\n")
        edges, codes = dialect.field_edges(data, chunk.strict), np.frombuffer(data, np.uint8)
        firsts = np.append(0, np.flatnonzero(codes[edges[1:] - 1] != ord(dialect.separator)) + 1)
        openers, rows = codes[edges[firsts[:-1]]], np.arange(len(firsts) - 1)
        if ((openers <= ord(" ")) | (openers == ord(dialect.separator))).any():  # only then may one be blank
            records = cut_at(data, edges[firsts]).to_frame("record")
            rows = np.flatnonzero(records.select(dialect.is_row(pl.col("record"))).to_series())
        return cls(dialect, data, added, edges, firsts, rows)

    def patched(self, row: Offsets, position: Offsets, text: pl.Series) -> bytes:
        order = np.argsort(row * (position.max() + 1) + position, kind="stable")
        record, position, text = self.rows[row[order]], position[order], text.gather(order)
        codes, last = np.frombuffer(self.data, np.uint8), np.diff(self.firsts)[record] - 1
        field = self.firsts[record] + np.minimum(position, last)
        starts, ends = self.edges[field], self.edges[field + 1] - 1
        ends -= (ends > starts) & (codes[ends] == ord("\n")) & (codes[ends - 1] == ord("\r"))
        # A short row is lengthened from its last field, or from one that an earlier change has added.
        reached = np.maximum(last, np.where(np.diff(record, prepend=-1) == 0, np.roll(position, 1), 0))
        starts = np.where(position > last, ends, starts)
        written = self._written(text, starts, ends, (position - reached).clip(0))
        data, bounds = spliced(self.data, self.edges[self.firsts], starts, ends, written)
        emptied = record[(written.str.strip_chars(self.dialect.separator + " \t\x1a") == "").to_numpy()]
        return self._still_rows(data, bounds, np.unique(emptied)) if len(emptied) else data

    def _written(self, text: pl.Series, starts: Offsets, ends: Offsets, lacking: Offsets) -> pl.Series:
        """Each text, dressed like the field that it replaces, after the separators that its row lacks."""
        dialect, codes = self.dialect, np.frombuffer(self.data, np.uint8)
        is_spaced = (starts < ends) & (codes[starts] == ord(" "))
        was_quoted = (ends - starts > 1) & (codes[starts + is_spaced] == ord(dialect.quote or "\n"))
        was_quoted &= np.isin(codes[ends - 1], list(f"{dialect.quote} ".encode()))
        written = dialect.written(pl.col("text"), pl.lit(pl.Series(was_quoted)))
        if dialect.padded:
            written = pl.when(pl.Series(is_spaced)).then(" " + written).otherwise(written)
        if lacking.any():
            written = pl.lit("").str.pad_end(pl.lit(pl.Series(lacking)), dialect.separator) + written
        if (fields := text.to_frame("text").select(written).to_series()).has_nulls():
            raise InputError(
                "A step writes a separator or a line break into a file that has no quotes. Drop --quote ''."
            )
        return fields

    def _still_rows(self, data: bytes, bounds: Offsets, emptied: Offsets) -> bytes:
        """A row whose cells are all emptied must stay a row."""
        records = cut_at(data, bounds).gather(emptied).to_frame("record")
        spaces = pl.col("record").str.len_bytes() - pl.col("record").str.strip_chars_start(" ").str.len_bytes()
        is_blank, indent = records.select(self.dialect.is_blank(pl.col("record")).alias("blank"), spaces)
        starts, indent = bounds[emptied[is_blank.to_numpy()]], indent.filter(is_blank)
        quotes = pl.repeat(self.dialect.quote * 2, len(starts), eager=True)
        return spliced(data, bounds, starts, starts + indent.to_numpy(), quotes)[0]
