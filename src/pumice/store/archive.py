"""The log archive: slimmed parts in folders by source and date, and a catalog that says which bytes each holds.

A file is cut into pieces, by day and as it grows. A part holds one piece, or many small ones. Parts are written first,
and count only once the catalog, which is replaced whole, names them.
"""

import hashlib
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path, PurePosixPath
from typing import Any

from pydantic import BaseModel

from pumice.model.compression import split_compression
from pumice.model.errors import InputError, writing
from pumice.model.layout import ReadOptions
from pumice.model.span import Span
from pumice.store.atomic import PRIVATE, sync_folder, whole_file
from pumice.store.file_names import on_this_system
from pumice.store.places import Place, remove
from pumice.store.restore_file import beside
from pumice.store.run_folder import FileName
from pumice.store.slimmed import SlimmedFile
from pumice.store.versioned import read_index, sealed

VERSION = 1
CATALOG, LOCK = "archive.json", ".lock"
BUSY = ".loading"  # from the start of a run to its good end
NO_CHANCE = 20  # records
EDGE = 256  # bytes at the end of what was loaded, which tell at a glance if a file may be that one


class Piece(BaseModel):
    start: int
    end: int
    header: int  # bytes that were put before it, so that it can be read alone
    sha256: str
    rows: int
    part: FileName | None  # None once it has expired
    entry: int = 0  # its place in the part


class File(BaseModel):
    name: FileName  # where it was first seen, below the folder
    source: str
    inode: int
    first_records: str  # their SHA-256
    edge: str  # its last bytes, in Latin-1
    is_ended: bool  # with a line break. If not, its last record may still grow.
    times: list[str]  # where they come from, and what was assumed
    pieces: list[Piece]
    tail: str = ""  # bytes after the last piece that hold no record, in Latin-1

    @property
    def size(self) -> int:
        return self.pieces[-1].end

    @property
    def rows(self) -> int:
        return sum(each.rows for each in self.pieces)

    @property
    def is_expired(self) -> bool:
        return any(each.part is None for each in self.pieces)

    @property
    def restored_as(self) -> str:
        """Rotation gives many files one name."""
        path = PurePosixPath(split_compression(self.name)[0])
        return on_this_system([str(path.with_name(f"{self.pieces[0].sha256[:8]}-{path.name}"))])[0]

    def begins(self, data: Span) -> bool:
        """Whether `data` starts with all that was loaded of this file."""
        if len(data) < self.size or bytes(data[max(self.size - EDGE, 0) : self.size]) != self.edge.encode("latin-1"):
            return False
        return all(data[each.start : each.end].sha256 == each.sha256 for each in self.pieces)


class Part(BaseModel):
    source: str
    day: date
    first: datetime
    last: datetime
    rows: int
    size: int  # with its restore file
    time_column: str
    columns: int  # its place in the catalog's lists of them
    read: ReadOptions
    is_repeat: bool = False  # another part has its records; this one is only for a file's bytes
    recipe: str | None = None  # whose steps are applied as it is read


class Catalog(BaseModel):
    archive: int
    files: list[File] = []
    parts: dict[FileName, Part] = {}
    columns: list[list[str]] = []
    seen: dict[str, tuple[int, int]] = {}  # the size and time of each file that is wholly loaded, to pass it unread

    def to_bytes(self) -> bytes:
        return sealed(self.model_dump_json(exclude_defaults=True).encode())

    def known(self, data: Span, source: str, inode: int) -> File | None:
        """The loaded file that this one is, or has grown from. A few equal lines of two hosts are chance."""
        alike = (each for each in self.files if each.source == source or each.inode == inode or each.rows >= NO_CHANCE)
        return max(
            (each for each in alike if each.begins(data)),
            key=lambda each: (each.size, each.source == source),
            default=None,
        )


def is_archive(path: Place) -> bool:
    return (path / CATALOG).is_file()


class Headless:
    """Takes a piece's bytes without its header."""

    def __init__(self, header: int, take: Callable[[bytes], object]) -> None:
        self._left, self._take = header, take

    def write(self, data: bytes) -> None:
        self._take(data[self._left :])
        self._left = max(self._left - len(data), 0)


