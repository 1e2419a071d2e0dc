"""Running a recipe and writing what it makes: what `apply`, `transform`, `fill` and `restore --step` share."""

import dataclasses
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.catalog import check_written, is_own_format
from pumice.jobs.exception_files import check_exceptions_file, read_corrections
from pumice.jobs.inputs import Input, Location, local_path, with_digests
from pumice.jobs.named_tables import NamedInputs
from pumice.jobs.outputs import Destination, check_files, file_at
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.source import Source
from pumice.model.step import MAIN
from pumice.model.table import ROW, Table
from pumice.steps import Recipe, Slim, Step
from pumice.steps.exceptions import NO_EXCEPTIONS, Corrections
from pumice.steps.references import files_named
from pumice.steps.running import PROBLEMS, Effect, run_recipe
from pumice.store.places import Place, place_of

_SHOWN = 100  # rows, where all could be too many


@dataclass(frozen=True)
class Outputs:
    table: Destination | None = None
    recipe: Destination | None = None
    problems: Destination | None = None
    exceptions: Destination | None = None
    named: Mapping[str, Destination] = dataclasses.field(default_factory=dict)

    @classmethod
    def of(
        cls,
        data: Input | None,
        table: Location | None,
        recipe: Location | None,
        problems: Location | None,
        to_table: str | None = None,
        append: bool = False,
        replace: bool = False,
        exceptions: Location | None = None,
        named: Mapping[str, Location] | None = None,
    ) -> Self:
        return cls(
            Destination.of(table, () if data is None else data, to_table, append, replace),
            file_at(recipe),
            file_at(problems),
            file_at(exceptions),
            {name: Destination.at(place_of(place)) for name, place in (named or {}).items()},
        )

    @property
    def all(self) -> list[Destination]:
        return [
            each for each in (self.table, *self.named.values(), self.recipe, self.problems, self.exceptions) if each
        ]

    def check(self, *inputs: Place | None) -> None:
        for each in self.named.values():
            check_written(each.name)
        if self.problems:
            self.problems.check_afresh()
        if self.exceptions:
            check_exceptions_file(self.exceptions)
        check_files(self.all, *inputs)


def replay(
    engine: Engine,
    recipe: Recipe,
    source: Source | None,
    options: ReadOptions,
    outputs: Outputs,
    inputs: Mapping[str, Input] | None = None,
    corrected: Location | Sequence[Location] = (),
    recipe_path: Place | None = None,
) -> Applied:
    """Check the names and the outputs, read the inputs, and finish."""
    named = NamedInputs.of(recipe.steps, recipe.inputs, inputs or {}, source, list(outputs.named), engine)
    files = list(map(local_path, [corrected] if isinstance(corrected, str | os.PathLike) else corrected))
    outputs.check(*named.paths, *files, recipe_path)
    for destination in filter(None, (outputs.table, *outputs.named.values())):
        for each in named.sources.values():
            destination.check_table(engine, each)
    corrections, source = read_corrections(files), with_digests(engine, source) if source and recipe.origin else source
    tables = named.tables(engine, options.over(recipe.options_for(source) if source else recipe.read))
    result = finished(engine, tables, dataclasses.replace(recipe, inputs=named.declared), outputs, corrections)
    result.notes.extend(named.notes)
    if source and _has_drifted(result, recipe, source):
        result.notes.append("The output differs from the run's own: the recipe, an option or Pumice has changed since.")
    return dataclasses.replace(result, recipe=dataclasses.replace(result.recipe, origin=recipe.origin))


def _has_drifted(result: Applied, recipe: Recipe, source: Source) -> bool:
    """Whether a run's own input has given another file than it did then."""
    if not (recipe.origin and recipe.origin.output_sha256 and recipe.made_from(source)):
        return False
    if not ((path := result.output) and result.engine.is_local and is_own_format(result.table.layout, path.name)):
        return False
    return Source(path.name, path).sha256 != recipe.origin.output_sha256


