"""The profile of a column that may have too many distinct values to hold. Only its quartiles are then the sample's."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.profiling.columns import TOP, ColumnProfile, commonest, profile_column
from pumice.profiling.distributions import Distribution, binned, distribution, shown
from pumice.values.missing import may_mean_missing

MOST_VALUES = 1_000_000


@dataclass(frozen=True, kw_only=True)
class _Summarised(ColumnProfile):
    """Its `counts` are only those of some values."""

    totals: tuple[int, int]  # distinct values and misfits
    odd: pl.DataFrame

    @property
    def distinct(self) -> int:
        return self.totals[0]

    @cached_property
    def misfits(self) -> int:
        return self.totals[1]

    @cached_property
    def discrepancies(self) -> pl.DataFrame:
        return self.odd


def profile_in_bounds(engine: Engine, name: str, counts: pl.LazyFrame, sample: pl.Series) -> ColumnProfile:
    distinct, rows = engine.reduce(
        counts.select(distinct=(pl.col("count") > 0).cast(pl.Int64), rows="count"), pl.all().sum()
    )
    if distinct <= MOST_VALUES:
        return profile_column(name, engine.gather(counts), sample)

    def telling(own: pl.DataFrame) -> pl.DataFrame:
        is_telling = may_mean_missing(own["value"]) | own["value"].is_in(sample.implode()).fill_null(True)
        return pl.concat([own.filter(is_telling), commonest(own.filter(~is_telling), TOP)])

    some = profile_column(
        name, engine.fold(counts, telling, lambda all: telling(pl.concat(all))), sample, 2 * distinct <= rows
    )
    present = counts.filter(~pl.col("value").fill_null("").is_in(list(some.missing_spellings)))
    kind, bare = some.type, replace(some, counts=some.counts.clear())

    def summary(own: pl.DataFrame) -> tuple[int, int, np.ndarray, pl.DataFrame]:
        read = kind.read(own["value"]) if kind.is_strict else own["value"]
        points = read.drop_nulls().to_physical().sort().to_numpy() if bare.distribution else np.zeros(0)
        odd = commonest(replace(bare, counts=own).discrepancies, TOP)
        return own.height, int(own["count"].filter(read.is_null()).sum()), points[[0, -1][: len(points)]], odd

    heights, misfits, ends, odd = zip(*engine.each(present, summary), strict=True)
    spread = some.distribution and _spread(engine, present, some, np.concatenate(ends))
    own: dict[str, Any] = {name: getattr(some, name) for name in ColumnProfile.__dataclass_fields__} | {
        "rows": rows,
        "distribution": spread,
    }
    return _Summarised(**own, totals=(sum(heights), sum(misfits)), odd=pl.concat(odd))


def _spread(engine: Engine, present: pl.LazyFrame, some: ColumnProfile, ends: np.ndarray) -> Distribution:
    kind = some.type

    def histogram(own: pl.DataFrame) -> np.ndarray:
        read = kind.read(own["value"])
        places, bins = binned(read.drop_nulls().to_physical().to_numpy(), kind, ends)
        return np.bincount(places, own["count"].filter(read.is_not_null()).to_numpy(), bins).astype(np.int64)

    drawn = kind.read(some.sample).drop_nulls()
    quartiles = distribution(drawn, pl.ones(len(drawn), pl.Int64, eager=True), kind).quantiles
    quantiles = quartiles | {"min": shown(ends.min().item(), kind), "max": shown(ends.max().item(), kind)}
    return Distribution(quantiles, engine.fold(present, histogram, lambda all: np.sum(all, axis=0)).tolist())
