"""`ingest`: load each new record of a folder of logs into an archive, once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.jobs.archive_parts import PartWriter
from pumice.jobs.inputs import Location, Reading, local_path, split_names
from pumice.jobs.loading import Loader
from pumice.jobs.log_files import QUIET, is_being_written, logs_in
from pumice.model.errors import InputError, PumiceError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.source import Source
from pumice.steps import Recipe, Slim, Step
from pumice.store.archive import Archive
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
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> "Ingested":
    """Load what is new in a folder's logs. A file that cannot be read is in the result's `failed`."""
    wishes, place = Wishes(tuple(split_names(time, ())), tz, year), local_path(output)
    if keep_days is not None and keep_days < 1:
        raise InputError("--keep-days takes a number of days from 1.")
    given = recipe if isinstance(recipe, Recipe) else Recipe.load(local_path(recipe)) if recipe else Recipe()
    slimming, steps = _parts_of(given)
    logs, result = list(logs_in(local_path(folder), place)), Ingested(place)
    with Archive.locked(place) as archive:
        writer = PartWriter(archive, engine or LocalEngine(), slimming)
        loader = Loader(writer, ReadOptions.given(**reading).over(given.read), steps, wishes, result)
        seen, archive.catalog.seen = (
            archive.catalog.seen,
            {key: stamp for key, stamp in archive.catalog.seen.items() if Path(key).exists()},
        )
        for name, path in logs:
            try:
                stamp, key = Source.of_file(path, may_be_empty=True).stamp, str(path.resolve())
                if seen.get(key) == stamp and not loader.lost:
                    result.known += 1
                elif is_being_written(path, quiet_for):
                    result.waiting.append(name)
                elif loader.load(name, path) and stamp:
                    archive.catalog.seen[key] = stamp
            except PumiceError as error:
                result.failed[name] = str(error)
            except FileNotFoundError:  # rotated away meanwhile; the next run finds it under its new name
                result.waiting.append(name)
            except (ValueError, pl.exceptions.PolarsError) as error:  # one odd file must not block all that follow
                result.failed[name] = f"A fault in Pumice ({type(error).__name__}). Please report it."
        archive.commit()
        try:
            result.compacted = writer.compact()
        except PumiceError as error:
            result.notes.append(f"Small parts are not merged. {error}")
        result.expired = writer.expire(keep_days) if keep_days else 0
        archive.sweep()
    return result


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

    archive: Path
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

    def to_dict(self) -> dict[str, Any]:
        return {**vars(self), "archive": str(self.archive)}

    def __repr__(self) -> str:
        return f"<Ingested {counted(sum(self.loaded.values()), 'record')} from {counted(len(self.loaded), 'file')}>"
