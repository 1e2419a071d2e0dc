"""From records to scored pairs: retrieval proposes them, and a Fellegi-Sunter model fitted by EM weighs them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import UNKNOWN, Comparison, Floats, Levels, Model, fit
from pumice.matching.records.columns import EQUAL, LEVELS, Column, own_shares
from pumice.matching.records.kernels import Ints, Weights
from pumice.matching.records.vectors import Vectors, grams_of, words_of
from pumice.values.hashes import scrambled

START = 0.04, 0.02, 0.03, 0.05, 0.16, 0.7  # m, before any has been learned
_STRANGERS, _TRAINING, _BATCH = 100_000, 150_000, 1 << 20
_MOST_LETTERS = 6_000_000  # for retrieval by letters as well as words
_READS = 4 * 10**8  # of the index, in all
_LIKENESS = 0, 0.3, 0.5, 0.7, 0.9, 1  # of each level. Retrieval finds faint likenesses that random pairs never show.
_UNSEEN = 100  # rows of other values, so that in a tiny table not everything is common
_OVERALL, _ON_THE_BEST = 0.72, 0.65
_STRICT, _RARE = (
    (0.0005, 0.0005, 0.001, 0.018, 0.13, 0.85),
    0.02,
)  # m, and the duplicates for each row, where EM finds none
_ANSWER = 1e30


class Answers(NamedTuple):
    """Pairs that the user has decided, with the earlier row on the left."""

    left: Ints
    right: Ints
    is_match: NDArray[np.bool_]


NO_ANSWERS = Answers(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.bool_))


def record_vectors(columns: Sequence[Column]) -> Vectors:
    """Words count wherever they stand, so swapped fields still meet. A long text counts less for each word."""
    by_letters = sum(each.text.str.len_bytes().clip(0, 120).sum() for each in columns) < _MOST_LETTERS
    parts = []
    for each in columns:
        weight = min(1.0, 6 / each.words)
        parts.append(
            (words_of(each.text.str.replace_all(" ", "", literal=True) if each.is_code else each.text), weight)
        )
        if by_letters:
            parts.append((grams_of(each.text).with_columns(token="#" + pl.col("token")), 0.8 * weight))
        elif each.words > 1.5 and not each.is_code:
            parts.append((each.text.to_frame("token").with_row_index("row").drop_nulls(), weight))
    return Vectors.of(len(columns[0].text), parts)


def distinct_pairs(left: Ints, right: Ints) -> tuple[Ints, Ints]:
    keys = pl.Series(np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right)).sort().to_numpy()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def candidates(vectors: Vectors, sides: Sequence[range]) -> tuple[Ints, Ints]:
    """Within one range of rows, or across two."""
    height = sides[-1].stop
    k, budget = 10 if height < 200_000 else 4, int(np.clip(_READS // height, 150, 20_000))
    found = [vectors.nearest(rows, among, k, budget) for rows, among in zip(sides, sides[::-1], strict=True)]
    return distinct_pairs(*(np.concatenate(ends) for ends in zip(*found, strict=True)))


def _strangers(sides: Sequence[range]) -> tuple[Ints, Ints]:
    draws = np.split(scrambled(np.arange(2 * _STRANGERS, dtype=np.uint64)), 2)
    left, right = (
        (draw % np.uint64(len(side))).astype(np.int32) + side.start
        for draw, side in zip(draws, (sides[0], sides[-1]), strict=True)
    )
    return left[left != right], right[left != right]


def shares(levels: Levels, count: int) -> tuple[float, ...]:
    counts = np.bincount(levels[levels != UNKNOWN], minlength=count) + 0.5
    return tuple(counts / counts.sum())


def _chance_levels(column: Column, strangers: tuple[Ints, Ints]) -> tuple[float, ...]:
    seen = np.array(shares(column.levels(*strangers), len(LEVELS))) * len(column.text) / (len(column.text) + _UNSEEN)
    return 1 - seen[1:].sum(), *seen[1:]


@dataclass(frozen=True)
class Scorer:
    columns: Sequence[Column]
    model: Model  # its share is of all possible pairs

    def levels(self, left: Ints, right: Ints) -> list[Levels]:
        return [each.levels(left, right) for each in self.columns]

    def rarities(self, left: Ints, levels: Sequence[Levels]) -> list[Weights]:
        """For each column, the bits by which equal values weigh more for being rare, or less for being common."""
        found = []
        for column, comparison, own in zip(self.columns, self.model.comparisons, levels, strict=True):
            bits = np.log2(comparison.u[EQUAL] * (column.counts.sum() + _UNSEEN) / column.counts).astype(np.float32)
            found.append(
                np.where(own == EQUAL, np.float32(comparison.weight) * bits[column.codes[left]], np.float32(0))
            )
        return found

    def weights(self, left: Ints, right: Ints) -> list[Weights]:
        """The bits that each column speaks for each pair being a match."""
        levels = self.levels(left, right)
        tables = (np.log2([*each.ratios(), 1]).astype(np.float32) for each in self.model.comparisons)
        return [
            table[own] + rarity for table, own, rarity in zip(tables, levels, self.rarities(left, levels), strict=True)
        ]

    def odds(self, left: Ints, right: Ints) -> Floats:
        batches = (slice(at, at + _BATCH) for at in range(0, max(len(left), 1), _BATCH))
        bits = np.concatenate([np.sum(self.weights(left[at], right[at]), axis=0, dtype=np.float64) for at in batches])
        return np.exp2(bits.clip(-200, 200)) * self.model.share  # type: ignore[no-any-return]


def fitted(
    columns: Sequence[Column], sides: Sequence[range], left: Ints, right: Ints, answers: Answers = NO_ANSWERS
) -> Scorer:
    """u comes from random pairs, and stays. The pairs that were not proposed are taken for strangers."""
    strangers, possible = _strangers(sides), len(sides[0]) * len(sides[-1]) / (2 if len(sides) == 1 else 1)
    comparisons = (
        Comparison(START, _chance_levels(each, strangers), ordered=True, weight=share, likeness=_LIKENESS)
        for each, share in zip(columns, own_shares(columns), strict=True)
    )
    proposed, step = len(left), len(left) // _TRAINING + 1
    scorer = Scorer(columns, Model(tuple(comparisons), 0.02))
    left, right = np.append(answers.left, left[::step]), np.append(answers.right, right[::step])
    levels = scorer.levels(left, right)
    rarity = np.sum(scorer.rarities(left, levels), axis=0, dtype=np.float64)
    factors = np.exp2(rarity.clip(-200, 200)) * proposed / possible
    factors[: len(answers.left)] = np.where(answers.is_match, _ANSWER, 0)

    def posterior(ratios: Floats, share: float) -> Floats:
        odds = ratios * factors * share
        return np.asarray(odds / (1 + odds))

    model = fit(scorer.model, levels, posterior, prior_true=20, prior_false=1e15)
    if not _finds_duplicates(model):  # EM has found rows of one kind, which are not one thing
        return Scorer(columns, Model(tuple(replace(c, m=_STRICT) for c in model.comparisons), _RARE / len(sides[-1])))
    return Scorer(columns, replace(model, share=model.share * proposed / possible))


def _finds_duplicates(model: Model) -> bool:
    """Whether a model's matches agree on most of what a record says, and on the column that says most."""
    bits = np.array([1e-9 - each.weight * np.log2(each.u[EQUAL]) for each in model.comparisons])
    agreements = np.array([np.dot(each.m, _LIKENESS) for each in model.comparisons])
    return bool(np.average(agreements, weights=bits) >= _OVERALL and agreements[bits.argmax()] >= _ON_THE_BEST)
