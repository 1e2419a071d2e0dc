"""What detectors look at: the table, its profile, its dependencies, and a tidied view of its text.

In the view, stray spaces and mojibake are gone and every spelling of "missing" is null. Such damage is reported once,
by its own detector, and hides no typo or broken dependency from the others.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import ROW, Table, column
from pumice.profiling.columns import ColumnProfile
from pumice.profiling.table import TableProfile
from pumice.repair.lessons import Lessons
from pumice.rules.discovery.dependencies import Dependency, discover_dependencies
from pumice.rules.language import Rule
from pumice.rules.predicates import Predicate
from pumice.values.cells import text_view
from pumice.values.mojibake import mended
from pumice.values.shapes import loose_shape_of, shape_of
from pumice.values.spacing import PADDED, trimmed
from pumice.values.types import name_words

_FAR = 6  # times the spread
_ENOUGH = 2000  # values; they put a share within two points, nineteen times in twenty
_PEOPLE = {
    "first", "given", "last", "surname", "firstname", "lastname", "forename", "person", "author", "employee",
    "customer", "patient", "passenger", "member", "student", "guest", "contact", "client", "driver", "applicant",
}  # fmt: skip
_NEW = ROW + "new"
_SHAPES = shape_of(pl.col("value")), loose_shape_of(pl.col("value"))


@dataclass(frozen=True)
class TidyColumn:
    profile: ColumnProfile

    @cached_property
    def changes(self) -> pl.DataFrame:
        """Each `value` that the view shows otherwise, with its `count`, as `mended` and then as `tidy`."""
        counts = self.profile.counts.filter(pl.col("value").str.contains(r"[^ -~]|^ | $"))  # all else is tidy
        counts = counts.with_columns(mended=mended(counts["value"]))
        changed = counts.filter(pl.col("mended").str.contains(PADDED) | (pl.col("mended") != pl.col("value")))
        return changed.select("value", "count", "mended", tidy=trimmed(pl.col("mended")))

    @cached_property
    def _shapes(self) -> list[pl.DataFrame]:
        """The share of each shape: with every digit counted, and with numbers of any length alike."""
        sample = self.profile.sample.head(_ENOUGH).to_frame("value")
        return [sample.group_by(shape=each).agg(share=pl.len() / sample.height) for each in _SHAPES]

    @property
    def names_people(self) -> bool:
        return bool((words := name_words(self.profile.name)) & _PEOPLE) or words in ({"name"}, {"full", "name"})

    @cached_property
    def _bulk(self) -> tuple[float, float] | None:
        """The middle of a column of numbers or dates, and how far from it a value is still usual."""
        if not self.profile.distribution:
            return None
        sample = self.profile.type.read(self.profile.sample.head(_ENOUGH)).drop_nulls().to_physical().to_numpy()
        low, middle, high = np.quantile(sample, (0.2, 0.5, 0.8)) if len(sample) else (0, 0, 0)
        return (middle, _FAR * (high - low)) if low < high else None

    def is_wild(self, values: pl.Series) -> pl.Series:
        """Not of the column's type, or far outside its range."""
        read = self.profile.type.read(values)
        if not self._bulk:
            return read.is_null()
        return ((read.to_physical() - self._bulk[0]).abs() > self._bulk[1]).fill_null(True)

    def is_misshapen(self, values: pl.Series, targets: pl.Series) -> pl.Series:
        """For each pair, whether the target has a usual shape and the value a rare one."""
        signs, both = [], pl.concat([values, targets]).to_frame("value")
        for shape, known in zip(_SHAPES, self._shapes, strict=True):
            shares = both.select(shape.replace_strict(known["shape"], known["share"], default=0.0)).to_series()
            odd, usual = shares[: len(values)], shares[len(values) :]
            signs.append((usual >= 0.25) & (odd <= 0.05) & (odd <= usual / 10))
        return signs[0] | signs[1]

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
    def of(cls, engine: Engine, table: Table, profile: TableProfile) -> TidyView:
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
    engine: Engine
    profile: TableProfile
    view: TidyView
    dependencies: list[Dependency]
    rules: list[Rule]  # the user's
    breaches: list[Breach]
    lessons: Lessons = field(default_factory=Lessons)

    def with_repairs(self, repairs: Mapping[str, pl.DataFrame]) -> Scene:
        """The scene if each ROW had its `suggestion`, with the dependencies that would be found then."""

        def patched(frame: pl.LazyFrame) -> pl.LazyFrame:
            for name, own in repairs.items():
                frame = frame.join(
                    own.lazy().select(ROW, pl.col("suggestion").alias(_NEW)), ROW, "left", maintain_order="left"
                )
                frame = frame.with_columns(pl.coalesce(_NEW, column(name)).replace("", None).alias(name)).drop(_NEW)
            return frame

        frame, sample = self.engine.settle(patched(self.view.frame)), patched(self.view.sample.lazy()).collect()
        view = replace(self.view, frame=frame, sample=sample)
        return replace(self, view=view, dependencies=discover_dependencies(self.engine, frame, sample))

    def cells(self, name: str, claims: pl.DataFrame, tidied: bool = True) -> pl.DataFrame:
        """Turn claims about a column's distinct values into claims about the rows that hold them."""
        if claims.is_empty():
            return claims.with_columns(pl.lit(0, pl.Int64).alias(ROW))
        frame = self.view.frame if tidied else self.view.text
        return self.engine.join(frame.select(ROW, value=column(name)), claims, ["value"])
