"""A row's name is the hash of what it said as it was read, and its occurrence among the rows that said the same."""

import weakref
from collections.abc import Iterable
from typing import Annotated

import polars as pl
from pydantic import Field

from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError
from pumice.model.table import ROW, Table
from pumice.values.cells import text_view
from pumice.values.hashes import row_hashes

RowName = Annotated[str, Field(pattern="^[0-9a-f]{16}:[1-9][0-9]{0,17}$")]
_KNOWN: dict[int, pl.LazyFrame] = {}  # by the id of an original that is still in use: every edit needs them again


def row_names(table: Table) -> pl.LazyFrame:
    """ROW, `hash` and `occurrence`."""
    if (key := id(table.original)) not in _KNOWN:
        types = {name: dtype for name, dtype in table.original.collect_schema().items() if name != ROW}
        hashed = text_view(table.original, types).map_batches(
            lambda rows: rows.select(ROW, row_hashes(rows.drop(ROW))),
            schema={ROW: pl.Int64, "hash": pl.UInt64},
            streamable=True,
        )
        _KNOWN[key] = (
            hashed.with_columns(occurrence=pl.col(ROW).rank("ordinal").over("hash").cast(pl.Int64)).collect().lazy()
        )
        weakref.finalize(table.original, _KNOWN.pop, key, None)
    return _KNOWN[key]


def names_at(engine: LocalEngine, table: Table, places: Iterable[int]) -> list[str]:
    """The names of the rows at those places in the table, from 0."""
    rows = engine.gather(table.frame.select(ROW))
    chosen = rows[list(places)]
    if rows.join(chosen, ROW, "semi").height > chosen[ROW].n_unique():
        raise InputError("These rows were made from one row of the input, so a step cannot tell them apart.")
    named = chosen.join(engine.join(row_names(table), chosen.unique(), [ROW]), ROW, "left", maintain_order="left")
    if named["hash"].has_nulls():
        raise InputError("These rows are not from the input, so a step cannot name them.")
    return [f"{number:016x}:{occurrence}" for _, number, occurrence in named.iter_rows()]


def places_of(engine: LocalEngine, table: Table, names: Iterable[str]) -> pl.DataFrame:
    """The `name` and `place` of each row that has one of those names."""
    parts = pl.col("name").str.split(":").list
    wanted = pl.DataFrame({"name": list(dict.fromkeys(names))}, {"name": pl.String}).with_columns(
        hash=parts[0].str.to_integer(base=16, dtype=pl.UInt64), occurrence=parts[1].cast(pl.Int64)
    )
    named = engine.join(row_names(table), wanted, ["hash", "occurrence"])
    return engine.join(table.frame.select(ROW).with_row_index("place"), named, [ROW]).select("name", "place")
