"""The pairs of texts within an edit distance: AJAX's match, apart from the three algorithms that can run it.

The exact neighbourhood join is Pass-Join (Li, Deng, Wang and Feng) with a letter left out between segments, so that a
swap of neighbours, like any other edit, spoils only one. The other two test only some pairs, and may miss others.
"""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching import edit_kernels
from pumice.matching.edit_kernels import Ints, Letters, Starts
from pumice.matching.records.vectors import Vectors, in_parts
from pumice.matching.tokens import grams_of

_BATCHES = 64  # each is a fair sample of the texts, so the first ones foretell the size of the result
_SURE = 4  # times its share of the limit that one batch may find; several may find a little over theirs
_SAMPLE = 256  # pairs of texts of one length that show which places tell texts apart
_RETRIEVAL_BUDGET = 1000  # entries of the index that one text may read
_SORT_KEYS = {
    "forward": pl.col("text"),
    "backward": pl.col("text").str.reverse(),
    "letters": pl.col("text").str.split("").list.sort().list.join(""),
}


class TooManyPairs(Exception):
    """More pairs of rows match than the limit allows."""


@dataclass(frozen=True)
class Texts:
    """Distinct texts, shortest first, and the edits that a pair of them may differ by."""

    frame: pl.DataFrame  # `text`, its `block`, `is_right` for those of a second table, and the `count` of its rows
    reach: Ints  # by the length of the longer text
    has_sides: bool  # whether a pair needs a text of each table

    @classmethod
    def of(cls, frame: pl.DataFrame, distance: int | None, similarity: float = 0, has_sides: bool = False) -> Self:
        ordered = frame.sort(pl.col("text").str.len_chars(), maintain_order=True)
        lengths = np.arange(len(ordered["text"][-1]) + 1 if ordered.height else 1)
        reach = np.floor(lengths * (1 - similarity) + 1e-9)  # 10 * (1 - 0.9) is a hair under 1
        return cls(ordered, np.minimum(reach, lengths if distance is None else distance).astype(np.int32), has_sides)

    @cached_property
    def lengths(self) -> Starts:
        return self.frame["text"].str.len_chars().to_numpy().astype(np.int64)

    @cached_property
    def spelled(self) -> tuple[Starts, Letters]:
        joined = self.frame["text"].str.join("").item().encode("utf-32-le")
        return np.append(0, np.cumsum(self.lengths)), np.frombuffer(joined, np.uint32)

    @cached_property
    def sides(self) -> tuple[Starts, Starts]:
        """The group that each text is in, and the one that its matches must be in."""
        groups = self.frame["block"].to_numpy().astype(np.int64) * 2 + self.frame["is_right"].to_numpy()
        return groups, groups ^ int(self.has_sides)

    def check_size(self, pairs: Ints, limit: float) -> int:
        """The pairs of rows that pairs of texts stand for."""
        counts = self.frame["count"].to_numpy().astype(np.int64)
        if (size := int(counts[pairs[:, 0]] @ counts[pairs[:, 1]])) > limit:
            raise TooManyPairs
        return size


