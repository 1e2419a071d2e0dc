"""From rows to their distinct texts, and from the pairs of those back to pairs of rows."""

from collections.abc import Sequence

import numpy as np
import polars as pl

from pumice.matching.neighbourhoods import Texts, TooManyPairs, neighbourhood_join, retrieval, sorted_neighbourhood
from pumice.model.errors import InputError

Search = tuple[str, int, Sequence[str]]  # the method, its window and its passes


def row_pairs(
    rows: pl.DataFrame, has_sides: bool, distance: int | None, similarity: float, search: Search, limit: int
) -> pl.DataFrame:
    """`left`, `right`, `distance` and `similarity`, in order, for rows of `place`, `text`, `block` and `is_right`."""
    distinct = rows.group_by("text", "block", "is_right", maintain_order=True).agg("place", count=pl.len())
    texts = Texts.of(distinct, distance, similarity, has_sides)
    counts = texts.frame["count"].to_numpy().astype(np.int64)
    repeated = np.flatnonzero((counts > 1) & (not has_sides))
    try:
        pairs = _found(texts, search, limit - int(counts[repeated] @ (counts[repeated] - 1)) // 2)
    except TooManyPairs:
        text, count = texts.frame.select("text", "count").row(int(counts.argmax()))
        cause = f" {count:,} rows have {text[:40]!r}: merge or remove equal rows first." * (count**2 > limit // 10)
        raise InputError(
            f"More than {limit:,} pairs match.{cause} Allow fewer edits, add block=, or raise limit=."
        ) from None
    earlier, later, edits = np.concatenate([pairs, np.column_stack([repeated, repeated, 0 * repeated])]).T
    places, is_turned = texts.frame["place"], texts.frame["is_right"].to_numpy()[earlier]
    left, right = np.where(is_turned, [later, earlier], [earlier, later])
    found = pl.DataFrame(
        {
            "left": places.gather(left),
            "right": places.gather(right),
            "distance": edits,
            "similarity": np.round(1 - edits / texts.lengths[later], 4),
        }
    )
    found = found.explode("left").explode("right")
    if not has_sides:
        ends = "left", "right"
        found = found.filter((pl.col("distance") > 0) | (pl.col("left") < pl.col("right")))
        found = found.with_columns(left=pl.min_horizontal(ends), right=pl.max_horizontal(ends))
    return found.sort("left", "right")


def _found(texts: Texts, search: Search, limit: int) -> np.ndarray:
    method, window, passes = search
    if limit < 0:
        raise TooManyPairs
    if method == "sorted":
        return sorted_neighbourhood(texts, limit, window, passes)
    return retrieval(texts, limit, window) if method == "retrieval" else neighbourhood_join(texts, limit)
