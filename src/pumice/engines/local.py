"""The local engine: runs functions of a partition of rows, in memory while they fit and through disk after."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from typing import TypeVar

import numpy as np
import polars as pl

from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.progress import Progress, quiet
from pumice.model.scratch import Scratch
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text
from pumice.values.hashes import scrambled

Summary = TypeVar("Summary")
PartitionFunction = Callable[[pl.DataFrame], pl.DataFrame]
_VIEW_BYTES = 16  # what Polars spends on a text cell besides its characters


@dataclass
class LocalEngine:
    """Results never depend on the settings, only time and memory do."""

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
            held += int(block.estimated_size()) + _VIEW_BYTES * block.height * block.width
            parts.append(numbered.lazy() if held <= self.memory_budget else self._spill(numbered))
            self.progress(f"Reading {reader.source.name}", reader.share_read)
        if not (layout := reader.layout()).columns:
            raise InputError(f"{reader.source.name} has no header and no rows.")
        frame = self.settle(pl.concat(of_one_type(parts), how="diagonal_relaxed"))
        return Table(frame, frame, height, layout)

    def settle(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        """Work out a frame that will be read many times, if the table is one that fits in memory."""
        return frame if self._files else frame.collect(engine="in-memory").lazy()

    def keep(self, rows: pl.DataFrame) -> pl.LazyFrame:
        """Hold a partition's result for later: on disk, if the table is."""
        return self._spill(rows) if self._files else rows.lazy()

    def partitions(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        """The rows in order, in one partition or more."""
        if not self._files:
            whole = frame.collect(engine="in-memory")
            yield from whole.iter_slices(self.partition_rows) if whole.height else [whole]
            return
        yield frame.clear().collect()
        yield from frame.collect_batches(chunk_size=min(self.partition_rows, 1 << 18))

    def map(self, frame: pl.LazyFrame, function: PartitionFunction) -> pl.DataFrame:
        """What `function` makes of each partition, in order. It is for results far smaller than the table."""
        return pl.concat(function(partition) for partition in self.partitions(frame))

    def fold(
        self,
        frame: pl.LazyFrame,
        summarise: Callable[[pl.DataFrame], Summary],
        merge: Callable[[list[Summary]], Summary],
    ) -> Summary:
        """One summary of all the rows. `merge` must not care how the rows were split."""
        summaries: list[Summary] = []
        for partition in self.partitions(frame):
            summaries.append(summarise(partition))
            if len(summaries) > 32:
                summaries = [merge(summaries)]
        return summaries[0] if len(summaries) == 1 else merge(summaries)

    def shuffle(self, frame: pl.LazyFrame, by: Sequence[str], function: PartitionFunction) -> pl.DataFrame:
        """Map over partitions that hold whole groups of `by`, each in row order. The result has ROW and is sorted."""
        height = frame.select(pl.len()).collect().item()
        count = max(-(-height // self.partition_rows), min(self._files, 64))
        if count <= 1:
            return self.sort(function(frame.collect()), ROW)
        buckets: dict[int, list[pl.LazyFrame]] = {0: [frame.clear()]}
        for partition in self.partitions(frame):
            keyed = partition.with_columns((pl.struct(map(column, by)).hash() % count).alias(ROW + "bucket"))
            for (bucket,), rows in keyed.partition_by(ROW + "bucket", as_dict=True, include_key=False).items():
                buckets.setdefault(bucket, []).append(self.keep(rows))
        return self.sort(pl.concat(function(pl.concat(parts).collect()) for parts in buckets.values()), ROW)

    def join(self, frame: pl.LazyFrame, small: pl.DataFrame, on: Sequence[str]) -> pl.DataFrame:
        """The rows that match a row of `small`, with its columns. Empty matches empty."""
        return self.map(frame, lambda rows: rows.join(small, on, nulls_equal=True, maintain_order="left"))

    def gather(self, frame: pl.LazyFrame) -> pl.DataFrame:
        """All the rows of a small result."""
        return pl.concat(self.partitions(frame))

    def sort(self, frame: pl.DataFrame, *by: str) -> pl.DataFrame:
        return frame.sort(by, maintain_order=True)

    def sample(self, frame: pl.LazyFrame, size: int) -> pl.DataFrame:
        """The rows whose numbers hash lowest, in that order: any first part of it is a fair sample too."""

        def lowest(rows: pl.DataFrame) -> pl.DataFrame:
            hashes = scrambled(rows[ROW].to_numpy().astype(np.uint64))
            chosen = np.argpartition(hashes, size)[:size] if len(hashes) > size else np.arange(len(hashes))
            return rows[chosen[np.argsort(hashes[chosen])]]

        return self.fold(frame, lowest, lambda samples: lowest(pl.concat(samples)))

    def count(self, frame: pl.LazyFrame) -> pl.DataFrame:
        """Each distinct row of `frame` with its `count`, in no set order."""
        return self.fold(
            frame,
            lambda rows: rows.group_by(pl.all()).agg(count=pl.len().cast(pl.Int64)),
            lambda counts: pl.concat(counts).group_by(pl.exclude("count")).sum(),
        )

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()

    def _spill(self, rows: pl.DataFrame) -> pl.LazyFrame:
        self._files += 1
        with self._scratch.file() as (path, file):
            rows.write_ipc(file, compression="lz4")
        return pl.scan_ipc(path, glob=False)


def of_one_type(parts: list[pl.LazyFrame]) -> list[pl.LazyFrame]:
    """Where files disagree on a column's type, it is text, which loses nothing."""
    schemas = [part.collect_schema() for part in parts]
    seen: dict[str, set[pl.DataType]] = defaultdict(set)
    for name, dtype in chain.from_iterable(schema.items() for schema in schemas):
        seen[name] |= {dtype} - {pl.Null()}
    return [
        part.with_columns(
            as_text(column(name), dtype).alias(name) for name, dtype in schema.items() if len(seen[name]) > 1
        )
        for part, schema in zip(parts, schemas, strict=True)
    ]
