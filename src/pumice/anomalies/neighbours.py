"""Scores from the distances to sampled rows. Points are the columns of a matrix, and come with their row numbers."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumice.anomalies.features import Floats
from pumice.anomalies.space import GRID, on_grid
from pumice.values.hashes import scrambled

Rows = NDArray[np.int64]
Scorer = Callable[[Floats, Rows], Floats]
_MEMBERS, _MEMBER_ROWS = 32, 32  # a clump of outliers is seldom in a small sample, so it cannot hide itself
_REFERENCES, _NEIGHBOURS = 1024, 20  # sampled rows that every row is measured against, and the nearest that count
_BLOCK = 128  # points, whose distances then stay in the processor's cache
_FINE = 2.0**-20  # a grid for distances, on which their sums too are exact
_LEAST_RADIUS = 0.25  # equal rows would be infinitely dense


def draws(count: int, size: int, height: int) -> Rows:
    """`count` samples, each of `size` different places below `height`."""
    hashes = scrambled(np.arange(count * height, dtype=np.uint64)).reshape(count, height)
    return np.argsort(hashes, axis=1)[:, :size]


@dataclass(frozen=True)
class References:
    points: Floats
    rows: Rows

    def squares(self, points: Floats, rows: Rows) -> Iterator[Floats]:
        """Block by block, each reference's squared distance to each point, less the point's squared length.

        A row is no neighbour of itself. A nudge, too small to count, puts the earlier of two equals first.
        """
        nudges = np.arange(len(self.rows)) * GRID**2 / _REFERENCES
        terms = np.column_stack([-2 * self.points.T, np.square(self.points).sum(axis=0) + nudges])
        # Many small products each stay on one thread. On a busy machine, BLAS's threads took 10 times as long.
        batches = terms.reshape(-1, math.gcd(len(terms), _MEMBERS), terms.shape[1])
        padded, is_reference = np.vstack([points, np.ones(len(rows))]), np.isin(rows, self.rows)
        for start in range(0, len(rows), _BLOCK):
            squares = (batches @ padded[:, start : start + _BLOCK].copy()).reshape(len(terms), -1)
            if len(own := np.flatnonzero(is_reference[start : start + _BLOCK])):
                squares[:, own] = np.where(self.rows[:, None] == rows[start + own], np.inf, squares[:, own])
            yield squares

    def nearest(self, points: Floats, rows: Rows) -> tuple[Rows, Floats]:
        """For each point its nearest few references, and how far they are."""
        count, places, squares = max(min(_NEIGHBOURS, len(self.rows) // 3), 1), [], []
        for block in map(np.transpose, self.squares(points, rows)):
            places.append(np.sort(np.argpartition(block, count - 1, axis=1)[:, :count], axis=1))
            squares.append(np.take_along_axis(block, places[-1], axis=1))
        return np.vstack(places), _distances(np.vstack(squares), points)


def first_references(points: Floats, rows: Rows) -> References:
    return References(points[:, :_REFERENCES], rows[:_REFERENCES])


def _distances(squares: Floats, points: Floats) -> Floats:
    return on_grid(np.sqrt(squares + np.square(points).sum(axis=0)[:, None]), _FINE)


def ensemble(sample: Floats, sample_rows: Rows) -> Scorer:
    """The mean distance to the nearest row of each of many small samples (Sugiyama and Borgwardt; Pang's LeSiNN)."""
    size = min(_MEMBER_ROWS, max(len(sample_rows) // 4, 2))
    drawn = draws(_MEMBERS, size, len(sample_rows)).T.ravel()
    references = References(sample[:, drawn], sample_rows[drawn])

    def score(points: Floats, rows: Rows) -> Floats:
        least = [block.reshape(size, _MEMBERS, -1).min(axis=0).T for block in references.squares(points, rows)]
        return np.asarray(_distances(np.vstack(least), points).mean(axis=1))

    return score


def distance(sample: Floats, sample_rows: Rows) -> Scorer:
    """The mean distance to the nearest neighbours (Angiulli and Pizzuti)."""
    references = first_references(sample, sample_rows)
    return lambda points, rows: references.nearest(points, rows)[1].mean(axis=1)


def density(sample: Floats, sample_rows: Rows) -> Scorer:
    """The local outlier factor (Breunig et al.): how much sparser it is around a row than around its neighbours."""
    references = first_references(sample, sample_rows)
    own_places, own_distances = references.nearest(references.points, references.rows)
    radii = np.maximum(own_distances.max(axis=1), _LEAST_RADIUS)

    def reach(places: Rows, distances: Floats) -> Floats:
        return np.asarray(np.maximum(distances, radii[places]).mean(axis=1))

    densities = on_grid(1 / reach(own_places, own_distances), _FINE)

    def score(points: Floats, rows: Rows) -> Floats:
        places, distances = references.nearest(points, rows)
        return np.asarray(reach(places, distances) * densities[places].mean(axis=1))

    return score
