"""Reading delimited text. Regular stretches go to Polars' parser, the rest to our own grammar."""

from collections.abc import Iterator
from itertools import chain

import numpy as np
import polars as pl

from pumice.formats.dialect import LINE_END, Chunk, Dialect, decoded, may_be_blank
from pumice.formats.reader import GAP, PLAIN, OddLines, Reader, ahead, check_width, footer_lines, header_notes
from pumice.formats.sniffing import Grid, Head, sniff
from pumice.formats.table_finder import column_names, count_footer_rows, reach
from pumice.formats.text import Text
from pumice.model.layout import Layout, ReadOptions

_TAIL = 1 << 16  # characters at the end of a file in which a footer is looked for


def opened(text: Text, options: ReadOptions) -> tuple[Head, Iterator[Chunk]]:
    """How a file is written, and its text from the first row on, in chunks."""
    head = sniff(text.start, options.over(ReadOptions(encoding=text.encoding)), text.source.name)
    dialect = Dialect.of(head.options)
    return head, dialect.chunks(filter(None, chain([text.start[head.length :]], text.plain_rest(dialect.quote))))


class DelimitedReader(Reader):
    def __init__(self, text: Text, options: ReadOptions) -> None:
        super().__init__(text.source, options)
        self._text, (self._head, self._chunks) = text, opened(text, options)
        self._dialect = Dialect.of(self._head.options)
        self.text, self.tail = text, text.start[: self._head.length]
        self._names: list[str] = []
        # Separators at the end of a line add no column until some row fills it.
        self._width = max(map(reach, self._head.header), default=self._head.width) or 1
        self._widen(self._width)
        self._lines, self._footer_rows = self._head.lines, 0
        self._empty = OddLines("has only separators and is not a row", "have only separators and are not rows")
        self._long = OddLines("has more cells than the header", "have more cells than the header")
        self._short = OddLines("has fewer cells than the header", "have fewer cells than the header")
        swallowed = "a quoted cell that takes in lines shaped like rows; if the quote is stray, give --quote ''"
        self._swallowing = OddLines(f"opens {swallowed}", f"open {swallowed}")
        self._footer = footer_lines()

    def _blocks(self) -> Iterator[pl.DataFrame]:
        yield pl.DataFrame(schema=dict.fromkeys(self._names, pl.String))
        for chunk in ahead(self._chunks):
            self.share_read = self._text.share_read
            text, footer = self._without_footer(decoded(chunk.text), chunk.strict) if chunk.last else (chunk.text, "")
            if (rows := self._parse_some(text) if isinstance(text, bytes) else None) is not None:
                yield rows
                continue
            rows = self._parse_regular(text) if chunk.strict else None
            is_regular = rows is not None
            if rows is None:
                rows = self._parse_any(decoded(text), chunk.strict)
            if footer:
                self._footer.add(self._numbered(footer).filter(~self._dialect.is_blank(pl.col("record")))["line"])
            rows.columns = self._names[: rows.width]
            yield rows.with_columns(**self._own_text(rows, text, chunk.strict, is_regular)) if self.keeps_text else rows
            self.tail += footer

    @property
    def dialect(self) -> Dialect:
        return self._dialect

    def _own_text(self, rows: pl.DataFrame, text: str | bytes, strict: bool, is_regular: bool) -> dict[str, pl.Series]:
        dialect, end, is_plain = self._dialect, "\n", True
        if isinstance(text, str):
            end = "\r\n" if text.endswith("\r\n") else "\n"
            ends_alike = text.endswith("\n") and (
                "\r" not in text or text.count(end) == text.count("\r") == rows.height
            )
            is_plain = ends_alike and not (dialect.quote and dialect.quote in text)
        if is_regular and is_plain and not dialect.padded and self._head.width == self._width and rows.height:
            gaps = pl.Series([self.tail or None], dtype=pl.String).extend_constant(None, rows.height - 1)
            self.tail = ""
            return {GAP: gaps, PLAIN: pl.repeat(dialect.separator + end, rows.height, eager=True)}
        records = dialect.records(decoded(text), strict).alias("record")
        return self._as_written(records, records.to_frame().select(dialect.is_row(pl.col("record"))).to_series())

    def layout(self) -> Layout:
        options = self._head.options.over(ReadOptions(footer_rows=self._footer_rows))
        odd = (self._long, self._short, self._swallowing, self._empty, self._footer)
        notes = [*header_notes(options, self._head.lines), *(note for lines in odd for note in lines.notes())]
        return self._layout("delimited", options, notes)

    def _widen(self, width: int) -> None:
        check_width(width, self.source.name)
        if width > len(self._names):
            self._names = column_names(self._head.header, width)

    def _without_footer(self, text: str, strict: bool) -> tuple[str, str]:
        if self.options.footer_rows == 0:
            return text, ""
        records = self._dialect.records(text, strict).tail(200)
        tail = Grid(
            records.filter(records.str.len_chars().cum_sum(reverse=True) < _TAIL).str.join().item(), self._dialect
        )
        wanted = self.options.footer_rows or count_footer_rows(tail.rows, self._width)
        self._footer_rows = min(wanted, len(tail.filled))
        cut = len(text) - sum(map(len, tail.records[tail.filled[-self._footer_rows] :] if self._footer_rows else []))
        return text[:cut], text[cut:]

    def _parse_some(self, text: bytes) -> pl.DataFrame | None:
        """Only the wanted columns, if they are not all, and the lines have the separators of that many full rows."""
        wanted = {at: name for at, name in enumerate(self._names) if not self.unwanted(name)}
        if (
            len(wanted) in (0, len(self._names))
            or len(self._names) != self._head.width
            or self._dialect.padded
            or text[:1] in b"x\n"
        ):
            return None
        separator, schema = self._dialect.separator, dict.fromkeys(self._names, pl.String)
        try:
            rows = (
                pl.scan_csv(text, has_header=False, separator=separator, quote_char=None, schema=schema)
                .select(pl.nth(*wanted))
                .collect()
            )
        except pl.exceptions.PolarsError:
            return None
        marks = np.count_nonzero(np.frombuffer(text, np.uint8) == ord(separator))
        if marks != rows.height * (len(schema) - 1) or all(map(may_be_blank, rows)):
            return None
        self._lines += rows.height
        return rows

    def _parse_regular(self, text: str | bytes) -> pl.DataFrame | None:
        """The rows, if every record is a row of the header's width."""
        separator, quote, width = self._dialect.separator, self._dialect.quote, self._head.width
        quoted = isinstance(text, str) and bool(quote) and quote in text
        if quoted and self._dialect.padded:
            return None
        if decoded(text[:2]).startswith(
            ("x\x01", "x^", "\ufeff", "\r", "\n")
        ):  # Polars would take these for zlib's mark, or drop them
            return None
        try:
            rows = pl.read_csv(
                text.encode() if isinstance(text, str) else text,
                has_header=False,
                separator=separator,
                quote_char=quote if quoted else None,
                infer_schema=False,
            )
        except pl.exceptions.PolarsError:
            return None
        if rows.width != width:
            return None

        def inside_cells(char: str) -> int:
            return int(rows.select(pl.sum_horizontal(pl.all().str.count_matches(char, literal=True).sum())).item())

        if any(cells.count() for cells in rows[:, self._width :]):
            return None
        if rows[:, -1].has_nulls():
            marks = text.count(separator) if isinstance(text, str) else text.count(separator.encode())
            separators = marks - (inside_cells(separator) if quoted else 0)
            if separators != rows.height * (width - 1):
                return None
        blank = pl.all().str.strip_chars(" \t\x1a").fill_null("") == ""
        if may_be_blank(rows.to_series()) and rows.select(pl.all_horizontal(blank).any()).item():
            return None
        lines = decoded(text).count("\n") if quoted else rows.height
        if lines > rows.height and rows.select(pl.any_horizontal(self._holds_rows(pl.all()).any())).item():
            return None
        self._lines += lines
        rows = rows[:, : self._width]
        empty_in_quotes = quoted and quote * 2 in decoded(text)
        return (
            rows.select(self._dialect.unpadded(pl.all()).replace("", None))
            if empty_in_quotes or self._dialect.padded
            else rows
        )

    def _holds_rows(self, cell: pl.Expr) -> pl.Expr:
        """Whether a cell has line breaks, with as many separators as that many rows would have."""
        breaks, separators = (cell.str.count_matches(char, literal=True) for char in ("\n", self._dialect.separator))
        return (breaks > 0) & (separators > 0) & (separators == breaks * (self._head.width - 1))

    def _numbered(self, text: str, strict: bool = False) -> pl.DataFrame:
        """The records with their line numbers."""
        record = pl.col("record")
        lines = record.str.count_matches(LINE_END).cast(pl.Int64)
        records = self._dialect.records(text, strict).to_frame().with_columns(lines=lines)
        first_line = pl.col("lines").cum_sum() - pl.col("lines") + self._lines + 1
        self._lines += int(records["lines"].sum())
        return records.with_columns(line=first_line, blank=~self._dialect.is_row(record))

    def _parse_any(self, text: str, strict: bool) -> pl.DataFrame:
        records, record, cells = self._numbered(text, strict), pl.col("record"), pl.col("cells")
        self._empty.add(records.filter("blank", record.str.contains(self._dialect.separator, literal=True))["line"])
        rows = records.filter(~pl.col("blank")).select("line", cells=self._dialect.cells(record))
        rows = rows.with_columns(reach=cells.list.eval((pl.element() != "").arg_true()).list.last().fill_null(0) + 1)
        self._long.add(rows.filter(pl.col("reach") > self._width)["line"])
        self._swallowing.add(rows.filter(cells.list.eval(self._holds_rows(pl.element())).list.any())["line"])
        self._short.add(rows.filter(cells.list.len() < self._width)["line"])
        self._widen(rows.select(pl.max("reach")).item() or 0)
        return rows.select(
            cells.list.get(at, null_on_oob=True).replace("", None).alias(f"c{at}") for at in range(len(self._names))
        )
