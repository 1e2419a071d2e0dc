"""A stream of blocks of rows, cut anew so that it keeps step with another."""

from collections.abc import Iterator

import polars as pl


class Recut:
    def __init__(self, blocks: Iterator[pl.DataFrame]) -> None:
        self._blocks, self._held = blocks, pl.DataFrame()

    def take(self, most: int) -> pl.DataFrame:
        while not self._held.height:
            self._held = next(self._blocks)
        taken, self._held = self._held.head(most), self._held.slice(most)
        return taken

    def exactly(self, count: int) -> pl.DataFrame:
        parts = [self.take(count)]
        while count := count - parts[-1].height:
            parts.append(self.take(count))
        return pl.concat(parts)
