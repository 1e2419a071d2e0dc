"""A row's name is the hash of what it said as it was read, and its occurrence among the rows that said the same."""

import weakref
from collections.abc import Iterable
from typing import Annotated

import polars as pl
from pydantic import Field

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.table import ROW, Table
from pumice.values.cells import text_view
from pumice.values.hashes import row_hashes

RowName = Annotated[str, Field(pattern="^[0-9a-f]{16}:[1-9][0-9]{0,17}$")]
_KNOWN: dict[int, pl.LazyFrame] = {}  # by the id of an original that is still in use: every edit needs them again


def hashed_rows(engine: Engine, table: Table) -> pl.LazyFrame:
    """ROW and `hash`."""
    if (key := id(table.original)) not in _KNOWN:
        types = {name: dtype for name, dtype in table.original.collect_schema().items() if name != ROW}
        _KNOWN[key] = engine.transform(
            text_view(table.original, types), lambda rows: rows.select(ROW, row_hashes(rows.drop(ROW)))
        )
        weakref.finalize(table.original, _KNOWN.pop, key, None)
    return _KNOWN[key]


def with_rows(engine: Engine, table: Table, hashes: pl.DataFrame) -> pl.DataFrame:
    """ROW and `occurrence` of the rows that have a `hash` of `hashes`, joined with its lines."""
    rows = engine.join(hashed_rows(engine, table), hashes.select("hash").unique(), ["hash"])
    rows = rows.with_columns(occurrence=pl.col(ROW).rank("ordinal").over("hash").cast(pl.Int64))
    return rows.join(hashes, [name for name in ("hash", "occurrence") if name in hashes.columns], maintain_order="left")


def with_names(engine: Engine, table: Table, rows: pl.DataFrame) -> pl.DataFrame:
    """`hash` and `occurrence` for the lines of `rows` whose ROW is one of the input, in the order of those."""
    hashes = engine.join(hashed_rows(engine, table), rows.select(ROW).unique(), [ROW]).select("hash").unique()
    return with_rows(engine, table, hashes).join(rows, ROW, maintain_order="left")


def names_at(engine: Engine, table: Table, places: Iterable[int]) -> list[str]:
    """The names of the rows at those places in the table, from 0."""
    rows = engine.gather(table.frame.select(ROW))
    chosen = rows[list(places)]
    if rows.join(chosen, ROW, "semi").height > chosen[ROW].n_unique():
        raise InputError("These rows were made from one row of the input, so a step cannot tell them apart.")
    named = chosen.join(with_names(engine, table, chosen.unique()), ROW, "left", maintain_order="left")
    if named["hash"].has_nulls():
        raise InputError("These rows are not from the input, so a step cannot name them.")
    return [f"{number:016x}:{occurrence}" for _, number, occurrence in named.iter_rows()]


def rows_named(engine: Engine, table: Table, names: Iterable[str]) -> pl.DataFrame:
    """The ROW and `name` of each row of the input that has one of those names."""
    parts = pl.col("name").str.split(":").list
    wanted = pl.DataFrame({"name": list(dict.fromkeys(names))}, {"name": pl.String}).with_columns(
        hash=parts[0].str.to_integer(base=16, dtype=pl.UInt64), occurrence=parts[1].cast(pl.Int64)
    )
    return with_rows(engine, table, wanted).select(ROW, "name")
