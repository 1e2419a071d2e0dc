"""Functional dependencies of one column on another that nearly hold, found in spite of dirty cells.

A dependency's strength is the chance that two rows which share the determinant agree on the dependent, rescaled so
that agreement by luck scores 0: the mu measure of Piatetsky-Shapiro and Matheus. It is estimated for every pair of
columns on a sample, and the best few for each column are then counted on every row.
"""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.engines.local import LocalEngine
from pumice.model.progress import tracked
from pumice.model.table import ROW, cells_of, column

_WEAKEST = 0.5  # a column with three cells in ten damaged still agrees this often
_FEWEST_PAIRS = 8
_DETERMINANTS = 3  # for each column; more seldom add a witness
_MOST_DEPENDENCIES = 400
_COMPARISONS = 10**9  # of cells, over all pairs of columns: about a second


@dataclass(frozen=True)
class Dependency:
    determinant: str
    dependent: str
    strength: float
    # For each `key` and `value` seen together: their `count`, the `size` of the key's group, its commonest value
    # (`winner`) with its `votes`, and whether another value is `tied` with it.
    pairs: pl.DataFrame = field(repr=False, compare=False)

    @cached_property
    def rows(self) -> int:
        """The rows that share their key with another, and so put the dependency to the test."""
        return int(self.pairs.filter(pl.col("size") > 1)["count"].sum())

    @cached_property
    def violations(self) -> int:
        return int(self.pairs.filter(pl.col("value") != pl.col("winner"))["count"].sum())

    @cached_property
    def groups(self) -> pl.DataFrame:
        """A row for each key that has a clear winner."""
        return self.pairs.filter(pl.col("value") == pl.col("winner"), ~pl.col("tied")).drop("value", "count")

    @cached_property
    def seconded(self) -> pl.Series:
        """The values that win a group with two votes or more."""
        return self.groups["winner"].filter(self.groups["votes"] > 1)

    def to_dict(self) -> dict[str, Any]:
        figures = {"rows": self.rows, "violations": self.violations, "strength": round(self.strength, 4)}
        return {"determinant": self.determinant, "dependent": self.dependent, **figures}


def discover_dependencies(engine: LocalEngine, text: pl.LazyFrame, sample: pl.DataFrame) -> list[Dependency]:
    """The dependencies that nearly hold in `text`, strongest first. Empty cells neither support nor break one."""
    candidates = _candidates(sample.drop(ROW))
    proved = (_counted(engine, text, *pair) for pair in tracked(candidates, "Finding rules", engine.progress))
    return sorted((found for found in proved if found.strength >= _WEAKEST), key=_rank)


def _rank(dependency: Dependency) -> float:
    """Strongest first. Of two about as strong, the one that reads better in a reason: short keys, and no amounts."""
    key = pl.col("key")
    awkward = pl.when(key.str.contains(r"^-?[0-9]+\.[0-9]+$")).then(50).otherwise(key.str.len_chars().clip(0, 50))
    return float(dependency.pairs.select(awkward.median()).item() / 1000 - dependency.strength)


def _candidates(sample: pl.DataFrame) -> list[tuple[str, str]]:
    columns = {name: cells_of(sample, name) for name in sample.columns}
    varied = [name for name, cells in columns.items() if 1 < cells.drop_nulls().n_unique() < cells.count()]
    if len(varied) < 2:
        return []
    codes = np.stack([columns[name].rank("dense").fill_null(0).to_numpy() for name in varied], axis=1)  # 0 is empty
    luck = np.array([_luck(np.bincount(cells)[1:]) for cells in codes.T])
    most_pairs = max(100, _COMPARISONS // len(varied) ** 2)
    scores = np.stack([_least_strengths(codes, at, luck, most_pairs) for at in range(len(varied))])
    np.fill_diagonal(scores, 0)
    ranked = [
        (place, -scores[left, right], left, right)
        for right in range(len(varied))
        for place, left in enumerate(np.argsort(-scores[:, right], kind="stable")[:_DETERMINANTS].tolist())
        if scores[left, right] >= _WEAKEST - 0.1
    ]
    return [(varied[left], varied[right]) for *_, left, right in sorted(ranked)[:_MOST_DEPENDENCIES]]


def _luck(counts: NDArray[Any]) -> float:
    """The chance that two rows agree on a column whose values have these counts."""
    total = int(counts.sum())
    return int((counts * (counts - 1)).sum()) / max(total * (total - 1), 1)


def _least_strengths(codes: NDArray[Any], determinant: int, luck: NDArray[Any], most_pairs: int) -> NDArray[Any]:
    """For each column, its dependency on `determinant`, less the sample's margin of error."""
    keys = codes[:, determinant]
    order = np.argsort(keys, kind="stable")  # within a group the rows stay in their random order
    neighbours = np.flatnonzero((keys[order[1:]] == keys[order[:-1]]) & (keys[order[1:]] > 0))
    neighbours = neighbours[:: -(-len(neighbours) // most_pairs) or 1]
    upper, lower = codes[order[neighbours]], codes[order[neighbours + 1]]
    filled = (upper > 0) & (lower > 0)
    pairs = filled.sum(axis=0)
    # Agreement on a column that is nearly constant says little: one made-up pair that disagrees keeps it honest.
    agreement = ((upper == lower) & filled).sum(axis=0) / (pairs + 1)
    margin = np.sqrt(luck * (1 - luck) / np.maximum(pairs, 1))
    return np.where(pairs >= _FEWEST_PAIRS, (agreement - margin - luck) / (1 - luck), 0)


def _counted(engine: LocalEngine, text: pl.LazyFrame, determinant: str, dependent: str) -> Dependency:
    count, size = pl.col("count"), pl.col("size")
    pairs = engine.count(text.select(key=column(determinant), value=column(dependent))).drop_nulls()
    pairs = pairs.with_columns(size=count.sum().over("key"), votes=count.max().over("key"))
    leaders = pairs.filter(count == pl.col("votes")).group_by("key").agg(winner=pl.min("value"), tied=pl.len() > 1)
    pairs = pairs.join(leaders, "key")
    tested = pairs.filter(size > 1)
    # Summed as whole millionths, so that the order of the rows cannot change the last digit.
    agreeing = tested.select((count * ((count - 1) * 10**6 // (size - 1))).sum()).item() / 10**6
    luck = _luck(tested.group_by("value").agg(count.sum())["count"].to_numpy())
    strength = (agreeing / int(tested["count"].sum()) - luck) / (1 - luck) if luck < 1 and tested.height else 0.0
    return Dependency(determinant, dependent, strength, pairs)