def finished(
    engine: Engine,
    inputs: Mapping[str, Table],
    given: Recipe,
    outputs: Outputs,
    corrections: Corrections | None = None,
) -> Applied:
    """Run steps, and write what is asked for. The result is the table that the last step made."""
    run = partial(_run, dict(inputs), given.steps, corrections or Corrections(), bool(outputs.exceptions))
    if engine.is_local or not (outputs.exceptions or (corrections and corrections.files)):
        tables, effects, corrections = run(engine)
    else:  # a row is held back and let in again by its place in the whole table
        if keyed := [step.name for step in given.steps if step.secrets]:  # it would make a key that no one has
            raise InputError(
                f"With --exceptions or --corrected an executor runs the recipe, and {keyed[0]} needs its key here. "
                "Run that step by itself."
            )
        tables, effects, corrections = engine.alone(partial(run, files=files_named(engine, given.steps, inputs)))
        tables = {name: dataclasses.replace(each, reshaped=True) for name, each in tables.items()}
    recipe = Recipe(tuple(each.step for each in effects), given.read, inputs=given.inputs)
    notes = [*_notes(inputs, tables), *corrections.notes()]
    if idle := [number for number, each in enumerate(effects, 1) if each.is_idle]:
        notes.append(f"{'Steps' if len(idle) > 1 else 'Step'} {listed(idle, 20)} found nothing to change.")
    last = tables[given.steps[-1].target if given.steps else MAIN]
    result = Applied(last, tables, recipe, effects, notes, outputs, engine)
    sources = [each.layout.source for each in inputs.values()]
    _write(
        result, Source.of_many([file for source in sources for file in source.files] or sources), corrections.changed
    )
    return result


def _run(
    tables: dict[str, Table],
    steps: Sequence[Step],
    corrections: Corrections,
    holds: bool,
    engine: Engine,
    files: Mapping[str, Table] | None = None,
) -> tuple[dict[str, Table], list[Effect], Corrections]:
    return tables, run_recipe(engine, tables, steps, corrections, holds, files), corrections


def _notes(inputs: Mapping[str, Table], tables: Mapping[str, Table]) -> list[str]:
    """Those of reading each input, then those that steps added."""
    read = [(name, note) for name, table in inputs.items() for note in table.layout.notes]
    added = dict.fromkeys(note for table in tables.values() for note in table.layout.notes)
    known = {note for _, note in read}
    return [
        *(note if name == MAIN else f"{name}: {note}" for name, note in read),
        *(n for n in added if n not in known),
    ]


def _write(result: Applied, source: Source, corrected: Iterable[str]) -> None:
    """`source` is all the inputs."""
    outputs, table = result.outputs, result.table
    changed = [*corrected, *(name for step in result.recipe.steps for name in step.writes)]
    if outputs.exceptions:  # first, so that no output is ever short of rows that are nowhere else
        check_exceptions_file(outputs.exceptions)  # someone may have saved it meanwhile
        outputs.exceptions.write_report(iter([result.exceptions]), source)
    for destination, each in (outputs.table, table), *((d, result.tables[name]) for name, d in outputs.named.items()):
        if destination:
            destination.write(result.engine, _guarding(each, source), [name for name in changed if name in each.types])
    if outputs.table:
        if table.reshaped and table.layout.format == "excel" and outputs.table.name.lower().endswith(".xlsx"):
            result.notes.append(
                "Rows or columns have moved, so the output is a new workbook: one sheet, with no formats or formulas."
            )
        if any(isinstance(each.step, Slim) and each.is_reshaping for each in result.effects):
            result.notes.append("Redundant columns were removed, and this output has no restore file. Keep the input.")
    if outputs.recipe:
        outputs.recipe.write_text(result.recipe.to_yaml(), source)
    if outputs.problems:
        outputs.problems.write_report(iter([result.problems]), source)


def _guarding(table: Table, inputs: Source) -> Table:
    """The table, knowing of every input's tables in a database, so that it is written over none of them."""
    own, read = table.layout.source, frozenset(name for each in inputs.files for name in each.database.tables)
    if read <= own.database.tables:
        return table
    source = dataclasses.replace(own, database=dataclasses.replace(own.database, tables=read))
    return dataclasses.replace(table, layout=dataclasses.replace(table.layout, source=source))


@dataclass(frozen=True, repr=False)
class Applied:
    """The result of `apply` and `transform`."""

    table: Table
    tables: dict[str, Table]  # the inputs and the results of steps, by name
    recipe: Recipe
    effects: list[Effect]
    notes: list[str]
    outputs: Outputs
    engine: Engine  # holds whatever part of the table went to disk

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
    def exceptions(self) -> pl.DataFrame:
        """The rows that went to the exceptions file, as it has them."""
        return pl.concat([NO_EXCEPTIONS, *(each.held for each in self.effects)], how="diagonal")

    @cached_property
    def data(self) -> Any:
        return self.engine.data(self.table.frame.drop(ROW))

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.table.height,
            "changed": sum(self.changes),
            "steps": [each.to_dict() for each in self.effects],
            "problems": self.problems.head(_SHOWN).to_dicts(),
            "exceptions": self.exceptions.height,
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return (
            f"<Applied {len(self.changes):,} steps to {self.table.layout.source.name}: {sum(self.changes):,} changes>"
        )

    def _repr_html_(self) -> str:
        rows: pl.DataFrame = (
            self.data if self.engine.is_local else self.engine.first(self.table.frame.drop(ROW), _SHOWN)
        )
        return rows._repr_html_()
