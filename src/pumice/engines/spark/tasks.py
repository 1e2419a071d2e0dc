"""Running a function from blobs to blobs on the executors, through mapInArrow."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any
from uuid import uuid4

import polars as pl
import pyarrow as pa

from pumice import __version__
from pumice.engines.spark.starting import told
from pumice.engines.spark.stored import BLOBS, MINOR, Blob, Filling, packed, unpacked
from pumice.model.errors import InputError, PumiceError, message_of
from pumice.model.functions import register_all, user_functions

Work = Callable[[Iterator[Any], Filling], Iterable[Blob]]
_SCHEMA = pa.schema({"part": pa.int64(), "tag": pa.int64(), "name": pa.string(), "data": pa.binary()})
_BATCH = 8 << 20  # bytes


def mapped(given: Any, work: Work, as_batches: bool = False) -> Any:
    """`work` gets a task's blobs, or with `as_batches` the batches of any Spark DataFrame."""
    # With its own token no plan equals an earlier one, whose rows Spark would give from its cache.
    payload, versions = packed((work, user_functions(), uuid4()))[0], _versions()
    return given.mapInArrow(lambda batches: _run(payload, versions, batches, as_batches), BLOBS)


def arranged(blobs: Any, last_part: int) -> Any:
    """A task for each major number, with its blobs in order."""
    from pyspark.sql import functions

    major = functions.shiftright("part", MINOR).cast("int")
    return blobs.repartitionById((last_part >> MINOR) + 1, major).sortWithinPartitions("part", "tag")


def _versions() -> str:
    return f"Pumice {__version__} and Polars {pl.__version__}"


def _run(payload: bytes, versions: str, batches: Iterator[Any], as_batches: bool) -> Iterator[Any]:
    try:
        if versions != _versions():
            raise InputError(f"The driver has {versions}, and an executor {_versions()}. Pack the environment again.")
        (work, functions, _), filling = unpacked(payload)
        register_all(functions)
        held, size = list[Blob](), 0
        for blob in work(batches if as_batches else blobs_in(batches), filling):
            held.append(blob)
            size += len(blob.data)
            if size > _BATCH:
                yield _batch(held)
                held, size = [], 0
        if held:
            yield _batch(held)
    except PumiceError as error:
        raise told(error) from None
    except OSError as error:
        raise told(PumiceError(f"On an executor: {message_of(error)[0]}")) from error


def blobs_in(batches: Iterable[Any]) -> Iterator[Blob]:
    for batch in batches:
        yield from map(Blob, *(each.to_pylist() for each in batch.columns))


def _batch(blobs: list[Blob]) -> Any:
    return pa.record_batch([list(each) for each in zip(*blobs, strict=True)], schema=_SCHEMA)
