"""Frequent itemsets, as a prefix tree.

Items are numbered from the rarest. The baskets that hold an item make a small table of their own, in which Eclat
intersects bitmaps of the commoner items. So the work splits by first item, across threads or across passes over a disk.
"""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.compiling import kernel
from pumice.model.errors import InputError
from pumice.values.bits import bit, ones

Small = NDArray[np.int32]
Numbers = NDArray[np.int64]
MOST_ITEMSETS = 20_000_000
_LONGEST = 25  # an itemset of this size has more subsets than the limit
_BYTES_AN_ITEM = 12
_SHARES = 8  # of a pass's first items; not the number of threads, on which no result may depend


@dataclass(frozen=True)
class Baskets:
    items: Small  # of all the baskets, each basket's in rising order
    ends: Numbers

    def holding(self, first: int, end: int) -> Baskets:
        """Those with an item in the range, without the items below it."""
        owners = np.repeat(np.arange(len(self.ends)), np.diff(self.ends, prepend=0))
        wanted = np.zeros(len(self.ends), np.bool_)
        wanted[owners[(first <= self.items) & (self.items < end)]] = True
        kept = wanted[owners] & (self.items >= first)
        return Baskets(self.items[kept], np.cumsum(np.bincount(owners[kept], minlength=len(wanted))[wanted]))


@dataclass(frozen=True)
class Tree:
    """Node 0 is the empty set. Each other is its parent's set and one more item, and follows its parent."""

    parents: Small
    items: Small
    counts: Small
    sizes: Small

    def members(self, nodes: Numbers, size: int) -> Small:
        """A line of items, in rising order, for each of some nodes of one size."""
        found = np.empty((len(nodes), size), np.int32)
        for place in reversed(range(size)):
            found[:, place], nodes = self.items[nodes], self.parents[nodes]  # type: ignore[assignment]
        return found


def frequent_itemsets(
    blocks: Callable[[], Iterable[Baskets]], height: int, counts: Numbers, least: int, longest: int, memory: int
) -> Tree:
    """`blocks` gives all the baskets each time it is called. `counts` has each item's."""
    parts, total = [np.array([[0, -1, height, 0]], np.int32)], 1
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        for first, end in _passes(blocks, len(counts), memory):
            baskets = _joined(block if end - first == len(counts) else block.holding(first, end) for block in blocks())
            places = _places(baskets.items, baskets.ends, first, end)
            room, depth = MOST_ITEMSETS + 1 - total, min(longest, _LONGEST)
            mine = partial(_mine, baskets.items, *places, first, len(counts), least, depth, room, _SHARES)
            for nodes in threads.map(mine, range(_SHARES)):
                nodes[:, 0] = np.where(nodes[:, 0] < 0, 0, nodes[:, 0] + total)
                parts.append(nodes)
                if (total := total + len(nodes)) > MOST_ITEMSETS:
                    threads.shutdown(cancel_futures=True)
                    raise InputError(
                        f"There are over {MOST_ITEMSETS:,} frequent itemsets. Raise --min-support, or give --max-size."
                    )
    return Tree(*np.ascontiguousarray(np.concatenate(parts).T))


def _passes(blocks: Callable[[], Iterable[Baskets]], items: int, memory: int) -> Iterator[tuple[int, int]]:
    """Ranges of first items whose baskets fit in memory together."""
    if sum(len(block.items) for block in blocks()) * _BYTES_AN_ITEM <= memory:
        yield 0, items
        return
    loads = np.zeros(items)
    for block in blocks():
        rests = np.repeat(block.ends, np.diff(block.ends, prepend=0)) - np.arange(len(block.items))
        loads += np.bincount(block.items, rests, items)
    passes = np.cumsum(loads * _BYTES_AN_ITEM) // max(memory, 1)
    firsts = np.flatnonzero(np.diff(passes, prepend=-1)).tolist()
    yield from zip(firsts, [*firsts[1:], items], strict=False)


