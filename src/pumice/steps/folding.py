"""Fold and unfold: between a column for each kind of value and a row for each."""

from typing import Annotated, ClassVar

import numpy as np
import polars as pl
from pydantic import Field

from pumice.engines.engine import PLACE, Engine
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.steps.column_step import NEW, OLD, Names, require_new, text_of
from pumice.steps.columns import ColumnsStep

_MOST_COLUMNS = 10_000


class Fold(ColumnsStep):
    name = "fold"
    into: Annotated[Names, Field(min_length=2, max_length=2)] = ["name", "value"]
    skip_empty: bool = False

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self.into)

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Fold {listed(self.columns)} into rows of {listed(self.into)}."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new(self.into, table, self.columns)
        types = {table.types[name] for name in self.columns}
        alike = (
            len(types) == 1 or all(each.is_signed_integer() for each in types) or all(each.is_float() for each in types)
        )
        values = [column(name) if alike else text_of(table, name) for name in self.columns]
        kept = [ROW, *(column(name) for name in table.columns if name not in self.columns)]

        def folded(rows: pl.DataFrame) -> pl.DataFrame:
            row = np.repeat(np.arange(rows.height, dtype=np.uint32), len(values))
            which = np.tile(np.arange(len(values), dtype=np.uint32), rows.height)
            stacked = pl.concat([rows.select(value=value) for value in values], how="vertical_relaxed")["value"]
            cells, names = stacked.gather(which * rows.height + row), pl.Series(self.columns).gather(which)
            made = rows.select(kept).rechunk()[row].with_columns(names.alias(self.into[0]), cells.alias(self.into[1]))
            return made.filter(cells.is_not_null()) if self.skip_empty else made

        return table.with_frame(engine.transform(table.frame, folded))


class Unfold(Step):
    """Rows that agree on all other columns become one. A name that comes twice starts another row, so none is lost."""

    spreads: ClassVar[bool] = True
    name = "unfold"
    positional = "names", "values"
    names: str
    values: str

    @property
    def reads(self) -> tuple[str, ...]:
        return self.names, self.values

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Unfold {self.values} into a column for each {self.names}."

    def apply(self, table: Table, engine: Engine) -> Table:
        if not table.height:
            raise InputError("The table has no rows, so it has no names to unfold.")
        frame = table.frame.with_columns(text_of(table, self.names).fill_null("(empty)").alias(OLD))
        names = engine.fold(frame.select(OLD), _distinct, lambda parts: _distinct(pl.concat(parts)))[OLD].to_list()
        if len(names) > _MOST_COLUMNS:
            raise InputError(f"{self.names} has {len(names):,} values, and the limit is {_MOST_COLUMNS:,} columns.")
        require_new(names, table, self.reads)
        others = [name for name in table.columns if name not in self.reads]
        cells = [column(self.values).filter(pl.col(OLD) == name).first().alias(name) for name in names]

        def widened(rows: pl.DataFrame) -> pl.DataFrame:
            keys, firsts = list(map(column, others)), pl.first(ROW, PLACE)
            repeats = (pl.col(OLD).n_unique() < pl.len()).alias(OLD)
            wide = (
                rows.lazy()
                .group_by(*keys, pl.lit(0).alias(NEW), maintain_order=True)
                .agg(firsts, *cells, repeats)
                .collect()
            )
            if wide[OLD].any():
                turns = rows.with_columns(pl.int_range(pl.len()).over(*keys, OLD).alias(NEW))
                wide = turns.group_by(*keys, NEW, maintain_order=True).agg(firsts, *cells)
            return wide.select(ROW, *keys, *map(column, names), PLACE)

        wide = engine.shuffle(engine.numbered(frame), others, widened)
        return table.with_frame(engine.sorted(wide, [PLACE]).drop(PLACE))


def _distinct(names: pl.DataFrame) -> pl.DataFrame:
    return names.unique(maintain_order=True)
