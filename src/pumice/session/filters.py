"""Which rows the grid shows, and the same as a condition for a step."""

from collections.abc import Sequence
from itertools import product
from typing import Annotated, Literal

import polars as pl
from pydantic import BaseModel, ConfigDict, Field

from pumice.rules.predicates import Constant, spelled, spelled_list
from pumice.session.columns import ColumnView
from pumice.values.domains import escaped


class Filter(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["values", "contains", "range", "missing", "misfit", "marked", "rule", "outlier"]
    column: str | None = None
    values: tuple[str, ...] = ()  # "" is the empty cell. Of a range, its two ends.
    text: str = ""  # what a cell contains, or a rule
    negated: bool = False

    @property
    def is_of_cells(self) -> bool:
        """As against those that an analysis answers."""
        return self.kind not in ("marked", "rule", "outlier")


class View(BaseModel):
    """A way to look at the table. It changes nothing."""

    model_config = ConfigDict(frozen=True)

    filters: tuple[Filter, ...] = ()
    search: str = ""
    sort: str | None = None
    descending: bool = False
    step: Annotated[int, Field(ge=0)] | None = None  # the table after so many entries of the history; by default all


def containing(text: pl.Expr, part: str) -> pl.Expr:
    """In any letter case."""
    if part.isascii():
        return text.str.contains_any([part], ascii_case_insensitive=True)
    return text.str.contains("(?i)" + escaped(part))


def _in_range(ends: Sequence[str], cells: ColumnView) -> pl.Series:
    """A bar of the histogram is named by its ends, since an edit may move the bars."""
    if not cells.profile.distribution:
        return cells.text.clear()
    points = cells.profile.type.read(pl.Series(ends, dtype=pl.String)).to_physical()
    if points.is_empty() or points.has_nulls():
        return cells.text.clear()
    return cells.bins.filter(pl.col("point").is_between(points[0], points[-1]))["value"]


def _values(wanted: Filter, cells: ColumnView) -> pl.Series:
    if wanted.kind == "range":
        return _in_range(wanted.values, cells)
    if wanted.kind == "misfit":
        return cells.profile.counts.filter(~pl.col("fits"))["value"]
    return pl.Series(
        wanted.values if wanted.kind == "values" else list(cells.profile.missing_spellings), dtype=pl.String
    )


def met(wanted: Filter, cells: ColumnView) -> pl.Series:
    """For each row, before any negation."""
    text = pl.col("value")
    if wanted.kind == "contains":
        return cells.text.to_frame().select(containing(text, wanted.text).fill_null(False)).to_series()
    values = _values(wanted, cells)
    return cells.text.is_in(values.implode()).fill_null("" in values)


def condition(filters: Sequence[tuple[Filter, ColumnView]]) -> str:
    """In the rule language, where `or` binds less than `and` and there are no brackets."""
    return " or ".join(" and ".join(choice) for choice in product(*(_choices(*each) for each in filters)))


def _choices(wanted: Filter, cells: ColumnView) -> list[str]:
    name, no = spelled(cells.name), "not " * wanted.negated
    if wanted.kind == "contains":
        pattern = Constant(f"(?is).*{escaped(wanted.text)}.*")
        return [f"{name} {no}matches {pattern}", *[f"{name} is empty"] * wanted.negated]
    values = _values(wanted, cells)
    if wanted.kind == "range" and len(values) and not wanted.negated and cells.profile.type.is_number:
        low, high = cells.profile.type.read(values[[0, -1]])
        return [f"{name} >= {low:.15g} and {name} <= {high:.15g}"]
    filled = spelled_list(map(Constant, values.filter(values != "")))
    has_empty = ("" in values) != wanted.negated
    if filled == "()":
        return [f"{name} is {'' if has_empty else 'not '}empty"]
    return [f"{name} {no}in {filled}", *[f"{name} is empty"] * has_empty]
