"""Work on a Series runs on one core, and Polars lets go of the interpreter meanwhile, so threads can share it out."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor

import polars as pl

from pumice.model.progress import Progress, quiet, tracked

_LEAST_ROWS = 50_000  # for a thread


def in_threads[Result: (pl.Series, pl.DataFrame)](function: Callable[..., Result], *columns: pl.Series) -> Result:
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


def each_in_threads[Item, Made](
    function: Callable[[Item], Made], items: Sequence[Item], doing: str = "", progress: Progress = quiet
) -> list[Made]:
    """For many small tasks: one thread runs Python while the other waits for Polars. More would only queue."""
    threads = ThreadPoolExecutor(2)
    try:
        return [done.result() for done in tracked([threads.submit(function, each) for each in items], doing, progress)]
    finally:
        threads.shutdown(cancel_futures=True)
