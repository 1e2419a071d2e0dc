"""Texts as TF-IDF vectors of their words or letters, and the nearest of each."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.records import kernels
from pumice.matching.records.kernels import Ints, Starts, Weights


def plain_text(cells: pl.Series) -> pl.Series:
    """Small letters and digits, with single spaces between words. Null if there are none."""
    text = pl.col("value").str.to_lowercase()
    if cells.str.contains(r"[^\x00-\x7f]").any():
        text = text.str.normalize("NFKD").str.replace_all(r"(\p{Latin})\p{Mn}+", "${1}")
    words = text.str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ").str.strip_chars()
    return cells.to_frame("value").select(pl.when(words != "").then(words)).to_series()


def bytes_of(text: pl.Series) -> tuple[Starts, NDArray[np.uint8]]:
    """Where each text starts, and their bytes end to end."""
    starts = np.cumsum(np.append(0, text.str.len_bytes().fill_null(0).to_numpy()), dtype=np.int64)
    return starts, np.frombuffer(text.str.join("").cast(pl.Binary).item(), np.uint8)


def words_of(text: pl.Series) -> pl.DataFrame:
    """`row` and `token`."""
    return text.str.split(" ").to_frame("token").with_row_index("row").explode("token").drop_nulls()


def grams_of(text: pl.Series, size: int = 3, longest: int = 120) -> pl.DataFrame:
    """Spaces are left out, since a code is written now with a gap and now without."""
    rows = (
        text.str.replace_all(" ", "", literal=True)
        .str.head(longest)
        .to_frame("token")
        .with_row_index("row")
        .drop_nulls()
    )
    places = pl.int_ranges((pl.col("token").str.len_chars().cast(pl.Int32) - size + 1).clip(1), dtype=pl.Int32)
    return rows.with_columns(at=places).explode("at").select("row", pl.col("token").str.slice(pl.col("at"), size))


def in_parts(function: Callable[..., NDArray[Any]], *arrays: NDArray[Any]) -> NDArray[Any]:
    """A kernel that treats each place by itself, on every core."""
    count = min(4 * pl.thread_pool_size(), len(arrays[0]) // 2000 + 1)
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        return np.concatenate(list(threads.map(function, *(np.array_split(each, count) for each in arrays))))


@dataclass(frozen=True)
class Vectors:
    starts: Starts
    tokens: Ints  # numbered from the rarest
    weights: Weights

    @classmethod
    def of(cls, height: int, parts: Sequence[tuple[pl.DataFrame, float]]) -> Self:
        """From frames of `row` and `token`, each with the weight of its tokens. Each row has length 1."""
        entries = pl.concat(part.with_columns(weight=pl.lit(weight, pl.Float32)) for part, weight in parts)
        counts = entries.group_by("token").len().sort("len", "token").with_row_index("number")
        numbered = entries.join(counts.select("token", "number"), "token")
        keys = numbered["row"].to_numpy().astype(np.int64) << 32 | numbered["number"].to_numpy()
        ranked = pl.DataFrame({"key": keys, "weight": numbered["weight"]}).sort("key")
        keys = ranked["key"].to_numpy()
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        rows, tokens = keys[firsts] >> 32, (keys[firsts] & 0xFFFFFFFF).astype(np.int32)
        weights = np.maximum.reduceat(ranked["weight"].to_numpy(), firsts) if len(firsts) else np.zeros(0)
        weights = weights * np.log1p(height / np.bincount(tokens).clip(1))[tokens]
        weights /= np.sqrt(np.bincount(rows, weights**2, height))[rows]
        return cls(np.searchsorted(rows, np.arange(height + 1)), tokens, weights.astype(np.float32))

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

    def nearest(self, rows: range, among: range, k: int, budget: int) -> tuple[Ints, Ints]:
        """Pairs of each row and its k nearest."""
        own = slice(self.starts[among.start], self.starts[among.stop])
        holders = np.repeat(
            np.arange(among.start, among.stop, dtype=np.int32), np.diff(self.starts[among.start : among.stop + 1])
        )
        order = pl.Series(self.tokens[own].astype(np.int64) << 32 | holders).arg_sort().to_numpy()
        lists = np.cumsum(np.append(0, np.bincount(self.tokens[own], minlength=self.tokens.max(initial=0) + 1)))
        index = self.starts, self.tokens, self.weights, lists, holders[order], self.weights[own][order]
        asked = np.arange(rows.start, rows.stop, dtype=np.int32)
        found = in_parts(lambda part: kernels.nearest(part, *index, k, budget), asked).ravel()
        return np.repeat(asked, k)[found >= 0], found[found >= 0]
