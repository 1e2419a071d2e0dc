"""Quantiles and histograms of numbers and moments, from their distinct values and counts."""

from dataclasses import dataclass
from datetime import datetime, timedelta

import numpy as np
import polars as pl

from pumice.values.types import ValueType

QUANTILES = {"min": 0.0, "p25": 0.25, "median": 0.5, "p75": 0.75, "max": 1.0}
_BINS = 24
_MOMENT_FORMATS = {"date": "%Y-%m-%d", "time": "%H:%M:%S", "datetime": "%Y-%m-%d %H:%M:%S"}


@dataclass(frozen=True)
class Distribution:
    quantiles: dict[str, float | str]  # each is a value of the column; moments are in ISO form
    histogram: list[int]  # equal bins from the least value to the greatest


def distribution(values: pl.Series, counts: pl.Series, value_type: ValueType) -> Distribution:
    ordered = pl.DataFrame({"value": values.to_physical(), "count": counts}).sort("value")
    points, weights = ordered["value"].to_numpy(), ordered["count"].to_numpy()
    ranks = np.cumsum(weights)
    chosen = points[np.searchsorted(ranks, [max(1, np.ceil(share * ranks[-1])) for share in QUANTILES.values()])]
    places, bins = binned(points, value_type)
    return Distribution(
        {name: shown(point, value_type) for name, point in zip(QUANTILES, chosen.tolist(), strict=True)},
        np.bincount(places, weights, bins).astype(np.int64).tolist(),
    )


def binned(points: np.ndarray, value_type: ValueType, ends: np.ndarray | None = None) -> tuple[np.ndarray, int]:
    """Each point's bin, and the number of bins. They reach over `ends`, by default the points themselves."""
    halves, reach = points / 2, (points if ends is None else ends) / 2  # so that the largest floats' span is finite too
    span = reach.max() - (least := reach.min())
    bins = int(min(_BINS, 2 * span + 1)) if value_type.name == "integer" else _BINS if span else 1
    return np.minimum((halves - least) / (span or 1) * bins, bins - 1).astype(np.int64), bins


def shown(point: float, value_type: ValueType) -> float | str:
    if value_type.is_number:
        return int(point) if float(point).is_integer() and abs(point) < 2**53 else point
    return (datetime(1970, 1, 1) + timedelta(microseconds=point)).strftime(_MOMENT_FORMATS[value_type.name])
