"""The cells in which two states of a table differ."""

from collections.abc import Iterable

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text

_NONE = pl.DataFrame(schema={ROW: pl.Int64, "column": pl.String, "text": pl.String})


def changed_cells(engine: LocalEngine, before: pl.LazyFrame, after: Table, names: Iterable[str]) -> pl.DataFrame:
    """ROW, `column` and the new `text`, for each changed cell of the named columns."""
    changes = [_NONE]
    for name in names:
        differing = _side_by_side(before, after, name).filter(pl.col("old").ne_missing(pl.col("new")))
        text = as_text(pl.col("new"), differing.collect_schema()["new"])
        changes.append(engine.gather(differing.select(ROW, column=pl.lit(name), text=text)))
    return pl.concat(changes)


def _side_by_side(before: pl.LazyFrame, after: Table, name: str) -> pl.LazyFrame:
    """ROW, `old` and `new`: as text, if the column's type has changed."""
    old, new = before.collect_schema()[name], after.types[name]
    cells = [column(name) if old == new else as_text(column(name), dtype) for dtype in (old, new)]
    return pl.concat([before.select(old=cells[0]), after.frame.select(ROW, new=cells[1])], how="horizontal")


def count_changes(before: Table, after: Table, names: Iterable[str]) -> int:
    """The cells of those columns that differ, or are new and filled. The rows must be the same."""
    counts = (
        _side_by_side(before.frame, after, name).select(pl.col("old").ne_missing(pl.col("new")).sum())
        if name in before.types
        else after.frame.select(column(name).count())
        for name in names
    )
    return sum(count.collect().item() for count in counts)
