"""Findings: what analyses saw, one row each."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

Status = Literal["applied", "suggested", "flagged"]

SCHEMA = pl.Schema(
    {
        "row": pl.Int64,
        "column": pl.String,
        "value": pl.String,
        "kind": pl.String,
        "reason": pl.String,
        "confidence": pl.Float64,  # that the cell is wrong
        "suggestion": pl.String,  # "" empties the cell; null is no suggestion
        "suggestion_confidence": pl.Float64,
        "status": pl.String,
    }
)


@dataclass(frozen=True)
class Findings:
    frame: pl.DataFrame  # SCHEMA, then any key columns

    def __len__(self) -> int:
        return self.frame.height

    def having(self, status: Status) -> pl.DataFrame:
        return self.frame.filter(pl.col("status") == status)

    def count(self, status: Status) -> int:
        return int((self.frame["status"] == status).sum())

    def tally(self, *by: str) -> pl.DataFrame:
        """The number applied, suggested and flagged in each group, the busiest group first."""
        statuses = ["applied", "suggested", "flagged"]
        counts = self.frame.group_by(by).agg((pl.col("status") == status).sum().alias(status) for status in statuses)
        return counts.sort([*statuses, *by], descending=[True] * len(statuses) + [False] * len(by))

    def _repr_html_(self) -> str:
        return self.frame._repr_html_()
