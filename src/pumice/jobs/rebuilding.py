"""The whole table of any input, slimmed file or archive, as a lazy frame with its removed columns rebuilt."""

import os
from collections.abc import Collection
from datetime import date
from itertools import chain
from pathlib import Path

import polars as pl

from pumice.engines.engine import Engine, of_one_type
from pumice.engines.local import LocalEngine
from pumice.engines.threads import each_in_threads
from pumice.formats.several import PARTS_INDEX
from pumice.jobs.cluster.archives import in_task, opened_at
from pumice.jobs.inputs import Input, load, local_path, source_of
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.model.table import ROW, column, unused
from pumice.store.archive import Archive, Part, is_archive
from pumice.store.places import Place
from pumice.store.run_folder import RESTORE, is_slimmed
from pumice.store.slimmed import SlimmedFile
from pumice.store.slimmed_parts import SlimmedParts, fetched
from pumice.values.cells import as_text

TIME, DAY, SOURCE = "event_time", "event_date", "event_source"
_OWN = pl.Schema({TIME: pl.Datetime("us", "UTC"), DAY: pl.Date(), SOURCE: pl.String()})


def local_place(data: object) -> Path | None:
    return local_path(data) if isinstance(data, str | os.PathLike) and "://" not in str(data) and data != "-" else None


def archive_at(data: object) -> Path | None:
    return place if (place := local_place(data)) and is_archive(place) else None


def whole_frame(
    data: Input | Source,
    engine: Engine,
    options: ReadOptions,
    wanted: Collection[str] | None,
    first: date,
    last: date,
) -> tuple[pl.LazyFrame, list[str], list[str]]:
    """The rows with at least the `wanted` columns, the names of all columns, and the notes of the reading."""
    if place := archive_at(data):
        archive = Archive.open(place)
        return _archived(archive, engine, wanted, first, last), [*_OWN, *_aliases(archive).values()], []
    source = source_of(data, options)
    tables = list(dict.fromkeys(path.with_suffix("") if path.suffix == RESTORE else path for path in source.paths))
    if slimmed := list(filter(is_slimmed, tables)):
        if len(slimmed) < len(tables):
            raise InputError(f"{slimmed[0]} is slimmed, and other files there are not. Query each kind by itself.")
        files = [SlimmedFile.open(path) for path in slimmed]
        frame = pl.concat(of_one_type([each.scan(wanted) for each in files]), how="diagonal_relaxed")
        return frame, list(dict.fromkeys(name for each in files for name in each.plan.columns)), []
    table = load(engine, source, options)
    # The engine owns whatever went to disk, so it must live as long as the frame.
    frame = table.frame.drop(ROW).map_batches(lambda rows: (rows, engine)[0], streamable=True)
    return frame, table.columns, list(table.layout.notes)


def _aliases(archive: Archive) -> dict[str, str]:
    """What a query calls each column of the logs. One with the name of one of ours gets an underscore."""
    lists = [archive.catalog.columns[part.columns] for part in archive.catalog.parts.values()]
    every = dict.fromkeys(chain.from_iterable(lists or archive.catalog.columns))
    return {name: unused(name + "_", every) if name in _OWN else name for name in every}


def _archived(
    archive: Archive,
    engine: Engine,
    wanted: Collection[str] | None,
    first: date,
    last: date,
    only: Collection[str] | None = None,
) -> pl.LazyFrame:
    shown = {name: alias for name, alias in _aliases(archive).items() if wanted is None or alias in wanted}
    frames = [pl.LazyFrame(schema={**_OWN, **dict.fromkeys(shown.values(), pl.String())})]
    parts = {name: part for name, part in _parts_within(archive, first, last) if only is None or name in only}
    files = each_in_threads(SlimmedFile.open, list(map(archive.fetched, parts)))  # which proves their bytes
    for part, slimmed in zip(parts.values(), files, strict=True):
        frame = _part(slimmed, part, engine, shown)
        types, time = frame.collect_schema(), column(part.time_column)
        cells = (_text(name, types.get(name)).alias(alias) for name, alias in shown.items())
        own = time.alias(TIME), time.dt.date().alias(DAY), pl.lit(part.source).alias(SOURCE)
        frames.append(frame.select(*own, *cells))
    return pl.concat(frames)


def _text(name: str, dtype: pl.DataType | None) -> pl.Expr:
    """A part that lacks the column has no type for it."""
    if dtype is None:
        return pl.lit(None, pl.String)
    return column(name) if dtype == pl.String else as_text(column(name), dtype)


def _part(slimmed: SlimmedFile, part: Part, engine: Engine, wanted: Collection[str]) -> pl.LazyFrame:
    if not part.recipe:
        return slimmed.scan(wanted, part.time_column)
    from pumice.steps import Recipe
    from pumice.steps.running import run_steps

    rows = slimmed.scan(None, part.time_column).collect()
    table = load(engine, source_of(rows.drop(part.time_column), ReadOptions()), ReadOptions())
    table, _ = run_steps(engine, table, Recipe.from_yaml(part.recipe).steps)
    times = pl.lit(rows[part.time_column]).gather((pl.col(ROW) - 1).clip(0, rows.height - 1))
    return engine.gather(table.frame).with_columns(times.alias(part.time_column)).drop(ROW).lazy()


def spread_frame(
    data: Input, place: Place | None, engine: Engine, options: ReadOptions, first: date, last: date
) -> pl.LazyFrame:
    """Each part of an archive or of a slimmed folder is rebuilt by a task."""
    from pumice.jobs.cluster.reading import spark_of

    if place and is_archive(place):
        archive = opened_at(place)
        names = [name for name, _ in _parts_within(archive, first, last)]

        def rebuilt(at: int) -> pl.DataFrame:
            with in_task(archive) as own:
                return _archived(own, LocalEngine(), None, first, last, names[at : at + 1]).collect()

    elif place and ((place / PARTS_INDEX).is_file() or place.with_name(place.name + RESTORE).is_file()):
        folder, names = (
            (place.resolve(), SlimmedParts.open(place).names)
            if place.is_dir()
            else (place.resolve().parent, [place.name])
        )

        def rebuilt(at: int) -> pl.DataFrame:
            with fetched(folder / names[at]) as path:
                return SlimmedFile.open(path).scan().collect()

    else:
        return load(engine, source_of(data, options, engine), options).frame.drop(ROW)
    return spark_of(engine).spread(max(len(names), 1), lambda at: ([rebuilt(at)], lambda: None))[0].drop(ROW)


def _parts_within(archive: Archive, first: date, last: date) -> list[tuple[str, Part]]:
    parts = sorted(archive.catalog.parts.items(), key=lambda each: each[1].day)
    return [
        (name, part)
        for name, part in parts
        if part.first.date() <= last and first <= part.last.date() and not part.is_repeat
    ]
