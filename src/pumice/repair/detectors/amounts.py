"""Amounts: stray percent signs, stand-ins for "missing", and numbers far from the rest."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pumice.repair.evidence import evidence, sentence
from pumice.repair.scene import Scene, TidyColumn

_VALUE, _COUNT, _NUMBER = map(pl.col, ("value", "count", "number"))
_FEWEST = 30  # numbers, to say what is usual
_FAR = 1.5  # times the distance from the median to the edge of the bulk, in logarithms
_GAP = 4  # the factor between a number and the nearest usual one, for a slip of its unit
_STAND_IN = r"^-?9{2,}(?:\.0+|\.9+)?$|^-1(?:\.0+)?$"


def odd_amounts(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    kind = tidy.profile.type
    if not kind.is_number or tidy.profile.present < _FEWEST or not tidy.profile.distribution:
        return
    yield from _percent_signs(scene, tidy)
    sample = kind.read(tidy.profile.sample.filter(~tidy.profile.sample.str.contains(_STAND_IN))).drop_nulls().to_numpy()
    if len(sample) < _FEWEST:
        return
    low, middle, high = np.quantile(sample, (0.05, 0.5, 0.95), method="nearest").tolist()
    least, most = (float(tidy.profile.distribution.quantiles[end]) for end in ("min", "max"))
    if low == high or (low - (high - low) / 2 <= least and most <= 2 * high - low and (least > low / _GAP or low <= 0)):
        return
    values = tidy.counts.filter("fits")
    values = values.with_columns(number=kind.read(values["value"])).sort("number", "value")
    is_stand_in = _VALUE.str.contains(_STAND_IN) & (_COUNT >= 2) & ((_COUNT > 1).sum() > 1).or_(kind.name == "decimal")
    rest = values.filter(~is_stand_in)["number"]
    is_apart = ((_NUMBER < 0) & (rest[0] >= 0)) | (_NUMBER.abs() > 2 * max(abs(rest[0]), abs(rest[-1])))
    reason = "a number that often stands for a missing value, far from all the others"
    stand_ins = scene.cells(name, values.filter(is_stand_in & is_apart).select("value"))
    yield evidence(
        stand_ins,
        kind="missing",
        reason=reason,
        suggestion="",
        confidence=pl.when(_VALUE.str.starts_with("-1")).then(0.45).otherwise(0.8),
    )
    if low > 0:
        yield from _far_numbers(scene, tidy, values.filter(~is_stand_in, _NUMBER > 0), (low, middle, high))


def _far_numbers(
    scene: Scene, tidy: TidyColumn, values: pl.DataFrame, bulk: tuple[float, float, float]
) -> Iterator[pl.DataFrame]:
    """Beyond an empty stretch. A long tail has none, and is no fault."""
    low, middle, high = bulk
    step, log = _NUMBER / _NUMBER.shift(), (_NUMBER / middle).log()
    is_above = ((step >= _GAP) & (high < _NUMBER)).fill_null(False).cum_max() & (log > _FAR * np.log(high / middle))
    is_below = ((step.shift(-1) >= _GAP) & (low > _NUMBER)).fill_null(False).cum_max(reverse=True) & (
        log < _FAR * np.log(low / middle)
    )
    far = values.filter(is_above | is_below)
    if far.is_empty():
        return
    inside = values.filter(~is_above & ~is_below)["number"]
    factor = pl.coalesce(
        pl.when((_NUMBER / each).is_between(*edges)).then(each)
        for edges in ((low, high), (inside[0], inside[-1]))
        for each in (1000, 0.001, 100, 0.01)
    )
    usual = tidy.profile.sample.head(500).str.extract(r"\.([0-9]+)$").str.len_chars().fill_null(0)
    places, is_fixed = usual.sort()[len(usual) * 9 // 10], usual.n_unique() <= 2
    mended = (_NUMBER / factor).round(10)
    text = (
        mended.cast(pl.Decimal(38, places), strict=False).cast(pl.String)
        if is_fixed
        else mended.cast(pl.String).str.strip_suffix(".0")
    )
    is_plain = _VALUE.str.contains(r"^[0-9]+(\.[0-9]+)?$") & (mended == mended.round(places))
    far = far.select("value", suggestion=pl.when(is_plain).then(text), factor=pl.when(is_plain).then(factor))
    # A slip of the unit is made again and again. Any odd number is some power of ten from a usual one.
    is_habit = (pl.len().over("factor") >= 0.5 * pl.len()) & ((pl.col("factor") > 1) | (pl.len().over("factor") >= 5))
    far = far.with_columns(pl.when(is_habit).then(pl.col("suggestion", "factor")).name.keep())
    times = pl.col("factor").cast(pl.String).str.strip_suffix(".0")
    slip = sentence(", and ", times, " times a usual one").fill_null("")
    reason = sentence(f"far from the other numbers, of which most are from {low:g} to {high:g}", slip)
    confidence = pl.when(pl.col("suggestion").is_not_null()).then(0.75 if far.height > 2 else 0.55).otherwise(0.4)
    yield evidence(scene.cells(tidy.profile.name, far), kind="outlier", reason=reason, confidence=confidence)


def _percent_signs(scene: Scene, tidy: TidyColumn) -> Iterator[pl.DataFrame]:
    """Among plain numbers, 5% is 5 or 0.05: whichever is like them."""
    if tidy.profile.type.unit != "%":
        return
    numbers = tidy.counts.with_columns(number=tidy.profile.type.read(tidy.counts["value"])).drop_nulls("number")
    signed, bare = numbers.filter(_VALUE.str.ends_with("%")), numbers.filter(~_VALUE.str.contains("%"))
    if not 0 < signed["count"].sum() < bare["count"].sum() or tidy.profile.type.decimal_mark != ".":
        return
    is_share = bare["number"].abs().max() <= 1.5 and signed["number"].abs().median() > 1  # type: ignore[operator]
    if not is_share and not bare["number"].min() <= signed["number"].median() <= bare["number"].max():  # type: ignore[operator]
        return
    plain = (_NUMBER / 100).round(12).cast(pl.String) if is_share else _VALUE.str.strip_chars_end("% ")
    reason = f"the column's numbers {'are shares of 1' if is_share else 'of this size have no percent sign'}"
    yield evidence(
        scene.cells(tidy.profile.name, signed.select("value", suggestion=plain)),
        kind="format",
        reason=reason,
        confidence=0.9,
    )
