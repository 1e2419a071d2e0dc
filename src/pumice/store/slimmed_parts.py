"""What `slim` writes on a cluster: a folder of slimmed parts, and an index that says how they make up the input."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Self

from pydantic import BaseModel

from pumice.formats.several import PARTS_INDEX
from pumice.model.errors import InputError
from pumice.model.scratch import scratch_folder
from pumice.store.archive import Headless
from pumice.store.places import Place
from pumice.store.run_folder import RESTORE, FileName
from pumice.store.slimmed import SlimmedFile
from pumice.store.versioned import read_index

VERSION = 1


class SlimmedPiece(BaseModel):
    part: FileName | None = None
    header: int = 0  # bytes that were put before it, so that it can be read alone
    text: str = ""  # in Latin-1, of a piece that has no records and so no part


class SlimmedInput(BaseModel):
    name: FileName
    pieces: list[SlimmedPiece]


class Index(BaseModel):
    slimmed_parts: int = VERSION
    input: str
    several: bool
    is_values: bool
    files: list[SlimmedInput]


@contextmanager
def fetched(place: Place) -> Iterator[Path]:
    """A slimmed table on this machine, with its restore file beside it."""
    if isinstance(place, Path):
        yield place
        return
    with scratch_folder() as here:
        for name in place.name, place.name + RESTORE:
            place.with_name(name).get(here / name)
        yield here / place.name


@dataclass(frozen=True)
class SlimmedParts:
    place: Place
    index: Index

    @classmethod
    def open(cls, place: Place) -> Self:
        return cls(
            place,
            read_index(place / PARTS_INDEX, Index, "slimmed_parts", VERSION, "pumice restore still opens each part."),
        )

    @property
    def names(self) -> list[str]:
        return [piece.part for file in self.index.files for piece in file.pieces if piece.part]

    def write_file(self, number: int, file: BinaryIO) -> None:
        """One of the input's, proved piece by piece."""
        for piece in self.index.files[number].pieces:
            if not piece.part:
                file.write(piece.text.encode("latin-1"))
                continue
            with fetched(self.place / piece.part) as path:
                if not all(write(Headless(piece.header, file.write)) for _, write in SlimmedFile.open(path).files()):  # type: ignore[arg-type]
                    raise InputError(
                        f"{self.place / piece.part} does not give back what was slimmed. Use a backup of it."
                    )
