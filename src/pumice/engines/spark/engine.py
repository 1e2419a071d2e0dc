"""The engine's operations on Spark. A frame whose rows are all on the driver is worked out there."""

import pickle
import sys
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial, wraps
from itertools import accumulate
from typing import Any, ClassVar, cast

import cloudpickle
import polars as pl

from pumice.engines.engine import Engine, PartitionFunction, Route, by_bounds, joined_up
from pumice.engines.local import LocalEngine
from pumice.engines.spark import frames
from pumice.engines.spark.alone import Name, frames_and_sources_in, loaded, run_alone
from pumice.engines.spark.starting import explained
from pumice.engines.spark.stored import (
    MINOR,
    SEEN,
    SHAPE,
    Blob,
    Filling,
    Held,
    Shape,
    Stored,
    blobs_of,
    by_part,
    ipc,
    needs,
    packed,
    unpacked,
)
from pumice.engines.spark.tasks import arranged, blobs_in, mapped
from pumice.formats.reader import Reader
from pumice.model.errors import InputError
from pumice.model.progress import Progress, quiet
from pumice.model.table import ROW, Table

_PIECE_BYTES = 32 << 20  # a task holds its piece in memory, as bytes and as rows
_MERGED = 16  # summaries at once; more are merged in a tree, so that the driver never holds many
_CACHE_ROWS = "spark.sql.inMemoryColumnarStorage.batchSize"
_caching = threading.Lock()


def _or_here[Method: Callable[..., Any]](method: Method) -> Method:
    @wraps(method)
    def chosen(self: SparkEngine, frame: pl.LazyFrame, *arguments: object) -> object:
        if self.is_at_hand(frame):
            return getattr(self._here, method.__name__)(frame, *arguments)
        return method(self, frame, *arguments)

    return cast(Method, chosen)


