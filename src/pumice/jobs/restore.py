"""`restore`: the original from a run folder, or the table as it stood after any step."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pumice.engines.local import LocalEngine
from pumice.jobs.apply import Outputs, replay
from pumice.jobs.inputs import Location, local_path
from pumice.jobs.outputs import Destination
from pumice.model.compression import packing, split_compression
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.recipe import Recipe
from pumice.model.scratch import Scratch
from pumice.model.source import Source
from pumice.store.atomic import new_file, whole_folder
from pumice.store.run_folder import RECIPE, Original, RunFolder, check_output_file


@dataclass(frozen=True)
class Restored:
    """The result of `restore`."""

    destination: Destination
    input: str  # the original's name
    input_sha256: str
    step: int | None
    notes: list[str] = field(default_factory=list)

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
    force: bool = False,
    engine: LocalEngine | None = None,
) -> Restored:
    """Write a run's input, byte for byte. With `step`, write the table after that many of the recipe's steps."""
    run, destination = RunFolder.open(local_path(folder)), Destination.of(output, [], None, False, False)
    assert destination is not None
    if path := destination.path:
        check_output_file(path)
        destination.check_new(force, "It may be newer than the run")
    result = Restored(destination, run.manifest.input, run.manifest.input_sha256, step)
    if step is not None:
        return replace(result, notes=_after_step(engine or LocalEngine(), run, step, destination))
    if run.manifest.several:
        if not path or (path.exists() and (path.is_file() or any(path.iterdir()))):
            raise InputError(f"The run read {run.manifest.input}. Give -o a new folder for them.")
        with whole_folder(path) as draft:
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


def _after_step(engine: LocalEngine, run: RunFolder, step: int, destination: Destination) -> list[str]:
    recipe, scratch = Recipe.load(run.path / RECIPE), Scratch()
    if not 0 <= step <= len(recipe.steps):
        raise InputError(f"The run has {counted(len(recipe.steps), 'step')}. Give --step 0 to {len(recipe.steps)}.")
    if step < len(recipe.steps):
        recipe = replace(recipe, steps=recipe.steps[:step]).giving(None)

    def unpacked(original: Original) -> Source:
        with scratch.file() as (path, file):
            run.write_original(original, file)
        return Source(original.restored_as, path, scratch=scratch)

    sources = list(map(unpacked, run.manifest.originals))
    source = Source.of_many(sources) if run.manifest.several else sources[0]
    return replay(engine, recipe, source, ReadOptions(), Outputs(destination)).notes
