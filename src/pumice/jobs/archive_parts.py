"""Writing an archive's parts: new ones, and one in place of many small ones."""

import gc
import secrets
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import PurePath

import polars as pl

from pumice.engines.engine import Engine
from pumice.jobs.slim_input import SlimInput
from pumice.jobs.slim_output import written
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.model.table import column, unused
from pumice.redundancy.removals import CHOSEN
from pumice.steps import Slim
from pumice.store.archive import Archive, Part, Piece
from pumice.store.restore_file import beside
from pumice.store.slimmed import SlimmedFile

_SMALL, _MANY, _FULL = 50_000, 8, 1_000_000  # rows of a small part; small parts of one day; rows of a merged one


@dataclass(frozen=True)
class PartWriter:
    archive: Archive
    engine: Engine
    slimming: Slim

    def write(
        self,
        content: Source,
        times: pl.Series,
        source: str,
        read: ReadOptions,
        recipe: str | None,
        added: Sequence[str] = (),
    ) -> tuple[str, Part]:
        """`added` are the columns that the recipe leaves."""
        gc.collect()  # the last part's readers and their blocks refer to each other, and would pile up
        given, day = SlimInput(self.engine, content, read), times.sort()[len(times) // 2].date()
        name = f"source={source}/date={day}/part-{secrets.token_hex(6)}.parquet"
        path, time_column = self.archive.path / name, unused("event_time", given.names)
        stages = [CHOSEN] * any(map(self.slimming.is_chosen, given.names)) + list(self.slimming.types)
        outcome = written(given, self.slimming.wishes(typed=not given.is_typed), path, stages, times.alias(time_column))
        if outcome.height != len(times):
            raise InputError("A day of it, read alone, has other records than in the whole file. Give its --format.")
        lists, columns = self.archive.catalog.columns, list(added or outcome.plan.columns)
        lists += [columns] * (columns not in lists)
        first, last = times.to_frame("at").select(first=pl.min("at"), last=pl.max("at")).row(0)
        size = path.stat().st_size + beside(path).stat().st_size
        about = {"rows": len(times), "size": size, "time_column": time_column, "columns": lists.index(columns)}
        return name, Part(source=source, day=day, first=first, last=last, read=read, recipe=recipe, **about)  # type: ignore[arg-type]

    def compact(self, sources: Collection[str] | None = None) -> int:
        """Merge each day's small parts, if they are many. Gives how many were replaced."""
        catalog, groups, count = self.archive.catalog, defaultdict[object, list[str]](list), 0
        growing = {file.pieces[-1].part for file in catalog.files if not file.is_ended}
        for name, part in catalog.parts.items():
            # A step that looks across rows would give another result on more of them.
            if (
                part.rows < _SMALL
                and name not in growing
                and not (part.recipe or part.is_repeat)
                and part.source in (sources or [part.source])
            ):
                groups[part.source, part.day, part.read].append(name)
        for names in groups.values():
            while len(names) >= _MANY:
                totals = pl.Series([catalog.parts[name].rows for name in names]).cum_sum()
                taken = int((totals <= _FULL).sum())
                self._merge(names[:taken])
                names, count = names[taken:], count + taken
        return count

    def _merge(self, names: Sequence[str]) -> None:
        catalog, scratch, pieces_in = self.archive.catalog, Scratch(), self.archive.pieces_in()
        contents, pieces, times = list[Source](), list[Piece](), list[pl.Series]()
        for name in names:
            slimmed = SlimmedFile.open(self.archive.fetched(name))
            for at, (entry, write) in enumerate(slimmed.files()):
                with scratch.file() as (path, file):
                    if not write(file):
                        raise InputError(f"{slimmed.table} does not give back what was loaded. Use a backup of it.")
                contents.append(Source(f"{len(contents)}{PurePath(entry.name).suffix}", path, scratch=scratch))
                pieces.append(pieces_in[name][at])
            times.append(
                slimmed.scan((), catalog.parts[name].time_column)
                .select(at=column(catalog.parts[name].time_column))
                .collect()["at"]
            )
        like = catalog.parts[names[0]]
        new, part = self.write(Source.of_many(contents), pl.concat(times), like.source, like.read, None)
        for at, piece in enumerate(pieces):
            piece.part, piece.entry = new, at
        # It takes the first one's place, so that records stay in their order.
        catalog.parts = {
            (new if name == names[0] else name): (part if name == names[0] else each)
            for name, each in catalog.parts.items()
            if name not in names[1:]
        }
        self.archive.commit(new)

    def expire(self, days: int) -> int:
        """Drop the parts whose last record is older. Their files stay known, so they are not loaded again."""
        catalog, oldest = self.archive.catalog, datetime.now(UTC) - timedelta(days=days)
        old = {name for name, part in catalog.parts.items() if part.last < oldest}
        rows = sum(catalog.parts.pop(name).rows for name in old)
        for piece in (each for file in catalog.files for each in file.pieces if each.part in old):
            piece.part = None
        self.archive.commit()
        return rows
