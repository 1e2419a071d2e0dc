"""The grammar of delimited text. It splits text into records and fields and loses no character on the way.

It is RFC 4180 with one allowance: a quote opens a field only if a closing quote ends that field. Any other quote is
text, so 24" stand or an unclosed "big screen cannot swallow the lines below it.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, pairwise
from typing import NamedTuple

import numpy as np
import polars as pl

from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.values.splicing import Offsets

LONGEST_RECORD = 1 << 26  # characters
LINE_END = r"\r\n|\n|\r"
_SPACES = " \t\r\n\x1a"
_EDGE = 1 << 12  # characters that are enough to tell a line of only separators


class Chunk(NamedTuple):
    """Whole records. A `strict` chunk follows RFC 4180 to the letter, so any CSV parser reads it alike."""

    text: str | bytes  # ASCII, with no quote and no CR
    strict: bool
    last: bool


def decoded(text: str | bytes) -> str:
    return text if isinstance(text, str) else text.decode()


def may_be_blank(cells: pl.Series) -> bool:
    """A quick look at a first column: if no cell of it is empty or starts with a space, no row is blank."""
    return cells.has_nulls() or str(cells.min()) < "!"


@dataclass(frozen=True)
class Dialect:
    separator: str = ","
    quote: str = '"'
    escape: str = ""
    padded: bool = False

    @classmethod
    def of(cls, options: ReadOptions) -> Dialect:
        return cls(**options.model_dump(include={"separator", "quote", "escape", "padded"}, exclude_none=True))

    @cached_property
    def _separator(self) -> str:
        return rf"\x{ord(self.separator):02x}"

    @cached_property
    def _pad(self) -> str:
        return "" if self.separator == " " else " *"

    @cached_property
    def _opened(self) -> str:
        """A quoted field, up to its closing quote."""
        quote = self.quote
        inside = rf"[^{quote}\\]|\\(?s:.|\z)" if self.escape else f"[^{quote}]"
        return f"{quote}(?:{inside}|{quote}{quote})*"

    @cached_property
    def _quoted(self) -> str:
        return f"{self._pad}{self._opened}{self.quote}{self._pad}" if self.quote else r"[^\s\S]"

    @cached_property
    def _field(self) -> str:
        return rf"(?:{self._quoted}|[^{self._separator}\r\n]*)"

    def chunks(self, blocks: Iterable[str | bytes]) -> Iterator[Chunk]:
        """Cut text at the ends of records, but not beside a line of only separators, whose neighbours matter."""
        held = None
        for chunk in self._cut(blocks):
            if held and (self._is_bare(held.text[-_EDGE:], -1) or self._is_bare(chunk.text[:_EDGE], 0)):
                chunk = Chunk(decoded(held.text) + decoded(chunk.text), held.strict and chunk.strict, chunk.last)
            elif held:
                yield held
            held = chunk
        yield from [held] if held else []

    def last_cut(self, text: str) -> int:
        """The last place between two whole records that both have a value, or 0. The text starts with a record."""
        end = self._whole(text)[0]
        while end and (cut := self._whole(text[: end - 1])[0]):
            before = text[text.rfind("\n", 0, cut - 1) + 1 : cut]
            if text[cut - 1] == "\n" and all(each.strip(self.separator + _SPACES) for each in (before, text[cut:end])):
                return cut
            end = cut
        return 0

    def _whole(self, text: str) -> tuple[int, bool]:
        """How much of an unfinished text is whole records, and whether those are strict."""
        if "\n" not in text and "\r" not in text:  # the grammar would take gigabytes to find no record
            return 0, False
        cut = self._likely_end(text)
        if cut > 0 and self._is_strict(text[:cut]):
            return cut, True
        return len(text) - len(self._records(text, unfinished=True)[-1]), False

    def _is_bare(self, edge: str | bytes, at: int) -> bool:
        line = (decoded(edge).splitlines() or [""])[at]
        return self.separator in line and not line.strip(self.separator + _SPACES)

    def _cut(self, blocks: Iterable[str | bytes]) -> Iterator[Chunk]:
        rest = ""
        for block, following in pairwise(chain(blocks, [""])):
            if isinstance(block, bytes) and following and not rest:
                yield Chunk(block, True, False)
                continue
            text = rest + decoded(block)
            if len(text) > LONGEST_RECORD and all(text.find(end, 0, LONGEST_RECORD) < 0 for end in "\r\n"):
                raise InputError(f"A line has over {LONGEST_RECORD:,} characters, which is the limit.")
            if not following:
                yield Chunk(text, self._is_strict(text), True)
                return
            cut, strict = self._whole(text)
            whole, rest = text[:cut], text[cut:]
            if len(rest) > LONGEST_RECORD:
                raise InputError(
                    f"A record has over {LONGEST_RECORD:,} characters. If a quote is never closed, use --quote ''."
                )
            if whole:
                yield Chunk(whole, strict, False)

    def _likely_end(self, text: str) -> int:
        """The last line end outside quotes, if the quotes are regular."""
        cut = text.rfind("\n") + 1
        inside = self.quote and self.quote in text and text.count(self.quote, 0, cut) % 2
        while inside and cut:
            before = text.rfind("\n", 0, text.rfind(self.quote, 0, cut)) + 1
            inside, cut = (inside + text.count(self.quote, before, cut)) % 2, before
        return cut

    def _is_strict(self, text: str) -> bool:
        if not self.quote or self.quote not in text:
            return "\r" not in text or text.count("\r") == text.count("\r\n")
        field = rf"(?:{self._opened}{self.quote}|[^{self.quote}{self._separator}\r\n]*)"
        strict = rf"\A(?:{field}(?:{self._separator}|\r?\n))*{field}\z"
        return not self.escape and pl.Series([text]).str.contains(strict).item()

    def _records(self, text: str, unfinished: bool = False) -> pl.Series:
        field = rf"(?:{self._pad}{self._opened}\z|{self._field})" if unfinished and self.quote else self._field
        record = rf"{field}(?:{self._separator}{field})*(?:{LINE_END}|\z)"
        return pl.Series("record", [text]).str.extract_all(record).explode()

    def records(self, text: str, strict: bool = False) -> pl.Series:
        """Each record with its line end. Joined, they are the text."""
        if strict and not (self.quote and self.quote in text):
            records = pl.Series("record", [text]).str.split("\n", inclusive=True).explode()
        else:
            records = self._records(text)
        return records.filter(records != "")

    def field_edges(self, data: bytes, strict: bool) -> Offsets:
        """Where each field starts, and the end of `data`, which is whole records with their line ends."""
        if not strict:
            fields = pl.Series([data]).cast(pl.String).str.extract_all(f"{self._field}(?:{self._separator}|{LINE_END})")
            return np.cumsum(np.append(0, fields.explode().str.len_bytes()), dtype=np.int64)
        codes = np.frombuffer(data, np.uint8)
        ends = (codes == ord(self.separator)) | (codes == ord("\n"))
        if self.quote and self.quote.encode() in data:
            ends &= ~np.logical_xor.accumulate(codes == ord(self.quote))
        return np.append(0, np.flatnonzero(ends) + 1)

    def body(self, record: pl.Expr) -> pl.Expr:
        """A record without its line end."""
        return record.str.strip_suffix("\n").str.strip_suffix("\r")

    def is_blank(self, record: pl.Expr) -> pl.Expr:
        return record.str.strip_chars(self.separator + _SPACES) == ""

    def is_row(self, record: pl.Expr) -> pl.Expr:
        """Lines of only separators are rows between two others, and spacing at the ends or beside an empty line."""
        is_blank = self.is_blank(record)
        is_filled = pl.when(~is_blank | ~record.str.contains(self.separator, literal=True)).then(~is_blank)
        return (is_filled.forward_fill() & is_filled.backward_fill()).fill_null(False)

    def fields(self, body: pl.Expr) -> pl.Expr:
        """The list of a record's fields as written, quotes and all."""
        ended = (body + self.separator).str.extract_all(self._field + self._separator)
        return ended.list.eval(pl.element().str.strip_suffix(self.separator))

    def is_quoted(self, field: pl.Expr) -> pl.Expr:
        return field.str.contains(rf"\A{self._quoted}\z")

    def cells(self, record: pl.Expr) -> pl.Expr:
        """The list of a record's values."""
        field = pl.element()
        inside = field.str.strip_chars(" ").str.slice(1).str.head(-1)
        escapes = {self.quote * 2: self.quote} | ({"\\" + self.quote: self.quote, "\\\\": "\\"} if self.escape else {})
        value = pl.when(self.is_quoted(field)).then(inside.str.replace_many(escapes)).otherwise(self.unpadded(field))
        return self.fields(self.body(record)).list.eval(value if self.quote else self.unpadded(field))

    def unpadded(self, field: pl.Expr) -> pl.Expr:
        return field.str.strip_prefix(" ") if self.padded else field

    def written(self, value: pl.Expr, quoted: pl.Expr) -> pl.Expr:
        """A value as a field: in quotes where it needs them or `quoted` asks. Null if the dialect cannot hold it."""
        value = value.fill_null("")
        needs_quotes = value.str.contains_any([self.separator, "\r", "\n", *self.quote])
        if not self.quote:
            return pl.when(~needs_quotes).then(value)
        escapes = {self.quote: self.quote * 2} if not self.escape else {self.quote: "\\" + self.quote, "\\": "\\\\"}
        in_quotes = self.quote + value.str.replace_many(escapes) + self.quote
        return pl.when(needs_quotes | quoted).then(in_quotes).otherwise(value)
