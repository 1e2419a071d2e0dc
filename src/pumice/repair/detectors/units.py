"""Amounts that carry their unit in the cell, in several spellings or with a slip in it."""

from collections.abc import Iterator

import polars as pl

from pumice.profiling.columns import commonest
from pumice.repair.evidence import evidence, sentence
from pumice.repair.scene import Scene, TidyColumn
from pumice.values.numbers import read_numbers, unit_key
from pumice.values.spelling import TWO_EDITS, coincidence
from pumice.values.types import MOST
from pumice.values.units import conversion

_VALUE, _COUNT, _UNIT = map(pl.col, ("value", "count", "unit"))
_MEASURE = r"^(?P<figure>-?[0-9][0-9.,]*)(?P<unit> ?[A-Za-z]{1,12}\.?)(?P<rest> \D.*)?$"
_SEVERAL = 0.1  # the share of the other spellings from which none is the column's way
_LONG_UNIT = 5  # letters, from which a near-miss is no other unit


def unit_spellings(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """12 oz, 12 OZ. and 16 ounce become plain numbers. Other units stay as they are."""
    tidy = scene.view.columns[name]
    few = tidy.profile.sample.head(200)
    if few.str.contains(_MEASURE).sum() < MOST * len(few) or tidy.counts.is_empty():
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
