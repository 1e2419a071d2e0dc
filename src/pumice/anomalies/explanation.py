"""What the outliers have in common, as in MacroBase (Bailis et al., 2017).

Combinations of values are mined among the outliers alone, which are few, and only those are counted in all the rows.
"""

import math
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.engines.engine import Engine
from pumice.model.table import column

SCHEMA = pl.Schema(
    {
        "items": pl.List(pl.String),
        "outliers": pl.Int64(),
        "rows": pl.Int64(),
        "support": pl.Float64(),
        "risk_ratio": pl.Float64(),
    }
)
_LEAST_OUTLIERS = 3
_MOST_ITEMS, _LONGEST = 40, 3  # at most 10,000 combinations to count
_SURE = 3.5  # standard errors; many combinations are tried, so some pass a milder test by chance

Item = tuple[str, str | None]  # a column and its value


def explain(
    engine: Engine, text: pl.LazyFrame, flag: str, names: Sequence[str], min_support: float, min_risk_ratio: float
) -> pl.DataFrame:
    """The combinations of values of `names` that go with the column `flag`, the highest risk ratio first."""
    height, odd = engine.reduce(
        text.select(all=column(flag).is_not_null(), odd=column(flag)).cast(pl.Int64), pl.all().sum()
    )
    least = max(_LEAST_OUTLIERS, math.ceil(min_support * odd - 1e-9))
    items = _risky_items(engine, text, flag, names, least, odd / height) if least <= odd < height else []
    if not items:
        return SCHEMA.to_frame()
    holds = text.select(
        column(flag).alias("flag"),
        *(column(name).eq_missing(value).alias(str(at)) for at, (name, value) in enumerate(items)),
    )
    among_outliers = _frequent(engine.gather(holds.filter("flag").drop("flag")).to_numpy(), least, engine.memory_budget)

    def count(rows: pl.DataFrame) -> NDArray[np.int64]:
        bits = np.array([np.packbits(each.to_numpy()) for each in rows])
        return np.array([np.bitwise_count(np.bitwise_and.reduce(bits[list(each)])).sum() for each in among_outliers])

    totals = engine.fold(holds.drop("flag"), count, lambda parts: np.sum(parts, axis=0)).tolist()
    counts = {(): (odd, height)} | {s: (n, rows) for (s, n), rows in zip(among_outliers.items(), totals, strict=True)}
    found = [
        (sorted(f"{items[at][0]}={items[at][1] or ''}" for at in members), hits, rows, hits / odd, ratio)
        for members, (hits, rows) in counts.items()
        if members
        and (ratio := _risk_ratio(hits, rows, odd, height)) >= min_risk_ratio
        and all(
            _is_surely_riskier(hits, rows, *counts[part])
            for size in range(len(members))
            for part in combinations(members, size)
        )
    ]
    found.sort(key=lambda line: (-line[4], -line[1], line[0]))
    return pl.DataFrame(found, SCHEMA, orient="row")


def _risky_items(
    engine: Engine, text: pl.LazyFrame, flag: str, names: Sequence[str], least: int, rate: float
) -> list[Item]:
    """The values that are frequent among the outliers, and furthest above their share of them."""
    found = []
    for name in names:
        counts = engine.count(text.select(value=column(name), flag=column(flag)))
        tally = counts.group_by("value").agg(hits=pl.col("count").filter("flag").sum(), rows=pl.sum("count"))
        for value, hits, rows in tally.filter(pl.col("hits") >= least, pl.col("hits") > rate * pl.col("rows")).rows():
            found.append(((rate * rows - hits) / math.sqrt(rows), name, value or ""))
    return [(name, value or None) for _, name, value in sorted(found)[:_MOST_ITEMS]]


def _frequent(holds: NDArray[np.bool_], least: int, memory: int) -> dict[tuple[int, ...], int]:
    """The sets of columns that are all true in `least` rows or more, with that number."""
    from pumice.rules.associations.itemsets import Baskets, frequent_itemsets

    baskets = Baskets(np.nonzero(holds)[1].astype(np.int32), np.cumsum(holds.sum(axis=1)))
    tree = frequent_itemsets(lambda: [baskets], len(holds), holds.sum(axis=0), least, _LONGEST, memory)
    found: dict[tuple[int, ...], int] = {}
    for size in range(1, _LONGEST + 1):
        nodes = np.flatnonzero(tree.sizes == size)
        found |= zip(map(tuple, tree.members(nodes, size).tolist()), tree.counts[nodes].tolist(), strict=True)
    return found


def _risk_ratio(hits: int, rows: int, all_hits: int, all_rows: int) -> float:
    """The share of outliers among some rows, over that among the rest. There, none counts as half of one."""
    return hits / rows * (all_rows - rows) / max(all_hits - hits, 0.5)


def _is_surely_riskier(hits: int, rows: int, all_hits: int, all_rows: int) -> bool:
    """Whether some rows have more of the outliers than chance would give them, by the likelihood-ratio test."""

    def fit(hits: int, rows: int) -> float:
        return sum(count * math.log(count / rows) for count in (hits, rows - hits) if count)

    gain = fit(hits, rows) + fit(all_hits - hits, all_rows - rows) - fit(all_hits, all_rows)
    return hits * all_rows > all_hits * rows and 2 * gain > _SURE**2
