"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import polars as pl

from pumice.formats.text import Text
from pumice.model.errors import InputError
from pumice.model.layout import Format, Layout, ReadOptions
from pumice.model.phrases import counted, listed
from pumice.model.source import Source
from pumice.model.table import ROW

MOST_COLUMNS = 50_000
# What a reader that `keeps_text` adds to a block: what stands before each row, and the row as it is written. In place
# of RAW, PLAIN has the separator and line end of rows that are nothing but their cells.
GAP, RAW, PLAIN = ROW + "gap", ROW + "raw", ROW + "plain"


def check_width(width: int, name: str) -> None:
    if width > MOST_COLUMNS:
        raise InputError(f"{name} has {width:,} columns or more, and the limit is {MOST_COLUMNS:,}. Split it.")


def ahead[T](items: Iterator[T]) -> Iterator[T]:
    """The same items, each made in another thread while the one before it is used."""
    with ThreadPoolExecutor(1) as worker:
        coming = worker.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = worker.submit(next, items, None)
            yield item


class Reader(ABC):
    """One pass over a source."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.share_read = 0.0
        self._columns: dict[str, None] = {}
        self._height = 0
        self.keeps_text = False
        self.unwanted: Callable[[str], bool] = lambda _: False  # columns that a block may leave out
        self.text: Text | None = None  # of a format that is text
        self.tail = ""  # with `keeps_text`: what has come since the last row

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The rows in order, in one block or more. Blocks may differ in their columns."""
        for block in ahead(self._blocks()):
            self._columns |= {name: None for name in block.columns if name not in (GAP, RAW, PLAIN)}
            self._height += block.height
            check_width(len(self._columns), self.source.name)
            if ROW in self._columns:
                raise InputError(f"{self.source.name} has a column named {ROW}, which is reserved. Rename it.")
            yield block

    @abstractmethod
    def _blocks(self) -> Iterator[pl.DataFrame]: ...

    @abstractmethod
    def layout(self) -> Layout:
        """How the source was read. Complete once the blocks are."""

    def odd_lines(self) -> list[OddLines]:
        return [each for each in vars(self).values() if isinstance(each, OddLines)]

    def _as_written(self, pieces: pl.Series, is_row: pl.Series) -> dict[str, pl.Series]:
        """GAP and RAW, from a stretch of text in pieces."""
        rows, gaps = pieces.filter(is_row), pl.Series(dtype=pl.String).clear(int(is_row.sum()) + 1)
        others = pl.DataFrame({"before": is_row.cum_sum(), "text": pieces}).filter(~is_row, pl.col("text") != "")
        if others.height:
            joined = others.group_by("before", maintain_order=True).agg(pl.col("text").str.join())
            gaps = gaps.scatter(joined["before"], joined["text"])
        gaps[0] = self.tail + (gaps[0] or "") or None
        self.tail = gaps[-1] or ""
        return {GAP: gaps.head(len(rows)), RAW: rows}

    def _layout(self, found: Format, guessed: ReadOptions, notes: Iterable[str] = (), **more: Any) -> Layout:
        options = self.options.over(guessed).over(ReadOptions(format=found))
        notes = list(notes)
        if not self.options.encoding and not (options.encoding or "utf").startswith("utf"):
            notes.insert(0, f"The encoding is a guess, {options.encoding}. If letters look wrong, give --encoding.")
        return Layout(self.source, found, options, tuple(self._columns), self._height, tuple(notes), **more)


class OddLines:
    """The lines of one kind that a note will account for."""

    def __init__(self, one: str, many: str, unit: str = "line") -> None:
        self._verbs, self._unit, self._count = (one, many), unit, 0
        self._first: list[int] = []

    def add(self, numbers: pl.Series) -> None:
        self._count += len(numbers)
        self._first = [*self._first, *numbers.head(10)][:10]

    def emptied(self) -> OddLines:
        return OddLines(*self._verbs, self._unit)

    def take_in(self, other: OddLines, header: int, before: int) -> None:
        """Those of a piece, which has so many lines of `header` in place of the lines `before` it."""
        own = [number - header + before for number in other._first if number > header]
        self._count += other._count - (len(other._first) - len(own))
        self._first = [*self._first, *own][:10]

    def notes(self) -> list[str]:
        if self._count < 2:
            return [f"{self._unit.capitalize()} {number} {self._verbs[0]}." for number in self._first]
        return [f"{counted(self._count, self._unit)} {self._verbs[1]}: {listed(self._first, 10, self._count)}."]


def header_notes(options: ReadOptions, last_header_line: int) -> list[str]:
    """What was taken for titles and for the header, where that is more than the first line."""
    notes = []
    if skipped := options.skip_lines:
        lines = "Line 1 stands" if skipped == 1 else f"Lines 1 to {skipped} stand"
        notes.append(f"{lines} above the table (--skip-lines overrides this).")
    if (rows := options.header_rows) != 1:
        found = f"The header has {rows} rows, to line {last_header_line}" if rows else "There is no header"
        notes.append(f"{found} (--header-rows overrides this).")
    return notes


def footer_lines() -> OddLines:
    override = "(--footer-rows overrides this)"
    return OddLines(f"is a total or a note, not a row {override}", f"are totals or notes, not rows {override}")
