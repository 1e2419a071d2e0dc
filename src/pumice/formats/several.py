"""Several files as one table. Their columns may differ, as those of rotated logs do."""

import glob
import os
import re
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import polars as pl

from pumice.formats.reader import Reader
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.source import Source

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
    pattern = str(Path(glob.escape(str(path)), "**")) if path.is_dir() else str(path)
    found = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207  (unlike Path.glob, it passes over hidden files)
    return sorted((file for file in found if file.is_file() and not file.name.startswith("~$")), key=_oldest_first)


def _oldest_first(path: Path) -> tuple[object, ...]:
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
            with part.open() as file:
                if len(start := file.read(64)) < 64 and not start.strip():  # rotation leaves empty files
                    self._parts.append(Layout(part, "delimited", ReadOptions(), (), 0))
                    continue
            reader = self._open_one(part, self.options)
            for block in reader.blocks():
                self.share_read = (done + min(reader.share_read, 1)) / len(self.source.parts)
                self._readers.append(reader)
                yield block
            self._parts.append(layout := reader.layout())
            if layout.columns and _kind(first := self._first()) != _kind(layout):
                raise InputError(
                    f"{first.source.name} is read as {first.format}, and {part.name} as {layout.format}. "
                    "Give files of one kind, with a glob such as 'logs/*.log', or their --format."
                )

    def _first(self) -> Layout:
        return next((part for part in self._parts if part.columns), self._parts[0])

    def layout(self) -> Layout:
        notes = [f"{part.source.name}: {note}" for part in self._parts for note in part.notes]
        if len(notes) > _MOST_NOTES:
            notes[_MOST_NOTES:] = [f"And {len(notes) - _MOST_NOTES:,} more notes; convert a file alone to see its own."]
        bare = {name for name in self._columns if all(name in p.bare or name not in p.columns for p in self._parts)}
        return self._layout(self._first().format, ReadOptions(), notes, parts=tuple(self._parts), bare=frozenset(bare))
