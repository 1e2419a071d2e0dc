"""How far two records agree on a column, in levels: the comparison vector of Fellegi-Sunter."""

from functools import cached_property

import numpy as np
import polars as pl

from pumice.matching.fellegi_sunter import UNKNOWN, Levels
from pumice.matching.records import kernels
from pumice.matching.records.kernels import Ints, Weights
from pumice.matching.records.kinds import Kind, comparable_text
from pumice.matching.records.vectors import Vectors, in_parts
from pumice.matching.tokens import GRAM_LETTERS, grams_of, words_of
from pumice.values.codes import dense_codes
from pumice.values.splicing import bytes_of
from pumice.values.types import name_words

LEVELS = "different", "faintly alike", "somewhat alike", "alike", "very close", "equal"
ALIKE, CLOSE, EQUAL = 3, 4, 5
_BOUNDS = 0.2, 0.4, 0.6, 0.78  # the likeness at which each level after the first begins
PHRASE = 1.5  # words in a cell on average, from which a column is compared by words too
_MOST_VALUES = 100_000  # of a column that is searched for stock words
_UNSEEN = 100  # rows that a column of distinct values is taken to have besides its own
_COMMON = 0.005  # of the rows
_MOST_GRAMS = 4_000_000  # in a column; past it only words are compared, to bound memory
_TOGETHER = 10  # likely pairs that show two values to be synonyms
_BIRTH = {"dob", "birth", "born", "birthday", "birthdate"}
GIVEN_NAME = {"first", "given", "forename", "firstname"}


def coded(cells: pl.Series, kind: Kind = "exact") -> tuple[pl.Series, Ints]:
    """The distinct comparable texts, and each cell's place among them or -1. Each is worked out once."""
    codes, firsts = dense_codes(cells), cells.drop_nulls().unique(maintain_order=True)
    text = comparable_text(kind, firsts)
    if text.equals(firsts):
        return text, codes.astype(np.int32) - 1
    return text.drop_nulls().unique(maintain_order=True), np.append(0, dense_codes(text)).astype(np.int32)[codes] - 1


