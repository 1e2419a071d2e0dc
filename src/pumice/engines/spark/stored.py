"""A table on Spark, as a Polars frame that any analysis can build on.

Spark holds blobs: one for each column of each partition, in Arrow's format. The frame's source stands for them. When a
plan is pickled its source becomes a slot, which an executor fills with one partition after another.
"""

import io
import pickle
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from itertools import count, groupby
from pathlib import Path
from queue import SimpleQueue
from typing import Any, NamedTuple

import cloudpickle
import polars as pl
from polars.io.plugins import register_io_source

from pumice.model.table import ROW, column
from pumice.values.cells import as_text

BLOBS = "part long, tag long, name string, data binary"
SHAPE, SEEN = ROW + "shape", ROW + "seen"  # a partition's height and schema; a function's other result
MINOR = 20  # bits of a part's number that count the partitions of one task
Columns = Mapping[str, bytes | Path]
_numbers, _thread = count(1), threading.local()


class Blob(NamedTuple):
    part: int  # rises with the rows
    tag: int
    name: str
    data: bytes


def ipc(rows: pl.DataFrame) -> bytes:
    rows.write_ipc(data := io.BytesIO(), compression="lz4")
    return data.getvalue()


def blobs_of(part: int, rows: pl.DataFrame, tag: int = 0) -> Iterator[Blob]:
    yield Blob(part, tag, SHAPE, pickle.dumps((rows.height, rows.schema)))
    for cells in rows:
        yield Blob(part, tag, cells.name, ipc(cells.alias("value").to_frame()))


def by_part(blobs: Iterable[Blob]) -> Iterator[tuple[int, list[Blob]]]:
    return ((part, list(own)) for part, own in groupby(blobs, lambda blob: blob.part))


@dataclass
class Shape:
    schema: pl.Schema
    firsts: dict[int, int]  # each part's first ROW, if that column is not stored

    def rows(self, part: int, blobs: Columns, names: Sequence[str]) -> pl.DataFrame:
        """A partition with the table's columns and types, which may be more than its own."""
        shape = blobs[SHAPE]
        height, own = pickle.loads(shape.read_bytes() if isinstance(shape, Path) else shape)

        def cells(name: str, dtype: pl.DataType) -> pl.Series:
            if name == ROW and self.firsts:
                return pl.int_range(self.firsts[part], self.firsts[part] + height, eager=True)
            if name not in own:
                return pl.Series(dtype=dtype).clear(height)
            found = pl.read_ipc(blobs[name])
            if own[name] != dtype:
                found = found.select(
                    as_text(column("value"), own[name]) if dtype == pl.String else column("value").cast(dtype)
                )
            return found.to_series()

        return pl.DataFrame({name: cells(name, self.schema[name]) for name in names})

    def scanned(
        self,
        parts: Callable[[list[str]], Iterable[tuple[int, Columns]]],
        wanted: list[str] | None,
        predicate: pl.Expr | None,
        most: int | None,
    ) -> Iterator[pl.DataFrame]:
        """As Polars asks of a source."""
        shown = self.schema.names() if wanted is None else wanted or self.schema.names()[:1]
        names = list(dict.fromkeys([*shown, *(() if predicate is None else predicate.meta.root_names())]))
        yield pl.DataFrame(schema={name: self.schema[name] for name in shown})
        for part, blobs in parts(names):
            rows = self.rows(part, blobs, names)
            if most is not None:
                rows, most = rows.head(most), most - min(most, rows.height)
            yield (rows if predicate is None else rows.filter(predicate)).select(map(column, shown))
            if most == 0:
                return


@dataclass(eq=False)
class Stored:
    blobs: Any  # Spark's DataFrame
    shape: Shape
    parts: list[int]
    family: object  # those of one family have the same parts, and may be used in one plan
    fetch: Callable[[Any], Iterator[Blob]]
    relies_on: Sequence[object] = ()
    number: int = field(default_factory=lambda: next(_numbers))

    def frame(self) -> pl.LazyFrame:
        return register_io_source(self, schema=self.shape.schema)

    def having(self, names: Iterable[str]) -> Any:
        """The blobs of some columns, tagged with this table's number."""
        from pyspark.sql import functions

        own = (
            self.blobs
            if set(names) >= set(self.shape.schema)
            else self.blobs.where(self.blobs["name"].isin(SHAPE, *names))
        )
        return own.withColumn("tag", functions.lit(self.number).cast("long"))

    def __call__(
        self, wanted: list[str] | None, predicate: pl.Expr | None, most: int | None, _: object
    ) -> Iterator[pl.DataFrame]:
        """Collected on the driver, the frame is still right: its partitions pass through there."""

        def parts(names: list[str]) -> Iterator[tuple[int, Columns]]:
            return (
                (part, {each.name: each.data for each in own}) for part, own in by_part(self.fetch(self.having(names)))
            )

        return self.shape.scanned(parts, wanted, predicate, most)

    def __reduce__(self) -> tuple[Any, ...]:
        _thread.met[self.number] = self
        return _Slot, (self.number, self.shape)


class Held:
    """Blobs that Spark keeps on its executors' disks, for as long as this object lives."""

    def __init__(self, blobs: Any) -> None:
        weakref.finalize(self, _released().put, blobs).atexit = False


@cache
def _released() -> SimpleQueue[Any]:
    """A thread frees them: the garbage collector may run amid a call to Java, and would get that call's answer."""
    waiting = SimpleQueue[Any]()

    def release() -> None:
        while True:
            blobs = waiting.get()
            with suppress(Exception):  # the session may be stopping
                if blobs.sparkSession.sparkContext._jsc:
                    blobs.unpersist()

    threading.Thread(target=release, daemon=True).start()
    return waiting


@dataclass
class Filling:
    """What the slots of an unpickled plan hold, by their tables' numbers, and the columns that were asked of them."""

    parts: dict[int, list[tuple[int, Columns]]] = field(default_factory=dict)
    asked: dict[int, set[str]] = field(default_factory=dict)


class _Slot:
    def __init__(self, number: int, shape: Shape) -> None:
        self._number, self._shape = number, shape
        self._filling: Filling = _thread.filling

    def __call__(
        self, wanted: list[str] | None, predicate: pl.Expr | None, most: int | None, _: object
    ) -> Iterator[pl.DataFrame]:
        def parts(names: list[str]) -> list[tuple[int, Columns]]:
            self._filling.asked.setdefault(self._number, set()).update(names)
            return self._filling.parts[self._number]

        return self._shape.scanned(parts, wanted, predicate, most)


def packed(work: object) -> tuple[bytes, list[Stored]]:
    """Pickled, with the tables that its frames stand for."""
    _thread.met = {}
    data, met, _thread.met = cloudpickle.dumps(work), _thread.met, None
    return data, list(met.values())


def unpacked(data: bytes) -> tuple[Any, Filling]:
    _thread.filling = Filling()
    return pickle.loads(data), _thread.filling


def needs(frame: pl.LazyFrame) -> dict[Stored, set[str]]:
    """The columns that a plan reads of each table, as a run over no rows shows."""
    data, tables = packed(frame)
    if not tables:
        return {}
    plan, filling = unpacked(data)
    filling.parts = {each.number: [] for each in tables}
    plan.collect(engine="in-memory")
    return {each: filling.asked.get(each.number, set(each.shape.schema)) for each in tables}
