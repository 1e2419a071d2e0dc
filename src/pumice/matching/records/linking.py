"""Linking two tables. A record's best partner is weighed against decoys: the partners that would come in its place.

Every record has a best partner, also one that has no match, and that partner is far more like it than a random stranger
is. So u is taken from the decoys, and EM finds which share of the best partners is better than they are. The idea
is that of the target-decoy search in proteomics (Elias and Gygi).
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import Comparison, Floats, Model, fit
from pumice.matching.records.candidates import distinct_pairs, keys_of, retrieved, without
from pumice.matching.records.columns import Column
from pumice.matching.records.kernels import Ints
from pumice.matching.records.linkage import one_to_one
from pumice.matching.records.overlaps import find_swaps, own_shares
from pumice.matching.records.scoring import Answers, Comparer, Scorer, chance_of, shares
from pumice.matching.records.training import fitted
from pumice.matching.records.whole import Likeness, Numbers, record_vectors

Places = NDArray[np.intp]
_COSINES = tuple(np.linspace(0.15, 0.85, 8).tolist())
_WORDS_WEIGHT = 0.7  # the whole record's likeness is a comparison too, and repeats part of each column's
_FEWEST = 30  # decoys; a smaller table is weighed against random strangers
_LEAD = 1.2  # below it, the tables share too little for decoys to tell
_FALSE = 0.05  # the share of second partners that decoys may explain
_BOUND = 1000  # bits that put an answered match before any other pair
_SURE, _OFTEN = 0.9, 0.43  # for second partners: the chance of each, and the odds of a left-over row having one


@dataclass(frozen=True)
class Links:
    """The rows of both tables are numbered through, the left one's first."""

    scorer: Scorer
    left: Ints  # of each row's best partners, linked or not
    right: Ints
    chances: Floats
    is_linked: NDArray[np.bool_]
    is_answered: NDArray[np.bool_]


def _best_of(records: Ints, order: Places) -> Places:
    """Of the pairs in `order`, the first of each record."""
    firsts = np.full(records.max(initial=0) + 1, len(order))
    np.minimum.at(firsts, records[order], np.arange(len(order)))
    return np.take(order, firsts[firsts < len(order)])


def _lead(records: Ints, scores: Floats) -> float:
    """How far the best partners stand out. Among strangers it is near 1: the kth gap in a ranking shrinks as 1 / k."""
    tops, left = np.full((4, records.max(initial=0) + 1), -np.inf), scores.copy()
    for top in tops:
        np.maximum.at(top, records, left)
        left[_best_of(records, np.flatnonzero(left == top[records]))] = -np.inf
    gaps = [tops[k - 1, has] - tops[k, has] for k, has in enumerate(np.isfinite(tops[1:]), 1)]
    first, *later = (k * float(gap.sum()) / max(len(gap), 1) for k, gap in enumerate(gaps, 1))
    return 2 * first / (sum(later) + 1e-9)


def _beyond(targets: Places, decoys: Places, scores: Floats) -> Places:
    """The best targets, as many as keep the share that decoys would explain small."""
    ranked = targets[np.argsort(-scores[targets], kind="stable")]
    as_good = len(decoys) - np.searchsorted(np.sort(scores[decoys]), scores[ranked])
    false = (as_good + 1) / len(decoys) * len(targets) / np.arange(1, len(targets) + 1)
    return ranked[: np.flatnonzero(false <= _FALSE).max(initial=-1) + 1]


class _Pairs:
    def __init__(self, comparers: Sequence[Comparer], weights: Sequence[float], ends: tuple[Ints, Ints]) -> None:
        self.comparers, self.weights, self.ends = comparers, weights, ends
        (self.left, self.right), self.count = ends, int(ends[1].max(initial=0)) + 1
        self.levels = [each.levels(*ends) for each in comparers]

    def assigned(self, scores: Floats) -> tuple[Places, Places]:
        """The pairs of a one-to-one assignment, and all the others, best first."""
        order = np.argsort(-scores, kind="stable")
        is_taken = one_to_one(self.count, self.left[order], self.right[order])
        return order[is_taken], order[~is_taken]

    def decoys(self, scores: Floats, cosines: Floats, chosen: Places, rest: Places) -> Places:
        """Without its partner, a record would get the best other one that no stronger pair holds."""
        held = np.full(self.count, -np.inf)
        held[self.left[chosen]] = held[self.right[chosen]] = scores[chosen]
        sides = [
            _best_of(own, rest[((held[other] < scores) & (scores <= held[own]))[rest]])
            for own, other in (self.ends, self.ends[::-1])
        ]
        # Where one table has a thing many times, the other's second partners are no decoys.
        return min(sides, key=lambda each: cosines[each].mean() if len(each) >= _FEWEST else np.inf)

    def weighed(self, targets: Places, decoys: Places) -> tuple[Scorer, Floats]:
        """A scorer that tells the targets that match from the decoys, and each pair's bits by it."""
        comparisons = []
        for comparer, levels, weight in zip(self.comparers, self.levels, self.weights, strict=True):
            count = len(comparer.labels)
            start = np.array(shares(levels[targets], count)) * np.linspace(0.5, 1.5, count)
            comparisons.append(Comparison(tuple(start), shares(levels[decoys], count), ordered=True, weight=weight))
        seen = [own[targets] for own in self.levels]
        model = fit(Model(tuple(comparisons), 0.7), seen, prior_true=2, prior_false=math.inf)
        odds = model.share / (1 - model.share)
        return Scorer(self.comparers, Model(model.comparisons, odds)), np.log2(model.ratios(self.levels) * odds)


