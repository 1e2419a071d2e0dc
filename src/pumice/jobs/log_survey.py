"""One reading of a log, for the time of each record and where it ends. Both are kept on disk, so size is no limit."""

import hashlib
import re
from bisect import bisect_right
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import pairwise

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.formats.catalog import open_reader
from pumice.formats.columnar import ColumnarReader
from pumice.formats.reader import GAP, PLAIN, RAW, Reader
from pumice.formats.records.reading import last_directives
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.scratch import Scratch
from pumice.model.span import Span
from pumice.model.table import column
from pumice.values.cells import as_text
from pumice.values.event_times import TIME, Clock, Wishes, telling

_SMOOTHING, _MOST_DAYS = 31, 400  # records, so that a few out of order make no pieces of their own
_MOST_ROWS = 1 << 21  # of a cut, whose times are held in memory
_CLOCK_ROWS = 1000  # that the column of times is chosen from
_DIRECTIVES = 1 << 16  # bytes to either side of a #fields in which the rest of its run is looked for
_Numbers = NDArray[np.int64]


@dataclass(frozen=True)
class Cut:
    """Whole records of one day."""

    start: int
    end: int
    header: bytes
    rows: range


class _Column:
    """A number for each record, in a file."""

    def __init__(self, scratch: Scratch) -> None:
        self._scratch, self._starts, self._blocks = scratch, [0], list[str]()

    def add(self, numbers: _Numbers) -> None:
        with self._scratch.file() as (path, file):
            file.write(numbers.astype(np.int64).tobytes())
        self._starts.append(len(self) + len(numbers))
        self._blocks.append(str(path))

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, row: int) -> int:
        return int(self.of(range(row, row + 1))[0])

    def of(self, rows: range) -> _Numbers:
        spans = zip(self._blocks, pairwise(self._starts), strict=True)
        parts = (
            np.fromfile(path, np.int64, count, offset=8 * max(rows.start - start, 0))
            for path, (start, end) in spans
            if (count := min(end, rows.stop) - max(start, rows.start)) > 0
        )
        return np.concatenate([np.zeros(0, np.int64), *parts])


class _Lines:
    """Goes through a file once, and tells where lines end. After the last line feed, that is the end of the file."""

    def __init__(self, data: Span) -> None:
        self._size, self._blocks = len(data), data.blocks()
        self._ends, self.passed = np.zeros(0, np.int64), 0

    def _more(self) -> bool:
        for offset, block in self._blocks:
            feeds = np.flatnonzero(np.frombuffer(block, np.uint8) == ord("\n"))
            self._ends = np.append(self._ends, feeds + offset + 1)
            return True
        return False

    def take(self, count: int) -> _Numbers:
        """The ends of the next so many lines."""
        while len(self._ends) < count and self._more():
            pass
        taken, self._ends = self._ends[:count], self._ends[count:]
        self.passed += len(taken)
        return np.pad(taken, (0, count - len(taken)), constant_values=self._size)


