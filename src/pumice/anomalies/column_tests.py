"""Tests of one column at a time, perhaps within groups: MAD (Hampel), Tukey's fences, and the z-score."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
import polars as pl

from pumice.anomalies.features import Floats, Measure, groups_of
from pumice.anomalies.reasons import far_from, joined
from pumice.engines.engine import Engine
from pumice.model.table import ROW, cells_of, column

LEAST_VALUES = 5  # in a group, for it to say what is usual
_FALSE_ALARM = 0.05  # the chance that a table of normal columns has any outlier
_WIDEST_CUT = 15.0  # standard deviations; tiny groups would otherwise excuse anything
_QUARTILE = NormalDist().inv_cdf(0.75)


def _mad(value: pl.Expr) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    return value.median(), value.median(), (value - value.median()).abs().median() / _QUARTILE


def _iqr(value: pl.Expr) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    low, high = value.quantile(0.25, "linear"), value.quantile(0.75, "linear")
    return low, high, high - low


def _zscore(value: pl.Expr) -> tuple[pl.Expr, pl.Expr, pl.Expr]:
    mean = value.cum_sum().last() / value.count()  # a running sum has one order, whatever the threads
    return mean, mean, (((value - mean) ** 2).cum_sum().last() / (value.count() - 1)).sqrt()


@dataclass(frozen=True)
class Test:
    """A score is how many spreads a value lies below a low mark or above a high one."""

    marks: Callable[[pl.Expr], tuple[pl.Expr, pl.Expr, pl.Expr]]  # low, high and spread
    customary_cut: float
    efficiency: float | None  # of the spread, against the standard deviation; None if outliers widen it themselves
    of_deviations: Callable[[float], float] = float  # the score of a normal value that many deviations out


# The cut for MAD is that of Iglewicz and Hoaglin.
TESTS = {
    "mad": Test(_mad, 3.5, 0.37),
    "iqr": Test(_iqr, 1.5, 0.37, lambda deviations: (deviations - _QUARTILE) / (2 * _QUARTILE)),
    "zscore": Test(_zscore, 3.0, None),
}


@dataclass(frozen=True)
class ColumnTests:
    """A row's score is that of its strangest cell."""

    test: Test
    measures: Sequence[Measure]
    by: Sequence[str]
    norms: pl.DataFrame  # for each `group`, a struct for each measure, named by its number
    cells: int  # that are tested

    @classmethod
    def learn(
        cls, engine: Engine, text: pl.LazyFrame, height: int, test: Test, measures: list[Measure], by: list[str]
    ) -> ColumnTests:
        """`text` is a sample, or with `by` the whole table, since a sample would miss the small groups."""

        def norms_of(rows: pl.DataFrame) -> pl.DataFrame:
            groups = pl.DataFrame([rows[ROW], groups_of(rows, by)])
            norms = groups.group_by("group").agg(pl.min(ROW))
            for at, measure in enumerate(measures):
                amounts = measure.amounts(rows)
                cells = groups.with_columns(amount=amounts, value=measure.evened(amounts)).drop_nans("amount")
                norms = norms.join(_norms(cells, test).rename({"norm": str(at)}), "group", "left")
            return norms

        needed = list(map(column, dict.fromkeys([ROW, *by, *(each.name for each in measures)])))
        norms = (
            engine.gather(engine.shuffle(text.select(needed), by, norms_of)).sort(ROW)
            if by
            else norms_of(text.collect())
        )
        return cls(test, measures, by, norms.drop(ROW), height * len(measures))

    def scores(self, rows: pl.DataFrame) -> Floats:
        return np.asarray(np.abs(self._gaps(rows, self._norms_for(rows))).max(axis=1))

    @property
    def cut(self) -> float:
        """What normal values would seldom pass, given how many are tested and how few their spread is known from."""
        deviations = -NormalDist().inv_cdf(_FALSE_ALARM / 2 / self.cells)
        sizes = pl.concat(each.struct["size"] for each in self.norms.drop("group")).drop_nulls().sort().to_numpy()
        if self.test.efficiency and len(sizes):
            typical = sizes[np.searchsorted(np.cumsum(sizes), sizes.sum() / 2)]
            freedom = self.test.efficiency * typical  # Student's t, by Wallace's approximation
            deviations = min(math.sqrt(freedom * math.expm1(deviations**2 / (freedom - 0.5))), _WIDEST_CUT)
        return round(max(self.test.customary_cut, self.test.of_deviations(deviations)), 2)

    def reasons(self, rows: pl.DataFrame, cut: float) -> pl.Series:
        gaps = self._gaps(rows, norms := self._norms_for(rows))
        named = [f"{name} " + column(name).fill_null("empty") for name in self.by]
        group = " for " + rows.select(pl.concat_str(named, separator=", ")).to_series() if named else ""
        phrases = [
            far_from(each, cells_of(rows, each.name), gaps[:, at], norms[str(at)].struct["median"]) + group
            for at, each in enumerate(self.measures)
        ]
        return joined(phrases, np.abs(gaps), cut, "; ")

    def untested_groups(self) -> int:
        return int(self.norms.select(pl.all_horizontal(pl.exclude("group").is_null()).sum()).item())

    def _norms_for(self, rows: pl.DataFrame) -> pl.DataFrame:
        return groups_of(rows, self.by).to_frame().join(self.norms, "group", "left", maintain_order="left")

    def _gaps(self, rows: pl.DataFrame, norms: pl.DataFrame) -> Floats:
        """Each cell's score, negative if it is low, and 0 if it cannot be tested."""
        gaps = np.empty((rows.height, len(self.measures)), order="F")
        for at, measure in enumerate(self.measures):
            values = measure.evened(measure.amounts(rows))
            low, high, spread = (norms[str(at)].struct[part].to_numpy() for part in ("low", "high", "spread"))
            gaps[:, at] = (values - np.clip(values, low, high)) / spread
        return np.nan_to_num(gaps, copy=False)


def _norms(cells: pl.DataFrame, test: Test) -> pl.DataFrame:
    value = pl.col("value")
    low, high, spread = test.marks(value)
    gap = (value - value.median()).abs()
    # Where most values are equal the spread is 0, and the others are measured against each other.
    unequal = gap.filter(gap > 0)
    fallback = unequal.median() * (unequal.len() / value.len()).pow(0.25)
    norm = pl.struct(
        low=low,
        high=high,
        spread=pl.when(spread > 0).then(spread).otherwise(fallback.fill_null(math.inf)),
        median=pl.col("amount").quantile(0.5, "lower"),
        size=pl.len().cast(pl.Int64),
    )
    return cells.group_by("group").agg(norm=norm).filter(pl.col("norm").struct["size"] >= LEAST_VALUES)
