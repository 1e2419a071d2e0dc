"""Telling whether the pairs that a fitted model likes are copies, or only the most alike rows of a table without any.

EM always finds a likest class. If it is one of copies, most of its pairs repeat what names a thing, or have a slip.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from pumice.matching.fellegi_sunter import Comparison, Model
from pumice.matching.records.candidates import Pairs
from pumice.matching.records.columns import Column
from pumice.matching.records.differences import MORE, SAME, SLIP, Differences, Flags, differences
from pumice.matching.records.kernels import Ints
from pumice.matching.records.scoring import Answers, Scorer
from pumice.matching.records.whole import LONG, SHARED_CODE, Numbers
from pumice.model.table import ROW, cells_of
from pumice.profiling.columns import profile_column
from pumice.profiling.logs import log_signs

_SCORED, _READ = 50_000, 2000  # pairs that are scored, and likely ones whose words are compared
_LIKELY = -1  # bits
_MANY = 0.25  # of the likely pairs; a few copies look like siblings too
_TOGETHER = 0.75  # combinations of words for each thing, which a few categories do not reach
_TYPED = 0.1  # of the likely pairs with a cell that is only misspelt, which no machine writes


def without_siblings(
    scorer: Scorer, columns: Sequence[Column], pairs: Pairs, said: Answers, head: pl.DataFrame
) -> Scorer:
    """The scorer, with a rival class for siblings if they are what it has found. `head` has the table's first rows."""
    step = len(pairs[0]) // _SCORED + 1
    left, right = (each[pairs[1] % step == 0] for each in pairs)
    if not (is_likely := scorer.bits(left, right) > _LIKELY).any():
        return scorer
    things = len(columns[0].codes) - step * len(np.unique(right[is_likely]))
    names = [each for each in columns if _names_things(each, things)]
    left, right = (each[is_likely][:: is_likely.sum() // _READ + 1] for each in (left, right))
    has_slip, is_typed, repeats_name = np.zeros((3, len(left)), np.bool_)
    for each in (each for each in columns if each.words < LONG):
        levels, slips = differences(each, left, right)
        has_slip |= slips
        is_typed |= slips & (levels == SLIP)
        repeats_name |= (levels >= (MORE if each.is_wordy else SAME)) & (each in names)
    whole = Differences(columns)
    is_sibling, most = ~has_slip & ~repeats_name, max(_MANY, (~has_slip).mean() / 2)
    if is_sibling.mean() > most:  # the other signs cost a pass over every row
        is_sibling &= (whole.levels(left, right) < SLIP) & ~_repeat_words(columns, left, right, things)
        is_sibling &= Numbers(columns).levels(left, right) != SHARED_CODE
    if is_typed.mean() < _TYPED and _is_log(columns, names, head):
        least = SAME
    elif is_sibling.mean() > most:
        least = SLIP
    else:
        return scorer
    against = said.is_match[whole.levels(said.left, said.right) < least]
    if 2 * against.sum() > len(against):  # the user takes such rows for one
        return scorer
    barred = tuple(float(level < least) for level in range(len(whole.labels)))
    return replace(scorer, rivals=(*scorer.rivals, Model((Comparison(barred, (1.0,) * len(barred)),), 1.0)))


def _names_things(column: Column, things: int) -> bool:
    if column.is_personal or column.is_measure:
        return column.is_personal
    if column.kind == "code":  # a port or a count has many values too, but strangers often share one
        return 3 * int(column.counts.sum()) ** 2 >= 2 * things * int(column.counts @ column.counts)
    return 2 * len(column.values) >= things


def _repeat_words(columns: Sequence[Column], left: Ints, right: Ints, things: int) -> Flags:
    """Whether pairs are equal in all columns of words, if those name things together, as a first and a last name."""
    words = pl.DataFrame({str(at): each.codes for at, each in enumerate(columns) if each.is_wordy})
    if not words.width or (hashes := words.hash_rows()).n_unique() < _TOGETHER * things:
        return np.zeros(len(left), np.bool_)
    return (hashes.gather(left) == hashes.gather(right)).to_numpy()


def _is_log(columns: Sequence[Column], names: Sequence[Column], head: pl.DataFrame) -> bool:
    """A list of customers can have a clock and a source too, but a log's rows have no names of their own."""
    if any(each.kind in ("name", "company", "address", "phone") for each in names):
        return False
    cells = {each.name: cells_of(head, each.name).alias("value") for each in columns}
    profiles = [profile_column(name, own.value_counts(), own) for name, own in cells.items()]
    return log_signs(profiles, head.with_row_index(ROW)) is not None
