"""A fitted model at work: the bits that each comparison speaks for two records being one, or against."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Protocol, Self, cast

import numpy as np
from numpy.typing import NDArray

from pumice.engines.threads import each_in_threads
from pumice.matching.fellegi_sunter import UNKNOWN, Comparison, Floats, Levels, Model
from pumice.matching.records.columns import EQUAL, Column
from pumice.matching.records.differences import Differences
from pumice.matching.records.kernels import Ints
from pumice.matching.records.whole import Likeness

_BATCH = 1 << 19  # pairs; each has a number for every comparison, so this bounds memory
_SHIFTS, _SPREAD = np.linspace(-40, 40, 161), 3.0  # bits that answers may move all scores by, and are likely to
_SLIPS = 0.02  # the share of answers that no model explains
_SIBLING = -4  # bits that siblings have at most, however much they share


class Comparer(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def labels(self) -> Sequence[str]: ...

    def levels(self, left: Ints, right: Ints) -> Levels: ...


class Answers(NamedTuple):
    """Pairs that the user has decided, with the earlier row on the left."""

    left: Ints
    right: Ints
    is_match: NDArray[np.bool_]

    def followed_by(self, more: Answers) -> Answers:
        return Answers(*(np.concatenate(both) for both in zip(self, more, strict=True)))


NO_ANSWERS = Answers(np.zeros(0, np.int32), np.zeros(0, np.int32), np.zeros(0, np.bool_))


class Term(NamedTuple):
    """One line of an explanation, for several pairs."""

    name: str
    bits: Floats
    labels: Sequence[str] = ("",)
    levels: Levels | None = None


def chance_of(bits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp2(-bits.clip(-200, 200))))


def shares(levels: Levels, count: int) -> tuple[float, ...]:
    counts = np.bincount(levels[levels != UNKNOWN], minlength=count) + 0.5
    return tuple((counts / counts.sum()).tolist())


def _bits_of(model: Model, levels: Sequence[Levels]) -> list[Floats]:
    return [np.log2([*each.ratios(), 1])[own] for each, own in zip(model.comparisons, levels, strict=True)]


@dataclass(frozen=True)
class Scorer:
    comparers: Sequence[Comparer]
    model: Model  # its share is the odds of a match before any comparison
    # Of rows that have much in common and are not one, as in a household. That of siblings has a single comparison,
    # whose m is 1 for the levels of Differences that make a sibling.
    rivals: tuple[Model, ...] = ()
    by_rarity: bool = False  # whether equal values weigh more for being rare, and less for being common
    shift: float = 0  # bits, from the user's answers

    def levels(self, left: Ints, right: Ints) -> list[Levels]:
        return each_in_threads(lambda each: each.levels(left, right), self.comparers)

    def rarities(self, left: Ints, levels: Sequence[Levels]) -> list[Floats]:
        found = []
        for column, comparison, own in zip(self.comparers, self.model.comparisons, levels, strict=True):
            found.append(bits := np.zeros(len(left)))
            if self.by_rarity and isinstance(column, Column):
                counts = column.counts[column.codes[left[equal := own == EQUAL]]]
                bits[equal] = comparison.weight * np.log2(
                    comparison.u[EQUAL] * (column.counts.sum() + column.unseen) / counts
                )
        return found

    def terms(self, left: Ints, right: Ints) -> list[Term]:
        """They add up to the log of the odds."""
        levels, ones = self.levels(left, right), np.ones(len(left))
        rarities = self.rarities(left, levels)
        parts = zip(self.comparers, _bits_of(self.model, levels), rarities, levels, strict=True)
        terms = [Term(each.name, bits + rarity, each.labels, own) for each, bits, rarity, own in parts]
        terms.append(Term("(before comparing)", np.log2(self.model.share) * ones))
        if related := [each for each in self.rivals if len(each.comparisons) > 1]:
            rivals = (np.log2(each.share) + sum(_bits_of(each, levels)) + sum(rarities) for each in related)
            terms.append(Term("(related, yet not one)", -np.logaddexp2.reduce([0 * ones, *rivals])))
        terms += [Term("(your answers)", self.shift * ones)] * bool(self.shift)
        for siblings in (each.comparisons[0] for each in self.rivals if len(each.comparisons) == 1):
            terms.append(self._as_siblings(siblings, left, right, np.sum([term.bits for term in terms], axis=0)))
        return terms

    @cached_property
    def _differences(self) -> Differences:
        first = self.comparers[0]
        return Differences(first.columns if isinstance(first, Likeness) else cast(Sequence[Column], self.comparers))

    def _as_siblings(self, siblings: Comparison, left: Ints, right: Ints, bits: Floats) -> Term:
        levels, at = np.full(len(left), UNKNOWN, np.int8), np.flatnonzero(bits > _SIBLING)
        levels[at] = self._differences.levels(left[at], right[at])
        taken = np.where(np.append(siblings.m, 0)[levels], _SIBLING - bits, 0)
        return Term(Differences.name, taken, Differences.labels, levels)

    def bits(self, left: Ints, right: Ints) -> Floats:
        batches = (slice(at, at + _BATCH) for at in range(0, max(len(left), 1), _BATCH))
        return np.concatenate([sum(term.bits for term in self.terms(left[at], right[at])) for at in batches])

    def calibrated(self, answers: Answers) -> Self:
        """With all scores moved as far as the answers call for."""
        chances = chance_of(self.bits(answers.left, answers.right) + _SHIFTS[:, None])
        fits = np.log(_SLIPS + np.where(answers.is_match, chances, 1 - chances)).sum(axis=1)
        return replace(self, shift=self.shift + float(_SHIFTS[np.argmax(fits - (_SHIFTS / _SPREAD) ** 2 / 2)]))
