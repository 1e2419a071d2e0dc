"""`apply`: replay a recipe, on the same file or on next month's."""

import dataclasses
import os
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self, Unpack

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import check_written, is_own_format
from pumice.jobs.inputs import Input, Location, Reading, load, local_path, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted, listed
from pumice.model.source import Source
from pumice.model.table import Table
from pumice.steps import Recipe, Slim, Step
from pumice.steps.running import PROBLEMS, Effect, run_steps
from pumice.store.run_folder import RECIPE

if TYPE_CHECKING:
    from pumice.jobs.slim import Slimmed


def apply(
    recipe: Recipe | str | os.PathLike[str],
    data: Input,
    output: Location | None = None,
    *,
    skip: Sequence[int] = (),
    problems: Location | None = None,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> "Applied | Slimmed":
    """Run a recipe's steps on a table, but for those whose numbers are in `skip`. `recipe` may be a run folder.

    With a recipe of `slim` and an output file, it slims: the output gets a restore file.
    """
    options, recipe_path = ReadOptions.given(**reading), None
    if not isinstance(recipe, Recipe):
        recipe_path = local_path(recipe)
        recipe_path = recipe_path / RECIPE if recipe_path.is_dir() else recipe_path
        recipe = Recipe.load(recipe_path)
    if absent := [number for number in skip if not 1 <= number <= len(recipe.steps)]:
        raise InputError(
            f"The recipe has {counted(len(recipe.steps), 'step')}, so there is no step {absent[0]} to skip."
        )
    if skip:
        kept = tuple(step for number, step in enumerate(recipe.steps, 1) if number not in skip)
        recipe = dataclasses.replace(recipe, steps=kept).giving(None)
    outputs = Outputs.of(data, output, None, problems, to_table, append, replace)
    source = source_of(data, options if options.table or options.query else recipe.read)
    engine, path = engine or LocalEngine(), outputs.table and outputs.table.path
    if path and len(recipe.steps) == 1 and isinstance(step := recipe.steps[0], Slim) and not recipe.origin:
        from pumice.jobs.slim import slim_with
        from pumice.jobs.slim_input import SlimInput

        return slim_with(
            step, SlimInput(engine, source, options.over(recipe.read), not step.discard), path, others=[recipe_path]
        )
    outputs.check(source, recipe.steps, recipe_path)
    return replay(engine, recipe, source, options, outputs)


@dataclass(frozen=True)
class Outputs:
    table: Destination | None = None
    recipe: Destination | None = None
    problems: Destination | None = None

    @classmethod
    def of(
        cls,
        data: Input,
        table: Location | None,
        recipe: Location | None,
        problems: Location | None,
        to_table: str | None,
        append: bool,
        replace: bool,
    ) -> Self:
        others = (Destination(path := local_path(place), path.name) if place else None for place in (recipe, problems))
        return cls(Destination.of(table, data, to_table, append, replace), *others)

    def check(self, source: Source, steps: Sequence[Step], *others: Path | None) -> None:
        files = [each for each in (self.table, self.recipe, self.problems) if each and each.path]
        if len({each.path and each.path.resolve() for each in files}) < len(files):
            raise InputError("Two outputs have the same name. Give each a file of its own.")
        if self.problems:
            check_written(self.problems.name)
        for each in files:
            each.check(source, *others, *(path for step in steps for path in step.files))


def replay(engine: LocalEngine, recipe: Recipe, source: Source, options: ReadOptions, outputs: Outputs) -> "Applied":
    table = load(engine, source, options.over(recipe.options_for(source)))
    result = finished(engine, table, recipe.steps, recipe.read, outputs)
    expected, path = recipe.origin and recipe.made_from(source) and recipe.origin.output_sha256, result.output
    if expected and path and is_own_format(table.layout, path.name) and Source(path.name, path).sha256 != expected:
        result.notes.append("The output differs from the run's own: the recipe, an option or Pumice has changed since.")
    return dataclasses.replace(result, recipe=dataclasses.replace(result.recipe, origin=recipe.origin))


def finished(
    engine: LocalEngine, table: Table, steps: Sequence[Step], read: ReadOptions, outputs: Outputs
) -> "Applied":
    """Run steps, and write what is asked for."""
    table, effects = run_steps(engine, table, steps)
    recipe, notes, source = (
        Recipe(tuple(each.step for each in effects), read),
        list(table.layout.notes),
        table.layout.source,
    )
    if idle := [number for number, each in enumerate(effects, 1) if each.is_idle]:
        notes.append(f"{'Steps' if len(idle) > 1 else 'Step'} {listed(idle, 20)} found nothing to change.")
    result = Applied(table, recipe, effects, notes, outputs, engine)
    if outputs.table:
        outputs.table.write(engine, table, (name for step in recipe.steps for name in step.writes))
        if table.reshaped and table.layout.format == "excel" and outputs.table.name.lower().endswith(".xlsx"):
            notes.append(
                "Rows or columns have moved, so the output is a new workbook: one sheet, with no formats or formulas."
            )
        if any(isinstance(each.step, Slim) and each.is_reshaping for each in effects):
            notes.append("Redundant columns were removed, and this output has no restore file. Keep the input.")
    if outputs.recipe:
        with outputs.recipe.file(source) as file:
            file.write(recipe.to_yaml().encode())
    if outputs.problems:
        outputs.problems.write_report(iter([result.problems]), source)
    return result


@dataclass(frozen=True, repr=False)
class Applied:
    """The result of `apply` and `transform`."""

    table: Table
    recipe: Recipe
    effects: list[Effect]
    notes: list[str]
    outputs: Outputs
    engine: LocalEngine  # holds whatever part of the table went to disk

    @property
    def destination(self) -> Destination | None:
        return self.outputs.table

    @property
    def output(self) -> Path | None:
        return self.destination.path if self.destination else None

    @property
    def changes(self) -> list[int]:
        """The cells that each step changed."""
        return [each.changed for each in self.effects]

    @cached_property
    def problems(self) -> pl.DataFrame:
        """`step, row, column, value, reason` for each value that a step could not handle, and left."""
        numbered = enumerate([PROBLEMS.to_frame(), *(each.problems for each in self.effects)])
        return pl.concat(
            rows.select(pl.repeat(at, rows.height, dtype=pl.Int64).alias("step"), pl.all()) for at, rows in numbered
        )

    @cached_property
    def data(self) -> pl.DataFrame:
        return self.table.collect()

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.table.height,
            "changed": sum(self.changes),
            "steps": [each.to_dict() for each in self.effects],
            "problems": self.problems.head(100).to_dicts(),
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return (
            f"<Applied {len(self.changes):,} steps to {self.table.layout.source.name}: {sum(self.changes):,} changes>"
        )

    def _repr_html_(self) -> str:
        return self.data._repr_html_()
