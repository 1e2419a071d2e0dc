"""Outputs that are whole or absent: each is written beside its place, then renamed."""

import os
import secrets
import shutil
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from pumice.model.errors import InputError, writing

PRIVATE = 0o600


def _beside(path: Path, state: str) -> Path:
    return path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.{state}")


@contextmanager
def new_file(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """A file that must not exist yet, and is on the disk when the block ends."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def drafts(*paths: Path) -> Iterator[list[Path]]:
    """A name beside each path to write to. If the block ends well, the drafts take the paths' places, in order."""
    with writing(paths[-1]):
        places = [path.resolve() for path in paths]
        for path, place in zip(paths, places, strict=True):
            if place.exists() and not place.is_file():
                raise InputError(
                    f"{path} is {'a folder' if place.is_dir() else 'not a file'}. Give the output a file's name."
                )
            place.parent.mkdir(parents=True, exist_ok=True)
        names = [_beside(place, "partial") for place in places]
        try:
            yield names
            for draft, place in zip(names, places, strict=True):
                draft.replace(place)
        finally:
            for draft in names:
                draft.unlink(missing_ok=True)


@contextmanager
def whole_file(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    with drafts(path) as (draft,), new_file(draft, mode & path.stat().st_mode if path.exists() else mode) as file:
        yield file


@contextmanager
def whole_folder(path: Path, replacing: Collection[str] = ()) -> Iterator[Path]:
    """A folder that only the user can read. Of an earlier one, the files in `replacing` go and all else is kept."""
    with writing(path):
        place = path.resolve()
        place.parent.mkdir(parents=True, exist_ok=True)
        draft = _beside(place, "partial")
        draft.mkdir(0o700)
        try:
            yield draft
            if replacing:
                _swap(draft, place, replacing)
            else:
                if place.exists():
                    place.rmdir()  # fails, as it must, if another run has filled it meanwhile
                draft.rename(place)
        finally:
            shutil.rmtree(draft, ignore_errors=True)


def _swap(draft: Path, place: Path, replacing: Collection[str]) -> None:
    kept = [entry.name for entry in place.iterdir() if entry.name not in replacing]
    if clashes := [name for name in kept if (draft / name).exists()]:
        raise InputError(f"{place / clashes[0]} is not from the earlier run, and this one would replace it. Move it.")
    earlier = place.rename(_beside(place, "earlier"))
    try:
        draft.rename(place)
    except BaseException:
        earlier.rename(place)
        raise
    for name in kept:
        (earlier / name).rename(place / name)
    shutil.rmtree(earlier)
