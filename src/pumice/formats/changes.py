"""The cells to rewrite in a copy of a source. They are taken in the order of their rows, so few are in memory."""

from collections.abc import Iterable

import polars as pl

from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.table import ROW

NO_CHANGES = pl.DataFrame(schema={ROW: pl.Int64, "column": pl.String, "text": pl.String})


class Changes:
    def __init__(self, batches: Iterable[pl.DataFrame]) -> None:
        """Each batch has ROW, `column` and the new `text`, for later rows than the batch before it."""
        self._batches = (each.sort(ROW, maintain_order=True) for each in batches if each.height)
        self._held, self._passed, self._end = next(self._batches, NO_CHANGES), 0, 0

    def begin(self, layout: Layout) -> bool:
        """Go on to the next file, and say whether it has any."""
        self._layout, self._passed, self._end = layout, self._end, self._end + layout.height
        return bool(self._held.height) and self._held[ROW][0] <= self._end

    def take(self, count: int) -> pl.DataFrame:
        """Those of the file's next so many rows, which ROW now counts from 0. A footer has none."""
        last, layout = min(self._passed + count, self._end), self._layout
        while self._held.height and self._held[ROW][-1] <= last and (more := next(self._batches, None)) is not None:
            self._held = self._held.vstack(more)
        cut = self._held[ROW].search_sorted(last, "right")
        taken = self._held[:cut].with_columns(pl.col(ROW) - self._passed - 1)
        self._held, self._passed = self._held[cut:], last
        if taken.height and (layout.format == "evtx" or not set(taken["column"].unique()) <= set(layout.columns)):
            raise InputError(
                f"{layout.source.name} has no place for what a step writes. Give -o a .csv or .parquet file."
            )
        return taken
