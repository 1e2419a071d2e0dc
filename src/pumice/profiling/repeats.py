"""Columns and rows that repeat others exactly."""

from collections import defaultdict
from collections.abc import Sequence

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import ROW, column
from pumice.profiling.columns import ColumnProfile


def identical_columns(engine: Engine, text: pl.LazyFrame, columns: Sequence[ColumnProfile]) -> list[list[str]]:
    """Groups of columns that are equal in every row. Empty and constant columns are reported as such instead."""
    alike = defaultdict(list)
    for profile in columns:
        if profile.distinct > 1 or (profile.distinct and profile.missing):
            alike[profile.distinct, profile.missing, *profile.top_values].append(profile.name)
    groups = []
    for names in alike.values():
        while len(names) > 1:
            first, *others = names
            equal = _equal_to(engine, text, first, others)
            if equal:
                groups.append([first, *equal])
            names = [name for name in others if name not in equal]
    return groups


def _equal_to(engine: Engine, text: pl.LazyFrame, first: str, others: list[str]) -> list[str]:
    same = text.select(column(name).eq_missing(column(first)).alias(name) for name in others)
    verdicts = engine.fold(same, _all, lambda parts: _all(pl.concat(parts)))
    return [name for name in others if verdicts[name].item()]


def _all(flags: pl.DataFrame) -> pl.DataFrame:
    return flags.select(pl.all().all())


def duplicate_rows(engine: Engine, text: pl.LazyFrame, names: Sequence[str]) -> pl.LazyFrame:
    """ROW of each row that equals an earlier one, and the `first` row that it equals."""

    def digested(rows: pl.DataFrame) -> pl.DataFrame:
        """128 bits stand for a row, so that its cells are not shuffled."""
        cells = rows[list(names)]
        return pl.DataFrame({ROW: rows[ROW], "high": cells.hash_rows(1), "low": cells.hash_rows(2)})

    def repeats(rows: pl.DataFrame) -> pl.DataFrame:
        suspects = rows.filter(pl.col("high").is_duplicated())
        return suspects.select(ROW, first=pl.min(ROW).over("high", "low")).filter(pl.col(ROW) > pl.col("first"))

    found = engine.pairs(engine.transform(text, digested), ["high"], repeats)
    return engine.by_rows(found, lambda rows: rows.group_by(ROW).min().sort(ROW))
