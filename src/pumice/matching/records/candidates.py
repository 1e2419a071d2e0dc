"""Blocking: pairs of each record and its nearest, and of its neighbours under keys that the model suggests."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import Model
from pumice.matching.records.columns import EQUAL, Column
from pumice.matching.records.kernels import Ints
from pumice.matching.records.vectors import Vectors
from pumice.values.hashes import scrambled

Pairs = tuple[Ints, Ints]  # the earlier row is on the left
_READS = 15 * 10**7  # of the index, in all
_LEAST = 0.2  # cosine; in a large table, every row has strangers that are as like it
_LARGE = 200_000  # rows, from which each gets fewer candidates
_NEAREST, _NEAREST_IF_LARGE = 10, 4
_BUDGETS = 100, 20_000  # the least and the most of _READS that go to one row
_KEYS = 8
_WINDOW = 2  # the next rows with its key that a row is paired with
_DRAWS = 12  # pairs between two clusters
_STRANGERS = 0.3  # that a key may propose for each row


def keys_of(left: Ints, right: Ints) -> NDArray[np.int64]:
    return np.asarray(np.minimum(left, right).astype(np.int64) << 32 | np.maximum(left, right))


def distinct_pairs(*parts: Pairs) -> Pairs:
    keys = pl.Series(np.concatenate([keys_of(*each) for each in parts])).sort().to_numpy()
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return (keys >> 32).astype(np.int32), (keys & 0xFFFFFFFF).astype(np.int32)


def without(pairs: Pairs, others: Pairs) -> Pairs:
    if not len(known := np.sort(keys_of(*others))):
        return pairs
    keys = keys_of(*pairs)
    is_new = known[np.searchsorted(known, keys).clip(0, len(known) - 1)] != keys
    return pairs[0][is_new], pairs[1][is_new]


def retrieved(vectors: Vectors, searches: Sequence[tuple[range, range]]) -> Pairs:
    """Each search is of some rows among others."""
    height = len(vectors.starts) - 1
    k, least = (_NEAREST, 0.0) if height < _LARGE else (_NEAREST_IF_LARGE, _LEAST)
    budget = int(np.clip(_READS // height, *_BUDGETS))
    return distinct_pairs(*(vectors.nearest(rows, among, k, budget, least) for rows, among in searches))


def learned_keys(columns: Sequence[Column], model: Model) -> list[tuple[Column, Column]]:
    """Two columns on which many duplicates agree and few strangers do. Each key covers what the others miss."""
    rates = {at: [each.m[EQUAL], each.u[EQUAL]] for at, each in enumerate(model.comparisons) if each.weight > 0.5}
    sharp = [
        (a, b) for a, b in combinations(rates, 2) if rates[a][1] * rates[b][1] * len(columns[0].codes) < _STRANGERS
    ]
    keys: list[tuple[Column, Column]] = []
    while sharp and len(keys) < _KEYS:
        sharp.remove(best := max(sharp, key=lambda key: rates[key[0]][0] * rates[key[1]][0]))
        keys.append((columns[best[0]], columns[best[1]]))
        for at in best:
            rates[at][0] /= 2
    return keys


def sharing(key: tuple[Column, Column]) -> Pairs:
    """Each row and the next few with its key, so that a common key costs no more than a rare one."""
    rows = np.flatnonzero((key[0].codes >= 0) & (key[1].codes >= 0)).astype(np.int32)
    joint = pl.DataFrame({"key": key[0].codes[rows].astype(np.int64) << 32 | key[1].codes[rows], "row": rows})
    codes, rows = (each.to_numpy() for each in joint.sort("key", "row"))
    firsts = ((np.flatnonzero(codes[gap:] == codes[:-gap]), gap) for gap in range(1, _WINDOW + 1))
    return distinct_pairs(*((rows[at], rows[at + gap]) for at, gap in firsts))


def across(clusters: Ints, left: Ints, right: Ints) -> Pairs:
    """Some pairs, drawn by hash, from each two clusters that one of the given pairs lies between."""
    sizes, members = np.bincount(clusters), np.argsort(clusters, kind="stable").astype(np.int32)
    starts, is_between = np.cumsum(sizes) - sizes, clusters[left] != clusters[right]
    ends = [
        np.repeat(each, _DRAWS) for each in distinct_pairs((clusters[left[is_between]], clusters[right[is_between]]))
    ]
    draws = np.split(scrambled(np.arange(2 * len(ends[0]), dtype=np.uint64)) >> np.uint64(32), 2)
    ours, theirs = (
        members[starts[own] + draw.astype(np.int64) % sizes[own]] for own, draw in zip(ends, draws, strict=True)
    )
    return distinct_pairs((ours, theirs))
