"""The cells in which two states of a table differ."""

from collections.abc import Iterable, Iterator

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text

NO_CHANGES = pl.DataFrame(schema={ROW: pl.Int64, "column": pl.String, "text": pl.String})


def changed_cells(engine: Engine, before: pl.LazyFrame, after: Table, names: Iterable[str]) -> pl.DataFrame:
    """ROW, `column` and the new `text`, for each changed cell of the named columns."""
    return pl.concat([NO_CHANGES, *map(engine.gather, changes_by_column(before, after, names))])


def changes_by_column(before: pl.LazyFrame, after: Table, names: Iterable[str]) -> Iterator[pl.LazyFrame]:
    for name in names:
        differing = _side_by_side(before, after, name).filter(pl.col("old").ne_missing(pl.col("new")))
        yield differing.select(ROW, column=pl.lit(name), text=as_text(pl.col("new"), differing.collect_schema()["new"]))


def _side_by_side(before: pl.LazyFrame, after: Table, name: str) -> pl.LazyFrame:
    """ROW, `old` and `new`: as text, if the column's type has changed."""
    old, new = before.collect_schema()[name], after.types[name]
    cells = [column(name) if old == new else as_text(column(name), dtype) for dtype in (old, new)]
    return pl.concat([before.select(old=cells[0]), after.frame.select(ROW, new=cells[1])], how="horizontal")


def count_changes(engine: Engine, before: Table, after: Table, names: Iterable[str]) -> int:
    """The cells of those columns that differ, or are new and filled. The rows must be the same."""
    flags = (
        _side_by_side(before.frame, after, name).select(pl.col("old").ne_missing(pl.col("new")))
        if name in before.types
        else after.frame.select(column(name).is_not_null())
        for name in names
    )
    return sum(engine.reduce(each.cast(pl.Int64), pl.all().sum())[0] for each in flags)
