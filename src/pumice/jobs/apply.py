"""`apply`: replay a recipe, on the same file or on next month's."""

import dataclasses
import os
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Location, Reading, engine_for, recipe_at, source_of
from pumice.jobs.replaying import Applied, Outputs, replay
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.steps import Recipe, Slim
from pumice.store.places import place_of
from pumice.store.run_folder import RECIPE

if TYPE_CHECKING:
    from pumice.jobs.slim_result import Slimmed


def apply(
    recipe: Recipe | str | os.PathLike[str],
    data: Input | None = None,
    output: Location | None = None,
    *,
    inputs: Mapping[str, Input] | None = None,
    write: Mapping[str, Location] | None = None,
    skip: Sequence[int] = (),
    problems: Location | None = None,
    exceptions: Location | None = None,
    corrected: Location | Sequence[Location] = (),
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> "Applied | Slimmed":  # noqa: UP037  (inspect.signature would look for Slimmed)
    """Run a recipe's steps on a table, but for those whose numbers are in `skip`. `recipe` may be a run folder.

    `inputs` take the place of those that the recipe declares, and `write` has a file for any of its named tables.
    With a recipe of `slim` and an output file, it slims: the output gets a restore file.
    """
    options, recipe_path = ReadOptions.given(**reading), None
    engine = engine_for(engine, data, *(inputs or {}).values())
    if not isinstance(recipe, Recipe):
        place = place_of(recipe)
        recipe = recipe_at(recipe_path := place / RECIPE if place.is_dir() else place)
    if absent := [number for number in skip if not 1 <= number <= len(recipe.steps)]:
        raise InputError(
            f"The recipe has {counted(len(recipe.steps), 'step')}, so there is no step {absent[0]} to skip."
        )
    if skip:
        kept = tuple(step for number, step in enumerate(recipe.steps, 1) if number not in skip)
        recipe = dataclasses.replace(recipe, steps=kept).giving(None)
    outputs = Outputs.of(data, output, None, problems, to_table, append, replace, exceptions, write)
    source = (
        None if data is None else source_of(data, options if options.table or options.query else recipe.read, engine)
    )
    path = outputs.table and outputs.table.place
    is_plain = not (recipe.origin or recipe.inputs or inputs or write or exceptions or corrected)
    if source and path and is_plain and len(recipe.steps) == 1 and isinstance(step := recipe.steps[0], Slim):
        from pumice.jobs.slim import input_for, slim_with

        return slim_with(
            step, input_for(engine, source, options.over(recipe.read), not step.discard), path, others=[recipe_path]
        )
    return replay(engine, recipe, source, options, outputs, inputs, corrected, recipe_path)
