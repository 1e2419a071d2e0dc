"""Source: the input's bytes, in a file or in memory, or several such."""

import hashlib
import io
import shutil
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePath
from typing import BinaryIO, Self

from pumice.model.compression import Unpacking, compression_of, split_compression
from pumice.model.errors import InputError
from pumice.model.scratch import Scratch

_BUFFER = 1 << 20
_USUAL_RATIO = 8  # of a compressed table


@dataclass(frozen=True)
class DatabaseTable:
    """What a database said of its table, beyond the rows."""

    key: tuple[str, ...] = ()
    types: Mapping[str, str] = field(default_factory=dict)  # as SQL declares them
    tables: frozenset[str] = frozenset()  # all that the reading touched, also through views
    documents: Path | None = None  # Parquet with the columns as they were before json and hstore were flattened
    keys: Mapping[str, tuple[str, str]] = field(default_factory=dict)  # each flattened column's own column and key


@dataclass(frozen=True)
class Source:
    name: str
    content: Path | bytes = field(repr=False)
    stamp: tuple[int, int] | None = None  # a file's size and time when first seen
    scratch: Scratch | None = None  # holds `content`, if that is a copy of ours
    parts: tuple[Source, ...] = ()  # several files read as one table
    database: DatabaseTable = field(default_factory=DatabaseTable)
    encoding: str | None = None  # the guess, if it has been made
    lead: str = field(default="", repr=False)  # of a piece: the first lines of its file, which tell its grammar
    lines_before: int = 0  # of a piece: what a message adds to the number of a line
    rows_before: int = 0

    @classmethod
    def of_file(cls, path: Path, may_be_empty: bool = False) -> Self:
        try:
            status = path.stat()
            if stat.S_ISFIFO(status.st_mode):
                with path.open("rb") as pipe:
                    return cls.of_stream(path.name, pipe)
        except FileNotFoundError:
            raise InputError(f"{path} does not exist. Check its name and folder.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a device'}. Give a file.")
        if not status.st_size and not may_be_empty:
            raise InputError(f"{path} is empty. Check the export that made it.")
        return cls(path.name, path, (status.st_size, status.st_mtime_ns))

    @classmethod
    def of_stream(cls, name: str, stream: BinaryIO) -> Self:
        """A private copy, since a job reads its input more than once."""
        with (scratch := Scratch()).file() as (path, file):
            shutil.copyfileobj(stream, file, _BUFFER)
        if not path.stat().st_size:
            raise InputError(f"Nothing came from {name}. Check the command that feeds it.")
        return cls(name, path, scratch=scratch)

    @classmethod
    def of_many(cls, parts: Sequence[Source]) -> Self:
        return cls(f"{len(parts):,} files" if len(parts) > 1 else parts[0].name, b"", parts=tuple(parts))

    @property
    def files(self) -> tuple[Source, ...]:
        return self.parts or (self,)

    @property
    def paths(self) -> list[Path]:
        """The user's own files."""
        return [file.content for file in self.files if isinstance(file.content, Path) and not file.scratch]

    @property
    def size(self) -> int:
        """Of the bytes as stored."""
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    @property
    def likely_size(self) -> int:
        """After decompression: a guess, for pacing work."""
        return self.size * (_USUAL_RATIO if self.compression else 1)

    @property
    def suffix(self) -> str:
        """The extension, before any of a compression."""
        return PurePath(split_compression(self.name)[0]).suffix

    @cached_property
    def compression(self) -> str:
        with self.open_stored() as file:
            return compression_of(file.read(10))

    @cached_property
    def sha256(self) -> str:
        """Of the bytes after decompression."""
        if self.parts:
            return hashlib.sha256(" ".join(part.sha256 for part in self.parts).encode()).hexdigest()
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def open_stored(self) -> io.BufferedReader | io.BytesIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read {self.content}: {error.strerror}. Check its permissions.") from error

    def open(self) -> io.BufferedReader | io.BytesIO:
        """The bytes after decompression."""
        stored = self.open_stored()
        return (
            io.BufferedReader(Unpacking(stored, self.compression, self.name), _BUFFER) if self.compression else stored
        )

    def seekable(self) -> Source:
        """For formats that are not read from start to end."""
        if not self.compression:
            return self
        with self.open() as file:
            return Source.of_stream(self.name, file)

    def copy_to(self, file: BinaryIO, stored: bool = False) -> None:
        with self.open_stored() if stored else self.open() as original:
            shutil.copyfileobj(original, file, _BUFFER)

    def check_unchanged(self) -> None:
        """A job reads its input more than once, and the readings must agree."""
        for part in self.parts:
            part.check_unchanged()
        if self.stamp and self.paths and Source.of_file(self.paths[0], may_be_empty=True).stamp != self.stamp:
            raise InputError(f"{self.paths[0]} changed while it was being read. Run again when it is complete.")
