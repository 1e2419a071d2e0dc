"""Scoring pairs of a value and one that it may be a damaged copy of, and learning a column's usual slips."""

import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pumice.repair.scene import TidyColumn
from pumice.values.spelling import DIFFERENT, SLIP, SUBSTITUTION, coincidence, inserted, likeness

_MOST_PAIRS = 200_000  # each takes microseconds of Python; more are no slips but a vocabulary
COMPARISONS = 20_000_000
_CLOSE = 0.7
_HABIT, _HABIT_SHARE = 4, 0.15  # the targets that one insertion must have struck, and their share of all
_PAIR = "value", "suggestion"


def nearest(values: pl.Series, allowed: list[str]) -> pl.DataFrame:
    """Each distinct `value` with an allowed `suggestion`, if there is only one or one is clearly nearest."""
    values = values.drop_nulls().unique()
    pairs = pl.DataFrame({"value": values, "suggestion": pl.Series([None] * len(values), dtype=pl.String)})
    if not 0 < len(allowed) * len(values) <= COMPARISONS:
        return pairs
    distances = process.cdist(values.to_list(), allowed, scorer=OSA.normalized_distance, processor=str.lower)
    least = distances.min(axis=1, keepdims=True)
    is_clear = ((distances == least).sum(axis=1) == 1) & ((least[:, 0] <= 0.4) | (len(allowed) == 1))
    return pairs.with_columns(
        suggestion=pl.when(pl.Series(is_clear)).then(pl.Series(allowed).gather(distances.argmin(axis=1)))
    )


def with_coincidence(pairs: pl.DataFrame, tidy: TidyColumn) -> pl.DataFrame:
    """Add, for each `value` and `suggestion`, the chance that the value is real and only happens to be close.

    A pair `is_close` if it looks alike, even in a way that is usually meant, such as one digit for another.
    """
    close = pairs.select(_PAIR).drop_nulls().unique()
    close = close.with_columns(likeness=likeness(close["value"], close["suggestion"])).filter(pl.col("likeness") >= 0.5)
    if not 0 < close.height <= _MOST_PAIRS:
        return pairs.with_columns(coincidence=DIFFERENT, is_close=False)
    kind, values, targets = tidy.profile.type, close["value"], close["suggestion"]
    if kind.is_strict and kind.name not in ("boolean", "email", "url"):
        # A well-formed number, date or address is never a misspelling of another.
        is_broken = tidy.is_wild(values) & ~tidy.is_wild(targets) if kind.format else kind.read(values).is_null()
        is_sound = kind.read(targets).is_not_null()
        may_slip = is_sound & (is_broken | tidy.is_misshapen(values, targets) if kind.format else is_broken)
        slips = zip(values, targets, may_slip, is_broken, strict=True)
        chances = (_as_slip(a, b, broken) if may else DIFFERENT for a, b, may, broken in slips)
    else:
        chances = (coincidence(*each) for each in zip(values, targets, tidy.is_misshapen(values, targets), strict=True))
    close = close.select(
        *_PAIR, coincidence=pl.Series(chances, dtype=pl.Float64), is_close=pl.col("likeness") >= _CLOSE
    )
    joined = pairs.join(close, _PAIR, "left", maintain_order="left")
    return joined.with_columns(pl.col("coincidence").fill_null(DIFFERENT), pl.col("is_close").fill_null(False))


def _as_slip(value: str, target: str, is_broken: bool) -> float:
    """One digit for another is no other date if it makes none, or one centuries away."""
    is_one_digit = is_broken and OSA.distance(value, target) == 1 and not any(map(str.isalpha, value + target))
    chance = SLIP if sorted(value) == sorted(target) else SUBSTITUTION
    return min(coincidence(value, target, True), chance if is_one_digit else DIFFERENT)


def with_habits(pairs: pl.DataFrame) -> pl.DataFrame:
    """Add whether a pair `is_habit`, or the `reverse` of one. A stuck key puts one text in many values."""
    near = pairs.filter(pl.col("is_close") | (pl.col("coincidence") < DIFFERENT)).select(_PAIR).unique()
    if near.height < _HABIT:
        return pairs.with_columns(is_habit=False, reverse=False)
    near = near.with_columns(
        put=pl.Series(map(inserted, near["value"], near["suggestion"]), dtype=pl.String),
        taken=pl.Series(map(inserted, near["suggestion"], near["value"]), dtype=pl.String),
    )
    least = max(_HABIT, _HABIT_SHARE * near["suggestion"].n_unique())
    struck = near.drop_nulls("put").group_by("put").agg(pl.n_unique("suggestion"), pl.len())
    # Random typing, too, hits every letter in time.
    habits = struck.filter(pl.col("suggestion") >= least, pl.col("len") >= _HABIT_SHARE * near.height)["put"].to_list()
    if habits:  # in a short value, a habit leaves little likeness
        rest = pairs.select(_PAIR).drop_nulls().unique().join(near, _PAIR, "anti")
        rest = rest.filter(pl.col("value").str.contains_any(habits), pl.col("value").str.len_chars() < 8).head(
            _MOST_PAIRS
        )
        rest = rest.filter(likeness(rest["value"], rest["suggestion"]) > 0.3) if rest.height else rest
        put_in = pl.Series(map(inserted, rest["value"], rest["suggestion"]), dtype=pl.String)
        near = pl.concat([near, rest.with_columns(put=put_in)], how="diagonal")
    put, taken = (pl.col(name).is_in(habits).fill_null(False) for name in ("put", "taken"))
    joined = pairs.join(
        near.select(*_PAIR, is_habit=put & ~taken, reverse=taken & ~put), _PAIR, "left", maintain_order="left"
    )
    # Where many values lack one character, a lost digit is no other number.
    is_short = (pl.col("suggestion").str.len_chars() == pl.col("value").str.len_chars() + 1) & pl.col("is_close")
    drops = joined.filter(is_short)["suggestion"].n_unique() >= max(5 * _HABIT, 2 * least)
    most = pl.when("is_habit").then(SLIP).when(is_short & drops).then(SUBSTITUTION).otherwise(DIFFERENT)
    return joined.with_columns(pl.col("is_habit", "reverse").fill_null(False), pl.col("coincidence").clip(0, most))
