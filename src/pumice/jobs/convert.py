"""`convert`: the table as it was read, in a plain format."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import check_written, needs_whole_table, open_reader, write_afresh
from pumice.formats.reader import Reader
from pumice.jobs.inputs import Input, Location, Reading, load, slimmed_notes, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions


@dataclass(frozen=True)
class Converted:
    """The result of `convert`."""

    destination: Destination
    layout: Layout

    @property
    def output(self) -> Path | None:
        return self.destination.path

    @property
    def rows(self) -> int:
        return self.layout.height

    @property
    def columns(self) -> list[str]:
        return list(self.layout.columns)

    @property
    def notes(self) -> list[str]:
        return list(self.layout.notes)

    def to_dict(self) -> dict[str, Any]:
        read = {"input": self.layout.source.name, "read": self.layout.options.settled()}
        return {
            **read,
            "rows": self.rows,
            "columns": self.columns,
            "notes": self.notes,
            "output": str(self.destination),
        }


def convert(
    data: Input,
    output: Location | None = None,
    *,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Converted:
    """Write a table in the format that the extension of `output` names, or into a database."""
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    if not (destination := Destination.of(output, data, to_table, append, replace)):
        raise InputError("Give -o FILE, or -o - for standard output.")
    if not destination.database:
        check_written(destination.name)
    destination.check(source := source_of(data, options))
    destination.check_no_sheet_is_lost()
    if not destination.database and not needs_whole_table(destination.name):
        try:
            return Converted(destination, _streamed(engine, open_reader(source, options), destination))
        except _ColumnsChanged:
            pass
    destination.write(engine, table := load(engine, source, options), None)
    return Converted(destination, table.layout)


class _ColumnsChanged(Exception):
    """A block has a column that those already written lack, so the table must be read whole first."""


def _streamed(engine: Engine, reader: Reader, destination: Destination) -> Layout:
    """Write each block as it is read, in one pass and little memory."""
    blocks = reader.blocks()
    if (first := next(blocks, None)) is None or not first.width:
        raise _ColumnsChanged

    def alike(schema: pl.Schema) -> Iterator[pl.DataFrame]:
        for block in blocks:
            if not block.schema.items() <= schema.items():
                raise _ColumnsChanged
            engine.progress(f"Converting {reader.source.name}", reader.share_read)
            yield block if block.columns == schema.names() else pl.concat([schema.to_frame(), block], how="diagonal")

    with destination.file(reader.source) as file:
        write_afresh(chain([first], alike(first.schema)), dict(first.schema), destination.name, file)
    layout = reader.layout()
    return dataclasses.replace(layout, notes=(*layout.notes, *slimmed_notes(reader.source)))
