"""Keys, constants and denial constraints that nearly hold in a sample where chance would have broken them often."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from pumice.model.table import cells_of
from pumice.rules.checking.scales import Scales
from pumice.rules.discovery.sampled import Array, Columns, Sample
from pumice.rules.language import Determines, Never, Rule, Term, Unique
from pumice.rules.predicates import Cell, Comparison, Constant, Operator
from pumice.values.codes import dense_codes

_DIRT = 0.02  # of the violations that chance would make
_EXPECTED = 20  # such violations, at the least
_FEWEST_ROWS = 20
_NEARLY_UNIQUE = 0.002  # of the rows repeat
_LEAST_SHARE = 0.01  # of the rows, for a constant's condition
_CONSTANTS = 3  # for each pair of columns
_PAIRS = 20_000
WIDEST = 60  # columns of which every pair is tried
_KEY_COLUMNS = 20  # and every three


def _rare(seen: Array | int, expected: Array | float) -> Array:
    return np.asarray((expected >= _EXPECTED) & (seen <= _DIRT * expected))


def keys(sample: Sample, scales: Scales) -> Iterator[Rule]:
    height, found = len(sample.codes), list[set[int]]()
    full = [at for at, counts in enumerate(sample.counts) if counts.sum() >= max(0.9 * height, _FEWEST_ROWS)]
    usable = [at for at in full if len(sample.counts[at]) > 1 and not _is_measured(scales, sample.names[at])]
    usable.sort(key=lambda at: -len(sample.counts[at]))
    repeats: dict[Columns, float] = {}
    for size, columns in (1, usable), (2, usable[:WIDEST]), (3, usable[:_KEY_COLUMNS]):
        for key in combinations(sorted(columns), size):
            if any(known <= set(key) for known in found):
                continue
            repeats[key] = seen = len(sample.neighbours(key, height)[0])
            # Were a column independent of the others, this many rows would still repeat.
            expected = min(repeats.get(tuple(c for c in key if c != at), height) * sample.luck[at] for at in key)
            if seen <= max(_NEARLY_UNIQUE * height, min(3, height // 50)) and (size == 1 or _rare(seen, expected)):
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
                if right == left or not _rare(filled[place] - votes[place], expected):
                    continue
                values = sample.value(left, code), sample.value(right, winners[place])
                found[left, right] = found.get((left, right), 0) + 1
                if found[left, right] <= _CONSTANTS and "".join(values).isprintable():
                    ours, theirs = map(Constant, values)
                    yield Determines((Term(sample.names[left], ours),), (Term(sample.names[right], theirs),))


class Orders:
    """Denial constraints on the columns of amounts and moments."""

    def __init__(self, sample: Sample, scales: Scales) -> None:
        self._sample = sample
        varied = (name for name, counts in zip(sample.names, sample.counts, strict=True) if len(counts) > 2)
        self._names = [name for name in varied if scales.can_order(name)][:WIDEST]
        self._scales = [scales.natural(name) for name in self._names]
        read = [scales.read(cells_of(sample.rows, name), name, scales.natural(name)) for name in self._names]
        values = [cells.to_physical().cast(pl.Float64).to_numpy() for cells in read]
        self._values = np.array(values).reshape(len(read), len(sample.codes)).T  # NaN is in no order

    def rules(self) -> Iterator[Rule]:
        spans = list(self._spans())
        for start, end in spans:
            yield Never((self._compared("a", end, "<", "a", start),))
        yield from self._distinct_columns()
        groupings: list[Columns] = [(), *((at,) for at in self._sample.varied[:WIDEST])]
        groupings += combinations(self._sample.varied[:_KEY_COLUMNS], 2)
        known: dict[tuple[object, ...], list[set[int]]] = {}
        # The largest groups first: what holds in each state holds in each of its towns.
        for group in sorted(groupings, key=lambda group: (len(group), -np.prod(self._sample.luck[list(group)]))):
            upper, lower = self._sample.neighbours(group, _PAIRS)
            alike = (self._sample.codes[upper] == self._sample.codes[lower]).mean(axis=0) if len(upper) else []
            fixed = set(np.flatnonzero(np.array(alike) > 0.9).tolist())
            names = [self._sample.names[at] for at in group]
            equal = tuple(Comparison(Cell("a", name), "=", Cell("b", name)) for name in names)
            ours, theirs = self._values[upper], self._values[lower]
            for predicates in (*self._monotone(ours, theirs), *self._overlaps(group, spans)):
                if not any(wider <= fixed for wider in known.setdefault(predicates, [])):
                    known[predicates].append(set(group))
                    yield Never((*equal, *predicates))

    def _compared(self, side: str, ours: int, operator: Operator, other_side: str, theirs: int) -> Comparison:
        return Comparison(Cell(side, self._names[ours]), operator, Cell(other_side, self._names[theirs]))  # type: ignore[arg-type]

    def _spans(self) -> Iterator[tuple[int, int]]:
        """Pairs of columns in which the first is never above the second, though it is above other rows' second."""
        for start, scale in enumerate(self._scales):
            starts = self._values[:, [start]]
            above, by_chance = (starts > self._values).sum(axis=0), (starts[1:] > self._values[:-1]).sum(axis=0)
            differs = (starts < self._values).sum(axis=0) >= _EXPECTED
            for end in np.flatnonzero(_rare(above, by_chance) & differs & (by_chance >= 0.05 * len(starts))):
                if self._scales[end] == scale:
                    yield start, int(end)

    def _distinct_columns(self) -> Iterator[Rule]:
        """Columns of the same values that never have one in the same row, or always do."""
        sample, columns = self._sample, self._sample.varied[:WIDEST]
        cells = pl.concat([cells_of(sample.rows, sample.names[at]) for at in columns] or [pl.Series(dtype=pl.String)])
        codes = dense_codes(cells).reshape(len(columns), len(sample.codes))
        for (one, ours), (other, theirs) in combinations(zip(columns, codes, strict=True), 2):
            filled = (ours > 0) & (theirs > 0)
            ours, theirs = ours[filled], theirs[filled]
            same, by_chance = int((ours == theirs).sum()), int((ours[1:] == theirs[:-1]).sum())
            a, b = Cell("a", sample.names[one]), Cell("a", sample.names[other])
            if _rare(len(ours) - same, len(ours) - by_chance):
                yield Never((Comparison(a, "!=", b),))
            elif (
                _rare(same, by_chance) and len(np.intersect1d(ours, theirs)) >= 0.5 * len(np.union1d(ours, theirs)) > 2
            ):
                yield Never((Comparison(a, "=", b),))

    def _monotone(self, ours: Array, theirs: Array) -> Iterator[tuple[Comparison, ...]]:
        """Two columns that rise together, or never do. Were they independent, each would be as common as the other."""
        signs = np.nan_to_num(np.sign(ours - theirs)).astype(np.float32)
        both, balance = np.abs(signs).T @ np.abs(signs), signs.T @ signs
        unequal = np.diag(both)
        for one, other in zip(*np.nonzero(np.triu(_rare((both - np.abs(balance)) / 2, both / 2), 1)), strict=True):
            if both[one, other] >= 0.5 * min(unequal[one], unequal[other]):
                operator: Operator = "<" if balance[one, other] > 0 else ">"
                yield self._compared("a", one, ">", "b", one), self._compared("a", other, operator, "b", other)

    def _overlaps(self, group: Columns, spans: list[tuple[int, int]]) -> Iterator[tuple[Comparison, ...]]:
        """Spans that never overlap within a group, as the bookings of a room."""
        upper, lower = self._sample.neighbours(group, _PAIRS) if spans and group else ((), ())
        for start, end in spans if len(upper) else ():
            starts, ends = self._values[:, start], self._values[:, end]
            overlapping = [((starts[upper] < ends[b]) & (starts[b] < ends[upper])).sum() for b in (lower, lower[::-1])]
            if _rare(*overlapping):
                yield self._compared("a", start, "<", "b", end), self._compared("a", end, ">", "b", start)
