"""Loading one log into an archive: which of its bytes are new, and the parts that they become."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from pumice.jobs.archive_parts import PartWriter
from pumice.jobs.inputs import load
from pumice.jobs.log_files import source_of_log, unpacked
from pumice.jobs.log_survey import Cut, Survey
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.model.span import Span
from pumice.steps import Recipe, Step
from pumice.steps.running import run_steps
from pumice.store.archive import EDGE, File, Piece
from pumice.values.event_times import Wishes

if TYPE_CHECKING:
    from pumice.jobs.ingest import Ingested

_LATEST = 4  # files of a source that a new one may overlap


@dataclass
class Loader:
    writer: PartWriter
    options: ReadOptions
    steps: list[Step]
    wishes: Wishes
    result: Ingested

    @cached_property
    def lost(self) -> set[str]:
        """The parts that are gone from the disk. Their logs are loaded again, if those are still there."""
        return {name for name in self.writer.archive.catalog.parts if not self.writer.archive.has(name)}

    def load(self, name: str, path: Path, inode: int) -> bool:
        """Whether the archive now has all its records. The catalog changes only once every part is written."""
        stored, (source, data), catalog = Source.of_file(path, True), unpacked(path), self.writer.archive.catalog
        known = catalog.known(data, log := source_of_log(name), inode)
        lost = [each for each in known.pieces if each.part in self.lost] if known else []
        if not data or (known and known.size == len(data) and not lost):
            self.result.known += 1
            return True
        survey = Survey(data, self.options, self.wishes, path.stat().st_mtime)
        if not survey.height:
            return True
        log, kept = (known.source, self._kept(known, survey, data)) if known else (log, [])
        repeats = [] if known else self._repeats(log, survey, data)
        start = kept[-1].end if kept else repeats[0].end if repeats else 0
        has_more = survey.rows_in(start) < survey.height and start < len(data)
        again = [survey.cut(each.start, each.end) for each in kept if each in lost]
        cuts, read = [*repeats, *again, *(survey.cuts(start) if has_more else ())], survey.layout.options
        recipe, columns = self._settled(source, read)
        parts = [
            self.writer.write(_content(source, data, cut), survey.times(cut.rows), log, read, recipe, columns)
            for cut in cuts
        ]
        stored.check_unchanged()
        pieces = {each.start: each for each in kept}
        for cut, (place, part) in zip(cuts, parts, strict=True):
            was = catalog.parts.get(pieces[cut.start].part or "") if cut.start in pieces else None
            part.is_repeat = was.is_repeat if was else any(cut is each for each in repeats)
            digest = data[cut.start : cut.end].sha256
            pieces[cut.start] = Piece(
                start=cut.start, end=cut.end, header=len(cut.header), sha256=digest, rows=part.rows, part=place
            )
        end = max(each.end for each in pieces.values())
        file = File(
            name=known.name if known else name,
            source=log,
            inode=inode,
            first_records=survey.first_records,
            edge=bytes(data[max(end - EDGE, 0) : end]).decode("latin-1"),
            is_ended=bytes(data[end - 1 : end]) == b"\n",
            times=survey.said,
            pieces=list(pieces.values()),
            tail=bytes(data[end:]).decode("latin-1"),
        )
        catalog.files = [*(each for each in catalog.files if each is not known), file]
        used = {piece.part for each in catalog.files for piece in each.pieces}
        catalog.parts = {place: part for place, part in [*catalog.parts.items(), *parts] if place in used}
        self.writer.archive.commit(*dict(parts))
        if (
            new := file.rows
            - (known.rows if known else 0)
            + sum(len(each.rows) for each in again)
            - sum(len(each.rows) for each in repeats)
        ):
            self.result.loaded[name] = max(new, 0)
        notes = [f"{log}: {'; '.join(survey.said)}.", *(f"{name}: {note}" for note in survey.layout.notes)]
        self.result.notes += [note for note in notes if note not in self.result.notes]
        return True

    def _kept(self, known: File, survey: Survey, data: Span) -> list[Piece]:
        """The pieces that still hold. If a record was cut off, the last is loaded anew."""
        if known.size == len(data):
            return known.pieces
        if not survey.can_be_cut:
            raise InputError(f"It is {known.name} and more, and its format cannot be read from the middle.")
        if known.is_ended and survey.rows_in(known.size) == known.rows:
            return known.pieces
        if len(self.writer.archive.pieces_in().get(known.pieces[-1].part or "", ())) > 1:
            raise InputError(f"It is {known.name} and more, but a record that was cut off has since been merged.")
        return known.pieces[:-1]

    def _repeats(self, log: str, survey: Survey, data: Span) -> list[Cut]:
        """A file that was trimmed at its head starts with the end of one that is loaded."""
        own = [each for each in self.writer.archive.catalog.files if each.source == log]
        if twin := next((each for each in own if each.first_records == survey.first_records), None):
            raise InputError(f"It starts like {twin.name}, and is shorter or edited, so it may repeat records.")
        for file in own[:-_LATEST:-1] if survey.can_be_cut and survey.has_clock else ():
            edge = file.edge.encode("latin-1")
            for at in data[: file.size].places_of(edge) if file.is_ended and len(edge) == EDGE else ():
                return [cut] if (cut := survey.cut(0, at + EDGE)).rows else []
        return []

    def _settled(self, source: Source, read: ReadOptions) -> tuple[str | None, list[str]]:
        """The recipe with its guesses filled in, once it has run on the file, and the columns that it leaves."""
        if not self.steps:
            return None, []
        table, effects = run_steps(self.writer.engine, load(self.writer.engine, source, read), self.steps)
        return Recipe(tuple(each.step for each in effects)).to_yaml(), table.columns


def _content(source: Source, data: Span, cut: Cut) -> Source:
    if cut.end - cut.start == len(data):
        return source
    with (scratch := Scratch()).file() as (path, file):
        file.write(cut.header)
        file.writelines(block for _, block in data[cut.start : cut.end].blocks())
    return Source(source.name, path, scratch=scratch)
