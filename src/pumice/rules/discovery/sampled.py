"""A sample of a table as codes, and the pairs of its rows that agree on some columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.table import ROW, cells_of
from pumice.values.codes import dense_codes

Array = NDArray[Any]
Columns = tuple[int, ...]
_ROW_BITS = 18  # hold the place of a row in any sample


@dataclass(frozen=True)
class Sample:
    rows: pl.DataFrame  # as text, in the order of a fair draw

    @cached_property
    def names(self) -> list[str]:
        return [name for name in self.rows.columns if name != ROW]

    @cached_property
    def codes(self) -> Array:
        """A line for each row. 0 is empty."""
        codes = [dense_codes(cells_of(self.rows, name), ordered=True) for name in self.names]
        return np.stack(codes, axis=1).astype(np.int32)

    @cached_property
    def counts(self) -> list[Array]:
        """For each column, the rows with each code from 1."""
        return [np.bincount(cells, minlength=1)[1:] for cells in self.codes.T]

    @cached_property
    def luck(self) -> Array:
        return np.array(list(map(luck, self.counts)))

    @cached_property
    def varied(self) -> list[int]:
        """The columns that have several values, and repeat some."""
        return [at for at, counts in enumerate(self.counts) if len(counts) > 1 and counts.max() > 1]

    def value(self, column: int, code: int) -> str:
        return str(cells_of(self.rows, self.names[column])[int(np.argmax(self.codes[:, column] == code))])

    def neighbours(self, columns: Columns, most: int) -> tuple[Array, Array]:
        """Pairs of rows that agree on the columns: each row, and the next in its group. So every row counts alike."""
        keys, filled = np.zeros(len(self.codes), np.int64), np.ones(len(self.codes), np.bool_)
        for at in columns:
            keys, filled = keys * (len(self.counts[at]) + 1) + self.codes[:, at], filled & (self.codes[:, at] > 0)
        rows = np.flatnonzero(filled)
        # Sorting numbers is several times as fast as sorting their places.
        if len(rows) and keys.max() < 1 << (62 - _ROW_BITS):
            rows = np.sort(keys[rows] << _ROW_BITS | rows) & ((1 << _ROW_BITS) - 1)
        else:
            rows = rows[np.argsort(keys[rows], kind="stable")]
        firsts = np.flatnonzero(keys[rows[1:]] == keys[rows[:-1]])
        firsts = firsts[:: -(-len(firsts) // most) or 1]
        return rows[firsts], rows[firsts + 1]


def luck(counts: Array) -> float:
    """The chance that two rows agree on a column whose values have these counts."""
    total = int(counts.sum())
    return int((counts * (counts - 1)).sum()) / max(total * (total - 1), 1)
