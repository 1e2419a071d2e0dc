"""`ingest`: load each new record of a folder of logs into an archive, once."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Unpack

from pumice.engines.local import LocalEngine
from pumice.jobs.archive_parts import PartWriter
from pumice.jobs.inputs import Location, Reading, load, local_path, split_names
from pumice.jobs.log_files import QUIET, Cut, Survey, is_being_written, logs_in, source_of_log, unpacked
from pumice.model.errors import InputError, PumiceError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.steps import Recipe, Slim, Step
from pumice.steps.running import run_steps
from pumice.store.archive import EDGE, Archive, File, Piece, sha256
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
        loader = _Loader(writer, ReadOptions.given(**reading).over(given.read), steps, wishes, result)
        seen, archive.catalog.seen = (
            archive.catalog.seen,
            {key: stamp for key, stamp in archive.catalog.seen.items() if Path(key).exists()},
        )
        for name, path in logs:
            try:
                stamp, key = Source.of_file(path, may_be_empty=True).stamp, str(path.resolve())
                if seen.get(key) == stamp:
                    result.known += 1
                elif is_being_written(path, quiet_for):
                    result.waiting.append(name)
                elif loader.load(name, path) and stamp:
                    archive.catalog.seen[key] = stamp
            except PumiceError as error:
                result.failed[name] = str(error)
            except FileNotFoundError:  # rotated away meanwhile; the next run finds it under its new name
                result.waiting.append(name)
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


@dataclass
class _Loader:
    writer: PartWriter
    options: ReadOptions
    steps: list[Step]
    wishes: Wishes
    result: "Ingested"

    def load(self, name: str, path: Path) -> bool:
        """Whether the archive now has all its records. The catalog changes only once every part is written."""
        stored, (source, data), catalog = Source.of_file(path, True), unpacked(path), self.writer.archive.catalog
        known = max((file for file in catalog.files if file.begins(data)), key=lambda file: file.size, default=None)
        if not data or (known and known.size == len(data)):
            self.result.known += 1
            return True
        survey = Survey.of(source, data, self.options, self.wishes, path.stat().st_mtime)
        if not len(survey.times):
            return True
        log = known.source if known else source_of_log(name)
        if not known and (
            twin := next((f for f in catalog.files if (f.source, f.first_record) == (log, survey.first_record)), None)
        ):
            raise InputError(
                f"It starts with the first record of {twin.name}, and is shorter or edited, so it may repeat records."
            )
        kept = known.pieces if known else []
        if known and survey.ends is None:
            raise InputError(f"It is {known.name} and more, and its format cannot be read from the middle.")
        if known and not known.is_ended:
            kept = kept[:-1]  # its last record may have grown, so that piece is loaded anew
        rows = sum(each.rows for each in kept)
        if known and rows == len(survey.times):  # only lines that are no records have come, as Zeek's #close
            return self._with_tail(known, data)
        cuts, read = survey.cuts(data, kept[-1].end if kept else 0, rows), survey.layout.options
        recipe, added = self._settled(source, read)
        parts = [self.writer.write(_content(source, data, cut), cut.times, log, read, recipe, added) for cut in cuts]
        stored.check_unchanged()
        pieces = [
            Piece(
                start=cut.start,
                end=cut.end,
                header=len(cut.header),
                sha256=sha256(data[cut.start : cut.end]),
                rows=part.rows,
                part=place,
            )
            for cut, (place, part) in zip(cuts, parts, strict=True)
        ]
        before = sum(each.rows for each in known.pieces) if known else 0
        if known:
            for piece in known.pieces[len(kept) :]:
                catalog.parts.pop(piece.part or "", None)
            catalog.files.remove(known)
        file = File(
            name=known.name if known else name,
            source=log,
            first_record=survey.first_record,
            edge=sha256(data[-EDGE:]),
            is_ended=data[-1] == ord("\n"),
            times=survey.said,
            pieces=[*kept, *pieces],
        )
        catalog.files.append(file)
        catalog.parts.update(parts)
        self.writer.archive.commit(*dict(parts))
        self.result.loaded[name] = len(survey.times) - before
        notes = [f"{log}: {'; '.join(survey.said)}.", *(f"{name}: {note}" for note in survey.layout.notes)]
        self.result.notes += [note for note in notes if note not in self.result.notes]
        return True

    def _with_tail(self, known: File, data: memoryview) -> bool:
        known.tail = bytes(data[known.size :]).decode("latin-1")
        self.writer.archive.commit()
        self.result.known += 1
        return True

    def _settled(self, source: Source, read: ReadOptions) -> tuple[str | None, list[str]]:
        """The recipe with its guesses filled in, once it has run on the file, and the columns that it leaves."""
        if not self.steps:
            return None, []
        table, effects = run_steps(self.writer.engine, load(self.writer.engine, source, read), self.steps)
        return Recipe(tuple(each.step for each in effects)).to_yaml(), table.columns


def _content(source: Source, data: memoryview, cut: Cut) -> Source:
    if cut.end - cut.start == len(data):
        return source
    with (scratch := Scratch()).file() as (path, file):
        file.write(cut.header)
        file.write(data[cut.start : cut.end])
    return Source(source.name, path, scratch=scratch)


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
