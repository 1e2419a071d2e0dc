"""Where columns are not independent, as Fellegi-Sunter takes them to be: they swap cells, or repeat each other."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl

from pumice.matching.records.columns import Column
from pumice.matching.records.kernels import Ints
from pumice.matching.tokens import words_of

_SWAPS = 3  # pairs with two cells crosswise, which chance does not explain
_SWAP_PAIRS, _SWAP_COLUMNS = 200_000, 30  # that are looked at; each two columns cost a pass over the pairs
_WORD_ROWS, _FOLLOWER_ROWS = 2000, 50_000  # that are looked at
_CATEGORY = 4  # rows for each value
_FOLLOWER = 0.1  # what a column counts for if a category decides it


def find_swaps(columns: Sequence[Column], left: Ints, right: Ints) -> None:
    """Let two columns stand in for each other if likely pairs have their cells crosswise, as first and last names."""
    step = len(left) // _SWAP_PAIRS + 1
    wordy = [each for each in columns if each.is_wordy][:_SWAP_COLUMNS]
    hashes = [[each.cells(rows[::step]).hash().to_numpy() for rows in (left, right)] for each in wordy]
    for (one, (a, b)), (other, (c, d)) in combinations(zip(wordy, hashes, strict=True), 2):
        is_filled = (one.codes[left[::step]] >= 0) & (other.codes[left[::step]] >= 0)
        if ((a == d) & (b == c) & (a != b) & is_filled).sum() >= _SWAPS:
            one.allow_swaps_with(other)
            other.allow_swaps_with(one)


def own_shares(columns: Sequence[Column]) -> list[float]:
    """For each column, how much of what it says is its own. A full name and its parts must not all count in full."""
    step = len(columns[0].codes) // _WORD_ROWS + 1
    parts = [
        words_of(each.cells(slice(None, None, step))).unique().with_columns(column=at)
        for at, each in enumerate(columns)
    ]
    words = pl.concat(parts).filter(pl.col("token").str.len_chars() > 2)
    counts = words.with_columns(holders=pl.len().over("row", "token")).group_by("column", "holders").len()
    own = counts.sort("holders").group_by("column").agg((pl.col("len") / pl.col("holders")).sum() / pl.sum("len"))
    shares, followers = dict(own.rows()), _followers(columns)
    return [_FOLLOWER if at in followers else round(shares.get(at, 1.0), 2) for at in range(len(columns))]


def _followers(columns: Sequence[Column]) -> set[int]:
    """The columns that a category decides, as a product does its price. Rows of one product agree on them all."""
    codes, found = [each.codes[:_FOLLOWER_ROWS] for each in columns], set[int]()
    for at in sorted(range(len(columns)), key=lambda at: -len(columns[at].values)):
        if at in found or _CATEGORY * len(columns[at].values) > columns[at].counts.sum():
            continue
        order = np.argsort(codes[at], kind="stable")
        is_pair = (np.diff(codes[at][order]) == 0) & (codes[at][order[1:]] >= 0)
        ours, theirs = order[:-1][is_pair], order[1:][is_pair]
        for other, own in enumerate(codes):
            is_filled = (own[ours] >= 0) & (own[theirs] >= 0)
            agree = (own[ours] == own[theirs])[is_filled]
            if other != at and len(agree) >= 10 and agree.mean() >= 0.9 and 2 * len(agree) > len(own):
                found.add(other)
    return found
