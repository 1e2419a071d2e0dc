"""Every minimal set of columns that determines another exactly. A key determines the row's number."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from pumice.model.compiling import kernel
from pumice.rules.discovery.hitting_sets import Bounds, Sets, by_size, hitting_sets, minimal_edges
from pumice.rules.discovery.partitions import Small
from pumice.values.bits import Words, bit, packed

_ALL_PAIRS = 200_000_000  # comparisons of cells; up to this, every pair of rows gives its edge
_SAMPLED_PAIRS = 100_000
_TOGETHER = 8  # right sides that are searched at once, with equal shares of the bounds


def exact_determinants(codes: Small, lefts: int, rights: list[int], bounds: Bounds) -> Iterator[tuple[int, Sets]]:
    """For each right side in turn, its left sides among the first `lefts` columns. Ends early at a bound."""
    width, height = codes.shape
    complete = height * (height - 1) // 2 * (width + 50) <= _ALL_PAIRS
    pairs = np.triu_indices(height, 1) if complete else _neighbours(codes[:lefts])
    differences = _differences(np.ascontiguousarray(codes.T), pairs[0].astype(np.int64), pairs[1].astype(np.int64))
    differences = by_size(pl.DataFrame(differences, orient="row").unique(maintain_order=True).to_numpy(order="c"))
    no_rivals = np.zeros((width, differences.shape[1]), np.uint64)

    def search(share: Bounds, right: int) -> Sets:
        allowed = packed(((np.arange(width) < lefts) & (np.arange(width) != right))[None])[0]
        edges = minimal_edges(differences[differences[:, right >> 6] >> np.uint64(right & 63) & 1 > 0] & allowed)
        table = None if complete else (codes, codes[right])
        return hitting_sets(edges, np.empty(0, np.int64), no_rivals, allowed, share, table=table)

    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        for start in range(0, len(rights), _TOGETHER):
            batch = rights[start : start + _TOGETHER]
            share = replace(bounds, sets=bounds.sets // len(batch), work=bounds.work // len(batch))
            for right, sets in zip(batch, threads.map(partial(search, share), batch), strict=True):
                bounds = replace(bounds, sets=bounds.sets - len(sets.sizes), work=max(0, bounds.work - sets.work))
                yield right, sets
            if bounds.sets < _TOGETHER or not bounds.work:
                return


def _neighbours(codes: Small) -> tuple[Small, Small]:
    """Pairs of rows that have much in common: next to each other, in orders that start at different columns."""
    width, height = codes.shape
    orders = min(width, 8)
    rows = np.arange(height) if height <= _SAMPLED_PAIRS else np.arange(0, height, height // _SAMPLED_PAIRS)
    sample = pl.DataFrame(codes[:, rows], orient="col").with_columns(row=rows)
    names = sample.columns[:-1]
    starts = (turn * width // orders for turn in range(orders))
    sequences = [sample.sort((names[at:] + names[:at])[:20], maintain_order=True)["row"].to_numpy() for at in starts]
    step = max(1, len(rows) * orders // _SAMPLED_PAIRS)
    return np.concatenate([each[:-1:step] for each in sequences]), np.concatenate([each[1::step] for each in sequences])


@kernel
def _differences(rows: Small, ones: Small, others: Small) -> Words:
    width = rows.shape[1]
    found = np.zeros((len(ones), (width + 63) // 64), np.uint64)
    for pair in range(len(ones)):
        one, other = rows[ones[pair]], rows[others[pair]]
        for word in range(found.shape[1]):
            differing = np.uint64(0)
            for column in range(64 * word, min(width, 64 * word + 64)):
                differing |= bit(column) * np.uint64(one[column] != other[column])
            found[pair, word] = differing
    return found