class Survey:
    def __init__(self, data: Span, options: ReadOptions, wishes: Wishes, modified: float) -> None:
        reader = open_reader(data.source, options.over(ReadOptions(footer_rows=0)))
        if isinstance(reader, ColumnarReader):
            raise InputError("It is Parquet or Arrow already, and would not come back as its bytes.")
        self._data, self._scratch = data, Scratch()
        self._times, self._ends = _Column(self._scratch), _Column(self._scratch)
        self._clock, self._header = Clock(()), 0  # the bytes above the first record
        self.first_records, self.can_be_cut = "", False  # a hash; whether its records end with lines
        texts, context = [], pl.Series("value", dtype=pl.String)
        for text in self._time_texts(reader, wishes):
            context = telling(pl.concat([context, text]))
            with self._scratch.file() as (path, file):
                text.to_frame().write_ipc(file, compression="lz4")
            texts.append(path)
        self.layout, self.height = reader.layout(), len(self._ends)
        self.can_be_cut &= self.layout.format != "json"
        moment, is_utc = datetime.fromtimestamp(int(modified), UTC), self.layout.format == "w3c"
        blocks = (pl.read_ipc(path.read_bytes()).to_series() for path in texts)
        self._keep_times((self._clock.times(each, context, wishes, moment, is_utc) for each in blocks), moment)

    def _time_texts(self, reader: Reader, wishes: Wishes) -> Iterator[pl.Series]:
        """Of each block. On the way, it notes where the records end."""
        reader.keeps_text, lines, counted, bare = True, _Lines(self._data), 0, list[int]()
        for rows in filter(len, reader.blocks()):
            if not self.first_records:
                self._begin(rows, wishes)
                reader.unwanted = lambda name: name not in self._clock.columns
            feeds = (rows[name].str.count_matches("\n", literal=True) for name in (GAP, RAW) if name in rows.columns)
            own = sum(
                (each.fill_null(0) for each in feeds), pl.repeat(int(RAW not in rows.columns), rows.height, eager=True)
            )
            bare += ((own == 0).arg_true().head(2) + len(self._ends)).to_list()
            counts = np.cumsum(own.to_numpy(), dtype=np.int64)
            ends = np.append(lines.take(int(counts[-1])), len(self._data))
            is_ended = RAW not in rows.columns or rows[RAW][-1].endswith("\n")
            self._ends.add(ends[np.append(counts[:-1] - 1, counts[-1] - 1 if is_ended else -1)])
            counted += int(counts[-1])
            yield self._clock.text(rows).alias("value")
        lines.take((counted_below := reader.tail.count("\n")) + 1)
        is_text = reader.text is not None and not re.match("utf.?(16|32)", reader.text.codec)
        # Only the last record may lack a line feed. Lines that end in CR alone have none.
        self.can_be_cut = is_text and bare in ([], [len(self._ends) - 1]) and lines.passed == counted + counted_below

    def _begin(self, rows: pl.DataFrame, wishes: Wishes) -> None:
        cells = rows.head(_CLOCK_ROWS).drop(GAP, RAW, PLAIN, strict=False)
        cells = cells.select(as_text(column(name), dtype).alias(name) for name, dtype in cells.schema.items())
        self._clock = Clock.choose(cells, wishes)
        timed = cells.filter(self._clock.text(cells).is_not_null())  # a banner is the same in every file
        first = [list(filter(None, row)) for row in (timed if timed.height else cells).head(3).rows()]
        self.first_records = hashlib.sha256(repr(first).encode()).hexdigest()
        above = (rows[GAP][0] or "").count("\n") if GAP in rows.columns else 0
        self._header = int(_Lines(self._data).take(above).max(initial=0))

    def _keep_times(self, blocks: Iterator[tuple[pl.Series, list[str]]], modified: datetime) -> None:
        """A record without a time has that of the one before it, or else of the first that has one."""
        said, waiting, last, lacking, seen = dict[str, None](), 0, None, 0, set[int]()
        for times, sentences in blocks:
            said, lacking = said | dict.fromkeys(sentences), lacking + times.null_count()
            numbers = times.to_physical().forward_fill()
            if (numbers := numbers.backward_fill() if last is None else numbers.fill_null(last)).has_nulls():
                waiting += len(numbers)
                continue
            self._times.add(np.pad(numbers.to_numpy(), (waiting, 0), "edge"))
            waiting, last, seen = 0, numbers[-1], seen | set(numbers.unique().head(2))
        self.said, self.has_clock = list(said), len(seen) > 1
        if waiting:
            self._times.add(np.full(waiting, int(modified.timestamp()) * 10**6))
            self.said = ["no time is found, so records have the file's date"]
        elif lacking:
            self.said.append(f"{lacking:,} without a time have their neighbour's")

    def times(self, rows: range) -> pl.Series:
        return pl.Series(self._times.of(rows)).cast(TIME)

    def rows_in(self, size: int) -> int:
        """The whole records in the first so many bytes."""
        return bisect_right(self._ends, size) if self.can_be_cut else 0

    def cut(self, start: int, end: int) -> Cut:
        rows = range(self.rows_in(start), self.rows_in(end)) if self.can_be_cut else range(self.height)
        return Cut(start, end, self._header_at(start), rows)

    def cuts(self, start: int) -> list[Cut]:
        """What follows the first `start` bytes, day by day."""
        firsts = range(self.rows_in(start), self.height, _MOST_ROWS) if self.can_be_cut else ()
        rows = [row for first in firsts for row in self._new_days(first)]
        offsets = [start, *(self._ends[row - 1] for row in rows[1:]), len(self._data)]
        return [self.cut(*each) for each in pairwise(offsets)]

    def _new_days(self, first: int) -> list[int]:
        """That record, and each of the next few million that begins a day."""
        days = self.times(range(first, first + _MOST_ROWS)).dt.date().to_physical()
        days = days if days.is_sorted() else days.rolling_median(_SMOOTHING, min_samples=1, center=True).floor()
        days = days if (days.diff() != 0).sum() < _MOST_DAYS else days.cum_max()
        return [first, *(first + at for at in (days.diff() != 0).arg_true())]

    @cached_property
    def _declarations(self) -> list[int]:
        return list(self._data.places_of(b"#fields", in_any_case=True))

    def _header_at(self, start: int) -> bytes:
        """What a reader must have seen to read on from there."""
        if not start or self.layout.format not in ("delimited", "zeek", "w3c"):
            return b""
        if self.layout.format == "delimited":
            return bytes(self._data[: self._header])
        before = self._data[:start]  # these may declare their fields anew
        runs = (before[max(at - _DIRECTIVES, 0) : at + _DIRECTIVES] for at in self._declarations[::-1] if at < start)
        return next(filter(None, (last_directives(bytes(each)) for each in runs)), b"")