class Column:
    labels = LEVELS

    def __init__(self, name: str, kind: Kind, values: pl.Series, codes: Ints) -> None:
        """Each row's code is its place in `values`, or -1."""
        self.name, self.kind, self.values, self.codes = name, kind, values.alias("value"), codes
        self.counts = np.bincount(codes + 1, minlength=len(values) + 1)[1:]
        spaces = values.str.count_matches(" ", literal=True).to_numpy()
        self.words = float(spaces @ self.counts) / max(int(self.counts.sum()), 1) + 1
        self.has_few_values = bool(10 * len(self.values) < self.counts.sum())
        self.is_category = self.has_few_values and kind != "number"
        # Rows of other values, so that in a tiny table a name is rare. A column that repeats itself gets few.
        self.unseen = _UNSEEN * (max(len(self.values) - 1, 0) / max(int(self.counts.sum()) - 1, 1)) ** 1.5
        self.swaps: dict[str, Ints] = {}  # another column's cells, in this one's codes

    def cells(self, rows: Ints | slice = slice(None)) -> pl.Series:
        return self.values.extend_constant(None, 1).gather(self.codes[rows])

    @property
    def is_wordy(self) -> bool:
        """In a date or a code, a group of digits says little alone."""
        return self.kind in ("text", "name", "company", "address")

    @property
    def is_measure(self) -> bool:
        return self.kind in ("number", "time") or (self.kind == "date" and not name_words(self.name) & _BIRTH)

    @property
    def is_personal(self) -> bool:
        return bool(name_words(self.name) & (_BIRTH | GIVEN_NAME))

    @cached_property
    def is_incidental(self) -> bool:
        """An amount, a time, or a code that no two rows share."""
        is_own_code = (
            self.counts.max(initial=1) == 1 and self.words < PHRASE and self.values.str.contains("[0-9]").all()
        )
        return self.kind in ("number", "time") or bool(is_own_code)

    @cached_property
    def lone_words(self) -> pl.Series:
        """Those that only one value has, as a misspelt one."""
        words = words_of(self.values)["token"]
        return words.filter(words.is_unique())

    @cached_property
    def _bytes(self) -> tuple[kernels.Starts, np.ndarray]:
        return bytes_of(self.values.str.replace_all(" ", "", literal=True).str.head(kernels.COMPARED))

    @cached_property
    def _vectors(self) -> Vectors:
        has_room = self.values.str.len_bytes().clip(0, GRAM_LETTERS).sum() < _MOST_GRAMS
        return Vectors.of(len(self.values), [(words_of(self.values), 1.0), *[(grams_of(self.values), 0.5)] * has_room])

    def spelled(self, ours: Ints, theirs: Ints) -> Weights:
        """How alike two values, given by their codes, are letter by letter."""
        starts, text = self._bytes
        lengths = np.diff(starts).clip(0, kernels.COMPARED)
        longer, shorter = np.maximum(lengths[ours], lengths[theirs]), np.minimum(lengths[ours], lengths[theirs])
        edits = in_parts(lambda a, b: kernels.edit_distances(a, b, starts, text), ours, theirs)
        # Any two short texts have some letters in common, and one slip is close in all but the shortest.
        alike = np.where((edits <= 1) & (longer > 3), 0.9, (1 - edits / longer) ** 1.7).astype(np.float32)
        if self.kind == "name":  # J, Chris and Wm leave letters out, and keep the first
            is_short_form = (edits == longer - shorter) & (text[starts[ours]] == text[starts[theirs]])
            alike = np.maximum(alike, is_short_form * np.where(shorter > 2, 0.65, 0.45), dtype=np.float32)
        return np.asarray(alike * (longer < 48) if self.is_wordy and self.words >= PHRASE else alike)

    def _likeness(self, ours: Ints, theirs: Ints) -> Weights:
        if self.kind == "exact":
            return np.zeros(len(ours), np.float32)
        if self.kind == "number":
            numbers = self.values.cast(pl.Float64, strict=False).to_numpy()
            with np.errstate(all="ignore"):
                gaps = abs(numbers[ours] - numbers[theirs]) / np.maximum(abs(numbers[ours]), abs(numbers[theirs]))
            return np.asarray(np.nan_to_num(1 - 1.2 * np.sqrt(gaps)), np.float32)
        if self.words < PHRASE or not self.is_wordy:
            return self.spelled(ours, theirs)
        return np.asarray(np.maximum(self.spelled(ours, theirs), self._vectors.cosines(ours, theirs)))

    @cached_property
    def _stock_words(self) -> Vectors | None:
        """Each value's common words, if values are put together from few: a make, a colour, a size."""
        if not self.is_wordy or not 2 < self.words < 12 or len(self.values) > _MOST_VALUES:
            return None
        words = words_of(self.values).unique(maintain_order=True)
        is_common = words.select(pl.len().over("token") >= max(4, _COMMON * len(self.values))).to_series()
        if 2 * words["token"].n_unique() > len(self.values) or is_common.sum() < 0.85 * len(is_common):
            return None
        return Vectors.of(len(self.values), [(words.filter(is_common), 1.0)]).unweighted()

    def levels(self, left: Ints, right: Ints) -> Levels:
        ours, theirs = self.codes[left], self.codes[right]
        levels = np.where((ours < 0) | (theirs < 0), UNKNOWN, EQUAL).astype(np.int8)
        differing = np.flatnonzero((ours != theirs) & (levels == EQUAL))
        levels[differing] = np.digitize(self._likeness(ours[differing], theirs[differing]), _BOUNDS)
        if self.is_category:  # two of its common values are two things, however alike they look
            is_common = self.counts >= _COMMON * self.counts.sum()
            levels[differing[is_common[ours[differing]] & is_common[theirs[differing]]]] = 0
        if stock := self._stock_words:  # if each has one that the other lacks, that is no slip
            sizes, ends = np.diff(stock.starts), (ours[differing], theirs[differing])
            variants = differing[np.minimum(sizes[ends[0]], sizes[ends[1]]) > stock.cosines(*ends)]
            levels[variants] = np.minimum(levels[variants], 1)
        for other in self.swaps.values():
            there, back = (other[b[differing]] == own[differing] for own, b in ((ours, right), (theirs, left)))
            levels[differing] = np.maximum(levels[differing], np.where(there & back, CLOSE, (there | back) * ALIKE))
        return levels

    def learn_synonyms(self, left: Ints, right: Ints, side: range) -> None:
        """Take two values of a category for one if likely pairs have them together, as M and male."""
        pairs = pl.DataFrame({"a": self.codes[left], "b": self.codes[right]}).filter(pl.min_horizontal("a", "b") >= 0)
        counts, times = pairs.group_by("a", "b").len(), pl.col("len")
        usual = counts.filter(times >= _TOGETHER, *(times > 0.7 * times.sum().over(end) for end in "ab"))
        same = np.append(np.arange(len(self.values)), -1).astype(np.int32)
        same[usual["b"].to_numpy()] = usual["a"].to_numpy()
        self.codes[side.start :] = same[self.codes[side.start :]]

    def allow_swaps_with(self, other: Column) -> None:
        codes = other.values.replace_strict(self.values, range(len(self.values)), default=-1).to_numpy()
        self.swaps[other.name] = np.append(codes, -1).astype(np.int32)[other.codes]
