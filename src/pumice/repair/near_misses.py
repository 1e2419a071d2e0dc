"""Scoring pairs of a value and the value that it may be a damaged copy of."""

import polars as pl

from pumice.repair.scene import TidyColumn
from pumice.values.shapes import shape_of
from pumice.values.spelling import DIFFERENT, coincidence, within_reach

_MOST_PAIRS = 200_000  # each takes some microseconds of Python; past this, the values are not slips but a vocabulary


def with_coincidence(pairs: pl.DataFrame, tidy: TidyColumn) -> pl.DataFrame:
    """Add, for each `value` and `suggestion`, the chance that the value is real and only happens to be close."""
    kind = tidy.profile.type
    distinct = pairs.select("value", "suggestion").drop_nulls().unique()
    if kind.is_strict and kind.name not in ("boolean", "email", "url"):
        # A well-formed number, date or address is never a misspelling of another.
        misfit, fit = kind.read(distinct["value"]).is_null(), kind.read(distinct["suggestion"]).is_not_null()
        distinct = distinct.filter(misfit & fit).with_columns(misshapen=True)
    else:
        ours, theirs = (
            shape_of(pl.col(side)).replace_strict(tidy.profile.shapes, default=0.0, return_dtype=pl.Float64)
            for side in ("value", "suggestion")
        )
        distinct = distinct.with_columns(misshapen=(theirs >= 0.25) & (ours <= 0.05) & (10 * ours <= theirs))
    distinct = distinct.filter(within_reach(distinct["value"], distinct["suggestion"]))
    if distinct.height > _MOST_PAIRS:
        distinct = distinct.clear()
    chances = pl.Series("coincidence", [coincidence(*pair) for pair in distinct.iter_rows()], pl.Float64)
    scored = distinct.select("value", "suggestion", chances)
    joined = pairs.join(scored, ["value", "suggestion"], "left", maintain_order="left")
    return joined.with_columns(pl.col("coincidence").fill_null(DIFFERENT))