@dataclass(frozen=True)
class Archive:
    path: Path
    catalog: Catalog

    @classmethod
    def open(cls, path: Path) -> Archive:
        return Archive(path, cls.catalog_at(path))

    @staticmethod
    def catalog_at(place: Place) -> Catalog:
        if not is_archive(place):
            raise InputError(f"{place} is not an archive: it has no {CATALOG}. Give the folder that ingest wrote.")
        return read_index(
            place / CATALOG, Catalog, "archive", VERSION, "Use a backup; pumice restore still opens each part."
        )

    def has(self, name: str) -> bool:
        """Whether a part is still on the disk."""
        return (self.path / name).exists() and beside(self.path / name).exists()

    def fetched(self, name: str) -> Path:
        """Where a part can be read."""
        return self.path / name

    @classmethod
    @contextmanager
    def locked(cls, path: Path) -> Iterator[Archive]:
        """Made if need be. Another run waits here, and a killed one's leavings are cleared."""
        from filelock import FileLock

        with writing(path):
            names = {each.name for each in path.iterdir()} if path.is_dir() else set()
            if path.is_file() or (names and names.isdisjoint([CATALOG, LOCK])):
                raise InputError(f"{path} is not an archive. Give -o a new or empty folder.")
            path.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(path / LOCK, mode=PRIVATE):
                if not is_archive(path):
                    if any(path.glob("source=*")):
                        raise InputError(f"{path} has parts and no {CATALOG}. Put that back from a backup.")
                    Archive(path, Catalog(archive=VERSION)).commit()
                archive = cls.open(path)
                # With no run cut short, such parts were loaded after the catalog was, say, copied to a backup.
                if not (path / BUSY).exists() and (strays := archive.strays()):
                    raise InputError(
                        f"{path / CATALOG} does not name {min(strays)}, and so is older than the parts. Put back "
                        "a later one, or move such parts elsewhere: pumice restore still opens each."
                    )
                (path / BUSY).touch(PRIVATE)
                sync_folder(path)
                archive.sweep()
                yield archive
                (path / BUSY).unlink()

    def commit(self, *new: str) -> None:
        """The names of the `new` parts reach the disk before the catalog that relies on them."""
        for folder in {each for name in new for each in list((self.path / name).parents)[:3]}:
            sync_folder(folder)
        with whole_file(self.path / CATALOG) as file:
            file.write(self.catalog.to_bytes())

    def strays(self) -> set[Path]:
        """The files of parts that the catalog does not name."""

        def folded(path: Path) -> str:  # on macOS, the sources FW.log and fw.log share a folder
            return unicodedata.normalize("NFD", str(path).casefold())

        named = {folded(each) for name in self.catalog.parts for each in (self.path / name, beside(self.path / name))}
        return {path for path in self.path.glob("source=*/date=*/*part-*.parquet*") if folded(path) not in named}

    def sweep(self) -> None:
        for path in self.strays().union(self.path.glob(f".{CATALOG}.*.partial")):
            remove(path)
        for folder in (*self.path.glob("source=*/date=*"), *self.path.glob("source=*")):
            with suppress(OSError):
                folder.rmdir()

    def pieces_in(self) -> dict[str, dict[int, Piece]]:
        """For each part, its pieces by their places."""
        found: dict[str, dict[int, Piece]] = {name: {} for name in self.catalog.parts}
        for piece in (each for file in self.catalog.files for each in file.pieces if each.part):
            found.setdefault(str(piece.part), {})[piece.entry] = piece
        return found

    def unpack(self, name: str, pieces: dict[int, Piece], take: Callable[[Piece, int, bytes], object]) -> None:
        """Give some pieces of a part to `take`, a stretch and its offset at a time, and prove them."""
        done = 0
        for at, (_, write) in enumerate(SlimmedFile.open(self.fetched(name)).files()):
            piece, digest, offsets = pieces.get(at), hashlib.sha256(), [0]

            def taken(
                data: bytes, piece: Piece | None = piece, digest: Any = digest, offsets: list[int] = offsets
            ) -> None:
                if piece:
                    digest.update(data)
                    take(piece, piece.start + offsets[0], data)
                    offsets[0] += len(data)

            is_sound = write(Headless(piece.header if piece else 0, taken))  # type: ignore[arg-type]
            done += bool(piece and is_sound and digest.hexdigest() == piece.sha256)
        if done < len(pieces):
            raise InputError(f"{self.path / name} does not give back what was loaded. Use a backup of it.")

    def restore(self, files: Sequence[File], folder: Path) -> None:
        places = {id(piece): folder / file.restored_as for file in files for piece in file.pieces}
        for path in places.values():
            path.parent.mkdir(0o700, parents=True, exist_ok=True)
            path.touch(PRIVATE)
        for file in (each for each in files if each.tail):
            with (folder / file.restored_as).open("r+b") as restored:
                restored.seek(file.size)
                restored.write(file.tail.encode("latin-1"))

        def put(piece: Piece, offset: int, data: bytes) -> None:
            with places[id(piece)].open("r+b") as file:
                file.seek(offset)
                file.write(data)

        for name, pieces in self.pieces_in().items():
            if wanted := {at: piece for at, piece in pieces.items() if id(piece) in places}:
                self.unpack(name, wanted, put)
