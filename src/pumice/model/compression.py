"""gzip, Zstandard, bzip2 and xz, as streams."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from collections.abc import Callable
from compression import zstd
from contextlib import AbstractContextManager, nullcontext
from pathlib import PurePath
from typing import Any, BinaryIO

from pumice.model.errors import InputError

_MARKS = {
    ".gz": rb"\x1f\x8b\x08",
    ".zst": rb"\x28\xb5\x2f\xfd",
    ".bz2": rb"BZh[1-9](1AY&SY|\x17rE8P)",
    ".xz": rb"\xfd7zXZ\0",
}
_OPENERS: dict[str, Callable[[BinaryIO, Any], Any]] = {
    ".gz": lambda file, mode: gzip.GzipFile("", mode, 6, file, mtime=0),  # no name or time: same input, same bytes
    ".zst": zstd.ZstdFile,
    ".bz2": bz2.BZ2File,
    ".xz": lzma.LZMAFile,
}


def compression_of(start: bytes) -> str:
    """The extension of the compression that a file starts with, or ""."""
    return next((suffix for suffix, mark in _MARKS.items() if re.match(mark, start)), "")


def split_compression(name: str) -> tuple[str, str]:
    """A file's name without any extension of a compression, and that extension."""
    suffix = PurePath(name).suffix.lower()
    return (name[: -len(suffix)], suffix) if suffix in _OPENERS else (name, "")


def packing(file: BinaryIO, suffix: str) -> AbstractContextManager[BinaryIO]:
    return _OPENERS[suffix](file, "wb") if suffix else nullcontext(file)


class Unpacking(io.RawIOBase):
    """The bytes inside a compressed file. Damage is an error, never an early end."""

    def __init__(self, file: BinaryIO, suffix: str, name: str) -> None:
        self._file, self._inside, self._name = file, _OPENERS[suffix](file, "rb"), name

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        try:
            return int(self._inside.readinto(buffer))
        except (EOFError, OSError, zlib.error, lzma.LZMAError, zstd.ZstdError) as error:
            raise InputError(f"{self._name} is damaged or cut short ({error}). Use another copy of it.") from error

    def close(self) -> None:
        self._inside.close()
        self._file.close()
        super().close()
