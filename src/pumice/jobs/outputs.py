"""How every job writes a table: to a file, a folder of files, standard output or a database."""

import shutil
import stat
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO, Self

import polars as pl

from pumice.engines.changes import changed_cells, changes_in_order
from pumice.engines.engine import Engine
from pumice.formats.catalog import becomes_xlsx, check_written, is_own_format, write_afresh, write_patched
from pumice.formats.changes import Changes
from pumice.formats.documents import made_whole
from pumice.formats.postgres import Mode, is_url, write_database
from pumice.jobs.cluster.writing import check_apart, check_parts, parts_at, write_parts, write_table
from pumice.jobs.inputs import Input, Location
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.layout import Layout
from pumice.model.scratch import Scratch
from pumice.model.source import DatabaseTable, Source
from pumice.model.table import ROW, Table, column
from pumice.store.atomic import PRIVATE, new_file, whole_folder
from pumice.store.for_people import write_for_people, write_text_workbook
from pumice.store.hadoop import Remote
from pumice.store.places import Place, place_of, places_of, whole_at
from pumice.store.run_folder import check_output_file
from pumice.values.cells import as_text


def mode_like(source: Source) -> int:
    """The permissions for a file made from `source`: no one may read it who could not read that."""
    mode = 0o666 if source.paths else PRIVATE
    for path in source.paths:
        mode &= stat.S_IMODE(path.stat().st_mode)
    return mode | PRIVATE


@dataclass(frozen=True, repr=False)  # the URL may hold a password
class DatabaseTarget:
    url: str
    table: str
    mode: Mode

    @classmethod
    def of(cls, urls: Iterable[object], table: str | None, append: bool, replace: bool) -> Self | None:
        """The table in the first of `urls` that is one, if a table is asked for."""
        if table is None:
            if append or replace:
                raise InputError("--append and --replace are for a database. Give --to-table NAME.")
            return None
        if append and replace:
            raise InputError("Give --append or --replace, not both.")
        if not (url := next(filter(is_url, urls), None)):
            raise InputError(
                "--to-table needs a database: a postgresql:// URL as the input, or as the -o of convert or apply."
            )
        return cls(str(url), table, "append" if append else "replace" if replace else "create")

    def write(self, engine: Engine, table: Table, changed: Collection[str] = ()) -> None:
        origin = table.layout.source.database
        if table.reshaped:  # only the columns that are as they were keep their declared types
            same = table.original.collect_schema().items() & table.types.items()
            types = {name: origin.types[name] for name, _ in same if name in origin.types and name not in changed}
            origin = DatabaseTable(types=types, tables=origin.tables)
        elif origin.documents:
            changes = changed_cells(engine, table.original, table, origin.keys)
            table = table.with_frame(made_whole(table.frame, origin, changes))
        write_database(engine.partitions(table.frame.drop(ROW)), table.types, origin, self.url, self.table, self.mode)


