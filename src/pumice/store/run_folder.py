"""The run folder: a run's results, its recipe, and the original that they came from."""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, BinaryIO, Self

import zstandard
from pydantic import BaseModel, Field, ValidationError

from pumice.model.errors import InputError
from pumice.model.layout import Source
from pumice.store.atomic import new_file

VERSION = 1
MANIFEST, RECIPE, FINDINGS, REPORT = "run.json", "recipe.yaml", "findings.csv", "report.html"
FileName = Annotated[str, Field(pattern=r"^[^/\x00]+$")]


class _Versioned(BaseModel):
    run_folder: int


class Manifest(_Versioned):
    pumice: str
    input: str  # its name
    input_sha256: str
    original: FileName
    output: FileName


@dataclass(frozen=True)
class RunFolder:
    path: Path
    manifest: Manifest

    @classmethod
    def open(cls, path: Path) -> Self:
        if not path.exists():
            raise InputError(f"{path} does not exist. Give the folder that pumice clean wrote.")
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} is not a run folder: it has no {MANIFEST}. Give the one that pumice clean wrote.")
        with Source.of_file(path / MANIFEST).open() as file:
            text = file.read()
        try:
            if (version := _Versioned.model_validate_json(text).run_folder) != VERSION:
                raise InputError(f"{path} has format {version}, and this version reads {VERSION}. Upgrade Pumice.")
            return cls(path, Manifest.model_validate_json(text))
        except ValidationError as error:
            raise InputError(
                f"{path / MANIFEST} is damaged. The zstd command can still unpack the original."
            ) from error

    @property
    def files(self) -> list[str]:
        return [MANIFEST, RECIPE, FINDINGS, REPORT, self.manifest.original, self.manifest.output]

    def write_original(self, file: BinaryIO) -> None:
        """The input's bytes, proved by their SHA-256."""
        stored, digest = self.path / self.manifest.original, hashlib.sha256()
        damaged = InputError(f"{stored} is damaged: it does not hold the input's bytes. Use a backup of the folder.")
        try:
            with Source.of_file(stored).open() as packed, zstandard.open(packed, "rb") as original:
                while block := original.read(1 << 20):
                    digest.update(block)
                    file.write(block)
        except zstandard.ZstdError as error:
            raise damaged from error
        if digest.hexdigest() != self.manifest.input_sha256:
            raise damaged


def keep_original(source: Source, path: Path) -> None:
    with new_file(path) as file, source.open() as original:
        zstandard.ZstdCompressor(threads=2, write_checksum=True).copy_stream(original, file)


def files_to_replace(folder: Path, source: Source, force: bool) -> list[str]:
    """The files of an earlier run in `folder`. Refuses a place where a new run would destroy something."""
    place = folder.resolve()
    if source.path and source.path.resolve() == place:
        raise InputError(f"The output {folder} is the input. Give -o the name of a new folder.")
    if not place.exists():
        if place.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx"):
            raise InputError(f"The output is a folder, with the cleaned table in it. Try -o {folder.with_suffix('')}.")
        return []
    if not place.is_dir():
        raise InputError(f"{folder} is a file, and the output is a folder. Give -o the name of a new folder.")
    if Path.cwd().is_relative_to(place):
        raise InputError(f"The output {folder} is the folder that you are in. Give -o the name of a new folder.")
    if not any(place.iterdir()):
        return []
    if not (place / MANIFEST).exists():
        raise InputError(f"{folder} holds files that are not from a run. Give -o a new or empty folder.")
    if source.path and source.path.resolve().is_relative_to(place):
        raise InputError(f"The input is inside {folder}, which the run would replace. Give -o another folder.")
    if not force:
        raise InputError(
            f"{folder} holds an earlier run, and perhaps the only copy of its original. "
            "Give -o another folder, or replace it with --force."
        )
    return RunFolder.open(place).files


def check_output_file(output: Path, *inputs: Path | None) -> None:
    """Refuse a file that is one of the job's inputs, or a part of any run folder."""
    if not output.exists():
        return
    if any(given and given.exists() and output.samefile(given) for given in inputs):
        raise InputError(f"The output {output} is the input, which is never written to. Give -o another name.")
    folder = output.resolve().parent
    try:
        taken = RunFolder.open(folder).files
    except InputError:
        return
    if output.resolve().name in taken:
        raise InputError(f"The output {output} is part of a run folder. Give -o another name.")
