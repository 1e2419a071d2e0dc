"""Texts as sparse TF-IDF vectors of their tokens, and the nearest of each by cosine, through an inverted index."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.records import kernels
from pumice.matching.records.kernels import Ints, Starts, Weights
from pumice.values.codes import dense_codes

_LEAST_PART = 2000  # places that are worth handing to a thread


def in_parts(function: Callable[..., NDArray[Any]], *arrays: NDArray[Any]) -> NDArray[Any]:
    """A kernel that treats each place by itself, on every core."""
    count = min(4 * pl.thread_pool_size(), len(arrays[0]) // _LEAST_PART + 1)
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return np.concatenate(list(threads.map(function, *(np.array_split(each, count) for each in arrays))))


@dataclass(frozen=True)
class Vectors:
    starts: Starts
    tokens: Ints  # numbered from the rarest
    weights: Weights

    @classmethod
    def of(cls, height: int, parts: Sequence[tuple[pl.DataFrame, float]], codes: Sequence[Ints] = ()) -> Self:
        """From frames of `row` and `token` in row order, each with the weight of its tokens. Each row has length 1.

        With `codes`, a frame's rows are distinct values, and these say which each row has: -1 for none.
        """
        codes = codes or [np.arange(height, dtype=np.int32)] * len(parts)
        sizes = [
            np.bincount(part["row"], minlength=own.max(initial=-1) + 1)
            for (part, _), own in zip(parts, codes, strict=True)
        ]
        entries, offset, room = np.empty((height, len(parts)), np.int32), 0, 0
        for at, (own, size) in enumerate(zip(codes, sizes, strict=True)):
            entries[:, at] = np.where(own < 0, -1, own + offset)
            offset, room = offset + len(size), room + int(np.append(size, 0)[own].sum())
        starts = np.cumsum(np.concatenate([[0], *sizes]))
        tokens = dense_codes(pl.concat(part["token"] for part, _ in parts)).astype(np.int32) - 1
        holders = kernels.holders_of(entries, starts, tokens, int(tokens.max(initial=-1)) + 1)
        ranks = (pl.Series(holders).rank("ordinal") - 1).to_numpy().astype(np.int32)
        weights = np.repeat([weight for _, weight in parts], [part.height for part, _ in parts])
        weights = (weights * np.log1p(height / holders.clip(1))[tokens]).astype(np.float32)
        return cls(*kernels.assembled(entries, starts, ranks[tokens], weights, room))

    def unweighted(self) -> Self:
        """For these, `cosines` counts the tokens in common."""
        return replace(self, weights=np.ones_like(self.weights))

    def within(self, blocks: NDArray[np.int64]) -> Self:
        """The same weights, with tokens of each block's own, so that a row's nearest are of its block."""
        if not blocks.any():
            return self
        rows = np.repeat(np.arange(len(blocks)), np.diff(self.starts))
        tokens = pl.Series(self.tokens.astype(np.int64) << 32 | blocks[rows]).rank("dense") - 1
        return replace(self, tokens=tokens.to_numpy().astype(np.int32))

    def cosines(self, left: Ints, right: Ints) -> Weights:
        return in_parts(lambda a, b: kernels.dot_products(a, b, self.starts, self.tokens, self.weights), left, right)

    def nearest(self, rows: range, among: range, k: int, budget: int, least: float = 0.0) -> tuple[Ints, Ints]:
        """Pairs of each row and its k nearest."""
        rows_of = self.starts, self.tokens, self.weights
        index = *rows_of, *kernels.inverted(among.start, among.stop, *rows_of, int(self.tokens.max(initial=0)) + 1)
        asked = np.arange(rows.start, rows.stop, dtype=np.int32)
        found = in_parts(lambda part: kernels.nearest(part, *index, k, budget, least), asked).ravel()
        return np.repeat(asked, k)[found >= 0], found[found >= 0]
