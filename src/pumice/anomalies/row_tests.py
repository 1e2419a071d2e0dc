"""Tests of whole rows: a method's score, the cut above which a row is an outlier, and the columns to blame.

The cut extrapolates an exponential tail from the bulk of the scores, so it needs no guess at the share of outliers.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pumice.anomalies import neighbours
from pumice.anomalies.features import Feature, Floats, Measure
from pumice.anomalies.long_tails import LongTail, long_tails, without_tails
from pumice.anomalies.neighbours import References, Rows, Scorer
from pumice.anomalies.reasons import far_from, joined, stated
from pumice.anomalies.space import MeasureAxis, Space
from pumice.model.table import ROW, cells_of

_FALSE_ALARMS = 0.5  # expected in a table, if its scores fall off exponentially
_ROOM = 0.2  # the share of the scale under the cut that rows in long tails are drawn into
_STRANGE_ALONE = 4.5  # spreads; a normal value is as far out once in 3,000 times


def _isolation(sample: Floats, rows: Rows) -> Scorer:
    from pumice.anomalies.forest import forest

    return forest(sample, rows)


@dataclass(frozen=True)
class Method:
    learn: Callable[[Floats, Rows], Scorer]
    least_cut: Callable[[float], float]  # from the median score
    greatest_cut: float = math.inf

    def cut(self, scores: Floats, height: int) -> float:
        """Where the ordinary rows' scores would end, if they went on thinning out as they do from 50% to 85%."""
        median, upper = np.quantile(scores, [0.5, 0.85])
        end = median + (upper - median) * math.log(0.5 * height / _FALSE_ALARMS) / math.log(0.5 / 0.15)
        least = self.least_cut(median) * (1 + 3 / height)  # a few rows may seem closer together than their kind is
        return round(float(min(max(end, least), self.greatest_cut)), 2)


METHODS = {
    "ensemble": Method(neighbours.ensemble, lambda median: math.hypot(median, 4)),
    "distance": Method(neighbours.distance, lambda median: math.hypot(median, 4)),
    "density": Method(neighbours.density, lambda median: 3.5 * median),
    "isolation": Method(_isolation, lambda median: 0.7, 0.75),
}


@dataclass(frozen=True)
class RowTests:
    space: Space
    scorer: Scorer
    references: References
    tails: Sequence[LongTail]
    cut: float

    @classmethod
    def learn(
        cls, sample: pl.DataFrame, height: int, method: Method, features: Sequence[Feature], linear: bool
    ) -> RowTests:
        space = Space.learn(features, sample)
        points, rows = space.points(space.plain(sample)), sample[ROW].to_numpy()
        scorer, references = method.learn(points, rows), neighbours.first_references(points, rows)
        tails = [] if linear else long_tails([each for each in features if isinstance(each, Measure)], sample, height)
        return cls(space, scorer, references, tails, method.cut(scorer(points, rows), height))

    def scores(self, rows: pl.DataFrame) -> Floats:
        """A row that is far out only in a column's ordinary long tail is held just under the cut, in its order."""
        scores = self._distances(rows)
        if not self.tails:
            return scores
        room = _ROOM * self.cut
        excess = np.maximum(scores - (self.cut - room), 0)
        held = scores - excess + room * excess / (room + excess)
        if len(over := np.flatnonzero(scores > self.cut)):
            odd = over[self._distances(without_tails(rows[over], self.tails)) > self.cut]
            held[odd] = scores[odd]
        return held

    def _distances(self, rows: pl.DataFrame) -> Floats:
        return self.scorer(self.space.points(self.space.plain(rows)), rows[ROW].to_numpy())

    def reasons(self, rows: pl.DataFrame, cut: float) -> pl.Series:
        """The cells that are strange by themselves; failing those, the ones that most part it from its neighbours."""
        plain, axes = self.space.plain(rows), self.space.axes
        alone = np.nan_to_num(plain[list(self.space.starts)]).T
        alone *= [1 if isinstance(each, MeasureAxis) else 2 for each in axes]  # rarity starts where common ends
        cells = [cells_of(rows, each.feature.name) for each in axes]
        statements = [stated(each.feature.name, own) for each, own in zip(axes, cells, strict=True)]
        phrases = [
            far_from(each.feature, cells[at], alone[:, at], pl.Series([each.median]))
            if isinstance(each, MeasureAxis)
            else statements[at] + ", which is rare"
            for at, each in enumerate(axes)
        ]
        singly = joined(phrases, np.abs(alone), _STRANGE_ALONE, "; ")
        points = self.space.points(plain)
        places, _ = self.references.nearest(points, rows[ROW].to_numpy())
        squares = sum(np.square(points - self.references.points[:, each]) for each in places.T)
        blame = np.add.reduceat(np.where(np.isnan(plain), 0, squares), self.space.starts).T
        third = np.sort(blame, axis=1)[:, -3:][:, 0] * (len(axes) > 2)
        least = np.where(third < blame.max(axis=1) / 3, third, 0)  # two columns, and a third if it matters
        together = "unusual together: " if len(axes) > 1 else "few values are near: "
        jointly = together + joined(statements, blame, least, ", ")
        return singly.zip_with(pl.Series(np.abs(alone).max(axis=1) > _STRANGE_ALONE), jointly)