def _joined(blocks: Iterable[Baskets]) -> Baskets:
    parts = list(blocks)
    before = np.cumsum([0, *(len(part.items) for part in parts)])
    ends = [part.ends + offset for part, offset in zip(parts, before, strict=False)]
    return Baskets(np.concatenate([part.items for part in parts]), np.concatenate(ends))


@kernel
def _places(items: Small, ends: Numbers, first: int, end: int) -> tuple[NDArray[np.uint32], Numbers]:
    """For each item of a range, where the rest of each of its baskets starts and ends."""
    bounds = np.zeros(end - first + 2, np.int64)
    for item in items:
        if item < end:
            bounds[item - first + 2] += 1
    for at in range(2, len(bounds)):
        bounds[at] += bounds[at - 1]
    rests, start = np.empty((bounds[-1], 2), np.uint32), 0
    for stop in ends:
        for at in range(start, stop):
            if items[at] < end:
                place = bounds[items[at] - first + 1]
                rests[place, 0], rests[place, 1] = at + 1, stop
                bounds[items[at] - first + 1] += 1
        start = stop
    return rests, bounds[:-1]


@kernel
def _mine(
    items: Small,
    rests: NDArray[np.uint32],
    bounds: Numbers,
    first: int,
    kinds: int,
    least: int,
    longest: int,
    room: int,
    step: int,
    turn: int,
) -> Small:
    """The nodes under every `step`th first item: parent, item, count and size. It stops when `room` is full."""
    nodes, made = np.empty((room + kinds + 1, 4), np.int32), 0
    tally, lines = np.zeros(kinds, np.int32), np.full(kinds, -1, np.int32)
    cursor, stops = np.zeros(longest + 2, np.int64), np.zeros(longest + 2, np.int64)
    for root in range(turn, len(bounds) - 1, step):
        own, top = rests[bounds[root] : bounds[root + 1]], made
        nodes[top, 0], nodes[top, 1], nodes[top, 2], nodes[top, 3] = -1, first + root, len(own), 1
        made += 1
        for basket in range(len(own) if longest > 1 else 0):
            for at in range(own[basket, 0], own[basket, 1]):
                tally[items[at]] += 1
        count = 0
        for item in range(first + root + 1, kinds):
            lines[item] = -1
            if tally[item] >= least:
                nodes[made, 0], nodes[made, 1], nodes[made, 2], nodes[made, 3] = top, item, tally[item], 2
                lines[item], count, made = count, count + 1, made + 1
            tally[item] = 0
        if made >= room:
            break
        if count < 2 or longest < 3:
            continue
        words, height = len(own) // 64 + 1, count * min(count, longest)
        bitmaps, node_of = np.empty((height, words), np.uint64), np.empty(height, np.int32)
        for line in range(count):
            node_of[line] = top + 1 + line
            for word in range(words):
                bitmaps[line, word] = 0
        for basket in range(len(own)):
            for at in range(own[basket, 0], own[basket, 1]):
                if lines[items[at]] >= 0:
                    bitmaps[lines[items[at]], basket >> 6] |= bit(basket)
        size = 2  # of the sets whose bitmaps end at line stops[size]
        cursor[size], stops[size] = 0, count
        while size > 1 and made < room:
            line, free = cursor[size], stops[size]
            if line + 1 >= free or size == longest:
                size -= 1
                continue
            cursor[size] += 1
            for other in range(line + 1, stops[size]):
                together = 0
                for word in range(words):
                    bitmaps[free, word] = both = bitmaps[line, word] & bitmaps[other, word]
                    together += ones(both)
                if together >= least:
                    nodes[made, 0], nodes[made, 1] = node_of[line], nodes[node_of[other], 1]
                    nodes[made, 2], nodes[made, 3] = together, size + 1
                    node_of[free], free, made = made, free + 1, made + 1
            size += 1
            cursor[size], stops[size] = stops[size - 1], free
        if made >= room:
            break
    return nodes[:made].copy()