@dataclass(frozen=True)
class Destination:
    path: Path | None = None  # None, with no database, is standard output
    name: str = ""  # its extension picks the format
    database: DatabaseTarget | None = None
    remote: Remote | None = None

    @classmethod
    def at(cls, place: Place) -> Self:
        return cls(place, place.name) if isinstance(place, Path) else cls(name=place.name, remote=place)

    @property
    def place(self) -> Place | None:
        return self.path or self.remote

    @classmethod
    def of(
        cls,
        output: Location | None,
        data: Input = (),
        to_table: str | None = None,
        append: bool = False,
        replace: bool = False,
    ) -> Self | None:
        """With `to_table` and no `output`, the database is that of `data`."""
        inputs = data if isinstance(data, list | tuple) else [data]
        if database := DatabaseTarget.of([output] if output else inputs, to_table, append, replace):
            return cls(database=database)
        if is_url(output):
            raise InputError("To write to a database, name the table with --to-table.")
        if output is None:
            return None
        if isinstance(output, str) and output.partition(".")[0] == "-":  # -, or -.jsonl for another format
            return cls(name="output" + (output[1:] or ".csv"))
        return cls.at(place_of(output))

    def __str__(self) -> str:
        return f"table {self.database.table}" if self.database else str(self.place or "standard output")

    def check(self, source: Source, *others: Place | None) -> None:
        if self.place:
            check_output_file(self.place, *places_of(source), *others)

    def check_table(self, engine: Engine, source: Source) -> None:
        """Before the work, that a cluster may write its parts here."""
        if engine.is_local:
            return
        if not self.place:
            raise InputError("On Spark the output is a folder of parts. Give -o its name, such as out.parquet.")
        check_parts(self.place, source)

    def check_new(self, force: bool, reason: str) -> None:
        if self.place and self.place.is_file() and not force:
            raise InputError(f"{self.place} exists. {reason}, so give -o another name, or replace it with --force.")

    def check_afresh(self) -> None:
        """Before the work, that a new table can be written under this name."""
        check_written(self.name)
        self.check_no_sheet_is_lost()

    def check_no_sheet_is_lost(self) -> None:
        """For an output that is written as one sheet."""
        if not (self.path and self.path.suffix.lower() == ".xlsx" and self.path.is_file()):
            return
        from pumice.formats.excel.reading import open_workbook

        try:
            sheets = open_workbook(Source.of_file(self.path))[0].sheet_names
        except InputError:
            return
        if len(sheets) > 1:
            raise InputError(f"{self} has other sheets, which would be lost. Give -o another name.")

    @contextmanager
    def file(self, source: Source) -> Iterator[BinaryIO]:
        """Nothing arrives unless the block ends well and the source has not changed meanwhile."""
        if self.remote:
            check_apart(self.remote, source)
        if self.place:
            with whole_at(self.place, mode_like(source)) as file:
                yield file
                source.check_unchanged()
            return
        scratch = Scratch()
        with scratch.file() as (path, file):
            yield file
        source.check_unchanged()
        with path.open("rb") as whole:
            shutil.copyfileobj(whole, sys.stdout.buffer)
        sys.stdout.flush()

    def write_text(self, text: str, source: Source) -> None:
        with self.file(source) as file:
            file.write(text.encode())

    def write(self, engine: Engine, table: Table, changed: Iterable[str] | None) -> None:
        """Given the `changed` columns, an output in the source's own format is a patched copy."""
        layout = table.layout
        if not engine.is_local:
            is_copy = changed is not None and not table.reshaped and is_own_format(layout, self.name)
            with self._parts(engine, layout.source) as (spark, draft):
                write_table(spark, table, draft, self.name, changed if is_copy else None)
        elif self.database:
            self.database.write(engine, table, set(changed or ()))
        elif changed is None or table.reshaped or not self.path or not is_own_format(layout, self.name):
            self.check_no_sheet_is_lost()
            with self.file(layout.source) as file:
                write_afresh(engine.partitions(table.frame.drop(ROW)), table.types, self.name, file, layout.bare)
        elif layout.parts:
            if self.path.exists() and (self.path.is_file() or any(self.path.iterdir())):
                raise InputError(f"{self.path} is not empty. Give -o a new folder, or one file such as all.parquet.")
            with whole_folder(self.path) as draft:
                write_copies(layout, changes_of(engine, table, changed), draft)
        else:
            with self.file(layout.source) as file:
                write_patched(layout, changes_of(engine, table, changed), file, split_compression(self.name)[1])

    @contextmanager
    def _parts(self, engine: Engine, source: Source) -> Iterator[tuple[Any, Place]]:
        self.check_table(engine, source)
        assert self.place
        with parts_at(self.place, source) as draft:
            yield engine, draft

    def write_long_report(self, engine: Engine, rows: pl.LazyFrame, source: Source) -> None:
        """On a cluster, as a folder of parts."""
        if engine.is_local:
            return self.write_report(engine.partitions(rows), source)
        name = self.name
        with self._parts(engine, source) as (spark, draft):
            write_parts(spark, rows, draft, name, lambda own, file: _write_report(iter([own]), name, file))

    def write_report(
        self, blocks: Iterator[pl.DataFrame], source: Source, joint: str = " ", is_edited: bool = False
    ) -> None:
        """Write a table that is made for a person. Where the format has no lists, `joint` parts their items."""
        self.check_no_sheet_is_lost()
        with self.file(source) as file:
            _write_report(blocks, self.name, file, joint, is_edited)


def _write_report(
    blocks: Iterator[pl.DataFrame], whole_name: str, file: BinaryIO, joint: str = " ", is_edited: bool = False
) -> None:
    name, compression = split_compression(whole_name)
    suffix, first = Path(name).suffix.lower(), next(blocks)
    lists = [name for name in ("items", "antecedent", "conflicts_with") if first.schema.get(name) == pl.List]
    flat = [pl.col(name).cast(pl.List(pl.String)).list.join(joint).replace("", None) for name in lists]
    flat = flat if suffix in (".csv", ".tsv", ".xlsx") else []
    blocks, types = (block.with_columns(flat) for block in chain([first], blocks)), first.with_columns(flat).schema
    if is_edited and whole_name.lower().endswith(".xlsx"):
        return write_text_workbook(pl.concat(blocks), file)
    if suffix not in (".csv", ".tsv"):
        return write_afresh(blocks, dict(types), whole_name, file)
    texts = [as_text(column(n), dtype).alias(n) for n, dtype in types.items() if not dtype.is_numeric()]
    with packing(file, compression) as packed:
        for at, block in enumerate(blocks):
            write_for_people(block.with_columns(texts), packed, "," if suffix == ".csv" else "\t", not at)


def file_at(place: Location | None) -> Destination | None:
    return Destination.at(place_of(place)) if place else None


def check_files(outputs: Iterable[Destination | None], *inputs: Place | None) -> None:
    """Before the work: none is an input, or another output."""
    places = [each.place for each in outputs if each and each.place]
    if len({place.resolve() for place in places}) < len(places):
        raise InputError("Two outputs have the same name. Give each a file of its own.")
    for path in places:
        if any(given and given.resolve() == path.resolve() for given in inputs):  # a key file may be yet to be made
            raise InputError(f"The output {path} is the input, which is never written to. Give -o another name.")
        check_output_file(path, *inputs)


def changes_of(engine: Engine, table: Table, changed: Iterable[str]) -> Changes:
    return Changes(changes_in_order(engine, table.original, table, list(dict.fromkeys(changed))))


def write_copies(layout: Layout, changes: Changes, folder: Path) -> None:
    """A patched copy of each of several files, under its own name."""
    for part in layout.parts:
        converted = becomes_xlsx(part)
        with new_file(folder / (part.source.name + ".xlsx" * converted)) as file:
            write_patched(part, changes, file, "" if converted else part.source.compression)
    layout.source.check_unchanged()
