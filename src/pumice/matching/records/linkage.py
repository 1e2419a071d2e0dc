"""From scored pairs to decisions, greedily and the likeliest first: average linkage, and a one-to-one assignment."""

import numpy as np
from numpy.typing import NDArray

from pumice.matching.records.kernels import Ints, Starts, Weights
from pumice.model.compiling import kernel

LENIENCE = 0.85  # below 1, since many pairs of two large clusters have too little in common to tell


@kernel
def average_linkage(
    count: int, left: Ints, right: Ints, chances: Weights, least: float, known: Ints | None = None, wary: bool = False
) -> Ints:
    """Each row's cluster, named by one of its rows. Pairs come likeliest first.

    A pair joins two clusters if their scored pairs are a match on average, so one link does not make a chain. The
    first rows may be in `known` clusters, which can grow but never join each other. If `wary`, two clusters need
    about a pair for each row of the smaller.
    """
    starts = np.zeros(count + 1, np.int64)
    for at in range(len(left)):
        starts[left[at] + 1] += 1
        starts[right[at] + 1] += 1
    starts = np.cumsum(starts)
    filled, pairs = starts[:-1].copy(), np.empty(2 * len(left), np.int32)
    for at in range(len(left)):
        for row in left[at], right[at]:
            pairs[filled[row]] = at
            filled[row] += 1
    clusters, following, sizes = np.arange(count).astype(np.int32), np.arange(count), np.ones(count, np.int32)
    is_known = np.zeros(count, np.bool_)
    if known is not None:
        order = np.argsort(known, kind="mergesort")
        for at, row in enumerate(order):
            if at and known[order[at - 1]] == known[row]:
                _absorb(clusters[order[at - 1]], row, clusters, following, sizes)
            is_known[row] = True
    for at in range(len(left)):
        if chances[at] < least:
            break
        small, large = clusters[left[at]], clusters[right[at]]
        if small == large or (is_known[small] and is_known[large]):
            continue
        if sizes[small] > sizes[large]:
            small, large = large, small
        total, seen, row = 0.0, 0, small
        for _ in range(sizes[small]):
            for pair in pairs[starts[row] : starts[row + 1]]:
                if clusters[left[pair] + right[pair] - row] == large:
                    total, seen = total + chances[pair], seen + 1
            row = following[row]
        if total >= least * max(seen, wary * sizes[small]) ** LENIENCE:
            _absorb(large, small, clusters, following, sizes)
            is_known[large] |= is_known[small]
    return clusters


@kernel
def _absorb(large: int, small: int, clusters: Ints, following: Starts, sizes: Ints) -> None:
    """A cluster's rows follow each other in a ring."""
    row = small
    for _ in range(sizes[small]):
        clusters[row], row = large, following[row]
    following[small], following[large] = following[large], following[small]
    sizes[large] += sizes[small]


@kernel
def one_to_one(count: int, left: Ints, right: Ints) -> NDArray[np.bool_]:
    """Which pairs are taken if each, in turn, is taken while both its rows are free."""
    is_taken, is_used = np.zeros(len(left), np.bool_), np.zeros(count, np.bool_)
    for at in range(len(left)):
        if not is_used[left[at]] and not is_used[right[at]]:
            is_taken[at] = is_used[left[at]] = is_used[right[at]] = True
    return is_taken
