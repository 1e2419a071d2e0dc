"""Amounts: units in several spellings, stray signs, stand-ins for "missing", and numbers far from the rest."""

from collections.abc import Iterator

import numpy as np
import polars as pl

from pumice.profiling.columns import commonest
from pumice.repair.evidence import evidence, sentence
from pumice.repair.scene import Scene, TidyColumn
from pumice.values.numbers import read_numbers, unit_key
from pumice.values.spelling import TWO_EDITS, coincidence
from pumice.values.types import MOST
from pumice.values.units import conversion

_VALUE, _COUNT, _UNIT, _NUMBER = map(pl.col, ("value", "count", "unit", "number"))
_MEASURE = r"^(?P<figure>-?[0-9][0-9.,]*)(?P<unit> ?[A-Za-z]{1,12}\.?)(?P<rest> \D.*)?$"
_SEVERAL = 0.1  # the share of the other spellings from which none is the column's way
_LONG_UNIT = 5  # letters, from which a near-miss is no other unit
_FEWEST = 30  # numbers, to say what is usual
_FAR = 3.0  # times the distance from the median to the edge of the bulk, in logarithms
_GAP = 4  # the factor between a number and the nearest usual one, for a slip of its unit
_STAND_IN = r"^-?9{2,}(?:\.0+|\.9+)?$|^-1(?:\.0+)?$"


def unit_spellings(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """12 oz, 12 OZ. and 16 ounce become plain numbers. Other units stay as they are."""
    tidy = scene.view.columns[name]
    if (
        tidy.profile.sample.head(200).str.contains(_MEASURE).sum() < MOST * min(len(tidy.profile.sample), 200)
        or not tidy.counts.height
    ):
        return
    parts = tidy.counts.with_columns(parts=_VALUE.str.extract_groups(_MEASURE)).unnest("parts").drop_nulls("unit")
    parts = parts.with_columns(key=unit_key(_UNIT.str.strip_chars()))
    keys = commonest(parts.group_by(value="key").agg(_COUNT.sum()), 4)
    if keys["count"].sum() < MOST * tidy.profile.present or 2 * parts["rest"].count() > parts.height:
        return  # as in 12 Mill Road
    usual, *others = keys.filter(0.02 * tidy.profile.present <= _COUNT)["value"].to_list() or [""]
    if len(usual) >= _LONG_UNIT:
        written = commonest(parts.filter(key=usual).group_by(value="unit").agg(_COUNT.sum()), 1)["value"].item()
        yield from _mistyped_units(scene, tidy, written)
    parts = parts.filter(pl.col("key").is_in([usual, *(each for each in others if conversion(each, usual) == (1, 0))]))
    spellings = parts.group_by(_UNIT.str.strip_suffix("s")).agg(_COUNT.sum())["count"]
    if spellings.sum() >= MOST * tidy.profile.present and spellings.max() <= (1 - _SEVERAL) * spellings.sum():  # type: ignore[operator]
        plain = read_numbers(parts["figure"], tidy.profile.type.decimal_mark)["plain"]
        claims = parts.select(
            "value", "rest", suggestion=plain.str.replace(".", tidy.profile.type.decimal_mark, literal=True)
        )
        more = sentence(", and drops '", pl.col("rest").str.strip_chars(), "'").fill_null("")
        reason = sentence(f"the column writes '{usual}' in {len(spellings)} ways; this is the plain number", more)
        confidence = pl.when(pl.col("rest").is_null()).then(0.96).otherwise(0.75)
        yield evidence(
            scene.cells(name, claims.drop_nulls("suggestion")), kind="format", reason=reason, confidence=confidence
        )


def _mistyped_units(scene: Scene, tidy: TidyColumn, unit: str) -> Iterator[pl.DataFrame]:
    odd = tidy.counts.filter(~pl.col("fits"), _VALUE.str.contains("^[0-9][0-9.,]*[^0-9]+$"))
    odd = odd.with_columns(ending=_VALUE.str.replace("^[0-9.,]+", ""))
    slips = [
        each
        for each in odd["ending"].unique().head(1000)
        if len(each) <= len(unit) + 1 and coincidence(each, unit) <= TWO_EDITS
    ]
    # A slip next to the number may have been one of its digits.
    odd = odd.filter(
        pl.col("ending").is_in(slips),
        (pl.col("ending").str.len_chars() <= len(unit)) | pl.col("ending").str.starts_with(unit[0]),
    )
    claims = odd.select("value", suggestion=_VALUE.str.strip_suffix(pl.col("ending")) + unit)
    yield evidence(
        scene.cells(tidy.profile.name, claims),
        kind="spelling",
        reason=f"the column's unit is '{unit.strip()}'",
        confidence=0.97,
        damage=len(slips) >= 3,
    )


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
    values = (
        tidy.counts.filter("fits")
        .with_columns(number=kind.read(tidy.counts.filter("fits")["value"]))
        .sort("number", "value")
    )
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
    is_above = ((step >= _GAP) & (high < _NUMBER)).fill_null(False).cum_max() & (log > _FAR / 2 * np.log(high / middle))
    is_below = ((step.shift(-1) >= _GAP) & (low > _NUMBER)).fill_null(False).cum_max(reverse=True) & (
        log < _FAR / 2 * np.log(low / middle)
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
    slip = sentence(", and ", pl.col("factor").cast(pl.String).str.strip_suffix(".0"), " times a usual one").fill_null(
        ""
    )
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
