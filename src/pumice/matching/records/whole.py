"""Comparisons of whole records, wherever their words stand: how alike they are, and whether their numbers conflict."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import polars as pl

from pumice.matching.fellegi_sunter import UNKNOWN, Levels
from pumice.matching.records import kernels
from pumice.matching.records.columns import PHRASE, Column, coded
from pumice.matching.records.kernels import Ints, Weights
from pumice.matching.records.vectors import Vectors, in_parts
from pumice.matching.tokens import GRAM_LETTERS, grams_of, words_of
from pumice.values.splicing import bytes_of

_MOST_LETTERS = 6_000_000  # for retrieval by letters as well as words
_SHORT, _SLIP = 8, 0.8  # words of a record that is also compared letter by letter; the least likeness of a slip
_CODE, _SEARCHED = 5, 1000  # characters of a code that few share by chance, and of a record that is searched for it
LONG = 25  # words of a description, whose numbers are too many to name anything
_ALL_DIFFER, _SOME_DIFFER, _ONE_HAS_MORE, _SAME, SHARED_CODE = range(5)  # the levels of Numbers


def record_vectors(columns: Sequence[Column]) -> Vectors:
    """Words count wherever they stand, so swapped fields still meet. A long text counts less for each word."""
    by_letters = (
        sum(each.values.str.len_bytes().clip(0, GRAM_LETTERS).to_numpy() @ each.counts for each in columns)
        < _MOST_LETTERS
    )
    parts, codes = list[tuple[pl.DataFrame, float]](), list[Ints]()
    for each in columns:
        values, weight = each.values, min(1.0, 6 / each.words)
        own = [(words_of(values if each.is_wordy else values.str.replace_all(" ", "", literal=True)), weight)]
        if by_letters and each.kind not in ("number", "time"):
            own.append((grams_of(values).with_columns(token="#" + pl.col("token")), 0.8 * weight))
        elif each.words > PHRASE and each.is_wordy:
            own.append((values.to_frame("token").with_row_index("row"), weight))
        parts, codes = parts + own, codes + [each.codes] * len(own)
    return Vectors.of(len(codes[0]), parts, codes)


def _joined(columns: Sequence[Column]) -> pl.Series:
    texts = (pl.lit(each.cells()) for each in columns)
    return pl.select(pl.concat_str(texts, separator=" ", ignore_nulls=True).replace("", None)).to_series()


class Likeness:
    """The cosine of two records, cut at `bounds`."""

    name = "(whole record)"

    def __init__(self, columns: Sequence[Column], vectors: Vectors, bounds: Sequence[float]) -> None:
        self.columns, self.vectors, self.bounds = columns, vectors, bounds
        self.labels = (f"under {bounds[0]:.0%} alike", *(f"{bound:.0%} alike" for bound in bounds))
        self.words = sum(each.words * int(each.counts.sum()) for each in columns) / len(columns[0].codes)
        self._short = Column("", "text", *coded(_joined(columns))) if self.words < _SHORT else None

    def values(self, left: Ints, right: Ints) -> Weights:
        cosines = self.vectors.cosines(left, right)
        if self._short:
            ours, theirs = self._short.codes[left], self._short.codes[right]
            filled = (ours >= 0) & (theirs >= 0)
            spelled = self._short.spelled(ours[filled], theirs[filled])
            cosines[filled] = np.maximum(cosines[filled], spelled * (spelled >= _SLIP))
        return cosines

    def levels(self, left: Ints, right: Ints) -> Levels:
        return np.digitize(self.values(left, right), self.bounds).astype(np.int8)


class Numbers:
    """Volume 1 and volume 2, or two models of one make, differ in little but a word with digits."""

    name = "(numbers in the text)"
    labels = "all differ", "some differ", "one has more", "the same", "share a long code"

    def __init__(self, columns: Sequence[Column]) -> None:
        self._columns = [each for each in columns if each.is_wordy or len(columns) < 3]

    @cached_property
    def _texts(self) -> tuple[np.ndarray, ...]:
        """Each record's words with digits, and all its text."""
        named = _joined([each for each in self._columns if each.words < LONG] or self._columns)
        codes = named.str.extract_all("[^ ]*[0-9][^ ]*").list.head(LONG).list.join(" ")
        return *bytes_of(codes + " "), *bytes_of(_joined(self._columns).str.head(_SEARCHED) + " ")

    def levels(self, left: Ints, right: Ints) -> Levels:
        if not self._columns:
            return np.full(len(left), UNKNOWN, np.int8)
        ways, texts = ((left, right), (right, left)), self._texts  # before the threads, or each would work them out
        ours, theirs = (in_parts(lambda a, b: kernels.words_found(a, b, *texts), *way).T for way in ways)
        lacking, longest = (ours[0] > 0) * 1 + (theirs[0] > 0), np.maximum(ours[1], theirs[1])
        cases = {
            UNKNOWN: (longest == 0) & (lacking < 2),
            _ALL_DIFFER: longest == 0,
            SHARED_CODE: (longest >= _CODE) & (lacking < 2),
            _SOME_DIFFER: lacking == 2,
            _ONE_HAS_MORE: lacking == 1,
        }
        return np.select(list(cases.values()), list(cases), _SAME).astype(np.int8)
