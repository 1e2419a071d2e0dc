"""The run folder: a run's results, its recipe, and the original that they came from."""

import errno
import hashlib
import re
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import Annotated, BinaryIO, Self

from pydantic import AfterValidator, BaseModel, Field, ValidationError

from pumice import __version__
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.store.atomic import new_file, recover
from pumice.store.file_names import on_this_system, portable
from pumice.store.places import Place, is_same, is_within, source_at
from pumice.store.versioned import read_index

VERSION = 1
RESTORE = ".restore"  # after the name of a slimmed table
MANIFEST, RECIPE, FINDINGS, REPORT = "run.json", "recipe.yaml", "findings.csv", "report.html"
DECISIONS, WORKBOOK = "decisions.parquet", "findings.xlsx"  # only in some runs
SESSION = "session.json"  # only in a folder that the workbench has changed


def _inside(name: str) -> str:
    if not name or PurePosixPath(name).is_absolute() or PureWindowsPath(name).drive or ".." in re.split(r"[/\\]", name):
        raise ValueError("a name must stay inside its folder")
    return name


FileName = Annotated[str, AfterValidator(_inside)]


class _Session(BaseModel):
    """What the store needs of session.json."""

    written: dict[str, str] = {}


class Original(BaseModel):
    name: str  # as it was given
    restored_as: FileName  # the same, decompressed
    sha256: str
    stored: FileName


class Manifest(BaseModel):
    run_folder: int
    pumice: str
    input: str
    input_sha256: str
    several: bool  # if so, the output and the originals are folders
    originals: Annotated[list[Original], Field(min_length=1)]
    output: FileName
    protected: list[str] = []  # the columns of --protect and --key, which the workbench keeps to
    written: dict[FileName, str] = {}  # the SHA-256 of the findings as they were written, to tell the user's edits

    def to_bytes(self) -> bytes:
        return self.model_dump_json(indent=2).encode() + b"\n"


@dataclass(frozen=True)
class RunFolder:
    path: Place
    manifest: Manifest

    @classmethod
    def open(cls, path: Place) -> Self:
        if isinstance(path, Path) and not path.exists():
            recover(path.resolve().parent)
        if not path.exists():
            raise InputError(f"{path} does not exist. Give the folder that clean wrote, or the file that slim did.")
        if not (path / MANIFEST).is_file():
            raise InputError(f"{path} is not a run folder: it has no {MANIFEST}. Give the one that pumice clean wrote.")
        advice = "The zstd command can still unpack the original."
        return cls(path, read_index(path / MANIFEST, Manifest, "run_folder", VERSION, advice))

    @property
    def files(self) -> list[str]:
        return [
            MANIFEST,
            RECIPE,
            FINDINGS,
            DECISIONS,
            WORKBOOK,
            SESSION,
            REPORT,
            self.manifest.originals[0].stored.partition("/")[0],
            self.manifest.output,
        ]

    @property
    def names(self) -> list[str]:
        """Those that the originals are restored under."""
        return on_this_system([each.restored_as for each in self.manifest.originals])

    def written(self) -> dict[str, str]:
        """The SHA-256 of files as clean, or since then the workbench, wrote them. An older folder names none."""
        if not (session := self.path / SESSION).is_file():
            return self.manifest.written
        with suppress(ValidationError), source_at(session, may_be_empty=True).open_stored() as file:
            return _Session.model_validate_json(file.read()).written
        return {}

    def source(self) -> Source:
        """The input, unpacked."""
        scratch, sources = Scratch(), []
        for original, name in zip(self.manifest.originals, self.names, strict=True):
            with scratch.file() as (path, file):
                self.write_original(original, file)
            sources.append(Source(name, path, scratch=scratch))
        return Source.of_many(sources) if self.manifest.several else sources[0]

    def write_original(self, original: Original, file: BinaryIO) -> None:
        """An input's bytes, proved by their SHA-256."""
        stored, digest = self.path / original.stored, hashlib.sha256()
        with replace(source_at(stored, may_be_empty=True), name=str(stored)).open() as unpacked:
            while block := unpacked.read(1 << 20):
                digest.update(block)
                file.write(block)
        if digest.hexdigest() != original.sha256:
            raise InputError(f"{stored} is damaged: it does not hold the input's bytes. Use a backup of the folder.")


def restored_names(source: Source) -> list[str]:
    """Each file's name once it is decompressed."""
    names, taken = [], {part.name for part in source.files}
    for part in source.files:
        plain = split_compression(part.name)[0] if part.compression else part.name
        names.append(plain if plain == part.name or plain not in taken else part.name + ".unpacked")
        taken.add(names[-1])
    return names


