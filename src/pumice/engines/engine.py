"""What an engine does with a table's partitions. Analyses and steps are written once, over these operations.

A frame that is given to an engine must treat each row by itself: it may select, filter, and join what is in memory, but
not sort, number or group. An engine may work it out a partition at a time, on any machine.
"""

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import chain, product
from typing import Any, ClassVar

import numpy as np
import polars as pl

from pumice.formats.reader import Reader
from pumice.model.progress import Progress
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text
from pumice.values.hashes import scrambled

PartitionFunction = Callable[[pl.DataFrame], pl.DataFrame]
Route = Callable[[pl.DataFrame], Iterable[tuple[int, pl.DataFrame]]]  # each bucket's share of a partition
PROBE, POINT = ROW + "probe", ROW + "point"  # see `pairs`
PLACE, _BUCKET = ROW + "place", ROW + "bucket"
_HOT = 8  # partitions' worth of rows in one bucket


class Engine(ABC):
    """Results never depend on the engine or its settings, only time and memory do."""

    is_local: ClassVar[bool]
    partition_rows: int
    memory_budget: int  # bytes
    progress: Progress

    @abstractmethod
    def load(self, reader: Reader) -> Table:
        """Read a source here, once, numbering its rows."""

    @abstractmethod
    def settle(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The same frame, which will be read many times."""

    @abstractmethod
    def partitions(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The rows in order, in one partition or more. They all pass through this process."""

    @abstractmethod
    def each[T](self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], T]) -> list[T]:
        """What `function` makes of each partition, in order. It is for results far smaller than the table."""

    @abstractmethod
    def fold[T](self, frame: pl.LazyFrame, summarise: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        """One summary of all the rows. `merge` gets summaries in order, and must not care how the rows were split."""

    @abstractmethod
    def first(self, frame: pl.LazyFrame, count: int) -> pl.DataFrame: ...

    @abstractmethod
    def rewrite[T](
        self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], tuple[pl.DataFrame, T]]
    ) -> tuple[pl.LazyFrame, list[T]]:
        """New rows for each partition, and something small that was seen on the way."""

    @abstractmethod
    def carry[T](
        self,
        frame: pl.LazyFrame,
        summarise: Callable[[pl.DataFrame], T],
        merge: Callable[[list[T]], T],
        function: Callable[[pl.DataFrame, T], pl.DataFrame],
    ) -> pl.LazyFrame:
        """New rows for each partition, which is told the summary of all the rows before it."""

    @abstractmethod
    def buckets(self, frame: pl.LazyFrame) -> int:
        """How many a shuffle of it should have."""

    @abstractmethod
    def exchange(self, frame: pl.LazyFrame, count: int, route: Route, function: PartitionFunction) -> pl.LazyFrame:
        """What `function` makes of each of `count` buckets, in turn. In a bucket, rows keep their order."""

    @abstractmethod
    def chained(self, frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        """The rows of one after another. They have the same columns and types."""

    @abstractmethod
    def beside(self, frame: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
        """`other`, so that it may be joined to `frame` by ROW. In `frame`, ROW rises."""

    @abstractmethod
    def tasks[T](self, count: int, function: Callable[[int], T]) -> list[T]:
        """What `function` gives for each number from 0. It may be called twice for one."""

    @abstractmethod
    def alone[T](self, work: Callable[[Engine], T]) -> T:
        """For work that needs all rows in one process. It gets the engine to use there."""

    @abstractmethod
    def data(self, frame: pl.LazyFrame) -> Any:
        """The rows for the user, as the engine's own kind of data frame."""

    def is_at_hand(self, frame: pl.LazyFrame) -> bool:
        """Whether its rows are in this process's reach, so that another frame may be joined to it."""
        return True

    def map(self, frame: pl.LazyFrame, function: PartitionFunction) -> pl.DataFrame:
        return pl.concat(self.each(frame, function))

    def gather(self, frame: pl.LazyFrame) -> pl.DataFrame:
        """All the rows of a small result."""
        return self.map(frame, lambda rows: rows)

    def transform(self, frame: pl.LazyFrame, function: PartitionFunction) -> pl.LazyFrame:
        return self.rewrite(frame, lambda rows: (function(rows), None))[0]

    def reduce(self, frame: pl.LazyFrame, *aggregates: pl.Expr) -> tuple[Any, ...]:
        """For aggregates that give the same when applied to their own results: sum, max, any and the like."""
        return self.fold(
            frame, lambda rows: rows.select(aggregates), lambda parts: pl.concat(parts).select(aggregates)
        ).row(0)

    def height(self, frame: pl.LazyFrame) -> int:
        return sum(self.each(frame.select(pl.nth(0)), len))

    def join(self, frame: pl.LazyFrame, small: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
        """The rows that match a row of `small`, with its columns. Empty matches empty."""
        return self.map(frame, lambda rows: rows.join(small, on, nulls_equal=True, maintain_order="left"))

    def sample(self, frame: pl.LazyFrame, size: int) -> pl.DataFrame:
        """The rows whose numbers hash lowest, in that order: any first part of it is a fair sample too."""

        def lowest(rows: pl.DataFrame) -> pl.DataFrame:
            hashes = scrambled(rows[ROW].to_numpy().astype(np.uint64))
            chosen = np.argpartition(hashes, size)[:size] if len(hashes) > size else np.arange(len(hashes))
            return rows[chosen[np.argsort(hashes[chosen])]]

        return self.fold(frame, lowest, lambda samples: lowest(pl.concat(samples)))

    def count(self, frame: pl.LazyFrame) -> pl.DataFrame:
        """Each distinct row of `frame` with its `count`, in no set order."""
        return self.fold(frame, _counted, lambda counts: _added_up(pl.concat(counts)))

    def counts(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """The same, where there may be too many to hold. A hot row is shuffled only once for each partition."""
        names, count = frame.collect_schema().names(), self.buckets(frame)
        counted = self.transform(frame, _counted)
        return counted if count == 1 else self.exchange(counted, count, partial(_by_hash, names, count), _added_up)

    def shuffle(self, frame: pl.LazyFrame, by: Sequence[str], function: PartitionFunction) -> pl.LazyFrame:
        """Over partitions that hold whole groups of `by`, each in the order of its rows."""
        count = self.buckets(frame)
        return self.exchange(frame, count, partial(_by_hash, by, count), function)

    def pairs(self, frame: pl.LazyFrame, by: Sequence[str], function: PartitionFunction) -> pl.LazyFrame:
        """A shuffle for work on pairs of rows, in which no group is too large for one partition.

        A hot bucket is cut into slices, and `function` gets each two of them, marked PROBE and POINT. So each ordered
        pair is in one partition, but a row may be in several. Where those columns are absent, every row is both.
        """
        if (count := self.buckets(frame)) == 1:
            return self.shuffle(frame, by, function)

        def sizes(rows: pl.DataFrame) -> np.ndarray:
            return np.bincount(_bucket_of(by, count, rows), minlength=count)

        rows_in = self.fold(frame.select(ROW, *map(column, dict.fromkeys(by))), sizes, lambda all: np.sum(all, axis=0))
        slices = np.maximum(-(-rows_in // int(_HOT * self.partition_rows)), 1)
        starts = np.cumsum(slices**2) - slices**2

        def route(rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
            for bucket, own in _by_hash(by, count, rows):
                if (cuts := int(slices[bucket])) == 1:
                    yield int(starts[bucket]), own
                    continue
                for at, (probes, points) in enumerate(product(range(cuts), repeat=2)):
                    roles = {PROBE: pl.col(ROW) % cuts == probes, POINT: pl.col(ROW) % cuts == points}
                    yield int(starts[bucket]) + at, own.with_columns(**roles).filter(pl.any_horizontal(PROBE, POINT))

        return self.exchange(frame, int((slices**2).sum()), route, function)

    def numbered(self, frame: pl.LazyFrame, name: str = PLACE) -> pl.LazyFrame:
        """With a last column that counts the rows from 1."""

        def counting(rows: pl.DataFrame, before: int) -> pl.DataFrame:
            return rows.with_columns(pl.int_range(before + 1, before + 1 + rows.height).alias(name))

        return self.carry(frame, lambda rows: rows.height, lambda heights: sum(heights), counting)

    def sorted(self, frame: pl.LazyFrame, by: Sequence[str], descending: Sequence[bool] = ()) -> pl.LazyFrame:
        """Ties keep their order, and empty cells go last. Ranges end between ties too, so no key is hot."""
        keys, order = [*by, PLACE + "tie"], [*(descending or [False] * len(by)), False]

        def in_order(rows: pl.DataFrame, names: int = len(keys)) -> pl.DataFrame:
            return rows.sort(keys[:names], descending=order[:names], nulls_last=True, maintain_order=True)

        if (count := self.buckets(frame)) == 1:
            return self.transform(frame, partial(in_order, names=len(by)))
        placed = self.numbered(frame, keys[-1])
        drawn = self.sample(
            placed.select(*(column(name).alias(f"{at}") for at, name in enumerate(keys)), **{ROW: keys[-1]}),
            100 * count,
        )
        drawn = in_order(drawn.select(pl.nth(at).alias(name) for at, name in enumerate(keys)))
        bounds = drawn.gather_every(max(-(-drawn.height // count), 1))[1:].with_columns(**{_BUCKET: True})

        def route(rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
            both = in_order(pl.concat([rows, bounds], how="diagonal_relaxed"))
            buckets = both[_BUCKET].is_not_null().cum_sum().filter(both[_BUCKET].is_null())
            return _split(both.filter(pl.col(_BUCKET).is_null()).drop(_BUCKET), buckets)

        return self.exchange(placed, count, route, lambda rows: in_order(rows).drop(keys[-1]))

    def by_rows(self, frame: pl.LazyFrame, function: PartitionFunction) -> pl.LazyFrame:
        """Over partitions that hold rising ranges of ROW."""
        count = self.buckets(frame)
        last = (self.reduce(frame.select(ROW), pl.max(ROW))[0] or 0) if count > 1 else 0
        return self.exchange(frame, count, lambda rows: _split(rows, rows[ROW] // (last // count + 1)), function)


def _counted(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.group_by(pl.all()).agg(count=pl.len().cast(pl.Int64))


def _added_up(counts: pl.DataFrame) -> pl.DataFrame:
    return counts.group_by(pl.exclude("count")).sum()


def _bucket_of(by: Sequence[str], count: int, rows: pl.DataFrame) -> pl.Series:
    if not by:
        return pl.zeros(rows.height, pl.Int64, eager=True)
    # A category's code differs from one process to the next.
    keys = (
        column(name).cast(pl.String) if rows[name].dtype == pl.Categorical else column(name)
        for name in dict.fromkeys(by)
    )
    return (rows.select(keys).hash_rows() % count).cast(pl.Int64)


def _by_hash(by: Sequence[str], count: int, rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    return _split(rows, _bucket_of(by, count, rows))


def _split(rows: pl.DataFrame, buckets: pl.Series) -> Iterator[tuple[int, pl.DataFrame]]:
    parts = rows.hstack([buckets.alias(_BUCKET)]).partition_by(_BUCKET, as_dict=True, include_key=False)
    return ((bucket, own) for (bucket,), own in parts.items())


def by_bounds(bounds: Sequence[int], rows: pl.DataFrame) -> Iterator[tuple[int, pl.DataFrame]]:
    """A route by ROW, where `bounds` has each bucket's last."""
    return _split(rows, pl.Series(np.searchsorted(bounds, rows[ROW].to_numpy()).clip(0, len(bounds) - 1)))


def of_one_type(parts: list[pl.LazyFrame]) -> list[pl.LazyFrame]:
    """Where files disagree on a column's type, it is text, which loses nothing. Our own keys widen instead."""
    schemas = [part.collect_schema() for part in parts]
    seen: dict[str, set[pl.DataType]] = defaultdict(set)
    for name, dtype in chain.from_iterable(schema.items() for schema in schemas):
        seen[name] |= set() if name.startswith(ROW) else {dtype} - {pl.Null()}
    return [
        part.with_columns(
            as_text(column(name), dtype).alias(name) for name, dtype in schema.items() if len(seen[name]) > 1
        )
        for part, schema in zip(parts, schemas, strict=True)
    ]


def joined_up(parts: list[pl.LazyFrame]) -> pl.LazyFrame:
    """Partitions that may differ in their columns and types, as one frame."""
    return parts[0] if len(parts) == 1 else pl.concat(of_one_type(parts), how="diagonal_relaxed")
