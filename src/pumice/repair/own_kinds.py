"""Odd cells that a third column explains. If all the rows of one shop differ from the rest, that is the shop's way."""

from collections.abc import Collection

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.scene import Scene

_FEWEST_ROWS = 3
_NEARLY_ALL = 0.8
_THIRD_COLUMNS = 40


def explained_rows(scene: Scene, names: Collection[str], odd: pl.Series) -> pl.Expr:
    """True for the `odd` rows that make up nearly all the rows with some value of a column besides `names`."""
    thirds = [
        tidy
        for other, tidy in scene.view.columns.items()
        if other not in names and 1 < tidy.counts.height <= tidy.profile.present / _FEWEST_ROWS
    ][:_THIRD_COLUMNS]
    if not thirds or odd.n_unique() < _FEWEST_ROWS:
        return pl.lit(False)
    shown = scene.view.frame.select(ROW, *(column(tidy.profile.name).alias(str(at)) for at, tidy in enumerate(thirds)))
    rows, size = scene.engine.join(shown, odd.unique().to_frame(ROW), [ROW]).lazy(), pl.col(ROW).list.len()
    sizes = pl.concat(
        tidy.counts.lazy().select("value", "count", variable=pl.lit(str(at))) for at, tidy in enumerate(thirds)
    )
    kinds = (
        rows.unpivot(index=ROW)
        .group_by("variable", "value")
        .agg(ROW)
        .filter(size >= _FEWEST_ROWS)
        .join(sizes, ["variable", "value"])
    )
    explained = kinds.filter(size >= _NEARLY_ALL * pl.col("count")).collect(engine="in-memory")[ROW].explode()
    return pl.col(ROW).is_in(explained.implode())
