"""A folder's logs as `ingest` and `verify` see them: their bytes, their source, and where they can be cut."""

import mmap
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from itertools import pairwise
from pathlib import Path
from typing import Self

import numpy as np
import polars as pl

from pumice.formats.catalog import open_reader
from pumice.formats.columnar import ColumnarReader
from pumice.formats.reader import GAP, PLAIN, RAW
from pumice.formats.records.reading import last_directives
from pumice.formats.several import files_in
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.source import Source
from pumice.model.table import column
from pumice.store.archive import sha256
from pumice.store.hadoop import Remote
from pumice.store.places import Place, remote_files
from pumice.values.cells import as_text
from pumice.values.event_times import Clock, Wishes

QUIET = 60  # seconds without a change, after which a file is no longer being written
_STAMP = r"[-_.]?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}[:_][0-9]{2}[:_][0-9]{2}|[0-9]{6,})(?:[-_T:]?[0-9]+)*"
_SMOOTHING, _MOST_DAYS = 31, 400  # records, so that a few out of order make no pieces of their own
_STRETCH = 1 << 24
_TURN = r"((?:[0-9]{1,3}\.){3}[0-9]{1,3})(?:\.[0-9]{1,3})?$|\.[0-9]{1,3}$"  # an address keeps its last number
_DATED_FOLDERS = r"\b20[0-9]{2}/(?:[01][0-9]/(?:[0-3][0-9]/)?)?"


