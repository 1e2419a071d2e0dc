"""`apply`: replay a recipe, on the same file or on next month's."""

import os
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.changes import changed_cells
from pumice.engines.local import LocalEngine
from pumice.formats.catalog import is_own_format
from pumice.jobs.inputs import Input, Reading, load, local_path, source_of
from pumice.jobs.outputs import Destination
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.progress import tracked
from pumice.model.source import Source
from pumice.model.table import Table
from pumice.steps import Recipe
from pumice.store.run_folder import RECIPE


def apply(
    recipe: Recipe | str | os.PathLike[str],
    data: Input,
    output: str | os.PathLike[str] | None = None,
    *,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> "Applied":
    """Run a recipe's steps on a table. `recipe` may be a run folder. With `output`, write the result there."""
    options, recipe_path = ReadOptions.given(**reading), None
    if not isinstance(recipe, Recipe):
        recipe_path = local_path(recipe)
        recipe_path = recipe_path / RECIPE if recipe_path.is_dir() else recipe_path
        recipe = Recipe.load(recipe_path)
    destination = Destination.of(output, data, to_table, append, replace)
    source = source_of(data, options if options.table or options.query else recipe.read)
    if destination:
        destination.check(source, recipe_path)
    return replay(engine or LocalEngine(), recipe, source, options, destination)


def replay(
    engine: LocalEngine, recipe: Recipe, source: Source, options: ReadOptions, destination: Destination | None
) -> "Applied":
    table = load(engine, source, options.over(recipe.options_for(source)))
    recipe.check(table.columns)
    changes = []
    for step in tracked(recipe.steps, "Applying", engine.progress):
        before, table = table.frame, table.with_frame(engine.settle(step.apply(table).frame))
        changes.append(changed_cells(engine, before, table, step.writes).height)
    notes = list(table.layout.notes)
    if idle := [number for number, count in enumerate(changes, 1) if not count]:
        notes.append(f"{'Steps' if len(idle) > 1 else 'Step'} {listed(idle, 20)} found nothing to change.")
    if destination:
        destination.write(engine, table, (name for step in recipe.steps for name in step.writes))
        expected, path = recipe.origin and recipe.made_from(source) and recipe.origin.output_sha256, destination.path
        if expected and path and is_own_format(table.layout, path.name) and Source(path.name, path).sha256 != expected:
            notes.append("The output differs from the run's own: the recipe, an option or Pumice has changed since.")
    return Applied(table, recipe, changes, notes, destination, engine)


@dataclass(frozen=True, repr=False)
class Applied:
    """The result of `apply`."""

    table: Table
    recipe: Recipe
    changes: list[int]  # the cells that each step changed
    notes: list[str]
    destination: Destination | None
    engine: LocalEngine  # holds whatever part of the table went to disk

    @property
    def output(self) -> Path | None:
        return self.destination.path if self.destination else None

    @cached_property
    def data(self) -> pl.DataFrame:
        return self.table.collect()

    def to_dict(self) -> dict[str, Any]:
        steps = zip(self.recipe.steps, self.changes, strict=True)
        return {
            "rows": self.table.height,
            "changed": sum(self.changes),
            "steps": [{"step": step.describe(), "changed": count} for step, count in steps],
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return (
            f"<Applied {len(self.changes):,} steps to {self.table.layout.source.name}: {sum(self.changes):,} changes>"
        )

    def _repr_html_(self) -> str:
        return self.data._repr_html_()
