"""The profile of a table."""

from dataclasses import dataclass, field
from typing import Any

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.threads import each_in_threads
from pumice.model.table import Table, cells_of, column
from pumice.profiling.columns import ColumnProfile, profile_column
from pumice.profiling.logs import log_signs
from pumice.profiling.many_values import MOST_VALUES, profile_in_bounds
from pumice.profiling.repeats import duplicate_rows, identical_columns
from pumice.values.cells import text_view
from pumice.values.types import name_words

_SAMPLE_ROWS = 50_000  # of a million rows in groups of two, it holds over a thousand whole groups
_DAY_NUMBERS = 10_000, 55_000  # 1927 to 2050
_SAMPLE_CELLS = 5_000_000


@dataclass(frozen=True)
class TableProfile:
    rows: int
    columns: dict[str, ColumnProfile]
    identical_columns: list[list[str]]
    repeats: pl.LazyFrame = field(repr=False)  # ROW, and the `first` row that it repeats
    duplicates: int
    log_signs: str | None
    sample: pl.DataFrame = field(repr=False)  # as text, in the order of a fair draw

    @property
    def empty_columns(self) -> list[str]:
        return [name for name, profile in self.columns.items() if not profile.distinct]

    @property
    def constant_columns(self) -> list[str]:
        return [name for name, profile in self.columns.items() if profile.distinct == 1 and not profile.missing]

    @property
    def notes(self) -> list[str]:
        return [
            f"Nothing in {name} tells whether the day or the month comes first, so its dates are not ordered."
            for name, profile in self.columns.items()
            if profile.type.rival_format
        ] + [
            f"{name} may hold a spreadsheet's day numbers, where 45292 is 2024-01-01. They are read as integers."
            for name, profile in self.columns.items()
            if _may_be_day_numbers(profile)
        ]

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.rows,
            "columns": [profile.to_dict() for profile in self.columns.values()],
            "empty_columns": self.empty_columns,
            "constant_columns": self.constant_columns,
            "identical_columns": self.identical_columns,
            "duplicate_rows": self.duplicates,
        }


def _may_be_day_numbers(profile: ColumnProfile) -> bool:
    if profile.type.name != "integer" or profile.type.unit or not profile.distribution:
        return False
    low, high = (float(profile.distribution.quantiles[end]) for end in ("min", "max"))
    named = name_words(profile.name) & {"date", "day", "dob", "born", "due", "sent", "paid", "created", "on", "at"}
    return bool(named) and _DAY_NUMBERS[0] <= low and high <= _DAY_NUMBERS[1]


def profile_table(engine: Engine, table: Table, keeps_counts: bool = True) -> TableProfile:
    """Unless it `keeps_counts` of all values, as detectors need, its memory does not grow with the table."""
    text = engine.settle(text_view(table.frame, table.types))
    sample = engine.sample(text, min(_SAMPLE_ROWS, max(1000, _SAMPLE_CELLS // len(table.columns))))

    def profiled(name: str) -> ColumnProfile:
        cells, drawn = text.select(value=column(name)), cells_of(sample, name)
        if keeps_counts or table.height <= MOST_VALUES:
            return profile_column(name, engine.count(cells), drawn)
        return profile_in_bounds(engine, name, engine.counts(cells), drawn)

    columns = each_in_threads(profiled, table.columns, "Profiling", engine.progress)
    repeats = duplicate_rows(engine, text, table.columns)
    return TableProfile(
        table.height,
        {profile.name: profile for profile in columns},
        identical_columns(engine, text, columns),
        repeats,
        engine.height(repeats),
        f"its format is {table.layout.format}" if table.layout.is_log else log_signs(columns, sample),
        sample,
    )
