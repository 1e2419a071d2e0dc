"""How far two records agree on a column, in levels, and how often strangers agree that far."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from pumice.matching.fellegi_sunter import UNKNOWN, Levels
from pumice.matching.records import kernels
from pumice.matching.records.kernels import Ints, Weights
from pumice.matching.records.vectors import Vectors, grams_of, in_parts, plain_text, words_of
from pumice.values.codes import dense_codes
from pumice.values.missing import may_mean_missing

LEVELS = "different", "faintly alike", "somewhat alike", "alike", "very close", "equal"
EQUAL = len(LEVELS) - 1
_BOUNDS = 0.2, 0.4, 0.6, 0.78
_CATEGORY, _CHECKED = 4, 50_000  # rows for each value; rows that are looked at
_FOLLOWER = 0.1
_MOST_GRAMS = 4_000_000


def is_row_id(cells: pl.Series) -> bool:
    """A serial number, perhaps with a prefix: neighbours' numbers are close, and say nothing."""
    if cells.has_nulls() or cells.n_unique() < len(cells) or len(cells) < 3:
        return False
    numbers = cells.str.extract("([0-9]{1,18})[^0-9]*$").cast(pl.Int64)
    is_dense = not numbers.has_nulls() and numbers.max() - numbers.min() < 10 * len(cells)  # type: ignore[operator]
    return bool(is_dense) and cells.str.replace_all("[0-9]+", "").n_unique() == 1


class Column:
    def __init__(self, name: str, cells: pl.Series) -> None:
        self.name, self.text = name, plain_text(cells.set(may_mean_missing(cells), None))
        self.codes = dense_codes(self.text).astype(np.int32) - 1
        self.values = self.text.drop_nulls().unique(maintain_order=True)
        self.counts = np.bincount(self.codes + 1, minlength=1)[1:]
        self.words = int(self.text.str.count_matches(" ", literal=True).sum()) / max(self.text.count(), 1) + 1

    @cached_property
    def is_code(self) -> bool:
        """Digits in groups, such as a date or a phone number. A group alone says little."""
        return bool(self.values.str.contains("^[0-9 ]+$").sum() >= 0.8 * len(self.values))

    @cached_property
    def _bytes(self) -> tuple[kernels.Starts, np.ndarray]:
        bare = self.values.str.replace_all(" ", "", literal=True).str.head(64)
        starts = np.cumsum(np.append(0, bare.str.len_bytes().to_numpy()), dtype=np.int64)
        return starts, np.frombuffer(bare.str.join("").cast(pl.Binary).item(), np.uint8)

    @cached_property
    def _vectors(self) -> Vectors:
        has_room = self.values.str.len_bytes().clip(0, 120).sum() < _MOST_GRAMS
        return Vectors.of(len(self.values), [(words_of(self.values), 1.0), *[(grams_of(self.values), 0.5)] * has_room])

    def _likeness(self, ours: Ints, theirs: Ints) -> Weights:
        starts, text = self._bytes
        lengths = np.diff(starts).clip(0, 64)
        longer = np.maximum(lengths[ours], lengths[theirs])
        edits = in_parts(lambda a, b: kernels.edit_distances(a, b, starts, text), ours, theirs)
        # Any two short texts have some letters in common, and one slip is close in all but the shortest.
        spelled = np.where((edits <= 1) & (longer > 3), 0.9, (1 - edits / longer) ** 1.7).astype(np.float32)
        if self.words < 1.5 or self.is_code:
            return spelled
        return np.asarray(np.maximum(spelled * (longer < 48), self._vectors.cosines(ours, theirs)))

    def levels(self, left: Ints, right: Ints) -> Levels:
        ours, theirs = self.codes[left], self.codes[right]
        levels = np.where((ours < 0) | (theirs < 0), UNKNOWN, EQUAL).astype(np.int8)
        differing = np.flatnonzero((ours != theirs) & (levels == EQUAL))
        levels[differing] = np.digitize(self._likeness(ours[differing], theirs[differing]), _BOUNDS)
        return levels


def own_shares(columns: Sequence[Column]) -> list[float]:
    """For each column, how much of what it says is its own. A full name and its parts must not all count in full."""
    step = len(columns[0].text) // 2000 + 1
    parts = [words_of(each.text.gather_every(step)).unique().with_columns(column=at) for at, each in enumerate(columns)]
    words = pl.concat(parts).filter(pl.col("token").str.len_chars() > 2)
    shares = dict(
        words.with_columns(own=1 / pl.len().over("row", "token")).group_by("column").agg(pl.mean("own")).rows()
    )
    followers = _followers(columns)
    return [_FOLLOWER if at in followers else round(shares.get(at, 1.0), 2) for at in range(len(columns))]


def _followers(columns: Sequence[Column]) -> set[int]:
    """The columns that a category decides, as a product does its price. Rows of one product agree on them all."""
    codes, found = [each.codes[:_CHECKED] for each in columns], set[int]()
    for at in sorted(range(len(columns)), key=lambda at: -len(columns[at].values)):
        if at in found or not _CATEGORY * len(columns[at].values) <= columns[at].counts.sum():
            continue
        order = np.argsort(codes[at], kind="stable")
        is_pair = (np.diff(codes[at][order]) == 0) & (codes[at][order[1:]] >= 0)
        ours, theirs = order[:-1][is_pair], order[1:][is_pair]
        for other, own in enumerate(codes):
            is_filled = (own[ours] >= 0) & (own[theirs] >= 0)
            agree = (own[ours] == own[theirs])[is_filled]
            if other != at and len(agree) >= 10 and agree.mean() >= 0.9:
                found.add(other)
    return found
