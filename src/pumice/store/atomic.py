"""Outputs that are whole or absent: each is written in a hidden folder beside its place, then renamed.

A run that is killed leaves that folder. The next one that writes beside it puts back any earlier output from it, and
removes it.
"""

import errno
import json
import os
import re
import threading
import time
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from pumice.model.errors import InputError, PumiceError, writing
from pumice.model.held_folders import clear_abandoned, held_folder, try_lock

PRIVATE = 0o600
WORKSHOP = re.compile(r"(?s)\..*\.pumice\.[0-9a-f]{8}\.partial")
_NEW, _EARLIER, _SWAP = "new", "earlier", "swap.json"  # in a workshop
_SYNC_SECONDS, _SYNC_BYTES = 0.05, 32 << 20
_TURN = 5  # seconds to wait for a folder's lock: a run needs it for a few renames, so a longer holder is no run


def recover(folder: Path) -> None:
    """Clear what killed runs have left in a folder."""
    clear_abandoned(folder, WORKSHOP, _settle)


@contextmanager
def workshop(place: Path) -> Iterator[Path]:
    """Where `place` is made. Gives the name to write to."""
    place.parent.mkdir(parents=True, exist_ok=True)
    if not any(map(WORKSHOP.fullmatch, place.parent.parts)):  # a draft is new, and may get thousands of files
        recover(place.parent)
    name = os.fsencode(place.name)[:150].decode(errors="ignore")  # a name may have 255 bytes
    with held_folder(place.parent, f".{name}.pumice.", ".partial", keeps=_EARLIER) as folder:
        yield folder / _NEW


@contextmanager
def new_file(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    """A file that must not exist yet, and is on the disk when the block ends."""
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with open(path, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
        with _syncing(file.fileno()):
            yield file
        file.flush()
        os.fsync(file.fileno())


@contextmanager
def _syncing(descriptor: int) -> Iterator[None]:
    """The disk works while the file is made, so that little is left to wait for at the end."""
    ended, failures = threading.Event(), list[OSError]()

    def sync_often() -> None:
        synced = 0
        try:
            while not ended.wait(_SYNC_SECONDS):
                if (size := os.fstat(descriptor).st_size) > synced + _SYNC_BYTES:
                    os.fsync(descriptor)
                    synced = size
        except OSError as error:
            failures.append(error)

    worker = threading.Thread(target=sync_often, daemon=True)  # Ctrl-C may come where nothing tells it to end
    try:
        worker.start()
        yield
    finally:
        ended.set()
        if worker.is_alive():
            worker.join()
    if failures:
        raise failures[0]  # Linux tells of a failed write only once


def sync_folder(folder: Path) -> None:
    """Its names reach the disk, on a system that can do that."""
    with suppress(OSError), _opened(folder) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _turn_in(folder: Path) -> Iterator[None]:
    """For renames that belong together: other runs wait."""
    with ExitStack() as stack:
        with suppress(OSError):
            descriptor, end = stack.enter_context(_opened(folder)), time.monotonic() + _TURN
            while try_lock(descriptor) is False and time.monotonic() < end:
                time.sleep(0.01)
        yield


def _overtaken(path: Path) -> PumiceError:
    return PumiceError(f"Another run has written {path} meanwhile, and that is kept. Give -o another name.")


@contextmanager
def drafts(*paths: Path) -> Iterator[list[Path]]:
    """A name for each path to write to. If the block ends well, the drafts take the paths' places, in order."""
    with writing(paths[-1]), ExitStack() as stack:
        places = [path.resolve() for path in paths]
        for path, place in zip(paths, places, strict=True):
            if place.exists() and not place.is_file():
                raise InputError(
                    f"{path} is {'a folder' if place.is_dir() else 'not a file'}. Give the output a file's name."
                )
        was_free = not places[-1].exists()
        yield (names := [stack.enter_context(workshop(place)) for place in places])
        if len(places) > 1:
            stack.enter_context(_turn_in(places[-1].parent))
            if was_free and places[-1].exists():  # a slimmed file may be a log's only copy
                raise _overtaken(paths[-1])
        try:
            _move(names, places)
        except KeyboardInterrupt:
            if not names[0].exists():  # one is in place, and is of no use without the others
                _move(names, places, begun=True)
            raise
        sync_folder(places[-1].parent)


def _move(names: list[Path], places: list[Path], begun: bool = False) -> None:
    for draft, place in zip(names, places, strict=True):
        if not begun or draft.exists():
            draft.replace(place)


@contextmanager
def whole_file(path: Path, mode: int = PRIVATE) -> Iterator[BinaryIO]:
    with drafts(path) as (draft,), new_file(draft, mode & path.stat().st_mode if path.exists() else mode) as file:
        yield file


@contextmanager
def whole_folder(path: Path, replacing: Collection[str] = ()) -> Iterator[Path]:
    """A folder that only the user can read. Of an earlier one, the files in `replacing` go and all else is kept."""
    with writing(path), workshop(place := path.resolve()) as draft:
        draft.mkdir(0o700)
        yield draft
        if not replacing and place.exists() and any(place.iterdir()):
            raise _overtaken(path)
        swap(draft, place, replacing or None)


def swap(draft: Path, place: Path, replacing: Collection[str] | None) -> None:
    """Put a workshop's folder in its place. Without `replacing`, any folder that is there must be empty."""
    sync_folder(draft)
    with _turn_in(place.parent):
        if not place.exists():
            draft.rename(place)
        elif replacing is None:
            place.rmdir()  # fails, as it must, if another run has filled it meanwhile
            draft.rename(place)
        else:
            kept = [entry.name for entry in place.iterdir() if entry.name not in replacing]
            if clashes := [name for name in kept if (draft / name).exists()]:
                raise InputError(
                    f"{place / clashes[0]} is not from the earlier run, and this one would replace it. Move it."
                )
            with new_file(draft.with_name(_SWAP)) as file:
                file.write(json.dumps([place.name, list(replacing)]).encode())
            try:
                place.rename(draft.with_name(_EARLIER))
                draft.rename(place)
                _settle(draft.parent)
            except BaseException:
                _settle(draft.parent)
                raise
        sync_folder(place.parent)


def _settle(shop: Path) -> None:
    """Undo a swap that did not get its new folder in place, or finish one that did. It replaces nothing."""
    if not (earlier := shop / _EARLIER).exists():
        return
    name, replacing = json.loads((shop / _SWAP).read_bytes())
    place = shop.with_name(name)
    if (shop / _NEW).exists():
        earlier.rename(place)
        return
    for entry in [entry for entry in earlier.iterdir() if entry.name not in replacing]:
        if os.path.lexists(place / entry.name):
            raise FileExistsError(errno.EEXIST, f"{entry} cannot go back, since its name is taken")
        entry.rename(place / entry.name)
    earlier.rename(shop / "replaced")
