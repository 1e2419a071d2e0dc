"""`restore`: the original from a run folder or a slimmed file, or the table as it stood after any step."""

from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from itertools import chain
from pathlib import Path
from typing import Any

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import write_afresh
from pumice.jobs.apply import Outputs, replay
from pumice.jobs.inputs import Location, local_path
from pumice.jobs.outputs import Destination
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted, listed
from pumice.model.recipe import Recipe
from pumice.model.source import Source
from pumice.store.archive import Archive, is_archive
from pumice.store.atomic import new_file, whole_folder
from pumice.store.restore_file import beside
from pumice.store.run_folder import RECIPE, RESTORE, RunFolder, check_output_file
from pumice.store.slimmed import SlimmedFile


@dataclass(frozen=True)
class Restored:
    """The result of `restore`."""

    destination: Destination
    input: str  # the original's name
    input_sha256: str
    step: int | None
    notes: list[str] = field(default_factory=list)
    is_values: bool = False  # equal values and types, and not the bytes

    @property
    def output(self) -> Path | None:
        return self.destination.path

    def to_dict(self) -> dict[str, Any]:
        shown = {name: value for name, value in vars(self).items() if name != "destination"}
        return shown | {"output": str(self.destination)}


def restore(
    folder: Location,
    output: Location,
    *,
    step: int | None = None,
    files: str | None = None,
    force: bool = False,
    engine: LocalEngine | None = None,
) -> Restored:
    """Write the input of a run folder or a slimmed file, byte for byte. With `step`, write the table after so many."""
    place, destination = local_path(folder), Destination.of(output, [], None, False, False)
    assert destination is not None
    if path := destination.path:
        check_output_file(path, place, beside(place), place.with_suffix("") if place.suffix == RESTORE else None)
        destination.check_new(force, "It may be newer than the run")
    if is_archive(place):
        return _unarchived(Archive.open(place), destination, files or "*", step)
    if files:
        raise InputError("--files chooses among the files of an archive, and this is none.")
    if place.is_file():
        return _unslimmed(SlimmedFile.open(place), destination, step)
    run = RunFolder.open(place)
    result = Restored(destination, run.manifest.input, run.manifest.input_sha256, step)
    if step is not None:
        return replace(result, notes=_after_step(engine or LocalEngine(), run, step, destination))
    if run.manifest.several:
        with _new_folder(destination, run.manifest.input) as draft:
            for original in run.manifest.originals:
                with new_file(draft / original.restored_as) as file:
                    run.write_original(original, file)
        return result
    (original,), (name, compression) = run.manifest.originals, split_compression(destination.name)
    with destination.file(Source(original.name, b"")) as file, packing(file, compression) as packed:
        run.write_original(original, packed)
    if path and Path(name).suffix.lower() not in (
        "",
        Path(original.restored_as).suffix.lower(),
        Path(run.manifest.output).suffix.lower(),
    ):
        result.notes.append(f"These are the bytes of {result.input}. For another format, add --step 0.")
    return result


def _new_folder(destination: Destination, files: str) -> AbstractContextManager[Path]:
    if not (path := destination.path) or (path.exists() and (path.is_file() or any(path.iterdir()))):
        raise InputError(f"The input was {files}. Give -o a new folder for them.")
    return whole_folder(path)


def _unarchived(archive: Archive, destination: Destination, pattern: str, step: int | None) -> Restored:
    if step is not None:
        raise InputError("An archive has no steps. Leave out --step.")
    named = [
        file for file in archive.catalog.files if fnmatch(file.restored_as, pattern) or fnmatch(file.name, pattern)
    ]
    if not (whole := [file for file in named if not file.is_expired]):
        raise InputError(f"{archive.path} holds no whole file like {pattern!r}. pumice verify --json lists them.")
    with _new_folder(destination, "a folder of logs") as draft:
        archive.restore(whole, draft)
    notes = [f"Left out, since parts have expired: {counted(len(named) - len(whole), 'file')}."] * (
        len(named) > len(whole)
    )
    return Restored(destination, counted(len(whole), "file"), "", None, notes=notes)


def _unslimmed(slimmed: SlimmedFile, destination: Destination, step: int | None) -> Restored:
    manifest, private = slimmed.manifest, Source("", b"")
    result = Restored(destination, manifest.input, manifest.input_sha256, step, is_values=not manifest.entries)
    damaged = InputError(
        f"{slimmed.table} does not give back what was slimmed. Restore it with Pumice {manifest.pumice}."
    )
    if not 0 <= (step or 0) <= len(manifest.stages):
        raise InputError(f"The stages were {listed(manifest.stages, 10)}. Give --step 0 to {len(manifest.stages)}.")
    if step is not None or result.is_values:
        if manifest.values_sha256 and not slimmed.has_its_values():
            raise damaged
        first = next(blocks := slimmed.blocks(step or 0))
        with destination.file(private) as file:
            write_afresh(chain([first], blocks), dict(first.schema), destination.name, file)
        return result
    with ExitStack() as stack:
        draft = stack.enter_context(_new_folder(destination, manifest.input)) if manifest.several else None
        for entry, write in slimmed.files():
            target = new_file(draft / entry.name) if draft else destination.file(private)
            with target as file, packing(file, "" if draft else split_compression(destination.name)[1]) as packed:
                if not write(packed):
                    raise damaged
    return result


def _after_step(engine: LocalEngine, run: RunFolder, step: int, destination: Destination) -> list[str]:
    recipe = Recipe.load(run.path / RECIPE)
    if not 0 <= step <= len(recipe.steps):
        raise InputError(f"The run has {counted(len(recipe.steps), 'step')}. Give --step 0 to {len(recipe.steps)}.")
    if step < len(recipe.steps):
        recipe = replace(recipe, steps=recipe.steps[:step]).giving(None)
    return replay(engine, recipe, run.source(), ReadOptions(), Outputs(destination)).notes
