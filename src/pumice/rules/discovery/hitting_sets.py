"""The minimal sets of vertices that hit every edge, or all but a budget of their weight.

This is MMCS (Murakami and Uno, 2014). For dependencies the edges are the columns on which two rows differ, and only a
sample of them is given: each hitting set is tried on the table, and a pair of rows that refutes it becomes a new edge,
as in FDHits (Bleifuß, Papenbrock, Bläsius, Schirneck and Naumann, 2024).
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import inlined, kernel
from pumice.rules.discovery.partitions import Small, refine, whole_partition
from pumice.values.bits import ONE, Words, bit, lowest, ones

Weights = NDArray[np.int64]
DEEPEST = 40
_DONE, _CUT, _FULL, _STOPPED = range(4)
_WINDOW = 48  # uncovered edges that are compared, to branch on few vertices
_NEW_EDGES = 16  # taken from one refuted set


@dataclass(frozen=True)
class Sets:
    members: NDArray[np.int32]  # of all the sets, each in rising order
    sizes: NDArray[np.int32]
    work: int
    cut: bool = False  # larger sets were left out
    stopped: bool = False  # the bound on sets or on work was met


@dataclass(frozen=True)
class Bounds:
    size: int = DEEPEST
    sets: int = 2_000_000
    work: int = 30_000_000_000  # words and rows looked at: about a minute


def hitting_sets(
    edges: Words,
    weights: Weights,
    rivals: Words,
    allowed: Words,
    bounds: Bounds,
    budget: int = 0,
    table: tuple[Small, Small] | None = None,
) -> Sets:
    """`rivals` has, for each vertex, those that no set may hold with it. `table` is the codes, and the right side's."""
    codes, target = table or (np.empty((0, 0), np.int32), np.empty(0, np.int32))
    work = 0
    while True:
        room = np.zeros((len(edges) + (max(2048, len(edges)) if table else 0), edges.shape[1]), np.uint64)
        room[: len(edges)] = edges
        limits = min(bounds.size, DEEPEST, len(rivals)), bounds.sets, bounds.work - work
        status, members, sizes, count, spent = _search(
            room, len(edges), weights, rivals, allowed, budget, *limits, codes, target
        )
        work += spent
        if status != _FULL:
            return Sets(members, sizes, work, status == _CUT, status == _STOPPED)
        edges = minimal_edges(by_size(room[:count]))


def by_size(edges: Words) -> Words:
    return edges[np.argsort(np.bitwise_count(edges).sum(axis=1), kind="stable")]


@kernel
def minimal_edges(edges: Words) -> Words:
    """Of edges in order of size, those with no other inside them."""
    kept, count = np.empty_like(edges), 0
    for edge in range(len(edges)):
        for earlier in range(count):
            for word in range(edges.shape[1]):
                if kept[earlier, word] & ~edges[edge, word]:
                    break
            else:
                break
        else:
            for word in range(edges.shape[1]):
                kept[count, word] = edges[edge, word]
            count += 1
    return kept[:count]


@inlined
def _enter(edges: Words, edge: int, occurs: Words, uncovered: Words, depth: int) -> None:
    for word in range(edges.shape[1]):
        left = edges[edge, word]
        while left:
            occurs[64 * word + lowest(left), edge >> 6] |= bit(edge)
            left &= left - ONE
    for level in range(depth + 1):
        uncovered[level, edge >> 6] |= bit(edge)


@inlined
def _weight(edges: Words, words: int, weights: Weights, enough: int) -> int:
    total = 0
    for word in range(words):
        left = edges[word]
        while left and total <= enough:
            total += weights[64 * word + lowest(left)]
            left &= left - ONE
    return total


@kernel
def _branching(
    edges: Words, uncovered: Words, weights: Weights, budget: int, free: Words, branch: Words, window: Small
) -> int:
    """Put in `branch` few free vertices of which one is needed. Gives the edges looked at; -1 if none is needed."""
    seen = total = 0
    for word in range(len(uncovered)):
        left = uncovered[word]
        while left and (seen < _WINDOW or total <= 2 * budget):
            window[seen] = 64 * word + lowest(left)
            total += weights[window[seen]] if budget else 1
            seen, left = seen + 1, left & (left - ONE)
        if left:
            break
    if total <= budget:
        return -1
    for word in range(len(branch)):
        branch[word] = 0
    inside = looked = 0
    while True:  # edges that outweigh the budget together cannot all be missed
        best, best_gain, remaining = -1, -1.0, 0
        looked += seen
        for at in range(seen):
            edge, more = window[at], 0
            for word in range(len(branch)):
                more += ones(edges[edge, word] & free[word] & ~branch[word])
            weight = min(weights[edge], budget + 1 - inside) if budget else 1
            if not more:
                inside += weight
                if inside > budget:
                    return looked
                continue
            window[remaining], remaining = edge, remaining + 1
            if weight > best_gain * more:
                best, best_gain = edge, weight / more
        for word in range(len(branch)):
            branch[word] |= edges[best, word] & free[word]
        if not budget:
            return looked
        seen = remaining


