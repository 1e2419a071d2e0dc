"""`restore`: the original from a run folder or a slimmed file, or the table as it stood after any step."""

from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, field, replace
from fnmatch import fnmatch
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import write_afresh
from pumice.formats.several import PARTS_INDEX
from pumice.jobs.cluster.archives import in_task, opened_at
from pumice.jobs.cluster.writing import part_name
from pumice.jobs.inputs import Location, recipe_at
from pumice.jobs.outputs import Destination
from pumice.jobs.replaying import Outputs, replay
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted, listed
from pumice.model.scratch import scratch_folder
from pumice.model.source import Source
from pumice.store.archive import LOCK, Archive, is_archive
from pumice.store.file_names import on_this_system
from pumice.store.places import Place, folder_at, is_within, place_of, put, whole_at
from pumice.store.run_folder import MANIFEST, RECIPE, RESTORE, RunFolder, check_output_file
from pumice.store.slimmed import SlimmedFile
from pumice.store.slimmed_parts import SlimmedParts, fetched

_PRIVATE = Source("", b"")  # what is written from it is for the user alone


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
    engine: Engine | None = None,
) -> Restored:
    """Write the input of a run folder or a slimmed file, byte for byte. With `step`, write the table after so many."""
    engine, place = engine or LocalEngine(), place_of(folder)
    if not engine.is_local:  # executors have another folder; but a link's restore file is beside the link
        place = place.absolute() if isinstance(place, Path) else place.resolve()
    destination = Destination.of(output)
    assert destination is not None
    if destination.place:
        table = place.parent / place.name.removesuffix(RESTORE)
        check_output_file(destination.place, place, table, place.parent / (table.name + RESTORE))
    if destination.place and destination.place.exists() and is_within(destination.place, place):
        raise InputError(f"The output {destination} is part of what is restored. Give -o another name.")
    destination.check_new(force, "It may be newer than the run")
    if not engine.is_local and not destination.place:
        raise InputError("On Spark, executors write the output. Give -o a file or a folder.")
    destination = (
        Destination.at(destination.place.resolve()) if destination.place and not engine.is_local else destination
    )
    # An archive that has lost its catalog is refused as one.
    if is_archive(place) or ((place / LOCK).is_file() and not (place / MANIFEST).exists()):
        return _unarchived(engine, opened_at(place), destination, files or "*", step)
    if files:
        raise InputError("--files chooses among the files of an archive, and this is none.")
    if place.is_file():
        return _unslimmed_file(engine, place, destination, step)
    if (place / PARTS_INDEX).is_file():
        return _unslimmed_parts(engine, SlimmedParts.open(place), destination, step)
    run = RunFolder.open(place)
    result = Restored(destination, run.manifest.input, run.manifest.input_sha256, step)
    if step is not None:
        return replace(result, notes=_after_step(engine, run, step, destination))
    originals, name = run.manifest.originals, split_compression(destination.name)[0]
    names = run.names if run.manifest.several else None
    _write_files(
        engine, destination, run.manifest.input, names, lambda at, file: run.write_original(originals[at], file)
    )
    fitting = {"", *(Path(each).suffix.lower() for each in (originals[0].restored_as, run.manifest.output))}
    if not names and destination.place and Path(name).suffix.lower() not in fitting:
        result.notes.append(f"These are the bytes of {result.input}. For another format, add --step 0.")
    return result


def _new_folder(destination: Destination, files: str) -> AbstractContextManager[Place]:
    def check() -> None:
        if not (place := destination.place) or (place.exists() and (place.is_file() or any(place.iterdir()))):
            raise InputError(f"The input was {files}. Give -o a new folder for them.")

    check()
    assert destination.place
    return folder_at(destination.place, check)


def _write_files(
    engine: Engine,
    destination: Destination,
    title: str,
    names: list[str] | None,
    write: Callable[[int, BinaryIO], None],
) -> None:
    """One file, or with `names` a folder of several. A task writes each."""

    def alone(_: int) -> None:
        with destination.file(_PRIVATE) as file, packing(file, split_compression(destination.name)[1]) as packed:
            write(0, packed)

    def among(draft: Place, own: list[str], at: int) -> None:
        with whole_at(draft / own[at]) as file:
            write(at, file)

    if names is None:
        engine.tasks(1, alone)
        return
    with _new_folder(destination, title) as draft:
        engine.tasks(len(names), partial(among, draft, names))


