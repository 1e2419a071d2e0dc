"""`query`: one SELECT over any input, slimmed file or archive. `scan` gives the same table as a lazy frame."""

import json
import os
import re
from collections.abc import Collection
from dataclasses import dataclass
from datetime import date, timedelta
from itertools import chain
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine, of_one_type
from pumice.engines.local import LocalEngine
from pumice.engines.sql import bounds_in, columns_in, explained, selected
from pumice.engines.sql_times import in_utc
from pumice.engines.threads import each_in_threads
from pumice.formats.catalog import write_afresh
from pumice.formats.several import PARTS_INDEX
from pumice.formats.text import whole_text
from pumice.jobs.cluster.archives import in_task, opened_at
from pumice.jobs.inputs import Input, Location, Reading, load, local_path, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.model.table import ROW, column, require_columns, unused
from pumice.store.archive import Archive, Part, is_archive
from pumice.store.places import Place, place_of
from pumice.store.restore_file import beside
from pumice.store.run_folder import RESTORE
from pumice.store.slimmed import SlimmedFile
from pumice.store.slimmed_parts import SlimmedParts, fetched
from pumice.values.cells import as_text

TIME, DAY, SOURCE = "event_time", "event_date", "event_source"
_OWN = pl.Schema({TIME: pl.Datetime("us", "UTC"), DAY: pl.Date(), SOURCE: pl.String()})


def scan(
    data: Input,
    *,
    since: date | str | None = None,
    until: date | str | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Any:
    """Every column of the raw table, as a lazy Polars frame; with a SparkEngine, as a Spark DataFrame.

    Of an archive, `since` and `until` choose the UTC days, both included.
    """
    try:
        days = [date.fromisoformat(str(each)) if each else None for each in (since, until)]
    except ValueError:
        raise InputError("since= and until= take days, such as 2024-05-01.") from None
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    place = place_of(data) if isinstance(data, str | os.PathLike) and not engine.is_local else _place(data)
    if any(days) and not (place and is_archive(place)):
        raise InputError("since= and until= are for an archive.")
    first, last = days[0] or date.min, days[1] or date.max
    frame = (
        _frame(data, engine, options, None, first, last)[0]
        if engine.is_local
        else _spread(data, place, engine, options, first, last)
    )
    frame = frame.filter(pl.col(DAY).is_between(first, last)) if any(days) else frame
    return frame if engine.is_local else engine.data(frame)


def _spread(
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


def query(
    data: Input,
    sql: Location,
    output: Location | None = None,
    *,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> "Answered":
    """Run one SELECT over the table `t`. `sql` is its text, or the name of a .sql file.

    >>> query(pl.DataFrame({"port": ["9", "80", "443"]}), "select max(port) from t").data.item()
    443
    """
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    sql = _statement(sql)
    sql = in_utc(sql, TIME) if (archive := _archive_at(data)) else sql
    lows, highs = bounds_in(sql, (TIME, DAY))
    days = max(_days(lows, -1), default=date.min), min(_days(highs, 1), default=date.max)
    source = Source("", b"") if archive else source_of(data, options)
    if destination := Destination.of(output):
        destination.check_afresh()
        destination.check(source)
        if archive and destination.path and destination.path.resolve().is_relative_to(archive.resolve()):
            raise InputError(f"The output {destination} is inside the archive. Give -o another place.")
    frame, columns, notes = _frame(data if archive else source, engine, options, columns_in(sql), *days)
    try:
        answer = selected(sql, {"t": frame.with_columns(pl.col(TIME).dt.replace_time_zone(None)) if archive else frame})
    except InputError as error:
        # Polars would list as valid only the columns that were rebuilt for this query.
        require_columns(re.findall('unable to find column "(.*?)"', str(error)), columns, "The SQL")
        raise
    with explained():
        if not destination:
            rows = answer.collect(engine="streaming")
            return Answered(rows, rows.height, None, notes)
        heights: list[int] = []
        with destination.file(source) as file:
            blocks = (heights.append(block.height) or block for block in answer.collect_batches())  # type: ignore[func-returns-value]
            write_afresh(
                chain([answer.clear().collect()], blocks), dict(answer.collect_schema()), destination.name, file
            )
    return Answered(None, sum(heights), destination, notes)


def _statement(given: Location) -> str:
    if isinstance(given, str) and not (given.lower().endswith(".sql") and not re.search(r"(?i)\bselect\s", given)):
        return given
    return whole_text(Source.of_file(local_path(given)))


def _days(texts: list[str], outward: int) -> list[date]:
    """A time with a zone of its own may be on the next day in UTC."""
    found = (re.fullmatch(r"([0-9]{4}-[0-9]{2}-[0-9]{2})([ T][0-9:.]*)?(.*)", each) for each in texts)
    days = ((pl.Series([each[1]]).str.to_date("%F", strict=False).item(), bool(each[3])) for each in found if each)
    return [day + timedelta(outward * has_zone) for day, has_zone in days if day and 1 < day.year < 9999]


def _place(data: object) -> Path | None:
    return local_path(data) if isinstance(data, str | os.PathLike) and "://" not in str(data) and data != "-" else None


def _archive_at(data: object) -> Path | None:
    return place if (place := _place(data)) and is_archive(place) else None


def _frame(
    data: Input | Source,
    engine: Engine,
    options: ReadOptions,
    wanted: Collection[str] | None,
    first: date,
    last: date,
) -> tuple[pl.LazyFrame, list[str], list[str]]:
    """The rows with at least the `wanted` columns, the names of all columns, and the notes of the reading."""
    if place := _archive_at(data):
        archive = Archive.open(place)
        return _archived(archive, engine, wanted, first, last), [*_OWN, *_aliases(archive).values()], []
    source = data if isinstance(data, Source) else source_of(data, options)
    tables = list(dict.fromkeys(path.with_suffix("") if path.suffix == RESTORE else path for path in source.paths))
    if slimmed := [path for path in tables if beside(path).exists()]:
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
        cells = (
            as_text(column(own), types[own])
            if own in types and types[own] != pl.String
            else column(own)
            if own in types
            else pl.lit(None, pl.String)
            for own in shown
        )
        own = time.alias(TIME), time.dt.date().alias(DAY), pl.lit(part.source).alias(SOURCE)
        frames.append(
            frame.select(*own, *(each.alias(alias) for each, alias in zip(cells, shown.values(), strict=True)))
        )
    return pl.concat(frames)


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


@dataclass(frozen=True, repr=False)
class Answered:
    """The result of `query`."""

    data: pl.DataFrame | None  # unless it was written
    rows: int
    destination: Destination | None
    notes: list[str]

    def to_dict(self) -> dict[str, Any]:
        rows = None if self.data is None else json.loads(self.data.write_json())
        output = self.destination and str(self.destination)
        return {"rows": self.rows, "data": rows, "notes": self.notes, "output": output}

    def __repr__(self) -> str:
        return f"<Answered: {self.rows:,} rows>" if self.data is None else repr(self.data)
