"""The local engine: runs functions of a partition of rows, in memory while they fit and through disk after."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, cast

import polars as pl

from pumice.engines.engine import Engine, PartitionFunction, Route, joined_up
from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.progress import Progress, quiet
from pumice.model.scratch import Scratch
from pumice.model.table import ROW, Table

_VIEW_BYTES = 16  # what Polars spends on a text cell besides its characters
_BATCH_ROWS, _BATCH_CELLS = 1 << 18, 1 << 23  # of a table on disk, at a time


def size_of(rows: pl.DataFrame) -> int:
    return int(rows.estimated_size()) + _VIEW_BYTES * rows.height * rows.width


@dataclass
class LocalEngine(Engine):
    is_local: ClassVar[bool] = True
    partition_rows: int = 1 << 21
    memory_budget: int = 384 << 20  # bytes of a table to hold in memory
    progress: Progress = quiet
    _files: int = field(default=0, init=False)  # written to the scratch folder so far

    def load(self, reader: Reader, first: Callable[[pl.DataFrame], None] | None = None) -> Table:
        """Read a source once, numbering its rows. `first` is shown the first of them, long before the rest."""
        parts: list[pl.LazyFrame] = []
        height = held = 0
        for block in reader.blocks():
            numbered = block.select(pl.int_range(height + 1, height + 1 + block.height).alias(ROW)).hstack(block)
            if first and block.height and not height:
                first(numbered)
            height += block.height
            held += size_of(block)
            parts.append(numbered.lazy() if held <= self.memory_budget else self._spill(numbered))
            self.progress(f"Reading {reader.source.name}", reader.share_read)
        if not (layout := reader.layout()).columns:
            raise InputError(f"{reader.source.name} has no header and no rows.")
        frame = self.settle(joined_up(parts))
        return Table(frame, frame, height, layout)

    def settle(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Work out a frame that will be read many times, if the table is one that fits in memory."""
        return frame if self._files else frame.collect(engine="in-memory").lazy()

    def keep(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """Hold a partition's result for later: on disk, if the table is."""
        return self._spill(rows) if self._files else rows.lazy()

    def partitions(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        if not self._files:
            whole = frame.collect(engine="in-memory")
            yield from whole.iter_slices(self.partition_rows) if whole.height else [whole]
            return
        yield (no_rows := frame.clear().collect())
        yield from frame.collect_batches(
            chunk_size=min(self.partition_rows, _BATCH_ROWS, _BATCH_CELLS // no_rows.width)
        )

    def each[T](self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], T]) -> list[T]:
        return list(map(function, self.partitions(frame)))

    def fold[T](self, frame: pl.LazyFrame, summarise: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        summaries: list[T] = []
        for partition in self.partitions(frame):
            summaries.append(summarise(partition))
            if len(summaries) > 32:
                summaries = [merge(summaries)]
        return summaries[0] if len(summaries) == 1 else merge(summaries)

    def first(self, frame: pl.LazyFrame, count: int) -> pl.DataFrame:
        return self.gather(frame.head(count))

    def height(self, frame: pl.LazyFrame) -> int:
        return int(frame.select(pl.len()).collect().item())

    def rewrite[T](
        self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], tuple[pl.DataFrame, T]]
    ) -> tuple[pl.LazyFrame, list[T]]:
        made = [(self.keep(rows), seen) for rows, seen in map(function, self.partitions(frame))]
        return joined_up([rows for rows, _ in made]), [seen for _, seen in made]

    def carry[T](
        self,
        frame: pl.LazyFrame,
        summarise: Callable[[pl.DataFrame], T],
        merge: Callable[[list[T]], T],
        function: Callable[[pl.DataFrame, T], pl.DataFrame],
    ) -> pl.LazyFrame:
        before, last = summarise(frame.clear().collect()), None

        def told(rows: pl.DataFrame) -> pl.DataFrame:
            nonlocal before, last
            before, last = before if last is None else merge([before, summarise(last)]), rows
            return function(rows, before)

        return self.transform(frame, told)

    def buckets(self, frame: pl.LazyFrame) -> int:
        return max(-(-self.height(frame) // self.partition_rows), min(self._files + bool(self._files), 64), 1)

    def exchange(self, frame: pl.LazyFrame, count: int, route: Route, function: PartitionFunction) -> pl.LazyFrame:
        if count == 1:
            return function(frame.collect(engine="in-memory")).lazy()
        buckets: dict[int, list[pl.LazyFrame]] = defaultdict(list)
        for partition in self._loads(frame):
            for bucket, rows in route(partition):
                buckets[bucket].append(self.keep(rows))
        filled = (pl.concat(buckets[at]).collect() for at in sorted(buckets))
        return joined_up([self.keep(function(rows)) for rows in filled] or [function(frame.clear().collect()).lazy()])

    def _loads(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """Partitions joined while they fit, since each one that is shuffled makes a file for every bucket."""
        held, size = [], 0
        for partition in self.partitions(frame):
            held.append(partition)
            if (size := size + size_of(partition)) > self.memory_budget // 4:
                yield pl.concat(held)
                held, size = [], 0
        yield from [pl.concat(held)] if held else []

    def chained(self, frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        return pl.concat(frames)

    def beside(self, frame: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
        return other

    def tasks[T](self, count: int, function: Callable[[int], T]) -> list[T]:
        return list(map(function, range(count)))

    def alone[T](self, work: Callable[[Engine], T]) -> T:
        return work(self)

    def data(self, frame: pl.LazyFrame) -> pl.DataFrame:
        return frame.collect()

    @cached_property
    def _scratch(self) -> Scratch:
        """Threads may get here together. All must use one, since a scratch folder goes with its object."""
        return cast(Scratch, vars(self).setdefault("_scratch", Scratch()))

    def _spill(self, rows: pl.DataFrame) -> pl.LazyFrame:
        self._files += 1
        with self._scratch.file() as (path, file):
            rows.write_ipc(file, compression="lz4")
        return pl.scan_ipc(path, glob=False)
