"""How every job gets its table and writes one."""

import os
import stat
from collections.abc import Iterable
from pathlib import Path
from typing import Any, BinaryIO, Protocol, TypeAlias, TypedDict

import polars as pl

from pumice.engines.changes import changed_cells
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import PATCHERS, SEPARATORS, fresh_format, is_own_format, open_reader
from pumice.formats.delimited_writer import write_delimited
from pumice.formats.frames import frame_source
from pumice.formats.parquet import write_parquet
from pumice.model.layout import ReadOptions, Source
from pumice.model.table import ROW, Table
from pumice.store.atomic import PRIVATE
from pumice.values.cells import text_view


class ArrowStream(Protocol):
    """pandas and Arrow tables, and whatever else offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


Input: TypeAlias = str | os.PathLike[str] | pl.DataFrame | pl.LazyFrame | ArrowStream


class Reading(TypedDict, total=False):
    """The fields of ReadOptions, as keyword arguments."""

    encoding: str | None
    separator: str | None
    quote: str | None
    escape: str | None
    padded: bool | None
    skip_lines: int | None
    header_rows: int | None
    footer_rows: int | None


def source_of(data: Input) -> Source:
    return Source.of_file(Path(data).expanduser()) if isinstance(data, str | os.PathLike) else frame_source(data)


def load(engine: LocalEngine, source: Source, options: ReadOptions) -> Table:
    return engine.load(open_reader(source, options))


def mode_like(source: Source) -> int:
    """The permissions for a file made from `source`: no one may read it who could not read that."""
    return (stat.S_IMODE(source.path.stat().st_mode) & 0o666 | PRIVATE) if source.path else PRIVATE


def write_table(engine: LocalEngine, table: Table, changed: Iterable[str], name: str, file: BinaryIO) -> None:
    """Write in the format that `name` asks for. In the source's own, only cells of the `changed` columns differ."""
    if not is_own_format(table.layout, name):
        write_afresh(engine, table, name, file)
    elif (changes := changed_cells(engine, table.original, table, dict.fromkeys(changed))).height:
        PATCHERS[table.layout.format](table.layout, changes, file)
    else:
        table.layout.source.copy_to(file)
    table.layout.source.check_unchanged()


def write_afresh(engine: LocalEngine, table: Table, name: str, file: BinaryIO) -> None:
    if (chosen := fresh_format(name)) == "parquet":
        write_parquet(engine.partitions(table.frame.drop(ROW)), table.types, file)
    else:
        text = text_view(table.frame, table.types).drop(ROW)
        write_delimited(engine.partitions(text), table.columns, file, SEPARATORS[chosen])
