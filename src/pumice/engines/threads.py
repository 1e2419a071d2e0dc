"""Work on a Series runs on one core, and Polars lets go of the interpreter meanwhile, so threads can share it out."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import polars as pl

_Result = TypeVar("_Result", pl.Series, pl.DataFrame)
_LEAST_ROWS = 50_000  # for a thread


def in_threads(function: Callable[..., _Result], *columns: pl.Series) -> _Result:
    """What a function that treats each row by itself gives for whole columns."""
    height = len(columns[0])
    if (count := min(pl.thread_pool_size(), height // _LEAST_ROWS)) < 2:
        return function(*columns)
    size = -(-height // count)
    with ThreadPoolExecutor(count) as threads:
        parts = threads.map(
            lambda start: function(*(cells.slice(start, size) for cells in columns)), range(0, height, size)
        )
        return pl.concat(list(parts))
