"""`ingest`: load each new record of a folder of logs into an archive, once."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.archive_parts import PartWriter
from pumice.jobs.cluster.archives import Logs, load_by_source, locked_at
from pumice.jobs.inputs import Location, Reading, recipe_at, split_names
from pumice.jobs.loading import Loader
from pumice.jobs.log_files import QUIET, is_being_written, logs_in, source_of_log
from pumice.model.errors import InputError, PumiceError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.source import Source
from pumice.steps import Recipe, Slim, Step
from pumice.store.archive import Archive
from pumice.store.places import Place, local_copy, place_of, source_at
from pumice.values.event_times import Wishes


def ingest(
    folder: Location,
    output: Location,
    *,
    recipe: Recipe | Location | None = None,
    time: str | Sequence[str] = (),
    tz: str | None = None,
    year: int | None = None,
    quiet_for: float = QUIET,
    keep_days: int | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Ingested:
    """Load what is new in a folder's logs. A file that cannot be read is in the result's `failed`."""
    engine, place = engine or LocalEngine(), place_of(output)
    if keep_days is not None and keep_days < 1:
        raise InputError("--keep-days takes a number of days from 1.")
    given = recipe if isinstance(recipe, Recipe) else recipe_at(place_of(recipe)) if recipe else Recipe()
    slimming, steps = _parts_of(given)
    loading = _Loading(
        ReadOptions.given(**reading).over(given.read),
        slimming,
        steps,
        Wishes(tuple(split_names(time, ())), tz, year),
        quiet_for,
        place,
    )
    logs, result = list(logs_in(place_of(folder), place)), Ingested(place)
    with locked_at(place) as archive:
        listed, catalog = {_key(path) for _, path in logs}, archive.catalog
        catalog.seen = {key: stamp for key, stamp in catalog.seen.items() if key in listed or Path(key).exists()}
        if engine.is_local:
            result = loading.load(archive, engine, logs)
        else:
            for each in load_by_source(engine, archive, logs, partial(loading.load, only_own=True)):
                result.take_in(each)
        archive.commit()
        result.expired = PartWriter(archive, engine, slimming).expire(keep_days) if keep_days else 0
        archive.sweep()
    return result


def _key(log: Place) -> str:
    return str(log.resolve())


@dataclass(frozen=True)
class _Loading:
    options: ReadOptions
    slimming: Slim
    steps: list[Step]
    wishes: Wishes
    quiet_for: float
    place: Place

    def load(self, archive: Archive, engine: Engine, logs: Logs, only_own: bool = False) -> Ingested:
        """Then merge small parts: with `only_own`, those of these logs' sources."""
        result, writer = Ingested(self.place), PartWriter(archive, engine, self.slimming)
        loader = Loader(writer, self.options, self.steps, self.wishes, result)
        for name, log in logs:
            try:
                source = source_at(log, may_be_empty=True)
                if archive.catalog.seen.get(_key(log)) == source.stamp and not loader.lost:
                    result.known += 1
                elif is_being_written(log, self.quiet_for):
                    result.waiting.append(name)
                elif _load(loader, name, log, source) and source.stamp:
                    archive.catalog.seen[_key(log)] = source.stamp[0], source.stamp[1]
            except PumiceError as error:
                result.failed[name] = str(error)
            except FileNotFoundError:  # rotated away meanwhile; the next run finds it under its new name
                result.waiting.append(name)
            except (ValueError, pl.exceptions.PolarsError) as error:  # one odd file must not block all that follow
                result.failed[name] = f"A fault in Pumice ({type(error).__name__}). Please report it."
        archive.commit()
        try:
            result.compacted = writer.compact({source_of_log(name) for name, _ in logs} if only_own else None)
        except PumiceError as error:
            result.notes.append(f"Small parts are not merged. {error}")
        return result


def _load(loader: Loader, name: str, log: Place, source: Source) -> bool:
    if isinstance(log, Path):
        return loader.load(name, log, log.stat().st_ino)
    copy = local_copy(source)
    assert isinstance(copy.content, Path)
    source.check_unchanged()
    return loader.load(name, copy.content.rename(copy.content.with_name(log.name)), -zlib.crc32(_key(log).encode()))


def _parts_of(recipe: Recipe) -> tuple[Slim, list[Step]]:
    slimming = next((step for step in recipe.steps if isinstance(step, Slim)), Slim())
    steps: list[Step] = [step for step in recipe.steps if not isinstance(step, Slim)]
    if slimming.discard:
        raise InputError("The recipe discards columns, and an archive gives every file back whole. Remove discard.")
    if recipe.inputs or any(step.others or step.secrets for step in steps):
        raise InputError("The recipe reads other files, which an archive cannot rely on. Use them in a query instead.")
    return slimming, steps


@dataclass(repr=False)
class Ingested:
    """The result of `ingest`."""

    archive: Place
    loaded: dict[str, int] = field(default_factory=dict)  # each file's new records
    known: int = 0  # files with nothing new
    waiting: list[str] = field(default_factory=list)
    failed: dict[str, str] = field(default_factory=dict)
    compacted: int = 0  # parts
    expired: int = 0  # records
    notes: list[str] = field(default_factory=list)
    exit_status = InputError.exit_status

    @property
    def passed(self) -> bool:
        return not self.failed

    def take_in(self, other: Ingested) -> None:
        self.loaded, self.failed = self.loaded | other.loaded, self.failed | other.failed
        self.waiting, self.notes = self.waiting + other.waiting, self.notes + other.notes
        self.known, self.compacted = self.known + other.known, self.compacted + other.compacted

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "archive": str(self.archive)}

    def __repr__(self) -> str:
        return f"<Ingested {counted(sum(self.loaded.values()), 'record')} from {counted(len(self.loaded), 'file')}>"
