"""What detectors look at: the table, its profile, its dependencies, and a tidied view of its text.

In the view, stray spaces and mojibake are gone and every spelling of "missing" is null. Such damage is reported once,
by its own detector, and hides no typo or broken dependency from the others.
"""

from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.table import ROW, Table, column
from pumice.profiling.columns import ColumnProfile
from pumice.profiling.table import TableProfile
from pumice.rules.discovery.dependencies import Dependency
from pumice.rules.language import Rule
from pumice.rules.predicates import Predicate
from pumice.values.cells import text_view
from pumice.values.mojibake import mended
from pumice.values.spacing import PADDED, trimmed


@dataclass(frozen=True)
class TidyColumn:
    profile: ColumnProfile
    _shares: dict[str, float] = field(default_factory=dict, repr=False)

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each `value` that the view shows otherwise, with its `count`, as `mended` and then as `tidy`."""
        counts = self.profile.counts.filter(pl.col("value").str.contains(r"[^ -~]|^ | $"))  # all else is tidy
        counts = counts.with_columns(mended=mended(counts["value"]))
        changed = counts.filter(pl.col("mended").str.contains(PADDED) | (pl.col("mended") != pl.col("value")))
        return changed.select("value", "count", "mended", tidy=trimmed(pl.col("mended")))

    def structure_shares(self, values: pl.Series) -> list[float]:
        """For each value, the share of the column that has its structure. Another prefix or suffix is no other one."""
        for value in set(values).difference(self._shares):
            fitting = (each for each in self.profile.structures if each.without_constants.parse(value))
            self._shares[value] = next((each.share for each in fitting), 0.0)
        return [self._shares[value] for value in values]

    def shown(self, text: pl.Expr) -> pl.Expr:
        if gaps := [spelling for spelling in self.profile.missing_spellings if spelling]:
            text = pl.when(~text.is_in(gaps)).then(text)
        if self.changes.height:
            text = text.replace(self.changes["value"], self.changes["tidy"].replace("", None))
        return text

    @cached_property
    def counts(self) -> pl.DataFrame:
        """The view's `value`, `count` and `fits`."""
        if self.changes.is_empty():
            return self.profile.counts
        shown = self.profile.counts.with_columns(value=self.shown(pl.col("value"))).drop_nulls("value")
        return shown.group_by("value").agg(pl.sum("count"), pl.col("fits").any())


@dataclass(frozen=True)
class TidyView:
    columns: dict[str, TidyColumn]
    text: pl.LazyFrame  # as read
    frame: pl.LazyFrame  # tidied
    sample: pl.DataFrame  # tidied

    @classmethod
    def of(cls, engine: LocalEngine, table: Table, profile: TableProfile) -> "TidyView":
        columns = {name: TidyColumn(column_profile) for name, column_profile in profile.columns.items()}
        shown = [ROW, *(tidy.shown(column(name)).alias(name) for name, tidy in columns.items())]
        text = text_view(table.frame, table.types)
        return cls(columns, text, engine.settle(text.select(shown)), profile.sample.select(shown))


@dataclass(frozen=True)
class Breach:
    """The rows to blame for one part of a rule of the user's."""

    rule: Rule
    columns: tuple[str, ...]  # the suspects
    rows: pl.DataFrame
    last_predicate: Predicate | None


@dataclass(frozen=True)
class Scene:
    engine: LocalEngine
    profile: TableProfile
    view: TidyView
    dependencies: list[Dependency]
    rules: list[Rule]  # the user's
    breaches: list[Breach]

    def cells(self, name: str, claims: pl.DataFrame, tidied: bool = True) -> pl.DataFrame:
        """Turn claims about a column's distinct values into claims about the rows that hold them."""
        if claims.is_empty():
            return claims.with_columns(pl.lit(0, pl.Int64).alias(ROW))
        frame = self.view.frame if tidied else self.view.text
        return self.engine.join(frame.select(ROW, value=column(name)), claims, ["value"])
