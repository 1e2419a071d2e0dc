"""Clusters from a list of matching pairs, in which a pair that is not listed is no match."""

import numpy as np
import polars as pl

from pumice.matching.records.kernels import Ints
from pumice.matching.records.linkage import average_linkage
from pumice.model.errors import InputError

_MOST_PAIRS = 20_000_000  # to weigh, within all the components together


def connected_components(count: int, pairs: pl.DataFrame) -> Ints:
    """`pairs` has `left` and `right`, which count from 0. A cluster is named by one of its rows."""
    return _linked(count, pairs.with_columns(score=0), 0)


def average_clusters(count: int, pairs: pl.DataFrame, least: float) -> Ints:
    """The same for pairs with a `score`, each listed once with `left` below `right`. Chains do not hold."""
    components = connected_components(count, pairs)
    sizes = np.bincount(components, minlength=1)
    if sizes @ (sizes - 1) // 2 > _MOST_PAIRS:
        raise InputError(
            f"Chains of pairs join as many as {sizes.max():,} rows, which is too many to weigh. "
            "Match more strictly, or accept the chains with method=components."
        )
    paired = np.flatnonzero(sizes[components] > 1).astype(np.int32)
    rows = pl.LazyFrame({"component": components[paired], "left": paired})
    within = rows.join(rows.rename({"left": "right"}), "component").filter(pl.col("left") < pl.col("right"))
    scored = within.join(pairs.lazy(), ["left", "right"], "left").with_columns(pl.col("score").fill_null(0))
    return _linked(count, scored.sort(-pl.col("score"), "left", "right").collect(), least)


def _linked(count: int, pairs: pl.DataFrame, least: float) -> Ints:
    left, right = (pairs[end].to_numpy().astype(np.int32) for end in ("left", "right"))
    # In 32 bits like the scores, or a score of exactly `least` could fall under it.
    return average_linkage(count, left, right, pairs["score"].to_numpy().astype(np.float32), float(np.float32(least)))
