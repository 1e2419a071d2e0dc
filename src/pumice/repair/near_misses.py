"""Scoring pairs of a value and the value that it may be a damaged copy of."""

import polars as pl

from pumice.repair.scene import TidyColumn
from pumice.values.spelling import DIFFERENT, coincidence, within_reach

_MOST_PAIRS = 200_000  # each takes some microseconds of Python; past this, the values are not slips but a vocabulary


def with_coincidence(pairs: pl.DataFrame, tidy: TidyColumn) -> pl.DataFrame:
    """Add, for each `value` and `suggestion`, the chance that the value is real and only happens to be close."""
    close = pairs.select("value", "suggestion").drop_nulls().unique()
    close = close.filter(within_reach(close["value"], close["suggestion"]))
    if not 0 < close.height <= _MOST_PAIRS:
        return pairs.with_columns(coincidence=DIFFERENT)
    kind = tidy.profile.type
    if kind.is_strict and kind.name not in ("boolean", "email", "url"):
        # A well-formed number, date or address is never a misspelling of another.
        close = close.filter(kind.read(close["value"]).is_null() & kind.read(close["suggestion"]).is_not_null())
        misshapen = [True] * close.height
    else:
        ours, theirs = tidy.structure_shares(close["value"]), tidy.structure_shares(close["suggestion"])
        misshapen = [usual >= 0.25 and odd <= min(0.05, usual / 10) for odd, usual in zip(ours, theirs, strict=True)]
    chances = pl.Series(map(coincidence, close["value"], close["suggestion"], misshapen), dtype=pl.Float64)
    joined = pairs.join(close.with_columns(coincidence=chances), ["value", "suggestion"], "left", maintain_order="left")
    return joined.with_columns(pl.col("coincidence").fill_null(DIFFERENT))