def logs_in(folder: Place, archive: Place) -> Iterator[tuple[str, Place]]:
    """Each file with its name below the folder, the oldest of a rotation first."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check its name.")
    if isinstance(folder, Remote):
        own = (each for each in remote_files(folder) if not each.is_relative_to(archive))
        yield from ((each.name if each == folder else str(each.path.relative_to(folder.path)), each) for each in own)
        return
    for path in files_in(folder := folder.absolute()):
        if isinstance(archive, Remote) or not path.resolve().is_relative_to(archive.resolve()):
            yield path.relative_to(folder).as_posix() if folder.is_dir() else path.name, path


def is_being_written(path: Place, quiet: float) -> bool:
    return quiet > 0 and abs(time.time() - path.stat().st_mtime) < quiet


def source_of_log(name: str) -> str:
    """A log's name without what rotation adds.

    >>> names = "web/access.log.2.gz", "2024-05-01/conn.09:00:00-10:00:00.log", "secure-20240501"
    >>> [source_of_log(name) for name in names]
    ['web_access.log', 'conn.log', 'secure']
    """
    plain = re.sub(_TURN, r"\1", split_compression(name)[0])
    *folders, last = re.sub(_STAMP, "", re.sub(_DATED_FOLDERS, "", plain)).split("/")
    parts = list(filter(None, folders))
    return re.sub(r"[^\w.-]+", "_", "_".join([*parts, last])).strip("._-")[-80:] or "log"


def unpacked(path: Path) -> tuple[Source, memoryview]:
    """The file without its compression, and its bytes."""
    stored = Source.of_file(path, may_be_empty=True)
    with stored.open() as file:
        if not file.read(1):
            return stored, memoryview(b"")
    source = replace(stored.seekable(), name=split_compression(stored.name)[0] if stored.compression else stored.name)
    with source.open_stored() as file:
        return source, memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))


@dataclass(frozen=True)
class Cut:
    """Whole records of one day."""

    start: int
    end: int
    header: bytes
    times: pl.Series


@dataclass(frozen=True)
class Survey:
    """One reading of a log, for the times of its records and where each ends."""

    layout: Layout
    times: pl.Series
    said: list[str]
    first_records: str  # a hash
    ends: np.ndarray | None  # None if it cannot be cut at lines
    header: int  # bytes above the first record

    @classmethod
    def of(cls, source: Source, data: memoryview, options: ReadOptions, wishes: Wishes, modified: float) -> Self:
        reader = open_reader(source, options.over(ReadOptions(footer_rows=0)))
        if isinstance(reader, ColumnarReader):
            raise InputError("It is Parquet or Arrow already, and would not come back as its bytes.")
        reader.keeps_text, clock, texts, lines, first, above = True, Clock(()), [], [], "", 0
        for rows in filter(len, reader.blocks()):
            if not first:
                cells = rows.head(1000).drop(GAP, RAW, PLAIN, strict=False)
                cells = cells.select(as_text(column(name), dtype).alias(name) for name, dtype in cells.schema.items())
                clock = Clock.choose(cells, wishes)
                timed = cells.filter(clock.text(cells).is_not_null())  # a banner is the same in every file
                first = sha256(
                    repr(
                        [list(filter(None, row)) for row in (timed if timed.height else cells).head(3).rows()]
                    ).encode()
                )
                above = (rows[GAP][0] or "").count("\n") if GAP in rows.columns else 0
                reader.unwanted = lambda name: name not in clock.columns  # noqa: B023
            texts.append(clock.text(rows))
            breaks = [
                pl.col(name).str.count_matches("\n", literal=True).fill_null(0)
                for name in (GAP, RAW)
                if name in rows.columns
            ]
            lines.append(
                rows.with_columns(**{RAW: pl.sum_horizontal(*breaks, pl.lit(int(RAW not in rows.columns)))})[RAW].cast(
                    pl.Int64
                )
            )
        layout = reader.layout()
        if not texts:
            return cls(layout, pl.Series(), [], "", None, 0)
        moment = datetime.fromtimestamp(int(modified), UTC)
        times, said = clock.times(pl.concat(texts), wishes, moment, is_utc=layout.format == "w3c")
        line_ends, counts = _line_ends(data), pl.concat(lines).cum_sum().to_numpy()
        is_text = reader.text is not None and not re.match("utf.?(16|32)", reader.text.codec)
        is_text &= bool(np.diff(counts[:-1], prepend=0).all())  # not if its lines end in CR alone
        if not is_text or layout.format == "json" or counts[-1] + reader.tail.count("\n") != len(line_ends) - 1:
            return cls(layout, times, said, first, None, 0)
        ends = line_ends[counts]
        ends[-1] = ends[-1] if reader.tail else len(data)
        return cls(layout, times, said, first, ends, int(line_ends[above]))

    def rows_in(self, size: int) -> int:
        """The whole records in the first so many bytes."""
        return 0 if self.ends is None else int(np.searchsorted(self.ends, size, "right"))

    def cut(self, data: memoryview, start: int, end: int) -> Cut:
        times = self.times if self.ends is None else self.times[self.rows_in(start) : self.rows_in(end)]
        return Cut(start, end, self._header_at(data, start), times)

    def cuts(self, data: memoryview, start: int) -> list[Cut]:
        """What follows the first `start` bytes, day by day."""
        if self.ends is None:
            return [self.cut(data, 0, len(data))]
        days = self.times[(rows := self.rows_in(start)) :].dt.date().to_physical()
        days = days if days.is_sorted() else days.rolling_median(_SMOOTHING, min_samples=1, center=True).floor()
        days = days if (days.diff() != 0).sum() < _MOST_DAYS else days.cum_max()
        offsets = [start, *(int(self.ends[rows + at - 1]) for at in (days.diff() != 0).arg_true()), len(data)]
        return [self.cut(data, *each) for each in pairwise(offsets)]

    def _header_at(self, data: memoryview, start: int) -> bytes:
        """What a reader must have seen to read on from there."""
        if not start or self.layout.format not in ("delimited", "zeek", "w3c"):
            return b""
        if self.layout.format == "delimited":
            return bytes(data[: self.header])
        return last_directives(data[:start])  # these may declare their fields anew


def _line_ends(data: memoryview) -> np.ndarray:
    """0, and the offset after each line feed."""
    found = (
        np.flatnonzero(np.frombuffer(data[at : at + _STRETCH], np.uint8) == ord("\n")) + at + 1
        for at in range(0, len(data), _STRETCH)
    )
    return np.concatenate([[0], *found])
