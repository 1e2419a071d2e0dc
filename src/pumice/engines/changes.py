"""The cells in which two states of a table differ."""

from collections.abc import Iterable

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text

_NONE = pl.DataFrame(schema={ROW: pl.Int64, "position": pl.Int64, "text": pl.String})


def changed_cells(engine: LocalEngine, before: pl.LazyFrame, after: Table, names: Iterable[str]) -> pl.DataFrame:
    """ROW, the column's position and the new text, for each changed cell of the named columns."""
    positions = {name: at for at, name in enumerate(after.columns)}
    changes = [_NONE]
    for name in names:
        sides = [before.select(old=column(name)), after.frame.select(ROW, new=column(name))]
        differing = pl.concat(sides, how="horizontal").filter(pl.col("old").ne_missing(pl.col("new")))
        position, text = pl.lit(positions[name], pl.Int64), as_text(pl.col("new"), after.types[name])
        changes.append(engine.gather(differing.select(ROW, position=position, text=text)))
    return pl.concat(changes)
