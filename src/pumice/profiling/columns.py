"""The profile of one column, worked out from the counts of its values and a sample of its rows."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import polars as pl

from pumice.profiling.distributions import Distribution, distribution
from pumice.values.missing import may_mean_missing, means_missing
from pumice.values.structure import Structure, structures_of
from pumice.values.types import ValueType, infer_type, settle_day_and_month

TOP = 10
_TYPE_SAMPLE = 2000  # puts a share within two points, nineteen times in twenty


@dataclass(frozen=True)
class ColumnProfile:
    name: str
    type: ValueType
    rows: int
    missing_spellings: dict[str, int]  # "" is the empty cell
    top_values: list[tuple[str, int]]
    distribution: Distribution | None
    sample: pl.Series = field(repr=False, compare=False)  # of what is not missing
    counts: pl.DataFrame = field(repr=False, compare=False)  # value, count and fits, for what is not missing

    @property
    def missing(self) -> int:
        return sum(self.missing_spellings.values())

    @property
    def present(self) -> int:
        return self.rows - self.missing

    @property
    def distinct(self) -> int:
        return self.counts.height

    @cached_property
    def misfits(self) -> int:
        """Cells that are not of the column's type and format."""
        return int(self.counts["count"].filter(~self.counts["fits"]).sum())

    @cached_property
    def structures(self) -> list[Structure]:
        """The commonest first."""
        return structures_of(self.sample)

    @cached_property
    def discrepancies(self) -> pl.DataFrame:
        """Each `value` that fits none of the structures, with its `count`."""
        left = self.counts.select("value", "count")
        for structure in self.structures:
            left = left.filter(~structure.fits(left["value"].str.strip_chars()))
        return left

    def to_dict(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "type": self.type.name,
            "format": None if self.type.rival_format else self.type.format,
            "possible_formats": [pattern for pattern in (self.type.format, self.type.rival_format) if pattern],
            "unit": self.type.unit,
            "misfits": self.misfits,
            "missing": self.missing,
            "missing_spellings": self.missing_spellings,
            "distinct": self.distinct,
            "top_values": [{"value": value, "count": count} for value, count in self.top_values],
            "quantiles": self.distribution and self.distribution.quantiles,
            "structures": [
                {"structure": str(s), "pattern": s.pattern, "share": round(s.share, 4)} for s in self.structures
            ],
            "discrepancies": [{"value": value, "count": n} for value, n in commonest(self.discrepancies, TOP).rows()],
        }


def commonest(counts: pl.DataFrame, most: int) -> pl.DataFrame:
    """The rows with the highest `count`; among equals, the first by `value`."""
    order = {"by": ["count", "value"], "reverse": [False, True]}
    return counts.top_k(most, **order).sort("count", "value", descending=[True, False])  # type: ignore[arg-type]


def profile_column(name: str, counts: pl.DataFrame, sample: pl.Series, repeats: bool | None = None) -> ColumnProfile:
    """`counts` has each `value` of the column with its `count`; `sample` is a fair sample of its cells."""
    value, rows = pl.col("value"), int(counts["count"].sum())
    doubtful = may_mean_missing(counts["value"]) | counts["value"].is_null()
    sure, candidates = counts.filter(~doubtful), counts.filter(doubtful).with_columns(value.fill_null(""))
    sample = sample.filter(sample.is_not_null() & ~sample.is_in(candidates["value"].implode()))
    if len(sample) < min(sure.height, _TYPE_SAMPLE) // 10 or sample.is_empty():  # a sparse column
        sample = commonest(sure, _TYPE_SAMPLE)["value"]
    few = sample.head(_TYPE_SAMPLE)
    value_type = infer_type(name, few, 2 * sure.height <= sure["count"].sum() if repeats is None else repeats)
    typed = value_type.is_strict or value_type.name == "code"
    gaps = pl.Series([means_missing(spelling, few, typed) for spelling in candidates["value"]], dtype=pl.Boolean)
    present = pl.concat([sure, candidates.filter(~gaps)])
    if sure.is_empty() and present.height:
        value_type, sample = ValueType("category"), present["value"]
    value_type = settle_day_and_month(value_type, present["value"])
    read = value_type.read(present["value"]) if value_type.is_strict else present["value"]
    present = present.with_columns(fits=read.is_not_null())
    measurable = read.dtype != pl.String and not value_type.rival_format and read.count()
    return ColumnProfile(
        name,
        value_type,
        rows,
        dict(commonest(candidates.filter(gaps), candidates.height).iter_rows()),
        commonest(present, TOP).select("value", "count").rows(),
        distribution(read.drop_nulls(), present.filter("fits")["count"], value_type) if measurable else None,
        sample.head(5 * _TYPE_SAMPLE),
        present,
    )
