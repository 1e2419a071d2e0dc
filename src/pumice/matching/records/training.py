"""Fitting a scorer to a table, without labels.

Left alone, EM takes any likeness for a match: one household, one product's orders. So, as in Winkler (1993), such pairs
get classes of their own. A class is one of related rows, and no duplicates, if its pairs agree no more than strangers
do on columns that hold a good part of what a record says.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from pumice.engines.threads import each_in_threads
from pumice.matching.fellegi_sunter import UNKNOWN, Comparison, Floats, Levels, Model, fit_classes
from pumice.matching.records.candidates import Pairs
from pumice.matching.records.columns import ALIKE, EQUAL, GIVEN_NAME, LEVELS, Column
from pumice.matching.records.overlaps import own_shares
from pumice.matching.records.scoring import Answers, Scorer, shares
from pumice.matching.records.vectors import Vectors
from pumice.matching.records.whole import Likeness, Numbers
from pumice.values.hashes import scrambled
from pumice.values.types import name_words

_START = 0.04, 0.02, 0.03, 0.05, 0.16, 0.7  # m, before any has been learned
_LIKENESS = 0, 0.3, 0.5, 0.7, 0.9, 1  # of each level. Retrieval finds faint likenesses that random pairs never show.
_STRANGERS, _TRAINING = 100_000, 150_000  # pairs
_PRIOR = 20  # pairs that _START is worth
_ANSWER = 1e30  # the odds of a pair that the user calls a match, which no comparison can overturn
_MOST_RIVALS = 5
_AT_CHANCE = 0.3  # of the way from the agreement of strangers to equality
_GOOD_PART, _MOST = 0.25, 0.6  # of what a record says
_FLAWLESS, _TELLING = 0.95, 2.5  # agreement; bits, which is more than a column of a few sources has
_STRICT, _RARE = (0.0005, 0.0005, 0.001, 0.018, 0.13, 0.85), 0.003  # m, and the share of the proposed pairs
_INCIDENTAL = 0.3  # what an amount or a time counts for: one thing's records often differ in those
_IDENTIFYING = 3  # columns that EM needs to tell its classes apart
_DESCRIPTION = 15  # words
_STEPS = tuple((np.arange(1, 40) / 40).tolist())  # the cosines that a cut may fall between
_SHARPNESS = 40  # bits from a cosine of 0 to one of 1
_NUMBERS = 2.0**-7, 2.0**-4, 1, 2, 2.0**5  # m / u for each of their levels


def _strangers(sides: Sequence[range]) -> Pairs:
    draws = np.split(scrambled(np.arange(2 * _STRANGERS, dtype=np.uint64)), 2)
    left, right = (
        (draw % np.uint64(len(side))).astype(np.int32) + side.start
        for draw, side in zip(draws, (sides[0], sides[-1]), strict=True)
    )
    return left[left != right], right[left != right]


def _untrained(column: Column, weight: float, strangers: Pairs) -> Comparison:
    seen = (
        np.array(shares(column.levels(*strangers), len(LEVELS)))
        * len(column.codes)
        / (len(column.codes) + column.unseen)
    )
    chance = (1 - float(seen[1:].sum()), *seen[1:].tolist())
    return Comparison(_START, chance, ordered=True, weight=weight, likeness=_LIKENESS)


def _usual_differences(columns: Sequence[Column]) -> list[np.ndarray]:
    """What related rows are known to differ in: a family in given names, a customer's orders in amounts and dates."""
    given = np.array([bool(name_words(each.name) & GIVEN_NAME) for each in columns])
    amounts, measures = np.array([(each.kind == "number", each.is_measure) for each in columns]).T
    return [each for each in (given, amounts, measures & amounts.any()) if each.any()]


def fitted(columns: Sequence[Column], vectors: Vectors, sides: Sequence[range], pairs: Pairs, said: Answers) -> Scorer:
    """u comes from random pairs, and stays. The pairs that were not proposed are taken for strangers."""
    if len(columns) < _IDENTIFYING or _is_prose(columns):
        return _by_likeness(columns, vectors, pairs).calibrated(said)
    strangers, possible = _strangers(sides), len(sides[0]) * len(sides[-1]) / (2 if len(sides) == 1 else 1)
    weights = own_shares(columns)
    start = Model(
        tuple(each_in_threads(lambda at: _untrained(columns[at], weights[at], strangers), range(len(columns)))), 0.02
    )
    scorer, step = Scorer(columns, start, by_rarity=True), len(pairs[0]) // _TRAINING + 1
    left, right = np.append(said.left, pairs[0][::step]), np.append(said.right, pairs[1][::step])
    levels, proposed = scorer.levels(left, right), max(len(pairs[0]), 1) / possible
    factors = np.exp2(np.clip(sum(scorer.rarities(left, levels)), -200, 200)) * proposed
    own = factors.copy()
    own[: len(said.left)] = np.where(said.is_match, _ANSWER, 0)
    search = _Classes(start, columns, levels, own, factors)
    if not search.holds_duplicates((classes := search.found())[0]):
        classes = search.strict(classes)
    elif classes[0].share * len(left) < _PRIOR:  # too few to learn from
        classes += [replace(search.seed(each), share=classes[0].share) for each in _usual_differences(columns)]
    model, *rivals = (replace(each, share=each.share * proposed) for each in classes)
    return replace(scorer, model=model, rivals=tuple(rivals)).calibrated(said)


