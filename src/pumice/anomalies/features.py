"""What each column is to an outlier test: a measure, a category, or nothing to judge by."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.table import ROW, cells_of, column
from pumice.profiling.columns import ColumnProfile, profile_column
from pumice.values.types import ValueType, name_words

Floats = NDArray[np.float64]
_POWERS = 1.0, 0.5, 0.25, 0.0  # Tukey's ladder, where 0 is the logarithm
_RARE = 0.02  # a value is rare if under this share of cells are as rare,
_TIMES_RARER = 10  # and the median cell's value is this many times commoner
_FEW = 6  # a column with more values than this has rare ones by nature, so they must be that much rarer
_LARGEST = 1e100  # so that squares stay finite


@dataclass(frozen=True)
class Measure:
    """A column of numbers, dates or times."""

    name: str
    type: ValueType
    power: float = 1.0  # evens out a long upper tail
    small: float = 1.0  # below this the logarithm gives way to a line, so that zero has a place

    def amounts(self, text: pl.DataFrame) -> Floats:
        """NaN where a cell is empty or does not fit."""
        read = self.type.read(cells_of(text, self.name))
        return read.to_physical().cast(pl.Float64).clip(-_LARGEST, _LARGEST).to_numpy()

    def evened(self, amounts: Floats) -> Floats:
        if self.power == 0:
            return np.arcsinh(amounts / self.small)
        return amounts if self.power == 1 else np.sign(amounts) * np.abs(amounts) ** self.power

    def shown(self, amounts: pl.Expr) -> pl.Expr:
        if self.type.format:
            return amounts.cast(pl.Int64).cast(pl.Datetime("us")).dt.to_string(self.type.format.replace("%#z", "Z"))
        return amounts.cast(pl.String).str.strip_suffix(".0")

    def made_even(self, sample: pl.DataFrame, by: Sequence[str]) -> Measure:
        """With the mildest power that leaves its values symmetric about each group's median."""
        amounts = self.amounts(sample)
        positive = amounts > 0
        if not self.type.is_number or (amounts < 0).sum() >= 0.02 * positive.sum():
            return self
        has_zeros = (amounts <= 0).sum() > 0.005 * positive.sum()  # then they are no outliers
        groups, amounts = groups_of(sample, by).filter(positive), amounts[positive]
        small = float(np.quantile(amounts, 0.02)) / (4 if has_zeros else 1000)
        ladder = [replace(self, power=power, small=small) for power in _POWERS]
        allowed = 0.02 + 2 / len(amounts) ** 0.5  # the second term is what chance gives
        return next((each for each in ladder if _skew(each.evened(amounts), groups) <= allowed), ladder[-1])


def groups_of(rows: pl.DataFrame, by: Sequence[str]) -> pl.Series:
    """A key for each row's `group`, which is never null."""
    key = pl.concat_str((column(name).fill_null("") for name in by), separator="\x1f") if by else pl.lit(0)
    return rows.select(ROW, group=key)["group"]


def _skew(values: Floats, groups: pl.Series) -> float:
    """Kelly's measure, from -1 to 1. It is blind to the outer tenths, where the outliers are."""
    cells = pl.DataFrame({"value": values, "group": groups})
    gaps = cells.select(pl.col("value") - pl.median("value").over("group")).to_series().to_numpy()
    low, high = np.quantile(gaps, [0.1, 0.9])
    return float((high + low) / (high - low)) if high > low else 0.0


@dataclass(frozen=True)
class Category:
    """A column whose values repeat."""

    name: str
    counts: pl.DataFrame  # value and count in the sample, the commonest first
    blanks: list[str]  # its spellings of "missing"

    def levels(self, text: pl.DataFrame) -> Floats:
        """Each cell's place in `counts`, one past the end if it is not there, and NaN if it is blank."""
        cells, unseen = cells_of(text, self.name), self.counts.height
        places = cells.cast(pl.Enum(self.counts["value"]), strict=False).to_physical().cast(pl.Float64)
        return places.fill_null(unseen).set(cells.is_null() | cells.is_in(self.blanks), None).to_numpy()

    @cached_property
    def rarities(self) -> Floats:
        """For each level, the logarithm of how far it is past rare. In an open vocabulary that is 0 for all."""
        counts = np.append(self.counts["count"].to_numpy(), 1)
        tails = np.cumsum(counts[::-1])[::-1][np.searchsorted(-counts, -counts)] / counts.sum()
        usual = counts[tails >= 0.5][-1]
        rare = _RARE * min(1, _FEW / len(counts))
        return np.asarray(np.log(np.maximum(np.minimum(rare / tails, usual / counts / _TIMES_RARER), 1)))


Feature = Measure | Category


def feature_of(name: str, sample: pl.DataFrame, height: int, is_chosen: bool) -> Feature | None:
    """None for a column that is empty, names the rows, or is free text. A chosen number is never taken for an id."""
    cells = cells_of(sample, name)
    profile = profile_column(name, cells.value_counts().cast({"count": pl.Int64}), cells)
    if (profile.type.is_number or profile.type.format) and (is_chosen or not _numbers_things(profile, height)):
        return Measure(name, profile.type)
    if not 0 < 2 * profile.distinct <= profile.present:
        return None
    counts = profile.counts.select("value", "count").sort("count", "value", descending=[True, False])
    return Category(name, counts, list(profile.missing_spellings))


def _numbers_things(profile: ColumnProfile, height: int) -> bool:
    """Whether integers are ids: by their name, or since they all differ and leave few gaps."""
    if profile.type.name != "integer" or not profile.distribution:
        return False
    low, high = (float(profile.distribution.quantiles[end]) for end in ("min", "max"))
    is_serial = profile.distinct == profile.present and high - low < 1.2 * height
    return is_serial or "id" in name_words(profile.name)
