"""Cutting files into pieces of whole records, each of which a task can read as a file of its own.

Where a record ends depends on the quotes before it. So each task finds its piece's end as if its start were right, and
those whose start then moves look again. The first start is right, so all are once none moves.
"""

import codecs
import re
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from pumice.formats.catalog import open_reader
from pumice.formats.delimited import DelimitedReader
from pumice.formats.dialect import LONGEST_RECORD, Dialect
from pumice.formats.records.reading import RecordReader, last_directives
from pumice.formats.several import is_blank
from pumice.formats.text import BLOCK, TELLING, guess_encoding
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.store.places import local_copy

if TYPE_CHECKING:
    from pumice.engines.spark.engine import SparkEngine

_LEAD_LINES = 201  # a log's grammar is told from no more
_ONE_BYTE_MARKS = r"utf-8|ascii|cp(8[0-9]{2}|125[0-9])|iso8859|latin|koi8|mac-"  # no character holds a mark's byte


@dataclass(frozen=True)
class Piece:
    file: Source
    options: ReadOptions
    start: int = 0
    end: int | None = None  # None for a whole file
    header: bytes = b""  # what a reader must have seen to read on from the start
    lead: str = ""
    lines_before: int = 0

    def source(self) -> Source:
        if self.end is None:
            return local_copy(self.file)
        content = self.header + _bytes(self.file, self.start, self.end)
        before = self.lines_before - self.header.count(b"\n")
        return Source(self.file.name, content, encoding=self.file.encoding, lead=self.lead, lines_before=before)


@dataclass(frozen=True)
class _Head:
    """How a file that can be cut begins."""

    options: ReadOptions
    header: bytes
    lead: bytes

    @property
    def dialect(self) -> Dialect | None:
        return Dialect.of(self.options) if self.options.format == "delimited" else None


@dataclass(frozen=True)
class _Scan:
    start: int
    end: int
    lines: int
    directives: bytes
    telling: bytes  # lines beyond ASCII


def _bytes(file: Source, start: int, end: int) -> bytes:
    with file.open_stored() as stored:
        stored.seek(start)
        return stored.read(end - start)


def pieces_of(engine: SparkEngine, source: Source, options: ReadOptions) -> list[Piece]:
    """In the order of the rows. The file of each knows its encoding, if that took a reading of it all."""
    files, size = source.files, engine.piece_bytes
    large = [at for at, file in enumerate(files) if file.size >= 2 * size]
    read = engine.tasks(len(large), lambda at: _head(files[large[at]], options)) if large else []
    heads = {at: head for at, head in zip(large, read, strict=True) if head}
    marks = {at: [*range(0, files[at].size - size + 1, size), files[at].size] for at in heads}
    scans: dict[tuple[int, int], _Scan] = {}

    def start_of(at: int, number: int) -> int:
        return scans[at, number - 1].end if (at, number - 1) in scans else marks[at][number]

    wanted = [(at, number) for at, own in marks.items() for number in range(len(own) - 1)]
    while stale := [(*key, start_of(*key)) for key in wanted if key not in scans or scans[key].start != start_of(*key)]:
        ranges = [(files[at], heads[at], start, marks[at][number + 1]) for at, number, start in stale]
        found = engine.tasks(len(ranges), lambda task: _scanned(*ranges[task]))  # noqa: B023
        scans |= {(at, number): scan for (at, number, _), scan in zip(stale, found, strict=True)}
    return [
        piece
        for at, file in enumerate(files)
        for piece in _cut(
            file, options, heads.get(at), [scans[at, number] for number in range(len(marks.get(at, [0])) - 1)]
        )
    ]


def _head(file: Source, options: ReadOptions) -> _Head | None:
    if file.compression:
        return None
    start = _bytes(file, 0, BLOCK + BLOCK // 2)
    start = start[: start.rfind(b"\n") + 1]
    try:
        reader = open_reader(Source(file.name, start), options)
    except InputError:  # a whole reading will tell, or do better
        return None
    if not isinstance(reader, DelimitedReader | RecordReader) or not reader.text or not _is_cuttable(reader.text.codec):
        return None
    settled, lead = reader.layout().options, b"".join(start.splitlines(keepends=True)[:_LEAD_LINES])
    if settled.format == "json" or is_blank(Source(file.name, start)):
        return None
    settled = settled.model_copy(update={"encoding": options.encoding, "footer_rows": options.footer_rows})
    return _Head(settled, reader.text.encode(reader.tail) if settled.format == "delimited" else b"", lead)


def _is_cuttable(encoding: str) -> bool:
    return bool(re.match(_ONE_BYTE_MARKS, codecs.lookup(encoding).name))


def _scanned(file: Source, head: _Head, start: int, end: int) -> _Scan:
    """As far as whole records reach, if one begins at `start`."""
    data = _bytes(file, start, end)
    if end < file.size:
        skipped = 0 if start else len(head.header)  # a quote in a title opens nothing
        data = data[: skipped + _whole_records(data[skipped:], head.dialect)] if len(data) > skipped else b""
        data = b"" if len(data) == skipped else data
    if end - start - len(data) > LONGEST_RECORD:
        raise InputError(f"{file.name} has a record of over {LONGEST_RECORD:,} characters, which is the limit.")
    directives = last_directives(data) if head.options.format in ("zeek", "w3c") else b""
    return _Scan(start, start + len(data), data.count(b"\n"), directives, _telling(data))


def _telling(data: bytes) -> bytes:
    """The first lines beyond ASCII, as many as tell an encoding."""
    telling = bytearray()
    for line in () if data.isascii() else re.finditer(rb"(?m)^[\0-\x09\x0b-\x7f]*[\x80-\xff].*\n?", data):
        telling += line[0]
        if len(telling) >= TELLING:
            break
    return bytes(telling)


def _whole_records(data: bytes, dialect: Dialect | None) -> int:
    return dialect.last_cut(data.decode("latin-1")) if dialect else data.rfind(b"\n") + 1


def _cut(file: Source, options: ReadOptions, head: _Head | None, scans: list[_Scan]) -> list[Piece]:
    if not head:
        return [Piece(file, options)]
    telling = b""
    for scan in scans:
        telling += scan.telling * (len(telling) < TELLING)
    encoding = options.encoding or guess_encoding(
        Source(file.name, telling or head.lead.decode("ascii", "ignore").encode())
    )
    if not _is_cuttable(encoding or "utf-8"):
        return [Piece(file, options)]
    file, lead = replace(file, encoding=encoding or "utf-8"), head.lead.decode(encoding or "utf-8", "backslashreplace")
    pieces, header, lines = list[Piece](), head.header, 0
    for scan in (each for each in scans if each.start < each.end):
        own = {"footer_rows": 0} if head.dialect and scan.end < file.size else {}
        own |= {"skip_lines": 0} if not head.dialect and scan.start and head.options.skip_lines else {}
        settled = head.options.model_copy(update=own)
        pieces.append(Piece(file, settled, scan.start, scan.end, header * bool(scan.start), lead, lines))
        header, lines = scan.directives or header, lines + scan.lines
    return pieces
