"""Dependencies that nearly hold: proposed from a sample, then counted on every row."""

from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.threads import each_in_threads
from pumice.model.table import column
from pumice.rules.discovery.candidates import Candidate, Search
from pumice.rules.discovery.sampled import Sample, luck
from pumice.rules.language import Determines, Term
from pumice.rules.predicates import Constant

_WEAKEST = 0.5  # a column with three cells in ten damaged still agrees this often
_DETERMINANTS = 3  # for each column; more seldom add a witness
_MOST_DEPENDENCIES = 400
JOINT = "\x1f"  # between the parts of a key


@dataclass(frozen=True)
class Dependency:
    left: tuple[Term, ...]
    dependent: str
    strength: float
    # For each `key` and `value` seen together: their `count`, the `size` of the key's group, its commonest value
    # (`winner`) with its `votes`, and whether another value is `tied` with it.
    pairs: pl.DataFrame = field(repr=False, compare=False)
    is_given: bool = False  # the user knows that it has no exceptions

    @property
    def determinants(self) -> tuple[str, ...]:
        return tuple(term.column for term in self.left)

    @property
    def rule(self) -> Determines:
        return Determines(self.left, (Term(self.dependent),))

    @cached_property
    def rows(self) -> int:
        """The rows that share their key with another, and so put the dependency to the test."""
        return int(self.pairs.filter(pl.col("size") > 1)["count"].sum())

    @cached_property
    def violations(self) -> int:
        return int(self.pairs.filter(pl.col("value") != pl.col("winner"))["count"].sum())

    @cached_property
    def explained(self) -> int:
        """The cells that could be filled in from another row."""
        return int((self.pairs.filter(pl.col("value") == pl.col("winner"))["count"] - 1).sum())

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
        return {"rule": str(self.rule), **figures}


def key_of(left: tuple[Term, ...]) -> pl.Expr:
    """A row's left side as one text; null if a part is empty, or a condition is not met."""
    parts = [column(term.column) for term in left]
    key = parts[0] if len(parts) == 1 else pl.concat_str(parts or [pl.lit("")], separator=JOINT)
    conditions = [_has(term.column, term.value) for term in left if term.value]
    return pl.when(*conditions).then(key) if conditions else key


def _has(name: str, value: Constant) -> pl.Expr:
    if value.is_number:
        return column(name).cast(pl.Float64, strict=False) == float(value.text)
    return column(name) == value.text


def terms_of(sample: Sample, candidate: Candidate) -> tuple[Term, ...]:
    by, code = candidate.condition or (-1, 0)
    ordered = sorted(candidate.left, key=lambda at: at != by)
    return tuple(Term(sample.names[at], Constant(sample.value(at, code)) if at == by else None) for at in ordered)


def discover_dependencies(engine: Engine, text: pl.LazyFrame, rows: pl.DataFrame) -> list[Dependency]:
    """The best few witnesses for each column, strongest first. Empty cells neither support nor break a dependency."""
    sample, places, ranked = Sample(rows), Counter[int](), []
    for found in sorted(Search(sample, 2, _WEAKEST - 0.1).found, key=lambda found: -found.strength):
        if (place := places[found.right]) < _DETERMINANTS:
            places[found.right] += 1
            ranked.append((place, found))
    best = [found for _, found in sorted(ranked, key=lambda entry: entry[0])][:_MOST_DEPENDENCIES]

    def counted(found: Candidate) -> Dependency:
        return counted_dependency(engine, text, terms_of(sample, found), sample.names[found.right])

    proved = each_in_threads(counted, best, "Finding rules", engine.progress)
    return sorted((found for found in proved if found.strength >= _WEAKEST), key=_rank)


def awkwardness(dependency: Dependency) -> float:
    """From 0 to 50. Of two about as strong, short keys that are no amounts read better."""
    key = pl.col("key")
    awkward = pl.when(key.str.contains(r"^-?[0-9]+\.[0-9]+$")).then(50).otherwise(key.str.len_chars().clip(0, 50))
    return float(dependency.pairs.select(awkward.median()).item())


def _rank(dependency: Dependency) -> float:
    return awkwardness(dependency) / 1000 - dependency.strength


def counted_dependency(engine: Engine, text: pl.LazyFrame, left: tuple[Term, ...], dependent: str) -> Dependency:
    count, size = pl.col("count"), pl.col("size")
    pairs = engine.count(text.select(key=key_of(left), value=column(dependent))).drop_nulls()
    pairs = pairs.with_columns(size=count.sum().over("key"), votes=count.max().over("key"))
    leaders = pairs.filter(count == pl.col("votes")).group_by("key").agg(winner=pl.min("value"), tied=pl.len() > 1)
    pairs = pairs.join(leaders, "key")
    tested = pairs.filter(size > 1)
    # Summed as whole millionths, so that the order of the rows cannot change the last digit.
    agreeing = tested.select((count * ((count - 1) * 10**6 // (size - 1))).sum()).item() / 10**6
    chance = luck(tested.group_by("value").agg(count.sum())["count"].to_numpy())
    strength = (agreeing / int(tested["count"].sum()) - chance) / (1 - chance) if chance < 1 and tested.height else 0.0
    return Dependency(left, dependent, strength, pairs)
