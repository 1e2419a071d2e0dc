"""Work that needs all rows in one process, run by one task.

Its result may hold frames. Pickle's persistent ids take those out: they stay on the cluster as blobs, and only their
names go to the driver.
"""

import io
import pickle
from collections.abc import Callable, Iterator
from typing import Any, cast

import cloudpickle
import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.engines.spark import frames
from pumice.engines.spark.stored import MINOR, SEEN, Blob, Filling, blobs_of
from pumice.model.scratch import Scratch
from pumice.model.source import Source

Name = tuple[str, int, int]  # "sent", "frame" or "engine"; its number; and a frame's last part


def frames_and_sources_in(work: object) -> list[object]:
    """Those that come back from `alone` unchanged are the driver's own again."""
    found: dict[int, object] = {}

    class Finder(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> int | None:
            return found.setdefault(id(each), each) is each if isinstance(each, pl.LazyFrame | Source) else None

    Finder(io.BytesIO()).dump(work)
    return list(found.values())


def run_alone(
    work: Callable[[Engine], object], sent: list[object], rows: int, blobs: Iterator[Blob], filling: Filling
) -> Iterator[Blob]:
    """On the executor. Its input goes to disk, and it gives each new frame's blobs and then the pickled result."""
    scratch, engine, made = Scratch(), LocalEngine(), list[pl.LazyFrame]()
    for blob in blobs:
        own = filling.parts.setdefault(blob.tag, [])
        own += [(blob.part, {})] * (not own or own[-1][0] != blob.part)
        with scratch.file() as (path, file):
            file.write(blob.data)
        cast(dict[str, object], own[-1][1])[blob.name] = path
    names: dict[int, Name] = {id(each): ("sent", at, 0) for at, each in enumerate(sent)}
    pending: list[Blob] = []

    class Keeper(cloudpickle.Pickler):  # type: ignore[misc]
        def persistent_id(self, each: object) -> Name | None:
            if isinstance(each, pl.LazyFrame) and id(each) not in names:
                made.append(each)
                groups = frames.in_partitions(engine.partitions(each), rows)
                for at, group in enumerate(groups):
                    pending.extend(blobs_of(at << MINOR, pl.concat(group), len(made)))
                names[id(each)] = "frame", len(made), pending[-1].part
            return ("engine", 0, 0) if isinstance(each, Engine) else names.get(id(each))

    Keeper(result := io.BytesIO()).dump(work(engine))
    yield from pending
    yield Blob(0, 0, SEEN, result.getvalue())


def loaded(result: bytes, known: Callable[[Name], object]) -> Any:
    """On the driver. `known` gives what a name stands for."""
    loader = pickle.Unpickler(io.BytesIO(result))
    cast(Any, loader).persistent_load = known
    return loader.load()