def default_folder(name: str) -> Path:
    stem = re.sub(r"(\.\w+)?(\.(gz|zst|bz2|xz))?$", "", Path(name).name, count=1)
    return Path((re.sub(r'[*?\[\]"/\\]', "", stem).strip(".") or "files") + "-clean")


def manifest_of(source: Source, suffix: str, output: str) -> Manifest:
    names = restored_names(source)
    originals = [
        Original(
            name=part.name,
            restored_as=name,
            sha256=part.sha256,
            stored=f"original/{stored}.zst" if source.parts else f"original{suffix}.zst",
        )
        for part, name, stored in zip(source.files, names, portable(names), strict=True)
    ]
    about = {"input": source.name, "input_sha256": source.sha256, "several": bool(source.parts)}
    return Manifest(run_folder=VERSION, pumice=__version__, originals=originals, output=output, **about)  # type: ignore[arg-type]


def begin(source: Source, folder: Path, manifest: Manifest) -> None:
    """Put the original in a new folder, and the manifest that names it."""
    for part, original in zip(source.files, manifest.originals, strict=True):
        with new_file(folder / original.stored) as file, packing(file, ".zst") as packed:
            part.copy_to(packed)
    with new_file(folder / MANIFEST) as file:
        file.write(manifest.to_bytes())


def findings_in(folder: Path) -> list[Path]:
    return [path for path in (folder / FINDINGS, folder / WORKBOOK) if path.is_file()]


def record_findings(draft: Path) -> None:
    """Add their SHA-256 to the manifest of a folder that is not yet in its place."""
    written = {path.name: Source(path.name, path).sha256 for path in findings_in(draft)}
    manifest = RunFolder.open(draft).manifest.model_copy(update={"written": written})
    (draft / MANIFEST).unlink()
    with new_file(draft / MANIFEST) as file:
        file.write(manifest.to_bytes())


def in_the_way(folder: Place) -> InputError:
    return InputError(
        f"{folder} holds an earlier run, and perhaps the only copy of its original. "
        "Give -o another folder, or replace it with --force."
    )


def files_to_replace(folder: Path, source: Source, force: bool) -> list[str]:
    """The files of an earlier run in `folder`. Refuses a place where a new run would destroy something."""
    recover((place := folder.resolve()).parent)
    if any(path.resolve() == place for path in source.paths):
        raise InputError(f"The output {folder} is the input. Give -o the name of a new folder.")
    if not place.exists():
        if place.suffix.lower() in (".csv", ".tsv", ".parquet", ".xlsx"):
            raise InputError(f"The output is a folder, with the cleaned table in it. Try -o {folder.with_suffix('')}.")
        return []
    if not place.is_dir():
        raise InputError(f"{folder} is a file, and the output is a folder. Give -o the name of a new folder.")
    if is_within(Path.cwd(), place):
        raise InputError(f"The output {folder} is the folder that you are in. Give -o the name of a new folder.")
    if not any(place.iterdir()):
        return []
    if not (place / MANIFEST).exists():
        raise InputError(f"{folder} holds files that are not from a run. Give -o a new or empty folder.")
    if any(is_within(path, place) for path in source.paths):
        raise InputError(f"The input is inside {folder}, which the run would replace. Give -o another folder.")
    if not force:
        raise in_the_way(folder)
    return RunFolder.open(place).files


def is_slimmed(table: Place) -> bool:
    try:
        return table.with_name(table.name + RESTORE).exists()
    except OSError as error:
        if error.errno != errno.ENAMETOOLONG:
            raise
        return False


def check_output_file(output: Place, *inputs: Place | None, slims: bool = False) -> None:
    """Refuse one of the job's inputs, a part of any run folder and, unless the job `slims`, a slimmed file."""
    if not output.exists():
        return
    for given in filter(None, inputs):
        if is_same(given, output):
            raise InputError(f"The output {output} is the input, which is never written to. Give -o another name.")
        if is_within(given, output) and given.exists():  # a cluster replaces a folder of parts
            raise InputError(f"The output {output} holds an input, which is never written to. Give -o another name.")
    if not slims and (output.suffix == RESTORE or is_slimmed(output)):
        raise InputError(f"{output} is part of a slimmed file, which may be a log's only copy. Give another name.")
    place, files = output.resolve(), list[str]()
    while place != place.parent:
        with suppress(InputError):
            files = RunFolder.open(place.parent).files
        if place.name in files:
            raise InputError(f"The output {output} is part of a run folder. Give -o another name.")
        place, files = place.parent, []
