"""Dependencies that nearly hold in a sample, in spite of dirty cells.

A dependency's strength is the chance that two rows which share its left side agree on its right, rescaled so that
agreement by luck scores 0: the mu measure of Piatetsky-Shapiro and Matheus. A longer left side, or a condition, must
remove most of the disagreement that every part of it leaves, and more than chance would.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from pumice.rules.discovery.sampled import Array, Columns, Sample
from pumice.values.codes import count_true

_FEWEST_PAIRS = 8
_COMPARISONS = 4 * 10**8  # of cells, for each length of left side: about a second
_LEFT_OVER = 0.25  # of the disagreement, at most
_EXPECTED = 12  # disagreements that must have gone; chance does that a few times in a million
_SETTLED = 0.998  # a right side that agrees so often needs no longer left side
_MOST_PAIRS = 8000
_LEAST_SHARE = 0.02  # of the rows, for a condition
_SURE = 0.95


@dataclass(frozen=True)
class Candidate:
    left: Columns
    right: int
    strength: float
    condition: tuple[int, int] | None = None  # a column of the left side, and its code


class Search:
    def __init__(self, sample: Sample, longest: int, weakest: float, conditions: bool = False) -> None:
        self._sample, self._weakest, self._conditions = sample, weakest, conditions
        self._codes = np.ascontiguousarray(sample.codes[:, sample.varied], np.min_scalar_type(len(sample.codes)))
        self._luck = sample.luck[sample.varied]
        self._agreement: dict[Columns, Array] = {(): self._luck}  # the best of any part of a left side
        self.found: list[Candidate] = []
        self.unsearched = 0  # the length from which only the most promising left sides were tried
        width = len(sample.varied)
        self._pairs = min(_MOST_PAIRS, max(100, _COMPARISONS // max(width, 1) ** 2))
        for length in range(1, min(longest, width - 1) + 1):
            for left in self._lefts(length):
                self._try(left)

    def _lefts(self, length: int) -> Iterator[Columns]:
        """Columns that tell most of others go first, so a bound on the work leaves out the least likely."""
        width = len(self._luck)
        if length == 1:
            yield from combinations(range(width), 1)
            return
        room = _COMPARISONS // (self._pairs * width + 40 * len(self._codes))
        told = {at: np.sort(self._agreement[at,] - self._luck)[-2] for at in range(width) if (at,) in self._agreement}
        order = sorted(told, key=lambda at: -told[at])
        for last, column in enumerate(order):
            for others in combinations(order[:last], length - 1):
                left = tuple(sorted((*others, column)))
                if (room := room - 1) < 0:
                    self.unsearched = self.unsearched or length
                    return
                parts = [(at, self._agreement.get(tuple(c for c in left if c != at))) for at in left]
                if all(part is not None and part[at] < _SETTLED for at, part in parts):
                    yield left

    def _try(self, left: Columns) -> None:
        columns = tuple(self._sample.varied[at] for at in left)
        upper, lower = (self._codes[rows] for rows in self._sample.neighbours(columns, self._pairs))
        if len(upper) < _FEWEST_PAIRS:
            return
        filled = (upper > 0) & (lower > 0)
        differs = filled & (upper != lower)
        before = np.max([self._agreement[part] for part in combinations(left, len(left) - 1)], axis=0)
        pairs, misses = count_true(filled), count_true(differs)
        # One made-up pair that disagrees keeps a column honest that is nearly constant.
        agreement = np.where(pairs >= _FEWEST_PAIRS, (pairs - misses) / (pairs + 1), 0)
        margin = np.sqrt(self._luck * (1 - self._luck) / np.maximum(pairs, 1))
        strength = (agreement - margin - self._luck) / (1 - self._luck)
        telling = (strength >= self._weakest) & (_improves(pairs, misses, before) | (len(left) == 1))
        telling[list(left)] = False
        self.found += [Candidate(columns, self._sample.varied[at], strength[at]) for at in np.flatnonzero(telling)]
        self._agreement[left] = best = np.maximum(before, agreement)
        best[list(left)] = 1
        if self._conditions and len(left) > 1:
            for at in left:
                self._try_conditions(left, at, upper, filled, differs, best)

    def _try_conditions(self, left: Columns, by: int, upper: Array, filled: Array, differs: Array, best: Array) -> None:
        """The values of one column under which the rest of the left side determines what it does not elsewhere."""
        sample = self._sample
        counts, rights = sample.counts[sample.varied[by]], np.flatnonzero(best < _SURE)
        for code in (np.flatnonzero(counts >= _LEAST_SHARE * len(self._codes)) + 1).tolist() if len(rights) else ():
            inside = upper[:, by] == code
            pairs, misses = count_true(filled[inside])[rights], count_true(differs[inside])[rights]
            for place in np.flatnonzero(_improves(pairs, misses, best[rights]) & (misses <= (1 - _SURE) * pairs)):
                right, rest = rights[place], tuple(at for at in left if at != by)
                # It is no news if a shorter rule says as much of these rows: the right side is constant there, say.
                shorter = [(by, *part) for part in combinations(rest, len(rest) - 1)]
                before = max(self._agreement_under(part, by, code, right) for part in shorter)
                if _improves(pairs[place], misses[place], before):
                    columns, strength = tuple(sample.varied[at] for at in left), 1 - misses[place] / pairs[place]
                    self.found.append(Candidate(columns, sample.varied[right], strength, (sample.varied[by], code)))

    def _agreement_under(self, left: Columns, by: int, code: int, right: int) -> float:
        upper, lower = self._sample.neighbours(tuple(self._sample.varied[at] for at in left), len(self._codes))
        ours, theirs = self._codes[upper, right], self._codes[lower, right]
        counted = (self._codes[upper, by] == code) & (ours > 0) & (theirs > 0)
        return float(((ours == theirs) & counted).sum() / max(counted.sum(), 1))


def _improves(pairs: Array, misses: Array, before: Array | float) -> Array:
    expected = pairs * (1 - before)
    return (misses <= _LEFT_OVER * expected) & (expected - 3 * misses >= _EXPECTED)  # type: ignore[no-any-return]
