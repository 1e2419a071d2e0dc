"""Values that are far from the median and still ordinary: the large amounts among incomes, the few set flags.

A skewed column is taken to be log-normal, and its tail ends where the greatest of so many such values would lie.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import NormalDist

import numpy as np
import polars as pl

from pumice.anomalies.features import Floats, Measure
from pumice.model.table import cells_of

_SKEWED = 1.6  # the 90th percentile is this many times as far from the median as the 10th
_TIED, _HIGH = 0.9, 0.8  # at this rank correlation, one column's tail is above this quantile of the other
_LEAST_SHARE, _LEAST_COUNT = 0.01, 5  # of cells that differ from a column's usual value, for that to be ordinary


@dataclass(frozen=True)
class LongTail:
    measure: Measure
    origin: float
    start: float  # as distances from the origin
    end: float
    partners: Sequence[tuple[Measure, float]] = ()  # columns that rise with it, each with the least that it then has

    def holds(self, rows: pl.DataFrame) -> pl.Series:
        gaps = np.abs(self.measure.amounts(rows) - self.origin)
        held = (self.start < gaps) & (gaps <= self.end)
        for partner, least in self.partners:
            held &= ~(partner.amounts(rows) < least)
        return pl.Series(held)


def long_tails(measures: Sequence[Measure], sample: pl.DataFrame, height: int) -> list[LongTail]:
    """A long trip is ordinary only if it also took long, so each tail knows the columns that go with it."""
    amounts = [each.amounts(sample) for each in measures]
    tails = {at: tail for at, each in enumerate(measures) if (tail := _tail(each, amounts[at], height))}
    if not tails:
        return []
    ranks = [pl.Series(each, nan_to_null=True).rank() for each in amounts]
    centred = np.array([(each - each.mean()).fill_null(0).to_numpy() for each in ranks])
    centred /= np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1)
    highs = [(each, float(np.nanquantile(own, _HIGH))) for each, own in zip(measures, amounts, strict=True)]
    return [
        replace(tail, partners=[highs[other] for other in np.flatnonzero(centred @ centred[at] > _TIED) if other != at])
        for at, tail in tails.items()
    ]


def _tail(measure: Measure, amounts: Floats, height: int) -> LongTail | None:
    """The tail of a column that is skewed, or mostly one value."""
    amounts = amounts[~np.isnan(amounts)]
    low, median, high = np.quantile(amounts, [0.1, 0.5, 0.9], method="lower")
    if 2 * len(others := amounts[amounts != median]) < len(amounts):
        is_usual = len(others) >= max(_LEAST_SHARE * len(amounts), _LEAST_COUNT)
        return LongTail(measure, median, 0, _end(np.abs(others - median), height)) if is_usual else None
    if measure.type.is_number and low >= 0 and high - median > _SKEWED * (median - low):
        return LongTail(measure, 0, high, _end(amounts[amounts > 0], height))
    return None


def _end(sizes: Floats, height: int) -> float:
    """The greatest of so many log-normal values, with the median and the 90th percentile of `sizes`."""
    median, high = np.quantile(sizes, [0.5, 0.9], method="lower")
    steps = NormalDist().inv_cdf(1 - 0.1 / height) / NormalDist().inv_cdf(0.9)
    return float(max(median * min(high / median, 1e6) ** steps, 2 * high))


def without_tails(rows: pl.DataFrame, tails: Sequence[LongTail]) -> pl.DataFrame:
    """With blanks for the cells in them."""
    cells = {tail.measure.name: cells_of(rows, tail.measure.name).set(tail.holds(rows), None) for tail in tails}
    return pl.DataFrame(rows.to_dict() | cells)
