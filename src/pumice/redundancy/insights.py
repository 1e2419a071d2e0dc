"""What is reported and never removed: associated columns, those that say nothing of a target, and repeated records.

Columns are compared by mutual information, less what a shuffle of one of them gives: that much is chance.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pumice.model.table import cells_of
from pumice.values.codes import Codes, dense_codes
from pumice.values.hashes import scrambled

_STRONG = 0.8
_ROWS, _COMPARISONS, _WIDEST, _SHOWN = 20_000, 10**8, 300, 30
_SHUFFLES = 19  # to beat them all is a permutation test at the 5% level
_BINS = 20


@dataclass(frozen=True)
class Association:
    column: str
    other: str
    strength: float  # their mutual information, beyond chance, as a share of what they hold


@dataclass(frozen=True)
class SourceLevel:
    source: str
    records: int
    repeated: int  # records that it had already given
    confirmed: int  # of its distinct records, those that another source gives too

    @property
    def level(self) -> float:
        return self.repeated / self.records

    @property
    def reputation(self) -> float:
        return self.confirmed / (self.records - self.repeated)


def _entropy(codes: Codes) -> float:
    counts = np.bincount(codes) if codes.max() < 20 * len(codes) else np.unique(codes, return_counts=True)[1]
    shares = counts[counts > 0] / len(codes)
    return float(-(shares * np.log2(shares)).sum())


def _coarse(cells: pl.Series) -> Codes:
    """Numbers by their size, since each may come only once; text by its value."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.count() >= 0.95 * cells.count() and numbers.n_unique() > max(_BINS, len(cells) / 20):
        return (numbers.rank("min") * _BINS // len(cells) + 1).fill_null(0).to_numpy().astype(np.int64)
    return dense_codes(cells)


def _joint(one: Codes, other: Codes) -> float:
    return _entropy(one * (other.max() + 1) + other)


def _shuffle(height: int, turn: int) -> Codes:
    return np.argsort(scrambled(np.arange(height, dtype=np.uint64) + np.uint64(turn * height)))


def associations(sample: pl.DataFrame, names: Sequence[str]) -> list[Association]:
    """The strongest, by adjusted mutual information."""
    names = names[:_WIDEST]
    rows = sample.gather_every(sample.height // min(max(_COMPARISONS // max(len(names), 1) ** 2, 500), _ROWS) + 1)
    codes = {name: _coarse(cells_of(rows, name)) for name in names} if rows.height >= _BINS else {}
    held = {name: _entropy(each) for name, each in codes.items() if 1 < len(np.unique(each)) <= rows.height / 3}
    found, order = [], _shuffle(rows.height, 0)
    for at, one in enumerate(ranked := sorted(held, key=held.__getitem__)):
        for other in ranked[at + 1 :]:
            mean = (held[one] + held[other]) / 2
            if held[one] < _STRONG * mean:  # what they share is no more than the smaller holds
                break
            if (shared := 2 * mean - _joint(codes[one], codes[other])) >= _STRONG * mean:
                chance = 2 * mean - _joint(codes[one], codes[other][order])
                found += [Association(one, other, (shared - chance) / (mean - chance))] if mean > chance else []
    return sorted((each for each in found if each.strength >= _STRONG), key=lambda each: -each.strength)[:_SHOWN]


def unrelated_to(target: str, sample: pl.DataFrame, names: Sequence[str]) -> list[str]:
    """The columns that alone say no more of the target than they do when shuffled, give or take 1% of it."""
    rows = sample.gather_every(sample.height // _ROWS + 1)
    wanted = _coarse(cells_of(rows, target))
    shuffled = [wanted[_shuffle(rows.height, turn)] for turn in range(_SHUFFLES)]
    slack = 0.01 * _entropy(wanted) if rows.height else 0
    columns = ((name, _coarse(cells_of(rows, name))) for name in names if name != target and rows.height)
    return [
        name
        for name, codes in columns
        if any(_joint(codes, each) <= _joint(codes, wanted) + slack for each in shuffled)
    ]


def record_digests(cells: pl.DataFrame) -> pl.Series:
    """One for each row, whatever the order of the columns and whichever empty ones the block has."""
    digests = np.zeros(cells.height, np.uint64)
    for name in cells.columns:
        own = cells_of(cells, name)
        digests += scrambled(own.hash().to_numpy() ^ pl.Series([name]).hash().to_numpy()) * own.is_not_null().to_numpy()
    return pl.Series("record", digests)


def source_levels(records: Iterable[pl.DataFrame]) -> list[SourceLevel]:
    """From blocks of each `record`'s digest and its `source`."""
    counts = pl.concat(block.group_by("source", "record").len() for block in records).group_by("source", "record").sum()
    levels = counts.with_columns(shared=pl.len().over("record") > 1).group_by("source")
    rows = levels.agg(pl.sum("len"), repeated=pl.sum("len") - pl.len(), confirmed=pl.sum("shared")).sort("source")
    return [SourceLevel(*row) for row in rows.rows()]
