"""The Fellegi-Sunter model (1969), fitted by EM as in Winkler (1988).

A pair is described by a level of agreement on each of several comparisons. For each level, m is its probability among
true pairs and u among the rest. The comparisons are taken as independent, so a pair's evidence is the product of m / u.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Levels = NDArray[np.int8]
Posterior = Callable[[Floats, float], Floats]  # from each pair's m / u, and the share of pairs that are true

UNKNOWN = -1  # the level of a comparison that cannot be made; it weighs nothing
_MOST_ROUNDS = 200
_FEW = 2  # pairs that a class is taken to have, or a table without matches would seem to have some
_SETTLED = 1e-3  # the relative change in every parameter at which EM stops


@dataclass(frozen=True)
class Comparison:
    """The m and u of each level."""

    m: tuple[float, ...]
    u: tuple[float, ...]
    ordered: bool = False  # whether a higher level must never weigh less than a lower
    weight: float = 1  # the share of its evidence that counts, where others repeat it
    likeness: tuple[float, ...] = ()  # if given, a level weighs no more than that far from the first to the last

    def ratios(self) -> list[float]:
        """m / u for each level. Where chance has put ordered levels out of order, they are pooled."""
        pools: list[tuple[float, float, int]] = []
        for m, u in zip(self.m, self.u, strict=True):
            size = 1
            while self.ordered and pools and pools[-1][0] / pools[-1][1] > m / u:
                lower = pools.pop()
                m, u, size = m + lower[0], u + lower[1], size + lower[2]
            pools.append((m, u, size))
        ratios = [m / u for m, u, size in pools for _ in range(size)]
        for at, way in enumerate(self.likeness):  # as in Winkler's adjustment for partial agreement
            ratios[at] = min(ratios[at], ratios[0] ** (1 - way) * ratios[-1] ** way)
        return [ratio**self.weight for ratio in ratios]


@dataclass(frozen=True)
class Model:
    comparisons: tuple[Comparison, ...]
    share: float  # of pairs that are true

    def ratios(self, vectors: Sequence[Levels]) -> Floats:
        """m / u for each pair. `vectors` has an array of levels for each comparison."""
        ratios = np.ones(vectors[0].shape)
        for comparison, levels in zip(self.comparisons, vectors, strict=True):
            ratios *= np.array([*comparison.ratios(), 1])[levels]  # UNKNOWN picks the last
        return ratios


def independent(ratios: Floats, share: float) -> Floats:
    """Bayes' rule for each pair on its own."""
    return share * ratios / (share * ratios + 1 - share)


def fit(
    start: Model,
    vectors: Sequence[Levels],
    posterior: Posterior = independent,
    prior_true: float = 1,
    prior_false: float = 1,
) -> Model:
    """Estimate m, u and the share of true pairs, without labels.

    `start` is also a Dirichlet prior, worth `prior_true` true pairs and `prior_false` others, which steadies a small
    problem. `posterior` is the E step: one that knows that pairs exclude each other goes here.
    """
    model, bins = start, _bins(vectors)
    for _ in range(_MOST_ROUNDS):
        true = posterior(model.ratios(vectors), model.share).ravel()
        before, model = model, _maximised(start, bins, true, prior_true, prior_true, prior_false)
        if _is_settled(before, model):
            break
    return model


def fit_classes(
    starts: Sequence[Model], vectors: Sequence[Levels], factors: Sequence[Floats], prior_true: float
) -> tuple[list[Model], Floats]:
    """The same for classes of pairs that compete, with u known. Each has `factors` for its pairs' odds.

    Gives each pair's chance of the first class too.
    """
    models, bins = list(starts), _bins(vectors)
    for _ in range(_MOST_ROUNDS):
        odds = np.array([each.ratios(vectors) * own * each.share for each, own in zip(models, factors, strict=True)])
        chances = odds / (1 + odds.sum(axis=0))
        after = [_maximised(start, bins, true, _FEW, prior_true) for start, true in zip(starts, chances, strict=True)]
        before, models = models, after
        if all(map(_is_settled, before, models)):
            break
    return models, chances[0]


def _bins(vectors: Sequence[Levels]) -> list[NDArray[np.intp]]:
    return [levels.ravel().astype(np.intp) - UNKNOWN for levels in vectors]


def _maximised(
    start: Model,
    bins: Sequence[NDArray[np.intp]],
    true: Floats,
    pairs: float,
    prior_true: float,
    prior_false: float = math.inf,
) -> Model:
    """The M step. The starting share is worth so many true `pairs`."""
    comparisons = tuple(
        replace(
            prior,
            m=_shares(at, true, prior.m, prior_true),
            u=prior.u if prior_false == math.inf else _shares(at, 1 - true, prior.u, prior_false),
        )
        for prior, at in zip(start.comparisons, bins, strict=True)
    )
    return Model(comparisons, (float(true.sum()) + pairs) / (len(true) + pairs / start.share))


def _is_settled(before: Model, after: Model) -> bool:
    return np.allclose(_parameters(before), _parameters(after), rtol=_SETTLED, atol=1e-5)


def _shares(bins: NDArray[np.intp], weights: Floats, prior: Sequence[float], strength: float) -> tuple[float, ...]:
    counts = np.bincount(bins, weights, len(prior) + 1)[1:] + strength * np.divide(prior, sum(prior))
    return tuple((counts / counts.sum()).tolist())


def _parameters(model: Model) -> list[float]:
    return [model.share, *(value for comparison in model.comparisons for value in (*comparison.m, *comparison.u))]
