"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

import polars as pl

from pumice.model.layout import Layout, ReadOptions, Source
from pumice.model.phrases import counted, listed

MOST_COLUMNS = 50_000


class Reader(ABC):
    """One pass over a source."""

    def __init__(self, source: Source, options: ReadOptions) -> None:
        self.source, self.options = source, options
        self.share_read = 0.0

    @abstractmethod
    def blocks(self) -> Iterator[pl.DataFrame]:
        """The rows in order, in one block or more. A later block may have more columns."""

    @abstractmethod
    def layout(self) -> Layout:
        """How the source was read. Complete once the blocks are."""


class OddLines:
    """The lines of one kind that a note will account for."""

    def __init__(self, one: str, many: str) -> None:
        self._verbs, self._count = (one, many), 0
        self._first: list[int] = []

    def add(self, numbers: pl.Series) -> None:
        self._count += len(numbers)
        self._first = [*self._first, *numbers.head(10)][:10]

    def notes(self) -> list[str]:
        if self._count < 2:
            return [f"Line {number} {self._verbs[0]}." for number in self._first]
        return [f"{counted(self._count, 'line')} {self._verbs[1]}: {listed(self._first, 10, self._count)}."]