def neighbourhood_join(texts: Texts, limit: int) -> Ints:
    """Every pair within reach, as rows of the earlier text, the later one and their distance."""
    (starts, letters), count = texts.spelled, texts.frame.height
    plans, cuts = _segments(texts)
    bags = edit_kernels.bags(starts, letters)
    lists, holders = edit_kernels.segment_index(starts, letters, texts.sides[0], plans, cuts)
    known = (starts, letters, bags), texts.sides, (texts.reach, plans, cuts), (lists, holders, bags[holders])

    def batch(first: int) -> Ints:
        asked, room = np.arange(first, count, _BATCHES, dtype=np.int32), count // 4 + 1
        while len(found := edit_kernels.neighbours(asked, *known, room)) == room:
            if room > (most := min(limit, _SURE * limit // _BATCHES + count)):
                raise TooManyPairs
            room = min(16 * room, most + 1)
        return found

    parts, size = [], 0
    with ThreadPoolExecutor(pl.thread_pool_size()) as threads:
        try:
            for done, found in enumerate(threads.map(batch, range(_BATCHES))):
                size += texts.check_size(found, limit - size)
                parts.append(found)
                if sum(map(len, parts)) > (_SURE + 1.25 * done) * limit / _BATCHES + count:
                    raise TooManyPairs
        finally:
            threads.shutdown(cancel_futures=True)
    return np.concatenate(parts)


def _segments(texts: Texts) -> tuple[Starts, Starts]:
    """Where each length's segments start in the list of all, and that list of starts and ends."""
    starts, letters = texts.spelled
    counts, cuts = np.zeros(len(texts.reach) + 1, np.int64), [np.zeros((0, 2), np.int64)]
    for length, first, count in zip(*np.unique(texts.lengths, return_index=True, return_counts=True), strict=True):
        most = int(texts.reach[length])
        if length <= 2 * most or count <= most**2:  # too short to cut, or too few to be worth it
            cuts.append(np.zeros((1, 2), np.int64))
        else:
            cuts.append(_even_cuts(letters[starts[first] : starts[first + count]].reshape(count, length), most + 1))
        counts[length + 1] = len(cuts[-1])
    return np.cumsum(counts), np.concatenate(cuts)


def _even_cuts(texts: Letters, count: int) -> Starts:
    """Segments that say equally much, so that none is only a part that many share, such as @example.com."""
    ours, theirs = np.random.default_rng(0).integers(len(texts), size=(2, _SAMPLE))
    same = texts[ours] == texts[theirs]
    was_same = np.column_stack([np.ones(_SAMPLE, np.bool_), same[:, :-1]])
    said = np.cumsum(np.log((was_same.sum(0) + 2) / ((same & was_same).sum(0) + 1)))
    gaps = np.searchsorted(said, said[-1] * np.arange(1, count) / count)
    least = 2 * np.arange(1, count) - 1  # each segment needs a letter
    gaps = np.maximum.accumulate((gaps - least).clip(0, len(said) - 2 * count + 1)) + least
    return np.column_stack([np.append(0, gaps + 1), np.append(gaps, len(said))])


def sorted_neighbourhood(texts: Texts, limit: int, window: int, passes: Sequence[str]) -> Ints:
    """The pairs within reach that some pass sorts at most `window` apart (Hernández and Stolfo)."""
    return _within_reach(texts, limit, _in_windows(texts, window, passes))


def _in_windows(texts: Texts, window: int, passes: Sequence[str]) -> Iterator[tuple[Ints, Ints]]:
    for name in passes:
        keys = pl.arg_sort_by("block", _SORT_KEYS[name], "text", "is_right")
        order = texts.frame.select(keys).to_series().to_numpy().astype(np.int32)
        yield from ((order[:-apart], order[apart:]) for apart in range(1, min(window + 1, len(order))))


def retrieval(texts: Texts, limit: int, window: int) -> Ints:
    """The pairs within reach among each text's `window` nearest by TF-IDF of three letters."""
    frame = texts.frame.with_row_index().sort("is_right", maintain_order=True)
    grams = grams_of(frame["text"].str.to_lowercase())
    blocks = frame["block"].cast(pl.String).gather(grams["row"])
    vectors = Vectors.of(frame.height, [(grams.with_columns(token=blocks + " " + grams["token"]), 1.0)])
    left = range(frame.height - int(frame["is_right"].sum()))
    right, places = range(left.stop, frame.height) if texts.has_sides else left, frame["index"].to_numpy()
    found = vectors.nearest(left, right, min(window, len(right)), _RETRIEVAL_BUDGET) if left and right else None
    nearest = [(places[found[0]].astype(np.int32), places[found[1]].astype(np.int32))] if found else []
    return _within_reach(texts, limit, chain(nearest, _in_windows(texts, 1, ["forward"])))  # never miss equal texts


def _within_reach(texts: Texts, limit: int, candidates: Iterator[tuple[Ints, Ints]]) -> Ints:
    (groups, sought), parts = texts.sides, [np.zeros((0, 3), np.int32)]
    spelled, longest = texts.spelled, len(texts.reach)
    for ours, theirs in candidates:
        allowed: NDArray[np.bool_] = sought[ours] == groups[theirs]
        earlier, later = np.minimum(ours, theirs)[allowed], np.maximum(ours, theirs)[allowed]
        most = texts.reach[texts.lengths[later]]
        found = in_parts(lambda a, b, k: edit_kernels.distances(a, b, k, *spelled, longest), earlier, later, most)
        parts.append(np.column_stack([earlier, later, found])[found <= most])
        texts.check_size(parts[-1], limit)
    pairs = np.concatenate(parts)
    pairs = pairs[np.unique(pairs[:, 0].astype(np.int64) << 32 | pairs[:, 1], return_index=True)[1]]
    texts.check_size(pairs, limit)
    return pairs
