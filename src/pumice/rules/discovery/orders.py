"""Denial constraints of the few forms that people mean, where chance would have broken them often in a sample.

The forms are a start before its end, spans that never overlap, columns that rise together, and columns that are always
or never equal. What chance would do is seen by taking the second cell from another row.
"""

from collections.abc import Iterator
from itertools import combinations

import numpy as np
import polars as pl

from pumice.model.table import cells_of
from pumice.rules.checking.scales import Scales
from pumice.rules.discovery.proposals import EXPECTED, NARROWER, WIDEST, is_rare
from pumice.rules.discovery.sampled import Array, Columns, Sample
from pumice.rules.language import Never, Rule
from pumice.rules.predicates import Cell, Comparison, Operator, Side
from pumice.values.codes import dense_codes

_PAIRS = 20_000  # of rows, for each grouping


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
        groupings += combinations(self._sample.varied[:NARROWER], 2)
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

    def _compared(self, side: Side, ours: int, operator: Operator, other_side: Side, theirs: int) -> Comparison:
        return Comparison(Cell(side, self._names[ours]), operator, Cell(other_side, self._names[theirs]))

    def _spans(self) -> Iterator[tuple[int, int]]:
        """Pairs of columns in which the first is never above the second, though it is above other rows' second."""
        for start, scale in enumerate(self._scales):
            starts = self._values[:, [start]]
            above, by_chance = (starts > self._values).sum(axis=0), (starts[1:] > self._values[:-1]).sum(axis=0)
            differs = (starts < self._values).sum(axis=0) >= EXPECTED
            for end in np.flatnonzero(is_rare(above, by_chance) & differs & (by_chance >= 0.05 * len(starts))):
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
            if is_rare(len(ours) - same, len(ours) - by_chance):
                yield Never((Comparison(a, "!=", b),))
            elif (
                is_rare(same, by_chance)
                and len(np.intersect1d(ours, theirs)) >= 0.5 * len(np.union1d(ours, theirs)) > 2
            ):
                yield Never((Comparison(a, "=", b),))

    def _monotone(self, ours: Array, theirs: Array) -> Iterator[tuple[Comparison, ...]]:
        """Two columns that rise together, or never do. Were they independent, each would be as common as the other."""
        signs = np.nan_to_num(np.sign(ours - theirs)).astype(np.float32)
        both, balance = np.abs(signs).T @ np.abs(signs), signs.T @ signs
        unequal = np.diag(both)
        for one, other in zip(*np.nonzero(np.triu(is_rare((both - np.abs(balance)) / 2, both / 2), 1)), strict=True):
            if both[one, other] >= 0.5 * min(unequal[one], unequal[other]):
                operator: Operator = "<" if balance[one, other] > 0 else ">"
                yield self._compared("a", one, ">", "b", one), self._compared("a", other, operator, "b", other)

    def _overlaps(self, group: Columns, spans: list[tuple[int, int]]) -> Iterator[tuple[Comparison, ...]]:
        """Spans that never overlap within a group, as the bookings of a room."""
        upper, lower = self._sample.neighbours(group, _PAIRS) if spans and group else ((), ())
        for start, end in spans if len(upper) else ():
            starts, ends = self._values[:, start], self._values[:, end]
            overlapping = [
                int(((starts[upper] < ends[b]) & (starts[b] < ends[upper])).sum()) for b in (lower, lower[::-1])
            ]
            if is_rare(*overlapping):
                yield self._compared("a", start, "<", "b", end), self._compared("a", end, ">", "b", start)
