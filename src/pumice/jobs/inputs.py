"""How every job gets its table."""

import os
import sys
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Protocol, TypedDict

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import open_reader
from pumice.formats.frames import frame_source
from pumice.formats.postgres import database_source, is_url
from pumice.formats.several import gather_files
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.recipe import Recipe
from pumice.model.source import Source
from pumice.model.table import ROW, Table, column, require_columns
from pumice.store.for_people import as_it_was
from pumice.store.places import Place, place_of, places_of, source_at
from pumice.store.run_folder import is_slimmed
from pumice.values.cells import text_view


class ArrowStream(Protocol):
    """pandas and Arrow tables, and whatever else offers Arrow's stream interface."""

    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


type Location = str | os.PathLike[str]
type Input = Location | Sequence[Location] | pl.DataFrame | pl.LazyFrame | ArrowStream


class Reading(TypedDict, total=False):
    """The fields of ReadOptions, as keyword arguments."""

    format: str | None
    sheet: str | None
    pattern: str | None
    table: str | None
    query: str | None
    encoding: str | None
    separator: str | None
    quote: str | None
    escape: str | None
    padded: bool | None
    skip_lines: int | None
    header_rows: int | None
    footer_rows: int | None


def local_path(location: Location) -> Path:
    if not isinstance(place := place_of(location), Path):
        raise InputError(f"{place} is not on this machine, and this needs a file that is. Copy it here.")
    return place


def recipe_at(place: Place) -> Recipe:
    with source_at(place).open() as file:
        return Recipe.from_yaml(file.read(), str(place))


def is_spark_frame(data: object) -> bool:
    return hasattr(type(data), "mapInArrow")


def engine_for(engine: Engine | None, *inputs: object) -> Engine:
    """A Spark DataFrame brings its own."""
    if not (frames := [each for each in inputs if is_spark_frame(each)]):
        return engine or LocalEngine()
    from pumice.engines.spark.engine import SparkEngine

    return engine if engine and not engine.is_local else SparkEngine(frames[0].sparkSession)  # type: ignore[attr-defined]


@dataclass(frozen=True)
class Loaded(Source):
    """A table that has been read, for a job that an executor runs."""

    table: Table | None = None

    @classmethod
    def of(cls, table: Table) -> Loaded:
        return cls(table.layout.source.name, b"", table=table)


def source_of(data: Input | Source, options: ReadOptions, engine: Engine | None = None) -> Source:
    """Given an `engine` that is a cluster, the input is one for its executors to read."""
    if isinstance(data, Source):
        return data
    places = list(data) if isinstance(data, list | tuple) else [data] if isinstance(data, str | os.PathLike) else None
    if places is not None and (not places or not all(isinstance(place, str | os.PathLike) for place in places)):
        raise InputError(
            "A list as input must hold the names of files. For rows, give a Polars, pandas or Arrow table."
        )
    if engine and not engine.is_local:
        from pumice.jobs.cluster.reading import FrameSource, source_on_cluster

        if places and (places == ["-"] or any(map(is_url, places))):
            raise InputError("On Spark the input is files that the executors can read. Convert it to Parquet first.")
        if places or is_spark_frame(data):
            return (
                source_on_cluster(list(map(place_of, places)))
                if places
                else FrameSource("the DataFrame", b"", frame=data)
            )
    if is_spark_frame(data):
        raise InputError("This does not run on Spark. Give it a file, or the DataFrame's toArrow().")
    if places is None:
        return frame_source(data)
    if places == ["-"]:
        return Source.of_stream("stdin", sys.stdin.buffer)
    if len(places) == 1 and is_url(places[0]):
        return database_source(str(places[0]), options)
    if len(places) == 1 and not isinstance(place := place_of(places[0]), Path):  # a small one, for the driver
        from pumice.jobs.cluster.reading import source_on_cluster

        return source_on_cluster([place])
    if len(places) == 1 and local_path(places[0]).is_dir():
        from pumice.store.archive import CATALOG, LOCK, is_archive

        if is_archive(place := local_path(places[0])):
            raise InputError(f"{place} is an archive. Write its records to a file first, with pumice query and -o.")
        if (place / LOCK).exists() and any(place.glob("source=*")):
            raise InputError(f"{place} has an archive's parts and no {CATALOG}. Put that back from a backup.")
    return gather_files(list(map(local_path, places)))


def load(engine: Engine, source: Source, options: ReadOptions) -> Table:
    if isinstance(source, Loaded) and source.table:
        return source.table
    if engine.is_local:
        return engine.load(open_reader(source, options)).noting(*slimmed_notes(source))
    from pumice.jobs.cluster.reading import load_on_cluster, spark_of

    return load_on_cluster(spark_of(engine), source, options).noting(*slimmed_notes(source))


def slimmed_notes(source: Source) -> list[str]:
    """For a job that reads files as they are stored. A remote file costs a call, so the first stands for all."""
    places = [place for at, place in enumerate(places_of(source)) if not at or isinstance(place, Path)]
    if not (found := next(filter(is_slimmed, places), None)):
        return []
    advice = 'For all of them: pumice query INPUT "SELECT * FROM t" -o FILE'
    return [f"{found.name} is slimmed, and only its stored columns were read. {advice}"]


def load_here(engine: Engine, data: Input, options: ReadOptions) -> Table:
    """A small table beside the input. A cluster's driver reads it."""
    return engine.load(open_reader(source_of(data, ReadOptions()), options))


def with_digests(engine: Engine, source: Source) -> Source:
    if not engine.is_local:
        from pumice.jobs.cluster.reading import learn_digests, spark_of

        learn_digests(spark_of(engine), source)
    return source


def read_back(data: Input) -> tuple[str, pl.DataFrame, bool]:
    """A table that was made for a person: its name, its cells as text with no formula defused, and if it is typed."""
    source = source_of(data, ReadOptions())
    options = ReadOptions(header_rows=1, footer_rows=0) if places_of(source) else ReadOptions()
    table = load(engine := LocalEngine(), source, options)
    rows = engine.gather(text_view(table.frame, table.types)).drop(ROW)
    if is_plain := table.layout.format == "delimited":
        rows = rows.select(as_it_was(column(name)).alias(name) for name in rows.columns)
        rows.columns = pl.select(as_it_was(pl.lit(pl.Series(rows.columns)))).to_series().to_list()
    return source.name, rows.filter(pl.any_horizontal(pl.all().is_not_null())), not is_plain


def whole_number(name: str) -> pl.Expr:
    """A row's number as a person or a spreadsheet gives it back, such as ` 7` or `7.0`. Anything else is null."""
    number = pl.col(name).str.strip_chars().cast(pl.Float64, strict=False)
    return pl.when(number == number.floor()).then(number).cast(pl.Int64, strict=False)


def split_names(given: str | Sequence[str], columns: Collection[str]) -> list[str]:
    """Names from a list or from text with commas between them. A comma that is part of a name is known for that."""
    entries = [given] if isinstance(given, str) else given
    names = (name for entry in entries for name in ([entry] if entry in columns else map(str.strip, entry.split(","))))
    return list(dict.fromkeys(names))


def named_columns(given: str | Sequence[str], table: Table, option: str) -> list[str]:
    require_columns(names := split_names(given, table.types), table.columns, option)
    return names


def share_of(given: float | str, option: str) -> float:
    """A share from 0 to 1, given as 0.05 or as 5%."""
    text = str(given).strip()
    with suppress(ValueError):
        if 0 <= (share := float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)) <= 1:
            return share
    raise InputError(f"{option} is {given}. Give a share from 0 to 1, or a percentage such as 5%.")
