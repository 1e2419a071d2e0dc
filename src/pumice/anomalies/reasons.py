"""Why a row is an outlier, in words."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pumice.anomalies.features import Floats, Measure

_MOST_PHRASES = 3


def stated(name: str, cells: pl.Series) -> pl.Series:
    return f"{name} is " + cells.fill_null("empty")


def far_from(measure: Measure, cells: pl.Series, gaps: Floats, medians: pl.Series) -> pl.Series:
    low, high = ("before", "after") if measure.type.format else ("below", "above")
    side = pl.Series([f", well {low} the median of ", f", well {high} the median of "]).gather((gaps > 0).astype(int))
    return stated(measure.name, cells) + side + pl.select(measure.shown(pl.lit(medians))).to_series()


def joined(phrases: Sequence[pl.Series], weights: Floats, least: float | Floats, joint: str) -> pl.Series:
    """For each row, the phrase of its weightiest column, then those of the next few that weigh over `least`."""
    rows, everything = np.arange(len(weights)), pl.concat(each.alias("phrase") for each in phrases)
    chosen = []
    for rank, columns in enumerate(np.argsort(-weights, axis=1, kind="stable").T[:_MOST_PHRASES]):
        is_light = pl.Series((weights[rows, columns] <= least) & (rank > 0))
        chosen.append(everything.gather(columns * len(rows) + rows).set(is_light, None))
    return pl.select(pl.concat_str(chosen, separator=joint, ignore_nulls=True)).to_series()