class Linker:
    """It can be asked again with more answers."""

    def __init__(self, columns: Sequence[Column], sides: Sequence[range], blocks: NDArray[np.int64]) -> None:
        self.columns, self.sides, self.vectors = columns, sides, record_vectors(columns)
        self.retrieved = retrieved(self.vectors.within(blocks), list(zip(sides, sides[::-1], strict=True)))
        find_swaps(columns, *self.retrieved)
        cosines = self.vectors.cosines(*self.retrieved)
        best = _best_of(self.retrieved[0], np.argsort(-cosines, kind="stable"))
        for column in (each for each in columns if each.is_category and each.is_wordy):
            column.learn_synonyms(self.retrieved[0][best], self.retrieved[1][best], sides[1])

    def link(self, answers: Answers, threshold: float) -> Links:
        said_yes = answers.left[answers.is_match], answers.right[answers.is_match]
        ends = distinct_pairs(without(self.retrieved, answers[:2]), said_yes)
        is_bound = np.isin(keys_of(*ends), keys_of(*said_yes))
        scorer, chances, best, linked = self._against_decoys(ends, is_bound, answers, threshold) or (
            self._against_strangers(ends, is_bound, answers, threshold)
        )
        places = np.union1d(best, linked := np.union1d(linked, np.flatnonzero(is_bound)))
        chances[is_bound] = 1
        return Links(
            scorer, ends[0][places], ends[1][places], chances[places], np.isin(places, linked), is_bound[places]
        )

    def _against_decoys(
        self, ends: tuple[Ints, Ints], is_bound: NDArray[np.bool_], answers: Answers, threshold: float
    ) -> tuple[Scorer, Floats, Places, Places] | None:
        likeness = Likeness(self.columns, self.vectors, _COSINES)
        shared = zip(self.columns, own_shares(self.columns), strict=True)
        weights = [*(share * (_WORDS_WEIGHT if each.is_wordy else 1) for each, share in shared), 1.0, _WORDS_WEIGHT]
        pairs = _Pairs([*self.columns, likeness, Numbers(self.columns)], weights, ends)
        cosines = likeness.values(*ends).astype(np.float64)
        if max(_lead(own, cosines) for own in ends) < _LEAD:
            return None
        chosen, rest = pairs.assigned(scores := cosines + is_bound)
        for _ in range(2):
            if len(decoys := pairs.decoys(scores, cosines, chosen, rest)) < _FEWEST:
                return None
            scorer, bits = pairs.weighed(chosen, decoys)
            scores = bits + 10 * cosines + _BOUND * is_bound  # the levels are too coarse to rank near twins
            chosen, rest = pairs.assigned(scores)
        scorer = scorer.calibrated(answers)
        chances = chance_of(bits + scorer.shift).round(4)
        kept = [chosen[chances[chosen] >= threshold]]
        for own in ends:
            is_linked = np.isin(own, own[kept[0]])
            left_over, decoys = _best_of(own, rest[~is_linked[rest]]), _best_of(own, rest[is_linked[rest]])
            if len(left_over) >= _FEWEST <= len(decoys):
                other, bits = pairs.weighed(left_over, decoys)
                more = left_over[chance_of(bits[left_over]) > max(threshold, _SURE)]
                # Most of the left-over records are as like a partner as links are, or some are beyond every decoy.
                linked, false, level = (np.median(cosines[at]) if len(at) else 0 for at in (kept[0], decoys, more))
                if not (other.model.share > _OFTEN and level - false > 0.6 * (linked - false) > 0):
                    more = np.intersect1d(more, _beyond(left_over, decoys, bits))
                chances[more] = chance_of(bits[more])
                kept.append(more)
        return scorer, chances, chosen, np.concatenate(kept)

    def _against_strangers(
        self, ends: tuple[Ints, Ints], is_bound: NDArray[np.bool_], answers: Answers, threshold: float
    ) -> tuple[Scorer, Floats, Places, Places]:
        scorer = fitted(self.columns, self.vectors, self.sides, without(ends, answers[:2]), answers)
        order = np.argsort(-(bits := scorer.bits(*ends)) - _BOUND * is_bound, kind="stable")
        # The longer table is the one that may have a thing twice.
        best, chances = _best_of(ends[len(self.sides[1]) > len(self.sides[0])], order), chance_of(bits).round(4)
        return scorer, chances, best, best[chances[best] >= threshold]
