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
        sides = [before.select(old=column(name)), after.frame.select(ROW, new=column(name))]
        differing = pl.concat(sides, how="horizontal").filter(pl.col("old").ne_missing(pl.col("new")))
        text = as_text(pl.col("new"), after.types[name])
        changes.append(engine.gather(differing.select(ROW, column=pl.lit(name), text=text)))
    return pl.concat(changes)


def count_changes(before: Table, after: Table, names: Iterable[str]) -> int:
    """The cells of those columns that differ, or are new and filled. The rows must be the same."""
    total = 0
    for name in names:
        is_alike = before.types.get(name) == after.types[name]
        old, new = (
            table.frame.select((column(name) if is_alike else as_text(column(name), table.types[name])).alias(side))
            for table, side in ((before if name in before.types else after, "old"), (after, "new"))
        )
        differs = pl.col("old").ne_missing(pl.col("new")) if name in before.types else pl.col("new").is_not_null()
        total += pl.concat([old, new], how="horizontal").select(differs.sum()).collect().item()
    return total
