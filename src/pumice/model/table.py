"""Table: lazy columns, a number for each row, and the way back to the source."""

import difflib
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import polars as pl

from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.phrases import listed
from pumice.model.source import DatabaseTable

ROW = "__pumice_row__"  # counts from 1, the header not included


def column(name: str) -> pl.Expr:
    """The column of exactly this name: `pl.col` would take `*` or `^a$` for a pattern."""
    return pl.selectors.by_name(name).as_expr() if name.startswith(("*", "^")) else pl.col(name)


def cells_of(frame: pl.DataFrame, name: str) -> pl.Series:
    """A column as a Series named `value`: a Series, too, takes its own name for a pattern."""
    return frame[name].alias("value")


@dataclass(frozen=True)
class Table:
    frame: pl.LazyFrame  # ROW, then the user's columns
    original: pl.LazyFrame  # the same before any step
    height: int
    layout: Layout
    reshaped: bool = False  # its rows, columns or types are no longer the source's, so that cannot be patched
    problems: tuple[pl.DataFrame, ...] = ()  # ROW, column, value and reason, for what the last step could not handle
    named: Mapping[str, Table] = field(default_factory=dict, repr=False)  # while a step runs, the recipe's tables
    pairs_of: tuple[pl.LazyFrame, ...] = ()  # for pairs, the `original` of each table whose rows they number

    @cached_property
    def types(self) -> dict[str, pl.DataType]:
        return {name: dtype for name, dtype in self.frame.collect_schema().items() if name != ROW}

    @property
    def columns(self) -> list[str]:
        return list(self.types)

    def with_frame(self, frame: pl.LazyFrame) -> Table:
        return replace(self, frame=frame)

    def succeeded_by(self, rows: pl.LazyFrame) -> Table:
        """A table of new rows, numbered from 1. A database's types for the old columns say nothing about it."""
        frame = rows.with_row_index(ROW, 1).cast({ROW: pl.Int64})
        source = replace(self.layout.source, database=DatabaseTable(tables=self.layout.source.database.tables))
        return replace(self, frame=frame, original=frame, layout=replace(self.layout, source=source), reshaped=True)

    def numbered(self) -> Table:
        """The table as if it had been read like this."""
        return self.succeeded_by(self.frame.drop(ROW))

    def noting(self, *notes: str) -> Table:
        return replace(self, layout=replace(self.layout, notes=(*self.layout.notes, *notes)))

    def collect(self) -> pl.DataFrame:
        return self.frame.drop(ROW).collect()


def unused(name: str, taken: Collection[str]) -> str:
    """A name for a new column."""
    while name in taken:
        name += "_"
    return name


def require_columns(wanted: Iterable[str], present: Sequence[str], asker: str) -> None:
    """Refuse names that the table lacks, with the likeliest that it has."""
    absent = [name for name in dict.fromkeys(wanted) if name not in present]
    if not absent:
        return
    folded = {name.casefold(): name for name in present}
    close = [folded[match] for name in absent for match in difflib.get_close_matches(name.casefold(), folded, 1)]
    advice = f"Did you mean {_quoted(close)}?" if close else f"Its columns are {_quoted(present)}."
    raise InputError(f"{asker} names {_quoted(absent)}, which the table does not have. {advice}")


def _quoted(names: Sequence[str]) -> str:
    return listed([repr(name) for name in names], most=12)
