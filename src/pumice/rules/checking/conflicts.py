"""Counts, for each probe, the points that meet a conjunction of comparisons, without listing the pairs.

Equalities put probes and points into groups. Up to two orders are then one sweep with a Fenwick tree. Any further
comparison is decided by the highest bit in which the two ranks differ, which makes it an equality on the bits above:
so each costs a factor of log n, and none makes the work quadratic.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import inlined, kernel
from pumice.rules.checking.crowds import KEPT

Numbers = NDArray[np.int64]
NONE = np.iinfo(np.int64).max
_SMALL = 64  # with no more probes or points than this in a group, trying each pair is the quickest
_TINY = 4  # the same, where a few sweeps would do


@dataclass(frozen=True)
class Events:
    """Probes and points together. A point meets a probe of its group if it is lower in each order, else unequal."""

    ids: Numbers  # of the row
    is_probe: NDArray[np.bool_]
    groups: Numbers
    ranks: Numbers  # a line for each comparison
    weights: Numbers  # by id: the rows that each stands for

    def chosen(self, which: NDArray[np.bool_] | Numbers) -> Events:
        return Events(self.ids[which], self.is_probe[which], self.groups[which], self.ranks[:, which], self.weights)


def count_partners(events: Events, is_order: Sequence[bool]) -> tuple[Numbers, Numbers]:
    """For each id, the weight of the points that meet its probe, and the KEPT lowest ids among them."""
    height = len(events.weights)
    counts, partners = np.zeros(height, np.int64), np.full((height, KEPT), NONE)
    _count(events, list(is_order), counts, partners)
    return counts, partners


def _count(events: Events, is_order: list[bool], counts: Numbers, partners: Numbers) -> None:
    if not len(events.ids):
        return
    probes = np.bincount(events.groups, events.is_probe)
    fewer = np.minimum(probes, np.bincount(events.groups) - probes)[events.groups]
    if len(is_order) <= 2 and all(is_order):
        return _swept(events if fewer.all() else events.chosen(fewer > 0), counts, partners)
    few = _SMALL if len(is_order) > 2 else _TINY
    small = events.chosen((fewer > 0) & (fewer <= few))
    small = small.chosen(np.argsort(2 * small.groups + small.is_probe))
    orders = np.array(is_order)
    _try_pairs(small.ids, small.is_probe, small.groups, small.ranks.T.copy(), orders, small.weights, counts, partners)
    large = events.chosen(fewer > few)
    if not len(large.ids):
        return None
    if len(is_order) <= 2:  # unequal is lower or higher
        at = is_order.index(False)
        for _ in range(2):
            _count(large, [*is_order[:at], True, *is_order[at + 1 :]], counts, partners)
            large.ranks[at] = large.ranks[at].max() - large.ranks[at]
        return None
    at = min(range(len(is_order)), key=lambda at: (is_order[at], large.ranks[at].max()))
    ranks, others = large.ranks[at], np.delete(large.ranks, at, 0)
    for bit in range(int(ranks.max()).bit_length()):
        above = ranks >> (bit + 1)
        groups = np.unique(large.groups * (above.max() + 1) + above, return_inverse=True)[1]
        probe_is_higher = (ranks >> bit & 1) == large.is_probe
        for chosen in [probe_is_higher] if is_order[at] else [probe_is_higher, ~probe_is_higher]:
            split = Events(large.ids, large.is_probe, groups, others, large.weights).chosen(chosen)
            _count(split, is_order[:at] + is_order[at + 1 :], counts, partners)
    return None


def _swept(events: Events, counts: Numbers, partners: Numbers) -> None:
    if not len(events.ids):
        return
    always = events.is_probe.astype(np.int64)  # an order that every pair meets
    first, second = [*events.ranks, always, always][:2]
    order = np.argsort((events.groups * (first.max() + 1) + first) * 2 + ~events.is_probe)
    ids, is_probe, groups = events.ids[order], events.is_probe[order], events.groups[order]
    _sweep(ids, is_probe, groups, second[order], events.weights, counts, partners)


@inlined
def _offer(lowest: Numbers, at: int, candidate: int) -> bool:
    """Put a candidate in its place among the lowest ids so far, if it is one of them."""
    place = KEPT - 1
    if candidate >= lowest[at, place]:
        return False
    while place and lowest[at, place - 1] > candidate:
        lowest[at, place] = lowest[at, place - 1]
        place -= 1
    lowest[at, place] = candidate
    return True


@kernel
def _sweep(
    ids: Numbers,
    is_probe: NDArray[np.bool_],
    groups: Numbers,
    ranks: Numbers,
    weights: Numbers,
    counts: Numbers,
    partners: Numbers,
) -> None:
    size = ranks.max() + 2
    owner = np.full(size, -1)  # the group whose points a node holds, so that no node needs clearing
    totals, lowest = np.zeros(size, np.int64), np.empty((size, KEPT), np.int64)
    for event in range(len(ids)):
        row, group, node = ids[event], groups[event], ranks[event]
        if is_probe[event]:
            while node:
                if owner[node] == group:
                    counts[row] += totals[node]
                    for place in range(KEPT):
                        if not _offer(partners, row, lowest[node, place]):
                            break
                node &= node - 1
            continue
        node += 1
        while node < size:
            if owner[node] != group:
                owner[node], totals[node] = group, 0
                lowest[node] = NONE
            totals[node] += weights[row]
            _offer(lowest, node, row)
            node += node & -node


@kernel
def _try_pairs(
    ids: Numbers,
    is_probe: NDArray[np.bool_],
    groups: Numbers,
    ranks: Numbers,
    is_order: NDArray[np.bool_],
    weights: Numbers,
    counts: Numbers,
    partners: Numbers,
) -> None:
    """In each group the points come first."""
    start = end = 0
    for event in range(len(ids)):
        if groups[event] != groups[start]:
            start = event
        if not is_probe[event]:
            end = event + 1
            continue
        for point in range(start, end):
            for at in range(len(is_order)):
                if ranks[point, at] == ranks[event, at] or (is_order[at] and ranks[point, at] > ranks[event, at]):
                    break
            else:
                counts[ids[event]] += weights[ids[point]]
                _offer(partners, ids[event], ids[point])
