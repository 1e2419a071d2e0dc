"""A place is a path on this machine, or on a file system of Hadoop's. These work on both."""

import io
import os
import re
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path
from typing import BinaryIO
from urllib.parse import urlsplit

from pumice.formats.several import is_data, oldest_first
from pumice.model.errors import InputError, PumiceError, writing
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.store.atomic import PRIVATE, swap, whole_file, workshop
from pumice.store.hadoop import Remote

type Place = Path | Remote


def place_of(location: str | os.PathLike[str] | Remote) -> Place:
    if isinstance(location, Remote):
        return location
    text = os.fspath(location)
    if not (scheme := re.match(r"([A-Za-z][\w+.:-]+):/", text)):
        return Path(text).expanduser()
    if scheme[1] == "file":
        from urllib.request import url2pathname

        return Path(url2pathname(urlsplit(text).path))
    if re.search("^(postgres|jdbc|https?$|ftp$|mysql)|:", scheme[1]):  # not repeated: it may hold a password
        raise InputError("A URL is given where a file or a folder is needed. Only postgresql:// URLs are read, alone.")
    return Remote.at(text)


@dataclass(frozen=True)
class RemoteSource(Source):
    place: Remote | None = None

    @classmethod
    def at(cls, place: Remote, name: str, stamp: tuple[int, int]) -> RemoteSource:
        return cls(name, b"", stamp, place=place)

    @property
    def size(self) -> int:
        return self.stamp[0] if self.stamp else 0

    def open_stored(self) -> io.BufferedReader:
        assert self.place
        return self.place.open()

    def check_unchanged(self) -> None:
        if self.place and self.place.stat() != self.stamp:
            raise InputError(f"{self.place} changed while it was being read. Run again when it is complete.")


def source_at(place: Place, may_be_empty: bool = False) -> Source:
    if isinstance(place, Path):
        return Source.of_file(place, may_be_empty)
    if not place.is_file():
        raise InputError(f"{place} does not exist, or is a folder. Check its name.")
    if not (status := place.stat()).st_size and not may_be_empty:
        raise InputError(f"{place} is empty. Check the export that made it.")
    return RemoteSource.at(place, place.name, status)


def remote_files(place: Remote) -> dict[Remote, tuple[int, int]]:
    """As `files_in` gives them, each with its size and time."""
    found, named = place.files(), place.path.parts
    # A wildcard must not take in the draft that a killed run has left.
    shown = (each for each in found if all(a == b or is_data(a) for a, b in zip_longest(each.path.parts, named)))
    return {each: found[each] for each in sorted(shown, key=lambda each: oldest_first(each.path))}


def places_of(source: Source) -> list[Place]:
    return [*source.paths, *(each.place for each in source.files if isinstance(each, RemoteSource) and each.place)]


def is_within(place: Place, folder: Place) -> bool:
    """Or the same."""
    if isinstance(place, Path):
        own = place.resolve()  # on macOS, that keeps the letter case as it was typed
        return isinstance(folder, Path) and (
            own.is_relative_to(folder.resolve()) or any(is_same(each, folder) for each in (own, *own.parents))
        )
    return place.resolve().is_relative_to(folder.resolve())


def is_same(one: Place, other: Place) -> bool:
    if isinstance(one, Path) and isinstance(other, Path):
        return one.exists() and other.exists() and one.samefile(other)
    return one.resolve() == other.resolve()


def local_copy(source: Source) -> Source:
    """For a file that will be read several times."""
    if not isinstance(source, RemoteSource) or not source.place:
        return source
    with (scratch := Scratch()).file() as (path, _):
        source.place.get(path)
    if source.stamp:
        os.utime(path, ns=(source.stamp[1], source.stamp[1]))
    return Source(source.name, path, scratch=scratch, encoding=source.encoding)


def _beside(place: Remote, state: str) -> Remote:
    return place.with_name(f".{place.name[:50]}.{secrets.token_hex(4)}.{state}")


@contextmanager
def whole_at(place: Place, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """A file that is whole or absent."""
    if isinstance(place, Path):
        _check_wanted(place)
        with whole_file(place, mode) as file:
            yield file
        return
    scratch = Scratch()
    with scratch.file() as (path, file):
        yield file
    put(path, place)


def _check_wanted(place: Place) -> None:
    """A task may outlive its failed job, and must not make the job's draft again."""
    while (folder := place.parent) != place:
        if re.fullmatch(r"(?s)\..*\.[0-9a-f]{8}\.partial", folder.name) and not folder.exists():
            raise PumiceError(f"The unfinished output {folder} is gone. Give -o a place that every executor can reach.")
        place = folder


def put(local: Path, place: Place) -> None:
    _check_wanted(place)
    if isinstance(place, Path):
        with local.open("rb") as read, whole_file(place) as file:
            return shutil.copyfileobj(read, file)
    if place.is_dir():
        raise InputError(f"{place} is a folder. Give the output a file's name.")
    draft = _beside(place, "partial")
    try:
        draft.put(local)
        draft.replace(place)
    finally:
        draft.remove()


def remove(place: Place) -> None:
    if isinstance(place, Remote):
        place.remove()
    elif place.is_dir():
        shutil.rmtree(place)
    else:
        place.unlink(missing_ok=True)


@contextmanager
def folder_at(place: Place, check: Callable[[], None]) -> Iterator[Place]:
    """A private folder that tasks fill. It takes the place of an earlier one, if `check` lets that go."""
    check()
    with writing(str(place)), _folder_at(place.resolve(), check) as draft:
        yield draft
        for each in draft.files() if isinstance(draft, Remote) else list(draft.rglob(".*.partial")):
            if each.name.startswith(".") and each.suffix == ".partial":  # a killed task's
                remove(each)


@contextmanager
def _folder_at(place: Place, check: Callable[[], None]) -> Iterator[Place]:
    if isinstance(place, Path):
        with workshop(place) as own:
            own.mkdir(0o700)
            yield own
            check()
            swap(own, place, [each.name for each in place.iterdir()] if place.exists() else None)
        return
    draft, earlier = _beside(place, "partial"), _beside(place, "earlier")
    draft.mkdir(0o700)
    try:
        yield draft
        check()
        if is_replacing := place.exists():
            place.rename(earlier)
        try:
            draft.rename(place)
        except BaseException:
            if is_replacing:
                earlier.rename(place)
            raise
        earlier.remove()
    finally:
        with suppress(OSError, PumiceError):  # the job's own error is the one to tell
            draft.remove()
