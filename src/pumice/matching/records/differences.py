"""Whether two records differ by accident or on purpose.

A copy has slips, short forms and gaps. A sibling, such as another model of one make, has another word or number.
"""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from pumice.matching.fellegi_sunter import UNKNOWN, Levels
from pumice.matching.records.columns import Column
from pumice.matching.records.kernels import Ints
from pumice.matching.records.kinds import LEGAL_FORMS
from pumice.matching.records.whole import LONG

Flags = NDArray[np.bool_]
OTHER, MORE, SLIP, SAME = range(4)
_SPELLED, _TWICE = 4, 8  # letters of a word that can have one slip, and two
_LONG_CODE, _ONE_EDIT = 7, 0.9  # characters of a code that has few neighbours; the likeness of one


class Differences:
    """The gravest difference of two records."""

    name = "(sibling rows)"
    labels = "another word or number", "more words", "slips or gaps", "equal"

    def __init__(self, columns: Sequence[Column]) -> None:
        self.columns = columns
        # A thing that has a name keeps it when its price changes, or its description is worded anew.
        is_named = any(each.is_wordy and not each.has_few_values for each in columns)
        passing = (each for each in columns if (each.is_incidental or each.is_measure) and not each.has_few_values)
        self._passing = {*(passing if is_named else ()), *(each for each in columns if each.words >= LONG)}

    def levels(self, left: Ints, right: Ints) -> Levels:
        levels = np.full(len(left), SAME, np.int8)
        for each in self.columns:
            at = np.flatnonzero((levels > OTHER) & (each.codes[left] != each.codes[right]))
            own = SLIP if each in self._passing else differences(each, left[at], right[at])[0]
            levels[at] = np.minimum(levels[at], np.where(own == UNKNOWN, SLIP, own))
        return levels


def differences(column: Column, left: Ints, right: Ints) -> tuple[Levels, Flags]:
    """For each pair, how its cells differ, and whether a word is misspelt."""
    ours, theirs = column.codes[left], column.codes[right]
    levels = np.select([(ours < 0) | (theirs < 0), ours == theirs], [UNKNOWN, SAME], OTHER).astype(np.int8)
    slips = np.zeros(len(left), np.bool_)
    at = np.flatnonzero(levels == OTHER)
    if column.kind in ("code", "phone") or (column.kind == "date" and not column.is_measure):
        is_long = column.values.gather(ours[at]).str.len_chars().to_numpy() >= _LONG_CODE
        levels[at[is_long & (column.spelled(ours[at], theirs[at]) >= _ONE_EDIT)]] = SLIP
    elif column.is_wordy and len(at):
        texts = pl.DataFrame({"a": column.values.gather(ours[at]), "b": column.values.gather(theirs[at])})
        if column.kind == "company":  # a firm's legal form is often guessed
            texts = texts.select(pl.all().str.replace_all(rf" (?:{'|'.join(LEGAL_FORMS.values())})\b", ""))
        levels[at], slips[at] = _by_words(texts.with_row_index("pair"), column)
    return levels, slips


def _by_words(texts: pl.DataFrame, column: Column) -> tuple[Levels, Flags]:
    def has(words: pl.DataFrame) -> Flags:
        return np.bincount(words["pair"], minlength=texts.height) > 0

    ours, theirs = _lacking(texts, "a", "b"), _lacking(texts, "b", "a")
    alike = _alike(ours.drop("is_inside").join(theirs.drop("is_inside"), on="pair"), column)
    a, b = (
        words.filter(~pl.col("is_inside")).join(alike, on=["pair", side], how="anti").rename({side: "word"})
        for words, side in ((ours, "a"), (theirs, "b"))
    )
    has_number = has(pl.concat([a, b]).filter(pl.col("word").str.contains("[0-9]")))
    levels = np.select([has_number | (has(a) & has(b)), has(a) | has(b)], [OTHER, MORE], SLIP)
    return levels.astype(np.int8), has(alike.filter("is_slip"))


def _lacking(texts: pl.DataFrame, own: str, other: str) -> pl.DataFrame:
    """The words of one side that the other lacks, and whether it has them with other spaces."""
    word, joined = pl.col(own), pl.col(other).str.replace_all(" ", "", literal=True)
    lacking = word.str.split(" ").list.head(LONG).list.set_difference(pl.col(other).str.split(" "))
    words = texts.filter(word.str.replace_all(" ", "", literal=True) != joined).with_columns(lacking, joined)
    is_inside = pl.col(other).str.contains(word, literal=True) & (word.str.len_chars() >= _SPELLED)
    return words.explode(own).drop_nulls().select("pair", own, is_inside=is_inside)


def _alike(words: pl.DataFrame, column: Column) -> pl.DataFrame:
    """Of the words `a` and `b`, those that are one but for a slip or a short form. Model codes have neither."""
    both = pl.col("a", "b")
    words = words.filter(~pl.any_horizontal(both.str.contains("[0-9]")))
    edits = pl.lit(pl.Series(cpdist(words["a"].to_list(), words["b"].to_list(), scorer=OSA.distance)))
    longer, shorter = pl.max_horizontal(both.str.len_chars()), pl.min_horizontal(both.str.len_chars())
    is_short_form = (edits == longer - shorter) & (pl.col("a").str.head(1) == pl.col("b").str.head(1))
    words = words.with_columns(is_slip=edits <= 1 + (shorter >= _TWICE), is_short_form=is_short_form)
    lone = pl.sum_horizontal(both.is_in(column.lone_words.implode()))
    # Among words of three letters, Al is a slip for a common Ale, but XL is none for XXL if others have both.
    return words.filter(
        pl.when(longer >= _SPELLED)
        .then(pl.col("is_slip") | pl.col("is_short_form"))
        .otherwise(pl.col("is_slip") & (longer == _SPELLED - 1) & (lone == 1))
    )
