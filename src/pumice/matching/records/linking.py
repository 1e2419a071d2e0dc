"""Linking two tables. A record's best partner is weighed against decoys: the partners that would come in its place.

Every record has a best partner, also one that has no match, and that partner is far more like it than a random stranger
is. So u is taken from the decoys, and EM finds which share of the best partners is better than they are.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import Comparison, Floats, Levels, Model, fit, independent
from pumice.matching.records.columns import LEVELS, Column, own_shares
from pumice.matching.records.kernels import Ints, one_to_one
from pumice.matching.records.scoring import candidates, fitted, record_vectors, shares

Places = NDArray[np.intp]
_COSINES = np.linspace(0.15, 0.85, 8)
_COLUMN_WEIGHT = 0.7  # the whole record's likeness is a comparison too, and repeats part of each column's
_FEWEST = 30  # decoys; a smaller table is weighed against random strangers
_SURE = 0.9  # for a second partner


@dataclass(frozen=True)
class Links:
    left: Ints
    right: Ints
    chances: Floats


def _best_of(records: Ints, order: Places) -> Places:
    """Of the pairs in `order`, the first of each record."""
    return order[np.unique(records[order], return_index=True)[1]]


class _Pairs:
    def __init__(self, columns: Sequence[Column], sides: Sequence[range]) -> None:
        vectors, self.count = record_vectors(columns), sides[1].stop
        self.ends = self.left, self.right = candidates(vectors, sides)
        self.cosines = vectors.cosines(*self.ends).astype(np.float64)
        self.levels = [
            *(each.levels(*self.ends) for each in columns),
            np.digitize(self.cosines, _COSINES).astype(np.int8),
        ]
        self.weights = [*(_COLUMN_WEIGHT * share for share in own_shares(columns)), 1.0]

    def assigned(self, scores: Floats) -> tuple[Places, Places]:
        """The pairs of a one-to-one assignment, and all the others, best first."""
        order = np.argsort(-scores, kind="stable")
        is_taken = one_to_one(self.count, self.left[order], self.right[order])
        return order[is_taken], order[~is_taken]

    def decoys(self, scores: Floats, chosen: Places, rest: Places) -> Places:
        """Without its partner, a record would get the best other one that no stronger pair holds."""
        held = np.full(self.count, -np.inf)
        held[self.left[chosen]] = held[self.right[chosen]] = scores[chosen]
        sides = [
            _best_of(own, rest[((held[other] < scores) & (scores <= held[own]))[rest]])
            for own, other in (self.ends, self.ends[::-1])
        ]
        # Where one table has a thing many times, the other's second partners are no decoys.
        return min(sides, key=lambda each: self.cosines[each].mean() if len(each) >= _FEWEST else np.inf)

    def chances(self, targets: Places, decoys: Places) -> tuple[Floats, Floats, float]:
        """Each pair's m / u and its chance as a target, and the share of the targets that match."""
        comparisons = (
            self._comparison(own, weight, targets, decoys)
            for own, weight in zip(self.levels, self.weights, strict=True)
        )
        model = fit(
            Model(tuple(comparisons), 0.7), [own[targets] for own in self.levels], prior_true=2, prior_false=1e15
        )
        return (ratios := model.ratios(self.levels)), independent(ratios, model.share), model.share

    def _comparison(self, levels: Levels, weight: float, targets: Places, decoys: Places) -> Comparison:
        count = len(_COSINES) + 1 if levels is self.levels[-1] else len(LEVELS)
        start = np.array(shares(levels[targets], count)) * np.linspace(0.5, 1.5, count)
        return Comparison(tuple(start), shares(levels[decoys], count), ordered=True, weight=weight)


def link_records(columns: Sequence[Column], sides: Sequence[range], threshold: float) -> Links:
    pairs = _Pairs(columns, sides)
    scores = pairs.cosines
    chosen, rest = pairs.assigned(scores)
    for _ in range(2):
        if len(decoys := pairs.decoys(scores, chosen, rest)) < _FEWEST:
            return _against_strangers(columns, sides, pairs, threshold)
        ratios, chances, _ = pairs.chances(chosen, decoys)
        scores = 0.5 * np.log2(ratios) + 30 * pairs.cosines  # the levels are too coarse to rank near twins
        chosen, rest = pairs.assigned(scores)
    kept = [chosen[chances[chosen] > threshold]]
    for own in pairs.ends:
        is_linked = np.isin(own, own[kept[0]])
        left_over, decoys = _best_of(own, rest[~is_linked[rest]]), _best_of(own, rest[is_linked[rest]])
        if len(left_over) >= _FEWEST <= len(decoys):
            _, second, share = pairs.chances(left_over, decoys)
            # The table has things many times only if its records that are left over are as like a partner as the links.
            more = left_over[second[left_over] > max(threshold, _SURE)]
            linked, false, own_level = (
                np.median(pairs.cosines[each]) if len(each) else 0 for each in (kept[0], decoys, more)
            )
            if share > 0.3 and own_level - false > 0.6 * (linked - false) > 0:
                chances[more] = second[more]
                kept.append(more)
    places = np.unique(np.concatenate(kept))
    return Links(pairs.left[places], pairs.right[places], chances[places])


def _against_strangers(columns: Sequence[Column], sides: Sequence[range], pairs: _Pairs, threshold: float) -> Links:
    odds = fitted(columns, sides, *pairs.ends).odds(*pairs.ends)
    order, chances = np.argsort(-odds, kind="stable"), odds / (1 + odds)
    # The longer table is the one that may have a thing twice.
    best = np.sort(_best_of(pairs.ends[len(sides[1]) > len(sides[0])], order[chances[order] > threshold]))
    return Links(pairs.left[best], pairs.right[best], chances[best])