def _unslimmed_file(engine: Engine, place: Place, destination: Destination, step: int | None) -> Restored:
    def restored(_: int) -> Restored:
        with fetched(place.with_name(place.name.removesuffix(RESTORE))) as path:
            return _unslimmed(SlimmedFile.open(path), destination, step)

    return engine.tasks(1, restored)[0]


def _unslimmed_parts(engine: Engine, parts: SlimmedParts, destination: Destination, step: int | None) -> Restored:
    index = parts.index
    result = Restored(destination, index.input, "", step, is_values=index.is_values)
    if step is None and not index.is_values:
        names = on_this_system([each.name for each in index.files]) if index.several else None
        _write_files(engine, destination, index.input, names, parts.write_file)
        return result
    with _new_folder(destination, "slimmed in parts") as draft:
        outputs = [Destination.at(draft / part_name(at, destination.name)) for at in range(len(parts.names))]
        engine.tasks(
            len(outputs),
            lambda at: _unslimmed_file(LocalEngine(), parts.place / parts.names[at], outputs[at], step).step,
        )
    return result


def _unarchived(engine: Engine, archive: Archive, destination: Destination, pattern: str, step: int | None) -> Restored:
    if step is not None:
        raise InputError("An archive has no steps. Leave out --step.")
    named = [
        file for file in archive.catalog.files if fnmatch(file.restored_as, pattern) or fnmatch(file.name, pattern)
    ]
    if not (whole := [file for file in named if not file.is_expired]):
        raise InputError(f"The archive holds no whole file like {pattern!r}. pumice verify --json lists them.")

    def restored(draft: Place, at: int) -> None:
        with in_task(archive) as own, scratch_folder() as here:
            own.restore([own.catalog.files[archive.catalog.files.index(whole[at])]], here)
            put(here / whole[at].restored_as, draft / whole[at].restored_as)

    with _new_folder(destination, "a folder of logs") as draft:
        if engine.is_local and isinstance(draft, Path):
            archive.restore(whole, draft)
        else:
            engine.tasks(len(whole), partial(restored, draft))
    expired = len(named) - len(whole)
    notes = [f"Left out, since parts have expired: {counted(expired, 'file')}."] if expired else []
    return Restored(destination, counted(len(whole), "file"), "", None, notes=notes)


def _unslimmed(slimmed: SlimmedFile, destination: Destination, step: int | None) -> Restored:
    manifest = slimmed.manifest
    result = Restored(destination, manifest.input, manifest.input_sha256, step, is_values=not manifest.entries)
    damaged = InputError(
        f"{slimmed.table} does not give back what was slimmed. Restore it with Pumice {manifest.pumice}."
    )
    if not 0 <= (step or 0) <= len(manifest.stages):
        raise InputError(f"The stages were {listed(manifest.stages, 10)}. Give --step 0 to {len(manifest.stages)}.")
    if step is not None or result.is_values:
        if manifest.values_sha256 and not slimmed.has_its_values():
            raise damaged
        destination.check_no_sheet_is_lost()
        first = next(blocks := slimmed.blocks(step or 0))
        with destination.file(_PRIVATE) as file:
            write_afresh(chain([first], blocks), dict(first.schema), destination.name, file)
        return result
    with ExitStack() as stack:
        draft = stack.enter_context(_new_folder(destination, manifest.input)) if manifest.several else None
        names = on_this_system([entry.name for entry in manifest.entries])
        for name, (_, write) in zip(names, slimmed.files(), strict=True):
            target = whole_at(draft / name) if draft else destination.file(_PRIVATE)
            with target as file, packing(file, "" if draft else split_compression(destination.name)[1]) as packed:
                if not write(packed):
                    raise damaged
    return result


def _after_step(engine: Engine, run: RunFolder, step: int, destination: Destination) -> list[str]:
    recipe = recipe_at(run.path / RECIPE)
    is_own = not recipe.origin or recipe.origin.input_sha256 == run.manifest.input_sha256
    notes = [] if is_own else [f"{run.path / RECIPE} was made from another input than this run's."]
    if not 0 <= step <= len(recipe.steps):
        raise InputError(f"The run has {counted(len(recipe.steps), 'step')}. Give --step 0 to {len(recipe.steps)}.")
    if step < len(recipe.steps):
        recipe = replace(recipe, steps=recipe.steps[:step]).giving(None)
    if engine.is_local:
        source = run.source()
    else:
        from pumice.jobs.cluster.run_folders import stored_source

        source = stored_source(engine, run)
    return notes + replay(engine, recipe, source, ReadOptions(), Outputs(destination)).notes
