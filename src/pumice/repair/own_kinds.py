"""Odd cells that a third column explains. If all the rows of one shop differ from the rest, that is the shop's way."""

from collections.abc import Collection

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.scene import Scene

_VARIETY = 3  # different oddities that must share a value; one or two may be the same slip, copied
_NEARLY_ALL = 0.8
_THIRD_COLUMNS = 40


def explained_rows(scene: Scene, odd: pl.DataFrame, involved: Collection[str]) -> pl.Series:
    """Those of `odd` (ROW, `oddity`) that make up nearly all the rows with some value of a column not `involved`."""
    thirds = [
        tidy
        for name, tidy in scene.view.columns.items()
        if name not in involved and 1 < tidy.counts.height <= tidy.profile.present / _VARIETY
    ][:_THIRD_COLUMNS]
    if not thirds or odd["oddity"].n_unique() < _VARIETY:
        return odd[ROW].clear()
    shown = scene.view.frame.select(ROW, *(column(tidy.profile.name).alias(str(at)) for at, tidy in enumerate(thirds)))
    cells = scene.engine.join(shown, odd, [ROW]).unpivot(index=[ROW, "oddity"], variable_name="third")
    shared = cells.group_by("third", "value").agg(ROW, variety=pl.col("oddity").n_unique())
    totals = pl.concat(tidy.counts.lazy().with_columns(third=pl.lit(str(at))) for at, tidy in enumerate(thirds))
    kinds = totals.join(shared.lazy().filter(pl.col("variety") >= _VARIETY), ["third", "value"])
    return kinds.filter(pl.col(ROW).list.len() >= _NEARLY_ALL * pl.col("count")).collect()[ROW].explode()