class SparkEngine(Engine):
    """On a SparkSession. `piece_bytes` of a large file are read by one task."""

    is_local: ClassVar[bool] = False

    def __init__(
        self, spark: Any, *, piece_bytes: int | None = None, partition_rows: int = 1 << 19, progress: Progress = quiet
    ) -> None:
        self.spark, self.partition_rows, self.progress = spark, partition_rows, progress
        given = str(piece_bytes or spark.conf.get("spark.pumice.pieceBytes", str(_PIECE_BYTES)))
        if not given.isdigit() or not int(given):
            raise InputError(f"spark.pumice.pieceBytes is {given}. Give a number of bytes.")
        self.piece_bytes, self.memory_budget = int(given), LocalEngine.memory_budget
        self._here = LocalEngine(memory_budget=sys.maxsize)  # a plan cannot take the driver's files along

    def __reduce__(self) -> tuple[Any, ...]:
        return type(None), ()  # a function of partitions may hold it, but has no use for it

    def is_at_hand(self, frame: pl.LazyFrame) -> bool:
        return not packed(frame)[1]

    def load(self, reader: Reader) -> Table:
        return self._here.load(reader)

    def settle(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        return frame

    def tasks[T](self, count: int, function: Callable[[int], T]) -> list[T]:
        return self._results(self._numbered(count, lambda at: [_seen(at, function(at))]))

    def folded[T](self, count: int, summarise: Callable[[int], T], merge: Callable[[list[T]], T]) -> T:
        """`tasks`, with their results merged on the executors."""
        return self._merged(
            self._numbered(count, lambda at: [_seen(at << MINOR, summarise(at))]), count, count << MINOR, merge
        )

    def spread[T](
        self, count: int, read: Callable[[int], tuple[Iterable[pl.DataFrame], Callable[[], T]]]
    ) -> tuple[pl.LazyFrame, list[T]]:
        """A table from tasks, with its rows numbered. Each gives blocks, and what to tell once those are read."""
        rows = self.partition_rows

        def blobs(at: int) -> Iterator[Blob]:
            blocks, outcome = read(at)
            yield from _partitioned(at, blocks, rows)
            yield _seen(at << MINOR, outcome())

        stored, seen = self._store(self._numbered(count, blobs), object(), is_numbered=True)
        return stored.frame(), seen

    def read_frame(self, given: Any) -> pl.LazyFrame:
        """Of a Spark DataFrame, with its rows numbered."""
        from pyspark.sql.pandas.types import to_arrow_schema

        if len(set(given.columns)) < len(given.columns) or not given.columns or ROW in given.columns:
            raise InputError("The DataFrame needs columns whose names all differ. Rename them.")
        rows = self.partition_rows
        schema = to_arrow_schema(given.schema, timezone=self.spark.conf.get("spark.sql.session.timeZone"))

        def blobs(batches: Iterator[Any], _: Filling) -> Iterator[Blob]:
            import pyarrow as pa
            from pyspark import TaskContext

            blocks = (pl.DataFrame(pa.Table.from_batches([batch]).rename_columns(schema.names)) for batch in batches)
            return _partitioned(cast(Any, TaskContext.get()).partitionId(), blocks, rows)

        plain = given.toDF(*(f"c{at}" for at in range(len(schema))))  # mapInArrow takes a dot for a field of a struct
        stored, _ = self._store(mapped(plain, blobs, as_batches=True), object(), is_numbered=True)
        if len(stored.shape.schema) == 1:  # it has no rows, so no batch has told its types
            return pl.DataFrame(schema.empty_table()).lazy().select(pl.int_range(pl.len()).alias(ROW), pl.all())
        return stored.frame()

    @_or_here
    def partitions(self, frame: pl.LazyFrame) -> Iterator[pl.DataFrame]:
        return (
            pl.read_ipc(blob.data)
            for blob in self._fetch(self._over(frame, lambda part, rows: [Blob(part, 0, "", ipc(rows))]))
        )

    @_or_here
    def each[T](self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], T]) -> list[T]:
        return self._results(self._over(frame, lambda part, rows: [_seen(part, function(rows))]))

    def each_numbered[T](self, frame: pl.LazyFrame, function: Callable[[int, pl.DataFrame], T]) -> list[T]:
        """`each`, with the partitions numbered from 0."""
        frame = self._uploaded(frame)
        places = {part: at for at, part in enumerate(_first_of(frame).parts)}
        return self._results(self._over(frame, lambda part, rows: [_seen(part, function(places[part], rows))]))

    @_or_here
    def fold[T](self, frame: pl.LazyFrame, summarise: Callable[[pl.DataFrame], T], merge: Callable[[list[T]], T]) -> T:
        parts = _first_of(frame).parts
        return self._merged(
            self._over(frame, lambda part, rows: [_seen(part, summarise(rows))]), len(parts), parts[-1], merge
        )

    @_or_here
    def first(self, frame: pl.LazyFrame, count: int) -> pl.DataFrame:
        starts = self._over(frame, lambda part, rows: [Blob(part, 0, "", ipc(rows.head(count)))] * bool(rows.height))
        taken = 1
        while True:
            with explained():
                found = [pl.read_ipc(bytes(row.data)) for row in starts.take(taken)]
            if len(found) < taken or sum(map(len, found)) >= count:
                return pl.concat([frame.collect_schema().to_frame(), *found]).head(count)
            taken *= 4

    @_or_here
    def rewrite[T](
        self, frame: pl.LazyFrame, function: Callable[[pl.DataFrame], tuple[pl.DataFrame, T]]
    ) -> tuple[pl.LazyFrame, list[T]]:
        return self._rewritten(frame, lambda _, rows: function(rows))

    @_or_here
    def carry[T](
        self,
        frame: pl.LazyFrame,
        summarise: Callable[[pl.DataFrame], T],
        merge: Callable[[list[T]], T],
        function: Callable[[pl.DataFrame, T], pl.DataFrame],
    ) -> pl.LazyFrame:
        nothing = summarise(frame.collect_schema().to_frame())
        so_far = accumulate(self.each(frame, summarise), lambda before, own: merge([before, own]), initial=nothing)
        before = dict(zip(_first_of(frame).parts, so_far, strict=False))
        return self._rewritten(frame, lambda part, rows: (function(rows, before[part]), None))[0]

    @_or_here
    def buckets(self, frame: pl.LazyFrame) -> int:
        return len(_first_of(frame).parts)

    @_or_here
    def exchange(self, frame: pl.LazyFrame, count: int, route: Route, function: PartitionFunction) -> pl.LazyFrame:
        if count == 1 == self.buckets(frame):
            return self.transform(frame, function)
        parts = [at << MINOR for at in range(count)]
        blobs = self._exchanged(frame, parts, route, lambda part, rows: blobs_of(part, function(rows)))
        return self._store(blobs, object())[0].frame()

    def deliver[T](
        self, frame: pl.LazyFrame, count: int, route: Route, function: Callable[[int, pl.DataFrame], T]
    ) -> list[T]:
        """An exchange in which `function` is told each bucket's number, and gives something small."""
        parts = [at << MINOR for at in range(count)]
        return self._results(
            self._exchanged(
                self._uploaded(frame), parts, route, lambda part, rows: [_seen(part, function(part >> MINOR, rows))]
            )
        )

    def chained(self, frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
        if len(frames) == 1 or all(map(self.is_at_hand, frames)):
            return pl.concat(frames)
        tables = [
            _first_of(self._uploaded(each) if self.is_at_hand(each) else self.transform(each, lambda rows: rows))
            for each in frames
        ]
        blobs, parts, shift = None, list[int](), 0
        for each in tables:
            own = each.blobs.withColumn("part", each.blobs["part"] + shift)
            blobs, parts = own if blobs is None else blobs.union(own), [*parts, *(part + shift for part in each.parts)]
            shift = ((parts[-1] >> MINOR) + 1) << MINOR
        return Stored(blobs, tables[0].shape, parts, object(), self._fetch, tables).frame()

    def beside(self, frame: pl.LazyFrame, other: pl.LazyFrame) -> pl.LazyFrame:
        if self.is_at_hand(other):
            return other
        if self.is_at_hand(frame):
            return self.gather(other).lazy()
        own = _first_of(frame)
        bounds = list(accumulate(self.each(frame.select(ROW), lambda rows: rows[ROW][-1] if rows.height else 0), max))
        blobs = self._exchanged(other, own.parts, partial(by_bounds, bounds), blobs_of)
        return self._store(blobs, own.family)[0].frame()

    def alone[T](self, work: Callable[[Engine], T]) -> T:
        sent, rows = frames_and_sources_in(work), self.partition_rows
        given = self.spark.range(0).selectExpr("id as part", "id as tag", "'' as name", "cast('' as binary) as data")
        for each in packed(work)[1]:
            given = given.union(each.having(each.shape.schema))
        given = given.repartition(1).sortWithinPartitions("tag", "part")
        made, held = self._held(mapped(given, lambda blobs, filling: run_alone(work, sent, rows, blobs, filling)))
        result = self._collected(made.where(made["name"] == SEEN))[0].data
        tables: dict[int, pl.LazyFrame] = {}

        def known(name: Name) -> object:
            kind, number, last = name
            if kind == "frame" and number not in tables:
                own = arranged(made.where((made["tag"] == number) & (made["name"] != SEEN)), last)
                tables[number] = self._store(own, object(), relies_on=[held])[0].frame()
            return tables[number] if kind == "frame" else sent[number] if kind == "sent" else self

        return cast(T, loaded(result, known))

    def data(self, frame: pl.LazyFrame) -> Any:
        frame = self._uploaded(frames.in_spark_types(frame))
        (schema, arrow), payload = frames.spark_schema(frame.collect_schema()), packed(frame)[0]

        def batches(given: Iterator[Any]) -> Iterator[Any]:
            plan, filling = unpacked(payload)
            for _, rows in _filled(plan, blobs_in(given), filling):
                yield from frames.batches_of(rows, arrow)

        made = self._needed(frame).mapInArrow(batches, schema)
        made._pumice_frame = frame  # keeps the blobs that it reads on the executors' disks
        return made

    def _numbered(self, count: int, function: Callable[[int], Iterable[Blob]]) -> Any:
        """A task for each number, or for a few if they are very many."""
        tasks = min(count, max(4 * self.spark.sparkContext.defaultParallelism, count // 4))
        numbers = self.spark.range(0, count, 1, max(tasks, 1))
        return mapped(
            numbers,
            lambda batches, _: (blob for each in batches for at in each[0].to_pylist() for blob in function(at)),
            True,
        )

    def _uploaded(self, frame: pl.LazyFrame) -> pl.LazyFrame:
        if not self.is_at_hand(frame):
            return frame
        rows = frame.collect()
        return self._store(self._numbered(1, lambda _: blobs_of(0, rows)), object())[0].frame()

    def _needed(self, frame: pl.LazyFrame) -> Any:
        (first, names), *others = needs(frame).items()
        blobs = first.having(names)
        for each, names in others:
            if each.family is not first.family:
                raise RuntimeError("a plan reads two tables whose partitions differ")
            blobs = blobs.union(each.having(names))
        return arranged(blobs, first.parts[-1]) if others else blobs

    def _over(self, frame: pl.LazyFrame, function: Callable[[int, pl.DataFrame], Iterable[Blob]]) -> Any:
        def work(blobs: Iterator[Blob], filling: Filling) -> Iterator[Blob]:
            return (blob for part, rows in _filled(frame, blobs, filling) for blob in function(part, rows))

        return mapped(self._needed(frame), work)

    def _rewritten[T](
        self, frame: pl.LazyFrame, function: Callable[[int, pl.DataFrame], tuple[pl.DataFrame, T]]
    ) -> tuple[pl.LazyFrame, list[T]]:
        def blobs(part: int, rows: pl.DataFrame) -> Iterator[Blob]:
            rows, seen = function(part, rows)
            yield from blobs_of(part, rows)
            yield _seen(part, seen)

        stored, seen = self._store(self._over(frame, blobs), _first_of(frame).family)
        return stored.frame(), seen

    def _exchanged(
        self,
        frame: pl.LazyFrame,
        parts: list[int],
        route: Route,
        function: Callable[[int, pl.DataFrame], Iterable[Blob]],
    ) -> Any:
        nothing, first = frame.collect_schema().to_frame(), _first_of(frame).parts[0]

        def sent(part: int, rows: pl.DataFrame) -> Iterator[Blob]:
            yield from (Blob(each, -1, SHAPE, b"") for each in parts if part == first)  # so that no bucket is missed
            yield from (Blob(parts[bucket], part, "", ipc(own)) for bucket, own in route(rows))

        def received(blobs: Iterator[Blob], _: Filling) -> Iterator[Blob]:
            for part, own in by_part(blobs):
                yield from function(part, pl.concat([pl.read_ipc(each.data) for each in own[1:]] or [nothing]))

        return mapped(arranged(self._over(frame, sent), parts[-1]), received)

    def _merged[T](self, summaries: Any, count: int, last: int, merge: Callable[[list[T]], T]) -> T:
        def merging(blobs: Iterator[Blob], _: Filling) -> Iterator[Blob]:
            return (_seen(part, merge([pickle.loads(each.data) for each in own])) for part, own in by_part(blobs))

        while count > _MERGED:
            fewer = f"shiftleft(shiftright(part, {MINOR}) div {_MERGED}, {MINOR}) as part"
            count = (last >> MINOR) // _MERGED + 1
            last = (count - 1) << MINOR
            summaries = mapped(arranged(summaries.selectExpr(fewer, "part as tag", "name", "data"), last), merging)
        found: list[T] = self._results(summaries)
        return found[0] if len(found) == 1 else merge(found)

    def _held(self, blobs: Any) -> tuple[Any, Held]:
        from pyspark import StorageLevel

        with _caching:  # Spark would gather 10,000 blobs in memory before it wrote any
            usual = self.spark.conf.get(_CACHE_ROWS)
            self.spark.conf.set(_CACHE_ROWS, "1")
            try:
                blobs.persist(StorageLevel.DISK_ONLY)
            finally:
                self.spark.conf.set(_CACHE_ROWS, usual)
        return blobs, Held(blobs)

    def _store(
        self, blobs: Any, family: object, is_numbered: bool = False, relies_on: Sequence[object] = ()
    ) -> tuple[Stored, list[Any]]:
        blobs, held = self._held(blobs)
        told = self._collected(blobs.where(blobs["name"].isin(SHAPE, SEEN)))
        shapes = {each.part: pickle.loads(each.data) for each in told if each.name == SHAPE}
        kinds = {tuple(own.items()): own for _, own in shapes.values()}
        schema = joined_up([pl.LazyFrame(schema=own) for own in kinds.values()] or [pl.LazyFrame()]).collect_schema()
        firsts = dict(zip(shapes, accumulate((height for height, _ in shapes.values()), initial=1), strict=False))
        shape = Shape(pl.Schema({ROW: pl.Int64(), **schema}), firsts) if is_numbered else Shape(schema, {})
        stored = Stored(
            blobs.where(blobs["name"] != SEEN), shape, list(shapes), family, self._fetch, [held, *relies_on]
        )
        return stored, [pickle.loads(each.data) for each in told if each.name == SEEN]

    def _collected(self, blobs: Any) -> list[Blob]:
        with explained():
            return sorted((Blob(*row) for row in blobs.collect()), key=lambda blob: blob.part)

    def _results(self, blobs: Any) -> list[Any]:
        return [pickle.loads(each.data) for each in self._collected(blobs)]

    def _fetch(self, blobs: Any) -> Iterator[Blob]:
        with explained():
            yield from (Blob(*row) for row in blobs.toLocalIterator())


def _first_of(frame: pl.LazyFrame) -> Stored:
    return packed(frame)[1][0]


def _seen(part: int, result: object) -> Blob:
    return Blob(part, 0, SEEN, cloudpickle.dumps(result))


def _partitioned(task: int, blocks: Iterable[pl.DataFrame], rows: int) -> Iterator[Blob]:
    for at, own in enumerate(frames.in_partitions(blocks, rows)):
        yield from blobs_of(task << MINOR | at, joined_up([each.lazy() for each in own] or [pl.LazyFrame()]).collect())


def _filled(frame: pl.LazyFrame, blobs: Iterable[Blob], filling: Filling) -> Iterator[tuple[int, pl.DataFrame]]:
    for part, own in by_part(blobs):
        filling.parts = {
            tag: [(part, {each.name: each.data for each in own if each.tag == tag})]
            for tag in {each.tag for each in own}
        }
        yield part, frame.collect(engine="in-memory")
