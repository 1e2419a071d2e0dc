"""Several files as one table. Their columns may differ, as those of rotated logs do."""

import errno
import glob
import os
import re
import stat
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

import polars as pl

from pumice.formats.reader import Reader
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.source import Source

PARTS_INDEX = "_slimmed.json"
_MOST_NOTES = 20


def gather_files(given: Sequence[Path]) -> Source:
    """One file, or those that several names, a folder or a glob stand for."""
    if len(given) == 1 and not given[0].is_dir() and not _is_glob(given[0]):
        return Source.of_file(given[0])
    paths = list(dict.fromkeys(path.absolute() for entry in given for path in files_in(entry)))
    if not paths:
        raise InputError(f"There is no file in or like {given[0]}. Check its name.")
    root = os.path.commonpath([os.path.normpath(path.parent) for path in paths])
    names = (Path(os.path.relpath(path, root)).as_posix() for path in paths)
    return Source.of_many(
        [replace(Source.of_file(path, True), name=name) for path, name in zip(paths, names, strict=True)]
    )


def _is_glob(path: Path) -> bool:
    return bool(re.search(r"[*?\[]", str(path))) and not path.exists()


def files_in(path: Path) -> list[Path]:
    if not path.is_dir() and not _is_glob(path):
        return [path]
    folder = next((each for each in (path, *path.parents) if each.is_dir()), Path())  # its brackets are no pattern
    pattern = str(Path(glob.escape(str(folder)), "**" if folder == path else Path(*path.parts[len(folder.parts) :])))
    found = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207  (unlike Path.glob, it passes over hidden files)
    return sorted((file for file in found if _may_be_file(file) and is_data(file.name.lstrip("."))), key=oldest_first)


def _may_be_file(path: Path) -> bool:
    """One that is out of reach counts, so that reading it says why. `is_file` would leave it out without a word."""
    try:
        return stat.S_ISREG(path.stat().st_mode)
    except OSError as error:
        return error.errno not in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)


def is_data(name: str) -> bool:
    """As against what is hidden, Excel's lock files, and what goes with a folder's parts."""
    is_aside = name in ("_SUCCESS", PARTS_INDEX) or re.fullmatch(r"part-[0-9]{5,}\..*\.restore", name)
    return not name.startswith((".", "~$")) and not is_aside


def is_blank(file: Source) -> bool:
    """Rotation leaves empty files."""
    with file.open() as opened:
        return len(start := opened.read(64)) < 64 and not start.strip()


def oldest_first(path: PurePath) -> tuple[object, ...]:
    """auth.log.10, auth.log.2, auth.log, and secure-20240101, secure; else by name, with numbers in order."""
    name = split_compression(str(path))[0]
    turn = re.search(r"\.(?P<back>[0-9]{1,3})$|[-._](?P<day>[0-9]{4}-?[0-9]{2}-?[0-9]{2}[0-9-]*)$", name)
    pieces = re.split("([0-9]+)", name[: turn.start()] if turn else name)
    age = (1, "") if not turn else (-int(turn["back"] or 0), turn["day"] or "")
    return [int(piece) if at % 2 else piece for at, piece in enumerate(pieces)], age


def _kind(layout: Layout) -> str:
    return "json" if layout.format == "jsonl" else layout.format


class SeveralReader(Reader):
    def __init__(self, source: Source, options: ReadOptions, open_one: Callable[[Source, ReadOptions], Reader]) -> None:
        super().__init__(source, options)
        self._open_one = open_one
        self._parts: list[Layout] = []
        self._readers = deque[Reader](maxlen=8)  # of the blocks that are read ahead

    def with_readers(self) -> Iterator[tuple[pl.DataFrame, Reader]]:
        """`blocks`, each with the reader of its own file."""
        return ((block, self._readers.popleft()) for block in self.blocks())

    def _blocks(self) -> Iterator[pl.DataFrame]:
        for done, part in enumerate(self.source.parts):
            if is_blank(part):
                self._parts.append(Layout(part, "delimited", ReadOptions(), (), 0))
                continue
            reader = self._open_one(part, self.options)
            for block in reader.blocks():
                self.share_read = (done + min(reader.share_read, 1)) / len(self.source.parts)
                self._readers.append(reader)
                yield block
            self._parts.append(reader.layout())
            _check_kind(_first(self._parts), self._parts[-1])

    def layout(self) -> Layout:
        return layout_of_several(self.source, self.options, self._parts)


def _first(parts: Sequence[Layout]) -> Layout:
    return next((part for part in parts if part.columns), parts[0])


def _check_kind(first: Layout, other: Layout) -> None:
    if other.columns and _kind(first) != _kind(other):
        raise InputError(
            f"{first.source.name} is read as {first.format}, and {other.source.name} as {other.format}. "
            "Give files of one kind, with a glob such as 'logs/*.log', or their --format."
        )


def layout_of_several(source: Source, options: ReadOptions, parts: Sequence[Layout]) -> Layout:
    first, columns = _first(parts), tuple(dict.fromkeys(name for part in parts for name in part.columns))
    for part in parts:
        _check_kind(first, part)
    notes = [f"{part.source.name}: {note}" for part in parts for note in part.notes]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES:,} more notes; convert a file alone to see its own."]
    bare = frozenset(name for name in columns if all(name in part.bare or name not in part.columns for part in parts))
    options, height = options.over(ReadOptions(format=first.format)), sum(part.height for part in parts)
    return Layout(source, first.format, options, columns, height, tuple(notes), tuple(parts), bare)