@kernel
def _refuting(rows: Small, starts: Small, groups: int, codes: Small, target: Small, allowed: Words, new: Words) -> int:
    """Fill `new` with the differences of rows that share a group and differ on the target. Gives their number."""
    count = 0
    for group in range(groups):
        for at in range(starts[group] + 1, starts[group + 1]):
            one, other = rows[at - 1], rows[at]
            if target[one] != target[other]:
                for column in range(len(codes)):
                    if codes[column, one] != codes[column, other]:
                        new[count, column >> 6] |= bit(column) & allowed[column >> 6]
                count += 1
                break
        if count == _NEW_EDGES:
            break
    return count


@kernel
def _search(
    edges: Words,
    count: int,
    weights: Weights,
    rivals: Words,
    allowed: Words,
    budget: int,
    deepest: int,
    most_sets: int,
    most_work: int,
    codes: Small,
    target: Small,
) -> tuple[int, Small, Small, int, int]:
    width, room = edges.shape[1], len(edges) // 64 + 1
    occurs, uncovered = np.zeros((len(rivals), room), np.uint64), np.zeros((deepest + 1, room), np.uint64)
    critical = np.zeros((deepest + 1, deepest + 1, room), np.uint64)  # the edges that only one member hits
    free, branch = np.zeros((deepest + 1, width), np.uint64), np.zeros((deepest + 1, width), np.uint64)
    path, window = np.zeros(deepest + 1, np.int32), np.empty(len(edges) + 1, np.int32)
    members, sizes = np.empty(most_sets * deepest + 1, np.int32), np.empty(most_sets + 1, np.int32)
    rows, starts, groups, tally = whole_partition(len(target), deepest, len(target))
    for edge in range(count):
        _enter(edges, edge, occurs, uncovered, 0)
    for word in range(width):
        free[0, word] = allowed[word]
    status, entering = _DONE, True
    depth = refined = found = filled = work = 0
    while depth >= 0:
        words = count // 64 + 1
        if entering:
            entering = False
            looked = _branching(edges, uncovered[depth, :words], weights, budget, free[depth], branch[depth], window)
            work += 20 + 2 * looked * width
            if looked < 0 and len(target):
                while refined < depth:
                    work += 4 * starts[refined, groups[refined]]
                    refine(rows, starts, groups, refined, codes[path[refined]], tally)
                    refined += 1
                if count + _NEW_EDGES > len(edges):
                    status = _FULL
                    break
                added = _refuting(rows[depth], starts[depth], groups[depth], codes, target, allowed, edges[count:])
                for edge in range(count, count + added):
                    _enter(edges, edge, occurs, uncovered, depth)
                count, entering = count + added, added > 0
                if entering:
                    continue
            if work > most_work or (looked < 0 and found == most_sets):
                status = _STOPPED
                break
            if looked < 0:
                slack = budget - _weight(uncovered[depth], words, weights, budget) if budget else -1
                for member in range(depth if budget else 0):
                    if _weight(critical[depth, member], words, weights, slack) <= slack:
                        break
                else:
                    for member in range(depth):  # sorted as they go in
                        place = filled + member
                        while place > filled and members[place - 1] > path[member]:
                            members[place], place = members[place - 1], place - 1
                        members[place] = path[member]
                    sizes[found], found, filled = depth, found + 1, filled + depth
                depth -= 1
                continue
            for word in range(width):
                free[depth, word] &= ~branch[depth, word]
        vertex = -1
        for word in range(width):
            if branch[depth, word]:
                vertex = 64 * word + lowest(branch[depth, word])
                branch[depth, word] ^= bit(vertex)
                break
        if vertex < 0 or depth == deepest:
            status = _CUT if vertex >= 0 else status
            depth -= 1
            continue
        for member in range(depth):
            work += words
            still = np.uint64(0)
            for word in range(words):
                critical[depth + 1, member, word] = critical[depth, member, word] & ~occurs[vertex, word]
                still |= critical[depth + 1, member, word]
            if not still:
                break
        else:
            for word in range(words):
                critical[depth + 1, depth, word] = uncovered[depth, word] & occurs[vertex, word]
                uncovered[depth + 1, word] = uncovered[depth, word] & ~occurs[vertex, word]
            for word in range(width):
                free[depth + 1, word] = free[depth, word] & ~rivals[vertex, word]
            free[depth, vertex >> 6] |= bit(vertex)
            path[depth], refined = vertex, min(refined, depth)
            depth, entering = depth + 1, True
    return status, members[:filled].copy(), sizes[:found].copy(), count, work
