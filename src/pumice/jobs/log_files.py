"""A folder's logs as `ingest` and `verify` see them: their bytes and their source."""

import re
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from pumice.formats.several import files_in
from pumice.model.compression import split_compression
from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.model.span import Span
from pumice.store.hadoop import Remote
from pumice.store.places import Place, remote_files

QUIET = 60  # seconds without a change, after which a file is no longer being written
_STAMP = r"[-_.]?(?:[0-9]{4}-[0-9]{2}-[0-9]{2}|[0-9]{2}[:_][0-9]{2}[:_][0-9]{2}|[0-9]{6,})(?:[-_T:]?[0-9]+)*"
_TURN = r"((?:[0-9]{1,3}\.){3}[0-9]{1,3})(?:\.[0-9]{1,3})?$|\.[0-9]{1,3}$"  # an address keeps its last number
_DATED_FOLDERS = r"\b20[0-9]{2}/(?:[01][0-9]/(?:[0-3][0-9]/)?)?"


def logs_in(folder: Place, archive: Place) -> Iterator[tuple[str, Place]]:
    """Each file with its name below the folder, the oldest of a rotation first."""
    if not folder.exists():
        raise InputError(f"{folder} does not exist. Check its name.")
    if isinstance(folder, Remote):
        own = (each for each in remote_files(folder) if not each.is_relative_to(archive))
        yield from ((each.name if each == folder else str(each.path.relative_to(folder.path)), each) for each in own)
        return
    for path in files_in(folder := folder.absolute()):
        if isinstance(archive, Remote) or not path.resolve().is_relative_to(archive.resolve()):
            yield path.relative_to(folder).as_posix() if folder.is_dir() else path.name, path


def is_being_written(path: Place, quiet: float) -> bool:
    return quiet > 0 and abs(time.time() - path.stat().st_mtime) < quiet


def source_of_log(name: str) -> str:
    """A log's name without what rotation adds.

    >>> names = "web/access.log.2.gz", "2024-05-01/conn.09:00:00-10:00:00.log", "secure-20240501"
    >>> [source_of_log(name) for name in names]
    ['web_access.log', 'conn.log', 'secure']
    """
    plain = re.sub(_TURN, r"\1", split_compression(name)[0])
    return _as_source(re.sub(_STAMP, "", re.sub(_DATED_FOLDERS, "", plain)))


def is_live_name(name: str) -> bool:
    """Whether rotation has added nothing to it, so that a program may hold the file open however quiet it is.

    >>> [is_live_name(name) for name in ("fw/fw.log", "fw.log.1", "fw.log.gz", "2024-05-01/fw.log")]
    [True, False, False, False]
    """
    return source_of_log(name) == _as_source(name)


def _as_source(name: str) -> str:
    return re.sub(r"[^\w.-]+", "_", "_".join(filter(None, name.split("/")))).strip("._-")[-80:] or "log"


def unpacked(path: Path) -> tuple[Source, Span]:
    """The file without its compression, and its bytes."""
    stored = Source.of_file(path, may_be_empty=True)
    with stored.open() as file:
        if not file.read(1):
            return stored, Span(stored, 0, 0)
    source = replace(stored.seekable(), name=split_compression(stored.name)[0] if stored.compression else stored.name)
    return source, Span(source, 0, source.size)