class _Classes:
    def __init__(
        self, start: Model, columns: Sequence[Column], levels: Sequence[Levels], own: Floats, others: Floats
    ) -> None:
        """`own` multiplies each pair's odds as a duplicate, and `others` its odds in the other classes."""
        self.start, self.levels, self.own, self.others = start, levels, own, others
        bits = np.array([1e-9 - each.weight * np.log2(each.u[EQUAL]) for each in start.comparisons])
        self.is_incidental = np.array([each.is_incidental for each in columns])
        self.is_measure = np.array([each.is_measure for each in columns])
        filled = [np.mean(own != UNKNOWN) if len(own) else 1 for own in levels]
        self.says = bits * filled * np.where(self.is_incidental, _INCIDENTAL, 1)
        # A near amount or date is no sign of a copy, as a near spelling is.
        self.likeness = np.array([np.floor(_LIKENESS) if each else _LIKENESS for each in self.is_measure])

    def found(self) -> list[Model]:
        """The class that is likeliest to be the duplicates, and then its rivals."""
        seeds: list[Model] = []
        classes, chances = self._fit(seeds)
        while len(seeds) < _MOST_RIVALS:
            if not self.holds_duplicates(classes[0]):
                seed = self.seed(differing) if (differing := self._agreements(classes[0]) < 0.5).any() else None
            else:
                seed = self._commonest_misfit(chances)
            if seed is None or seed in seeds:
                break
            tried = self._fit([*seeds, seed])
            if self.holds_duplicates(tried[0][-1]):  # it was only noise among duplicates
                break
            seeds, (classes, chances) = [*seeds, seed], tried
        return classes

    def strict(self, related: Sequence[Model]) -> list[Model]:
        """Where every class is one of related rows, only near copies are duplicates."""
        comparisons = tuple(replace(each, m=_STRICT) for each in self.start.comparisons)
        return [Model(comparisons, _RARE), *related]

    def seed(self, differing: np.ndarray) -> Model:
        both = zip(self.start.comparisons, differing, strict=True)
        return replace(self.start, comparisons=tuple(replace(c, m=c.u) if differs else c for c, differs in both))

    def _fit(self, seeds: Sequence[Model]) -> tuple[list[Model], Floats]:
        return fit_classes([self.start, *seeds], self.levels, [self.own, *[self.others] * len(seeds)], _PRIOR)

    def _agreements(self, model: Model) -> Floats:
        """For each column, from 0 for that of strangers to 1 for equality."""
        m, u = ((np.array([getattr(each, rate) for each in model.comparisons]) * self.likeness).sum(1) for rate in "mu")
        return np.asarray((m - u) / (1 - u))

    def holds_duplicates(self, model: Model) -> bool:
        agreements = self._agreements(model)
        if (differs := agreements < _AT_CHANCE).all():
            return False
        # Slips show that records were entered twice, each time with its own date or amount. Without any, one telling
        # column is enough to make rows of one kind: a shop's row for each product.
        is_flawless = np.average(agreements[~differs], weights=self.says[~differs]) > _FLAWLESS
        if is_flawless and self.says[differs & ~self.is_incidental].sum() >= _TELLING:
            return False
        says = self.says * np.where(differs & self.is_measure & ~is_flawless, _INCIDENTAL, 1)
        return bool(np.average(agreements, weights=says) >= _MOST and says[differs].sum() < _GOOD_PART * says.sum())

    def _commonest_misfit(self, chances: Floats) -> Model | None:
        """A class for the columns that duplicates most often differ on together, if those hold a good part."""
        differs = np.array([(own != UNKNOWN) & (own < ALIKE) for own in self.levels]).T
        chosen = (differs @ self.says >= _GOOD_PART * self.says.sum()) & (chances > 0.5)
        if chosen.sum() < _PRIOR:
            return None
        patterns, counts = np.unique(np.packbits(differs[chosen], axis=1), axis=0, return_counts=True)
        return self.seed(np.unpackbits(patterns[counts.argmax()])[: len(self.says)].astype(bool))


def _is_prose(columns: Sequence[Column]) -> bool:
    """Titles and descriptions, with too little else to tell things apart."""
    sharp = [each for each in columns if not each.is_incidental and 4 * len(each.values) > len(each.codes)]
    return len(sharp) < _IDENTIFYING > len(columns) - len(sharp) and any(each.words > _DESCRIPTION for each in sharp)


def whole_comparers(columns: Sequence[Column], vectors: Vectors) -> tuple[Likeness, Numbers, *tuple[Column, ...]]:
    """Where there is only a name, or an address too, neither may be quite different."""
    return Likeness(columns, vectors, _STEPS), Numbers(columns), *(columns if len(columns) <= 2 else ())


def _vetoes(column: Column) -> tuple[float, ...]:
    return (1.0,) * len(LEVELS) if column.words > _DESCRIPTION else (2.0**-10, 2.0**-7, 2.0**-4, 1, 1, 1)


def _by_likeness(columns: Sequence[Column], vectors: Vectors, pairs: Pairs) -> Scorer:
    """With few columns, the cut is where pairs are scarcest, near what texts of that length call for."""
    likeness, _, *single = comparers = whole_comparers(columns, vectors)
    middles = (np.arange(len(_STEPS) + 1) + 0.5) / (len(_STEPS) + 1)
    expected = np.interp(likeness.words, (2, 8), (0.8, 0.55))
    counts = np.convolve(np.bincount(likeness.levels(*pairs), minlength=len(middles)), np.ones(5), "same") + _PRIOR
    cut = middles[np.argmin(np.log(counts) + ((middles - expected) / 0.07) ** 2 / 2)]
    ratios = tuple(np.exp2(_SHARPNESS * (middles - cut)).tolist()), _NUMBERS, *map(_vetoes, single)
    comparisons = tuple(Comparison(each, (1.0,) * len(each)) for each in ratios)
    return Scorer(comparers, Model(comparisons, 1.0))
