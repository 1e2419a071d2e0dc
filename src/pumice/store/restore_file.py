"""The restore file: all that a slimmed table lacks of its input.

It is a line with the format's version, then sections end to end, the manifest as JSON in Zstandard, the manifest's
length in eight bytes, and the SHA-256 of all that. The first section is Parquet, with a row for each of the table's.
"""

import hashlib
import re
from collections.abc import Iterator, Sequence
from compression import zstd
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, BinaryIO, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.redundancy.removals import Removal
from pumice.redundancy.spellings import Spelling
from pumice.redundancy.templates import Template
from pumice.store.run_folder import RESTORE, FileName

VERSION = 1
_END = 8 + 32
TableFormat = Literal["parquet", "csv", "tsv"]


class Entry(BaseModel):
    """One file of the input."""

    name: FileName  # after decompression
    sha256: str
    rows: int
    codec: str = "utf-8"
    tail: str = ""  # what follows the last row
    escapes: list[int] = []  # where the bytes are that were no text, and so are cells' \xHH
    section: int | None = None  # that holds the whole file, if its rows cannot give it back


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    pumice: str
    input: str
    input_sha256: str
    several: bool = False
    entries: list[Entry] = []
    rows: int
    # Of an input that is values and not bytes: its types as Arrow's schema, and the digest of its values.
    arrow_schema: str | None = None
    values_sha256: str | None = None
    table_format: TableFormat
    table_sha256: str
    columns: list[str]
    stages: list[str]
    removals: list[Removal] = []
    spellings: dict[str, Spelling] = {}
    lookups: dict[str, list[str | None]] = {}
    templates: list[Template] = []
    sections: Annotated[list[int], Field(min_length=1)] = [0]  # their sizes


def beside(table: Path) -> Path:
    return table.with_name(table.name + RESTORE)


def write_restore_file(file: BinaryIO, manifest: Manifest, sections: Sequence[Path]) -> None:
    digest = hashlib.sha256()

    def write(data: bytes) -> None:
        digest.update(data)
        file.write(data)

    write(b"pumice restore %d\n" % VERSION)
    for section in sections:
        with section.open("rb") as part:
            while block := part.read(1 << 20):
                write(block)
    sized = manifest.model_copy(update={"sections": [section.stat().st_size for section in sections]})
    text = sized.model_dump_json(exclude_defaults=True).encode()
    write(packed := zstd.compress(text, 19 if len(text) < 1 << 21 else 5))
    write(len(packed).to_bytes(8, "little"))
    file.write(digest.digest())


@dataclass(frozen=True)
class RestoreFile:
    path: Path
    manifest: Manifest
    start: int  # of the first section

    @classmethod
    def open(cls, path: Path) -> Self:
        """The whole file is checked before any of it is believed."""
        size, digest = (source := Source.of_file(path)).size, hashlib.sha256()
        with source.open_stored() as file:
            if not (head := re.match(rb"pumice restore ([0-9]+)\n", file.read(32))):
                raise InputError(f"{path} is not a restore file, or its start is damaged. Use a backup of it.")
            if int(head[1]) != VERSION:
                raise InputError(f"{path} has format {int(head[1])}, and this version reads {VERSION}. Upgrade Pumice.")
            file.seek(0)
            while block := file.read(min(1 << 20, max(size - 32 - file.tell(), 0))):
                digest.update(block)
            if file.read() != digest.digest():
                raise InputError(f"{path} is damaged or cut short: its checksum does not match. Use a backup of it.")
            file.seek(size - _END)
            file.seek(size - _END - (length := int.from_bytes(file.read(8), "little")))
            try:
                return cls(path, Manifest.model_validate_json(zstd.decompress(file.read(length))), head.end())
            except (ValidationError, zstd.ZstdError) as error:
                raise InputError(f"{path} has a manifest that this version cannot read. Upgrade Pumice.") from error

    @contextmanager
    def section(self, number: int) -> Iterator[Any]:
        import pyarrow as pa

        sizes = self.manifest.sections
        with pa.OSFile(str(self.path)) as file:
            yield file.get_stream(self.start + sum(sizes[:number]), sizes[number])

    def side_table(self) -> Any:
        """The first section, as a file that can be read in any order."""
        import pyarrow as pa

        with pa.memory_map(str(self.path)) as file:
            file.seek(self.start)
            return pa.BufferReader(file.read_buffer(self.manifest.sections[0]))
