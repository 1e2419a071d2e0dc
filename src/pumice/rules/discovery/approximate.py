"""Every minimal set of columns that determines another once a few rows are taken away: the g3 error.

The measure is Kivinen and Mannila's, and the stripped partitions are those of TANE (Huhtala and others, 1999).

The sets are visited depth first, in an order that puts every subset before its supersets. So a set needs one
refinement of its parent's partition, and is tried only on the right sides that none of its subsets determines.
"""

from collections.abc import Iterator

import numpy as np

from pumice.model.compiling import kernel
from pumice.rules.discovery.hitting_sets import DEEPEST, Bounds, Sets
from pumice.rules.discovery.partitions import Small, dissenters, refine, whole_partition
from pumice.values.bits import ONE, Words, bit, lowest, packed
from pumice.values.hashes import scrambled

_MOST_WORDS = 1 << 22  # of the sets that are remembered


def approximate_determinants(
    codes: Small, lefts: int, rights: list[int], bounds: Bounds, budget: int
) -> Iterator[tuple[int, Sets]]:
    """For each right side, its left sides among the first `lefts` columns, with `budget` rows to spare."""
    wanted = packed(np.isin(np.arange(len(codes)), rights)[None])[0]
    hashes = scrambled(np.arange(lefts, dtype=np.uint64))
    deepest = min(bounds.size, DEEPEST, lefts)
    found, work, cut, stopped = _walk(codes, hashes, wanted, budget, deepest, bounds.sets, bounds.work)
    for right in rights:
        own = found[found[:, 0] == right, 1:]
        own = np.sort(np.where(own < 0, lefts, own), axis=1)
        yield right, Sets(own[own < lefts], (own < lefts).sum(axis=1, dtype=np.int32), work, cut, stopped)


@kernel
def _walk(
    codes: Small, hashes: Words, wanted: Words, budget: int, deepest: int, most_sets: int, most_work: int
) -> tuple[Small, int, bool, bool]:
    """A line for each dependency: its right side, then its left, padded with -1."""
    lefts, width = len(hashes), len(wanted)
    rows, starts, sizes, tally = whole_partition(codes.shape[1], deepest, int(codes.max()))
    found = np.empty((most_sets + len(codes), deepest + 1), np.int32)
    still_open = np.empty((_MOST_WORDS // width, width), np.uint64)  # the right sides that a set leaves to supersets
    ranks, nodes = np.empty(len(still_open), np.int64), {np.uint64(0): 0}
    path, keys = np.full(deepest + 1, -1, np.int32), np.zeros(deepest + 1, np.uint64)
    for word in range(width):
        still_open[0, word] = wanted[word]
    depth = count = node = work = 0
    cut = False
    while True:
        groups, any_open = sizes[depth], np.uint64(0)
        for word in range(width):
            left = still_open[node, word]
            while left:
                right, left = 64 * word + lowest(left), left & (left - ONE)
                work += 4 * budget + 8
                if dissenters(rows[depth], starts[depth], groups, codes[right], tally[0], budget) <= budget:
                    still_open[node, word] ^= bit(right)
                    found[count, 0] = right
                    for at in range(deepest):
                        found[count, at + 1] = path[at] if at < depth else -1
                    count += 1
            any_open |= still_open[node, word]
        if count >= most_sets or work > most_work or node + 2 >= len(still_open):
            return found[:count], work, cut, True
        if any_open:
            ranks[node], nodes[keys[depth]] = starts[depth, groups] - groups, node
            node += 1
        cut = cut or bool(any_open > 0 and depth == deepest < lefts)
        path[depth] = -1 if any_open and depth < deepest else lefts
        while True:  # on to the next set that is worth a visit; a child adds a column below its parent's last
            path[depth] += 1
            column = path[depth]
            if column >= (path[depth - 1] if depth else lefts):
                if not depth:
                    return found[:count], work, cut, False
                depth -= 1
                continue
            key, any_open, least_rank = keys[depth] ^ hashes[column], np.uint64(0), 1 << 62
            for word in range(width):
                still_open[node, word] = wanted[word]
            for at in range(depth + 1):
                work += 20
                if key ^ hashes[path[at]] not in nodes:
                    break
                subset = nodes[key ^ hashes[path[at]]]
                least_rank = min(least_rank, ranks[subset])
                for word in range(width):
                    still_open[node, word] &= still_open[subset, word]
                still_open[node, path[at] >> 6] &= ~bit(path[at])
            else:
                for word in range(width):
                    any_open |= still_open[node, word]
            if any_open:
                work += 4 * starts[depth, sizes[depth]]
                refine(rows, starts, sizes, depth, codes[column], tally)
                # A column that splits no group adds nothing, to this set or to any above it.
                if starts[depth + 1, sizes[depth + 1]] - sizes[depth + 1] < least_rank:
                    depth += 1
                    keys[depth] = key
                    break
