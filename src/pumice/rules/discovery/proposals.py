"""Keys and constants that nearly hold in a sample where chance would have broken them often."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from pumice.rules.checking.scales import Scales
from pumice.rules.discovery.sampled import Array, Columns, Sample
from pumice.rules.language import Determines, Rule, Term, Unique
from pumice.rules.predicates import Constant

_DIRT = 0.02  # of the violations that chance would make
EXPECTED = 20  # such violations, at the least
_FEWEST_ROWS = 20
_NEARLY_UNIQUE = 0.002  # of the rows repeat
_LEAST_SHARE = 0.01  # of the rows, for a constant's condition
_CONSTANTS = 3  # for each pair of columns
WIDEST = 60  # columns of which every pair is tried
NARROWER = 20  # and every three


def is_rare(seen: Array | int, expected: Array | float) -> Array:
    """Whether the violations that were seen are only dirt, beside those expected by chance."""
    return np.asarray((expected >= EXPECTED) & (seen <= _DIRT * expected))


def keys(sample: Sample, scales: Scales) -> Iterator[Rule]:
    height, found = len(sample.codes), list[set[int]]()
    full = [at for at, counts in enumerate(sample.counts) if counts.sum() >= max(0.9 * height, _FEWEST_ROWS)]
    usable = [at for at in full if len(sample.counts[at]) > 1 and not _is_measured(scales, sample.names[at])]
    usable.sort(key=lambda at: -len(sample.counts[at]))
    repeats: dict[Columns, float] = {}
    for size, columns in (1, usable), (2, usable[:WIDEST]), (3, usable[:NARROWER]):
        for key in combinations(sorted(columns), size):
            if any(known <= set(key) for known in found):
                continue
            repeats[key] = seen = len(sample.neighbours(key, height)[0])
            # Were a column independent of the others, this many rows would still repeat.
            expected = min(repeats.get(tuple(c for c in key if c != at), height) * sample.luck[at] for at in key)
            if seen <= max(_NEARLY_UNIQUE * height, min(3, height // 50)) and (size == 1 or is_rare(seen, expected)):
                found.append(set(key))
                yield Unique(tuple(Term(sample.names[at]) for at in key))


def _is_measured(scales: Scales, name: str) -> bool:
    """Amounts and instants differ by accident."""
    return scales.type_of(name).name in ("decimal", "datetime", "time") or bool(scales.type_of(name).unit)


def constant_columns(sample: Sample) -> Iterator[Rule]:
    for name, counts in zip(sample.names, sample.counts, strict=True):
        if counts.sum() >= _FEWEST_ROWS and counts.max() >= 0.995 * counts.sum():
            yield Determines((), (Term(name),))


def constant_patterns(sample: Sample) -> Iterator[Determines]:
    """Such as area = "908" -> city = "MH"."""
    least, columns = max(_FEWEST_ROWS, _LEAST_SHARE * len(sample.codes)), sample.varied[:WIDEST]
    codes, found = sample.codes[:, columns], dict[tuple[int, int], int]()
    for left in columns:
        frequent = np.flatnonzero(sample.counts[left] >= least)
        for code in frequent[np.argsort(-sample.counts[left][frequent], kind="stable")] + 1:
            inside = codes[sample.codes[:, left] == code]
            winners = np.sort(inside[:101], axis=0)[len(inside[:101]) // 2]  # what nearly all have is the median
            filled, votes = (inside > 0).sum(axis=0), (inside == winners).sum(axis=0)
            for place in np.flatnonzero((winners > 0) & (votes >= 0.98 * filled)):
                right, counts = columns[place], sample.counts[columns[place]]
                expected = filled[place] * (1 - counts[winners[place] - 1] / counts.sum())
                if right == left or not is_rare(filled[place] - votes[place], expected):
                    continue
                values = sample.value(left, code), sample.value(right, winners[place])
                found[left, right] = found.get((left, right), 0) + 1
                if found[left, right] <= _CONSTANTS and "".join(values).isprintable():
                    ours, theirs = map(Constant, values)
                    yield Determines((Term(sample.names[left], ours),), (Term(sample.names[right], theirs),))
