"""Where a table came from and how it was read: all that is needed to write it back."""

import codecs
import hashlib
import io
import stat
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Annotated, BinaryIO, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from pumice.model.errors import InputError, first_problem

_SEPARATOR_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|", "space": " "}


class ReadOptions(BaseModel):
    """How to read a file. What is left at None is worked out from the file."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    encoding: str | None = None
    separator: str | None = None
    quote: Literal['"', "'", ""] | None = None
    escape: Literal["\\", ""] | None = None
    padded: bool | None = None  # a space follows each separator
    skip_lines: Annotated[int, Field(ge=0)] | None = None
    header_rows: Annotated[int, Field(ge=0, le=5)] | None = None
    footer_rows: Annotated[int, Field(ge=0, le=100)] | None = None

    @field_validator("encoding")
    @classmethod
    def _known_encoding(cls, name: str | None) -> str | None:
        try:
            return None if name is None else codecs.lookup(io.TextIOWrapper(io.BytesIO(), name).encoding).name
        except LookupError:
            raise ValueError(f"{name!r} is not a text encoding; try utf-8 or cp1252") from None

    @field_validator("separator")
    @classmethod
    def _one_character(cls, given: str | None) -> str | None:
        separator = given and _SEPARATOR_NAMES.get(given, given)
        if separator is not None and (len(separator.encode()) != 1 or separator in "\r\n\"'" or separator.isalnum()):
            raise ValueError("give one ASCII punctuation mark, such as ';', or the word tab")
        return separator

    @classmethod
    def given(cls, **options: object) -> Self:
        try:
            return cls.model_validate(options)
        except ValidationError as error:
            raise InputError(f"Wrong reading option {first_problem(error)}.") from error

    def settled(self) -> dict[str, object]:
        return self.model_dump(exclude_none=True)

    def over(self, other: "ReadOptions") -> "ReadOptions":
        """These options, with `other` filling the gaps."""
        return other.model_copy(update=self.settled())


@dataclass(frozen=True)
class Source:
    """The input's bytes, in a file or in memory."""

    name: str
    content: Path | bytes = field(repr=False)
    stamp: tuple[int, int] | None = None  # a file's size and time when first seen

    @classmethod
    def of_file(cls, path: Path) -> Self:
        try:
            status = path.stat()
        except FileNotFoundError:
            raise InputError(f"{path} does not exist. Check its name and folder.") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror}.") from error
        if not stat.S_ISREG(status.st_mode):
            raise InputError(f"{path} is {'a folder' if path.is_dir() else 'a pipe or a device'}. Give a file.")
        if not status.st_size:
            raise InputError(f"{path} is empty. Check the export that made it.")
        return cls(path.name, path, (status.st_size, status.st_mtime_ns))

    @property
    def path(self) -> Path | None:
        return self.content if isinstance(self.content, Path) else None

    @property
    def size(self) -> int:
        return self.content.stat().st_size if isinstance(self.content, Path) else len(self.content)

    @cached_property
    def sha256(self) -> str:
        with self.open() as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    def open(self) -> io.BufferedReader | io.BytesIO:
        if isinstance(self.content, bytes):
            return io.BytesIO(self.content)
        try:
            return self.content.open("rb")
        except OSError as error:
            raise InputError(f"Cannot read {self.content}: {error.strerror}. Check its permissions.") from error

    def copy_to(self, file: BinaryIO) -> None:
        with self.open() as original:
            while block := original.read(1 << 20):
                file.write(block)

    def check_unchanged(self) -> None:
        """A job reads its input more than once, and the readings must agree."""
        if self.path and Source.of_file(self.path).stamp != self.stamp:
            raise InputError(f"{self.path} changed while it was being read. Run again when it is complete.")


@dataclass(frozen=True)
class Layout:
    source: Source
    format: str
    options: ReadOptions  # every guess filled in
    notes: tuple[str, ...] = ()  # lines that are not plain rows; a note never quotes a value
