"""`verify`: prove that an archive gives back every file, and say which sources it makes needless."""

import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.inputs import Location, local_path
from pumice.jobs.log_files import QUIET, is_being_written, is_live_name, logs_in, source_of_log, unpacked
from pumice.model.errors import InputError, PumiceError
from pumice.model.progress import tracked
from pumice.store.archive import Archive

_SIZES = pl.Schema({"source": pl.String(), "day": pl.Date(), "records": pl.Int64(), "bytes": pl.Int64()})
_RECENT = 30  # days that the rate of growth is taken from


def verify(
    archive: Location,
    *,
    sources: Location | None = None,
    disk: str | int | None = None,
    engine: Engine | None = None,
) -> Verified:
    """`disk` is the room for the archive, such as "500GB". By default it is what the archive has and could take."""
    room, place, faults = None if disk is None else _bytes_of(disk), local_path(archive), {}
    opened, progress = Archive.open(place), (engine or LocalEngine()).progress
    logs = list(logs_in(local_path(sources), place)) if sources is not None else []
    for name, pieces in tracked(list(opened.pieces_in().items()), "Proving", progress):
        try:
            opened.unpack(name, pieces, lambda *_: None)
        except PumiceError as error:
            faults[name] = str(error)
    safe, unsafe = [], {}
    for name, path in logs:
        if why := _why_needed(opened, name, Path(str(path)), faults):
            unsafe[str(path)] = why
        else:
            safe.append(str(path))
    parts = pl.DataFrame(
        [(each.source, each.day, each.rows, each.size) for each in opened.catalog.parts.values()], _SIZES, orient="row"
    )
    sizes = parts.group_by("source", "day").sum().sort("source", "day")
    return Verified(
        opened, faults, safe, unsafe, sizes, room or shutil.disk_usage(place).free + int(sizes["bytes"].sum()), []
    )


def _bytes_of(given: str | int) -> int:
    if not (found := re.fullmatch(r"(?i)\s*([0-9]+(?:\.[0-9]+)?)\s*([kmgt]?)(i?)b?\s*", str(given))) or not float(
        found[1]
    ):
        raise InputError(f"--disk is {given!r}. Give a size such as 500GB or 2TB.")
    return int(float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2].lower() or " "))


def _why_needed(archive: Archive, name: str, path: Path, faults: dict[str, str]) -> str | None:
    try:
        if is_being_written(path, QUIET):
            return "is still being written"
        data = unpacked(path)[1]
    except PumiceError:
        return "cannot be read"
    if not (file := archive.catalog.known(data, source_of_log(name), path.stat().st_ino)):
        return "is not loaded"
    if bytes(data[file.size : file.size + len(file.tail) + 1]) not in (b"", file.tail.encode("latin-1")):
        return "has grown since it was loaded"
    if file.is_expired:
        return "has expired from the archive"
    if any(each.part in faults for each in file.pieces):
        return "does not restore"
    is_rotated = sum(each.source == file.source for each in archive.catalog.files) > 1
    return "is the live file of a rotation" if is_rotated and is_live_name(name) else None


@dataclass(frozen=True, repr=False)
class Verified:
    """The result of `verify`."""

    archive: Archive
    faults: dict[str, str]  # by part
    safe: list[str]  # to delete
    unsafe: dict[str, str]  # with the reason
    sizes: pl.DataFrame  # source, day, records, bytes
    disk: int
    notes: list[str]

    @property
    def passed(self) -> bool:
        return not self.faults

    @property
    def daily(self) -> float:
        """Bytes: the sum of each source's mean over its latest days."""
        return float(self.sizes.group_by("source").agg(pl.col("bytes").tail(_RECENT).mean())["bytes"].sum())

    @property
    def retention(self) -> int | None:
        """The days that the disk holds."""
        return int(self.disk / self.daily) if self.daily else None

    def to_dict(self) -> dict[str, Any]:
        files = [
            {"name": each.restored_as, "bytes": each.size, "expired": each.is_expired, "times": each.times}
            for each in self.archive.catalog.files
        ]
        found = {"passed": self.passed, "faults": self.faults, "safe": self.safe, "unsafe": self.unsafe, "files": files}
        return {
            **found,
            "sizes": self.sizes.cast({"day": pl.String}).to_dicts(),
            "disk": self.disk,
            "retention_days": self.retention,
        }

    def __repr__(self) -> str:
        return f"<Verified {self.archive.path}: {len(self.faults):,} faults, {len(self.safe):,} sources safe to delete>"
