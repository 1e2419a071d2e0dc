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
