"""`restore`: the original from a run folder, or the table as it stood after any step."""

import os
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from pumice.engines.local import LocalEngine
from pumice.jobs.apply import replay
from pumice.model.errors import InputError, writing
from pumice.model.layout import ReadOptions, Source
from pumice.model.phrases import counted
from pumice.model.recipe import Recipe
from pumice.store.atomic import new_file, whole_file
from pumice.store.run_folder import RECIPE, RunFolder, check_output_file


@dataclass(frozen=True)
class Restored:
    """The result of `restore`."""

    output: Path
    input: str  # the original's name
    input_sha256: str
    step: int | None
    notes: list[str] = field(default_factory=list)

    def to_dict(self) -> dict[str, Any]:
        return vars(self) | {"output": str(self.output)}


def restore(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str],
    *,
    step: int | None = None,
    force: bool = False,
    engine: LocalEngine | None = None,
) -> Restored:
    """Write a run's input, byte for byte. With `step`, write the table after that many of the recipe's steps."""
    run, path = RunFolder.open(Path(folder).expanduser()), Path(output).expanduser()
    check_output_file(path)
    if path.is_file() and not force:
        raise InputError(
            f"{path} exists, and may be newer than the run. Give -o another name, or replace it with --force."
        )
    result = Restored(path, run.manifest.input, run.manifest.input_sha256, step)
    if step is None:
        with whole_file(path) as file:
            run.write_original(file)
        if path.suffix.lower() not in ("", Path(run.manifest.output).suffix.lower()):
            result.notes.append(f"These are the bytes of {result.input}. For another format, add --step 0.")
        return result
    recipe = Recipe.load(run.path / RECIPE)
    if not 0 <= step <= len(recipe.steps):
        raise InputError(f"The run has {counted(len(recipe.steps), 'step')}. Give --step 0 to {len(recipe.steps)}.")
    if step < len(recipe.steps):
        recipe = replace(recipe, steps=recipe.steps[:step]).giving(None)
    with writing(Path(tempfile.gettempdir())), tempfile.TemporaryDirectory(prefix="pumice-") as scratch:
        original = Path(scratch, run.manifest.output)
        with new_file(original) as file:
            run.write_original(file)
        source = replace(Source.of_file(original), name=run.manifest.input)
        return replace(result, notes=replay(engine or LocalEngine(), recipe, source, ReadOptions(), path).notes)
