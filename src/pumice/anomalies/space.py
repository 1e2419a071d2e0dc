"""Rows as points, in a space where every column counts alike and a broken correlation counts as distance.

Coordinates lie on a binary grid. Sums of their products are then exact, and so the same in any order: a matrix
product gives one answer for every split of the rows, and on any number of threads.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pumice.anomalies.features import Category, Feature, Floats, Measure

GRID = 2.0**-8
_KNEE, _FARTHEST = 50.0, 1000.0  # past the first, a coordinate grows as a logarithm, which keeps the sums exact
_COMMON = 0.04  # the share of cells that earns a value its own axis
_RARITY = 3.0  # the distance for each factor of e by which a value is past rare
_CORE = 0.75  # the share of rows that correlations are learnt from
_NOISE = 0.05  # of the mean variance, added in every direction, so that an exact rule has a finite weight
_ROUNDS = 4  # of choosing the core again, and of predicting blanks from each other
_BLOCK = 400  # coordinates that are correlated with each other; the work for each grows with its square
_WILD = 5  # times the bulk's distance from the median, past which a value adds no more to the spread


def on_grid(values: Floats, step: float = GRID) -> Floats:
    return np.asarray(np.rint(values / step) * step)


@dataclass(frozen=True)
class MeasureAxis:
    feature: Measure
    median: float
    spread: float

    @classmethod
    def learn(cls, measure: Measure, sample: pl.DataFrame) -> MeasureAxis:
        """The spread is the mean distance from the median, which a wild value must not stretch."""
        amounts = measure.amounts(sample)
        amounts = amounts[~np.isnan(amounts)]
        median = float(np.quantile(amounts, 0.5, method="lower"))
        gaps = np.abs(amounts - median)
        bulk = np.quantile(gaps, 0.9, method="lower") or np.quantile(gaps, 0.995, method="lower") or np.inf
        return cls(measure, median, np.minimum(gaps, _WILD * bulk).mean() or abs(median) / _KNEE or 1.0)

    def place(self, rows: pl.DataFrame) -> Floats:
        gaps = (self.feature.amounts(rows) - self.median) / self.spread
        return on_grid(np.clip(_KNEE * np.arcsinh(gaps / _KNEE), -_FARTHEST, _FARTHEST))[None]


@dataclass(frozen=True)
class CategoryAxes:
    """An axis for how rare the value is, and then one for each common value."""

    feature: Category

    @cached_property
    def _places(self) -> Floats:
        rarities = self.feature.rarities
        counts = self.feature.counts["count"].to_numpy()
        common = np.eye(int((counts >= _COMMON * counts.sum()).sum()), len(rarities))
        places = np.vstack([_RARITY * rarities, common])
        return on_grid(np.column_stack([places, np.full(len(places), np.nan)]))

    def place(self, rows: pl.DataFrame) -> Floats:
        return self._places[:, np.nan_to_num(self.feature.levels(rows), nan=-1).astype(np.int64)]


@dataclass(frozen=True)
class Correlations:
    """Among some coordinates, from the rows nearest the centre, as in Rousseeuw's minimum covariance determinant."""

    centre: Floats
    predictors: Floats  # a line for each coordinate: its regression on the others
    stretch: Floats

    @classmethod
    def learn(cls, plain: Floats) -> Correlations:
        filled, core = np.nan_to_num(plain), np.ones(plain.shape[1], np.bool_)
        for _ in range(_ROUNDS):
            centre = on_grid(filled[:, core].mean(axis=1, keepdims=True))
            gaps = filled[:, core] - centre
            variances, directions = np.linalg.eigh(gaps @ gaps.T / core.sum())
            noise = _NOISE + len(centre) / core.sum()  # few rows show correlations that are not there
            variances = np.maximum(variances, 0) + noise * (variances.mean() or 1)
            precision = directions / variances @ directions.T
            predictors = np.eye(len(centre)) - precision / np.diag(precision)[:, None]
            # Halfway to whitening: in full, it would drown the main directions in the noise of the minor ones.
            stretch = directions * (variances / variances.mean()) ** -0.25 @ directions.T
            found = cls(centre, on_grid(predictors), on_grid(stretch))
            filled = (gaps := found._filled(plain)) + centre
            lengths = np.square(on_grid(found.stretch @ gaps)).sum(axis=0)
            core = lengths <= np.quantile(lengths, _CORE)
        return found

    def points(self, plain: Floats) -> Floats:
        return on_grid(self.stretch @ self._filled(plain))

    def _filled(self, plain: Floats) -> Floats:
        """From the centre. A blank takes the value that the rest of its row predicts, so it is never strange."""
        blank = np.isnan(plain)
        gaps, holed = np.where(blank, 0, plain - self.centre), np.flatnonzero(blank.any(axis=0))
        some, blank = np.ascontiguousarray(gaps[:, holed]), blank[:, holed]
        for line in np.tile(np.flatnonzero(blank.any(axis=1)), _ROUNDS):
            np.copyto(some[line], on_grid(self.predictors[line] @ some), where=blank[line])
        gaps[:, holed] = some
        return gaps


@dataclass(frozen=True)
class Space:
    axes: Sequence[MeasureAxis | CategoryAxes]
    starts: Sequence[int]  # of each column's coordinates
    blocks: Sequence[Correlations]  # of equal runs of the coordinates

    @classmethod
    def learn(cls, features: Sequence[Feature], sample: pl.DataFrame) -> Space:
        axes = [MeasureAxis.learn(f, sample) if isinstance(f, Measure) else CategoryAxes(f) for f in features]
        parts = [each.place(sample) for each in axes]
        starts, plain = np.cumsum([0, *map(len, parts)])[:-1].tolist(), np.vstack(parts)
        return cls(axes, starts, list(map(Correlations.learn, np.array_split(plain, -(-len(plain) // _BLOCK)))))

    def plain(self, rows: pl.DataFrame) -> Floats:
        """A line for each coordinate, and a column for each row. NaN stands for a blank."""
        return np.vstack([each.place(rows) for each in self.axes])

    def points(self, plain: Floats) -> Floats:
        runs = np.array_split(plain, len(self.blocks))
        return np.vstack([block.points(run) for block, run in zip(self.blocks, runs, strict=True)])
