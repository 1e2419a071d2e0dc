"""Reading JSON and logs. A line that fits nothing is a row too, with its text in `unparsed`."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, pairwise

import polars as pl

from pumice.formats.reader import OddLines, Reader, ahead
from pumice.formats.records import pieces
from pumice.formats.records.grammar import Grammar, PastLimit
from pumice.formats.records.recognition import grammar_of
from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Format, Layout, ReadOptions

UNPARSED = "unparsed"
_BLOCK_CELLS, _PROBED = 1 << 22, 1000


def stretches(text: Text, found: Format, options: ReadOptions) -> Iterator[tuple[Grammar, pl.DataFrame]]:
    """All the text in stretches of one grammar: `body`, `end`, `line`, and whether it is a `comment` or a `row`."""
    grammar = grammar_of(found, text.source.lead or text.start, options.pattern)
    blocks = chain([text.start.removeprefix("\ufeff")], text.rest())
    for piece in (pieces.json_objects if found == "json" else pieces.lines)(filter(None, blocks), text.source.name):
        filled = pl.col("body").str.contains(r"[^\s\x00\x1a]")
        comment = (pl.col("line") <= (options.skip_lines or 0)) | grammar.directives(piece["body"])
        piece = piece.with_columns(comment=comment & filled, row=filled & ~comment)
        cuts = piece["comment"].arg_true().to_list() if found in ("zeek", "w3c") else []
        for start, end in pairwise([0, *cuts, piece.height]):
            if start < end:
                grammar = grammar.after(piece["body"][start]) if piece["comment"][start] else grammar
                yield grammar, piece[start:end]


def last_directives(data: bytes) -> bytes:
    """The last run of comments that declares the fields of a Zeek or W3C log."""
    blocks = [block[0] for block in re.finditer(rb"(?m)(?:^(?:\xef\xbb\xbf)?#.*\n)+", data)]
    return next((each for each in reversed(blocks) if b"#fields" in each.lower()), b"")


@contextmanager
def within_limits(name: str) -> Iterator[None]:
    try:
        yield
    except PastLimit as error:
        raise InputError(f"{name} has {error}, which is the limit.") from None


class RecordReader(Reader):
    def __init__(self, text: Text, found: Format, options: ReadOptions) -> None:
        super().__init__(text.source, options)
        self._text, self._format, self._width = text, found, 0
        self.text, self.tail = text, "\ufeff" * text.start.startswith("\ufeff")
        self._strings: set[str] = {UNPARSED}
        self._comments = OddLines("is a comment or a directive", "are comments or directives")
        self._wrapping = OddLines("has keys around the records, which are not read", "have keys around the records")
        kept = f"the format, and {{}} kept in the column {UNPARSED}"
        self._misfits = OddLines(f"does not fit {kept.format('is')}", f"do not fit {kept.format('are')}")

    def _blocks(self) -> Iterator[pl.DataFrame]:
        with within_limits(self.source.name):
            for grammar, stretch in ahead(stretches(self._text, self._format, self.options)):
                self._comments.add(stretch["line"].filter(stretch["comment"]))
                if self._format == "json":
                    self._wrapping.add(stretch["line"].filter(stretch["end"].str.contains(r',\s*"')))
                self.share_read = self._text.share_read
                rows = stretch.filter("row")
                own = self._as_written(stretch["body"] + stretch["end"], stretch["row"]) if self.keeps_text else {}
                if rows.height or self._format in ("zeek", "w3c"):
                    for at in range(0, rows.height or 1, step := self._block_rows(grammar, rows["body"])):
                        written = {name: each.slice(at, step) for name, each in own.items()}
                        yield from (
                            block.with_columns(**written) for block in self._parsed(grammar, rows[at : at + step])
                        )

    def _block_rows(self, grammar: Grammar, records: pl.Series) -> int:
        """Records of a few fields each may have thousands between them, and a block has a cell for every one."""
        if not self._width and len(records) > _PROBED:
            self._width = len(grammar.parse(records.gather_every(len(records) // _PROBED)).cells)
        return max(_BLOCK_CELLS // max(self._width, 1), _PROBED)

    def _parsed(self, grammar: Grammar, rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
        cells, fits, quoted = grammar.parse(rows["body"])
        self._width = max(self._width, len(cells))
        self._strings |= cells.keys() if quoted is None else quoted
        if not fits.all():
            self._misfits.add(rows["line"].filter(~fits))
            cells[UNPARSED] = rows["body"].zip_with(~fits, cells.get(UNPARSED, rows["body"].clear(rows.height)))
        if rows.height and not cells:  # records with no fields are still rows
            cells[UNPARSED] = rows["body"].clear(rows.height)
        if cells:
            yield pl.DataFrame(cells)

    def layout(self) -> Layout:
        notes = [*self._comments.notes(), *self._wrapping.notes(), *self._misfits.notes()]
        if self._text.escaped:
            notes.append(f"Bytes that are not {self._text.encoding} are shown as \\xHH.")
        if self._format == "timed" and "message" in self._columns:
            notes.append("Each line is read as a time and a message. To split it further, give --pattern.")
        bare = frozenset(self._columns.keys() - self._strings if self._format in ("json", "jsonl") else ())
        return self._layout(self._format, ReadOptions(encoding=self._text.encoding), notes, bare=bare)
