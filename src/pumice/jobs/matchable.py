"""What `dedupe` and `link` share: a table in memory, the columns worth comparing, and names for added columns."""

from collections.abc import Collection
from dataclasses import replace

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.matching.records.columns import is_row_id
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.table import ROW, Table, cells_of
from pumice.values.cells import text_view

_MOST_CELLS, _MOST_COLUMNS = 200_000_000, 200


def text_of(engine: LocalEngine, table: Table) -> pl.DataFrame:
    if table.height * len(table.columns) > _MOST_CELLS:
        raise InputError(f"Matching holds a table in memory, up to {_MOST_CELLS:,} cells. Split it, or drop columns.")
    return engine.gather(text_view(table.frame, table.types)).drop(ROW)


def comparable(text: pl.DataFrame, notes: list[str]) -> list[str]:
    ids = [name for name in text.columns if is_row_id(cells_of(text, name))]
    notes += [f"Left out as serial numbers: {listed(ids)}."] * bool(ids)
    names = [name for name in text.columns if name not in ids and cells_of(text, name).count()]
    if len(names) > _MOST_COLUMNS:
        raise InputError(
            f"There are {len(names):,} columns to compare, and the limit is {_MOST_COLUMNS}. Choose --columns."
        )
    return names


def unused(name: str, taken: Collection[str]) -> str:
    while name in taken:
        name += "_"
    return name


def as_table(rows: pl.DataFrame, like: Table) -> Table:
    frame = rows.lazy().select(pl.int_range(1, pl.len() + 1).alias(ROW), pl.all())
    return replace(like, frame=frame, height=rows.height, reshaped=True)
