"""What the user has supplied: corrected cells, the decisions of earlier runs, and tables to compare with."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import polars as pl

from pumice.model.table import ROW, cells_of

_TEXT = pl.String()
CELLS = pl.Schema({ROW: pl.Int64(), "column": _TEXT, "value": _TEXT, "truth": _TEXT})
# `hash` names the row that was decided. A rejected finding that was only flagged has no suggestion.
DECISIONS = pl.Schema(
    {"hash": pl.UInt64(), "column": _TEXT, "value": _TEXT, "suggestion": _TEXT, "is_accepted": pl.Boolean()}
)


@dataclass(frozen=True)
class Reference:
    name: str
    rows: pl.DataFrame  # as text, under the table's own names for the columns that they share
    is_trusted: bool

    def values(self, name: str) -> pl.Series:
        return cells_of(self.rows, name).drop_nulls().unique().sort()

    @cached_property
    def keys(self) -> list[str]:
        """The columns that may name a thing, the sharpest first."""
        counts = {name: cells_of(self.rows, name).n_unique() for name in self.rows.columns}
        return sorted(
            (name for name in counts if counts[name] > 1 or self.rows.height == 1), key=lambda name: -counts[name]
        )[:12]


@dataclass(frozen=True)
class Lessons:
    """An empty cell is "" here."""

    cells: pl.DataFrame = field(default_factory=CELLS.to_frame)  # of this table, as read and as they should be
    held: pl.DataFrame = field(default_factory=CELLS.to_frame)  # repairs that the user has set back to suggestions
    decisions: pl.DataFrame = field(default_factory=DECISIONS.to_frame)  # of earlier runs
    is_next_month: bool = False  # whether those speak for other rows too
    standing: Mapping[str, pl.DataFrame] = field(default_factory=dict)  # repairs that the user has seen and left
    references: tuple[Reference, ...] = ()

    def about(self, name: str) -> pl.DataFrame:
        return self.cells.filter(column=name) if self.cells.height else self.cells
