"""An archive that a cluster loads and reads. Tasks write parts, and only the driver writes the catalog."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.log_files import source_of_log
from pumice.model.errors import InputError
from pumice.model.scratch import scratch_folder
from pumice.store.archive import CATALOG, LOCK, NO_CHANCE, VERSION, Archive, Catalog, File, Part
from pumice.store.hadoop import Remote
from pumice.store.places import Place, put, whole_at
from pumice.store.run_folder import RESTORE

if TYPE_CHECKING:
    from pumice.jobs.ingest import Ingested

Logs = Sequence[tuple[str, Place]]
_WAIT = 2  # seconds between tries for the lock


@dataclass(frozen=True)
class RemoteArchive(Archive):
    """`path` is a folder here, for copies of the parts that are in use."""

    home: Remote
    present: frozenset[str]  # the files that were there when it was opened

    def has(self, name: str) -> bool:
        return {name, name + RESTORE} <= self.present

    def fetched(self, name: str) -> Path:
        if not (path := self.path / name).exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            for each in name + RESTORE, name:
                (self.home / each).get(self.path / each)
        return path

    def commit(self, *new: str) -> None:
        with whole_at(self.home / CATALOG) as file:
            file.write(self.catalog.to_bytes())

    def sweep(self) -> None:
        for name in _files_in(self.home) - {each for part in self.catalog.parts for each in (part, part + RESTORE)}:
            if Path(name).match("source=*/date=*/*part-*.parquet*") or Path(name).match(f".{CATALOG}.*.partial"):
                (self.home / name).remove()


def _files_in(home: Remote) -> frozenset[str]:
    return frozenset(str(each.path.relative_to(home.path)) for each in home.files())


@contextmanager
def locked_at(place: Place) -> Iterator[Archive]:
    if isinstance(place, Path):
        with Archive.locked(place.absolute()) as archive:
            yield archive
        return
    names = {each.name for each in place.iterdir()} if place.is_dir() else set()
    if place.is_file() or (names and names.isdisjoint([CATALOG, LOCK])):
        raise InputError(f"{place} is not an archive. Give -o a new or empty folder.")
    place.mkdir()
    while True:
        with (place / LOCK).leased() as is_ours:
            if is_ours:
                is_new = not (place / CATALOG).exists()
                if is_new and any(each.name.startswith("source=") for each in place.iterdir()):
                    raise InputError(f"{place} has parts and no {CATALOG}. Put that back from a backup.")
                catalog = Catalog(archive=VERSION) if is_new else Archive.catalog_at(place)
                archive = RemoteArchive(Path(), catalog, place, _files_in(place))
                if is_new:
                    archive.commit()
                yield archive
                return
        time.sleep(_WAIT)


def opened_at(place: Place) -> Archive:
    """To read. A task takes its own view of it with `in_task`."""
    catalog = Archive.catalog_at(place)
    return (
        Archive(place.absolute(), catalog)
        if isinstance(place, Path)
        else RemoteArchive(Path(), catalog, place, frozenset())
    )


@dataclass(frozen=True)
class _Draft(Archive):
    """A task's view. Its commits change only its own copy of the catalog."""

    whole: Archive

    def has(self, name: str) -> bool:
        return self.whole.has(name) or super().has(name)  # a new part is still here

    def fetched(self, name: str) -> Path:
        return self.whole.fetched(name)

    def commit(self, *new: str) -> None:
        pass


@contextmanager
def in_task(archive: Archive) -> Iterator[Archive]:
    with scratch_folder() as here:
        whole = replace(archive, path=here) if isinstance(archive, RemoteArchive) else archive
        yield _Draft(whole.path, archive.catalog.model_copy(deep=True), whole)


@dataclass(frozen=True)
class _Change:
    """All that the catalog is to say of the sources that a task has changed."""

    sources: set[str]
    files: list[File]
    parts: dict[str, Part]
    columns: list[list[str]]
    seen: dict[str, tuple[int, int]]
    starts: set[str]  # of the new files that a copy in another source would be known by
    result: Ingested


def load_by_source(
    engine: Engine, archive: Archive, logs: Logs, load: Callable[[Archive, Engine, Logs], Ingested]
) -> Iterator[Ingested]:
    """A task for each source, since a log's files must be taken in order. Two that met the same records take turns."""
    sources = dict.fromkeys(source_of_log(name) for name, _ in logs)
    waiting: list[Logs] = [[log for log in logs if source_of_log(log[0]) == source] for source in sources]
    while groups := waiting:
        changes = engine.tasks(len(groups), lambda at: _loaded(archive, groups[at], load))  # noqa: B023
        catalog, taken, waiting, new = archive.catalog, set[str](), [], list[str]()
        for group, change in zip(groups, changes, strict=True):
            if not taken.isdisjoint(change.sources | change.starts):
                waiting.append(group)
                continue
            taken |= change.sources | change.starts
            new += [name for name in change.parts if name not in catalog.parts]
            for part in change.parts.values():
                names = change.columns[part.columns]
                catalog.columns += [names] * (names not in catalog.columns)
                part.columns = catalog.columns.index(names)
            catalog.files = [*(each for each in catalog.files if each.source not in change.sources), *change.files]
            catalog.parts = {
                name: each for name, each in catalog.parts.items() if each.source not in change.sources
            } | change.parts
            catalog.seen |= change.seen
            yield change.result
        archive.commit(*new)
        if isinstance(archive, RemoteArchive):
            archive = replace(archive, present=_files_in(archive.home))


def _loaded(archive: Archive, logs: Logs, load: Callable[[Archive, Engine, Logs], Ingested]) -> _Change:
    with in_task(archive) as draft:
        result, old, now = load(draft, LocalEngine(), logs), archive.catalog, draft.catalog
        known = {each.model_dump_json() for each in old.files}
        changed = [each for each in now.files if each.model_dump_json() not in known]
        sources = {each.source for each in changed}
        if isinstance(archive, RemoteArchive):
            for name in now.parts.keys() - old.parts.keys():
                for each in name + RESTORE, name:
                    put(draft.path / each, archive.home / each)
    return _Change(
        sources,
        [each for each in now.files if each.source in sources],
        {name: each for name, each in now.parts.items() if each.source in sources},
        now.columns,
        {key: stamp for key, stamp in now.seen.items() if old.seen.get(key) != stamp},
        {each.first_records for each in changed if each.rows >= NO_CHANCE},
        result,
    )
