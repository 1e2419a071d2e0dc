"""`transform`: run steps that are given one by one."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Location, Reading, engine_for, source_of
from pumice.jobs.replaying import Applied, Outputs, replay
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.steps import Recipe, Step
from pumice.steps.wording import step_of

GivenStep = Step | str | Mapping[str, Any]


def transform(
    data: Input,
    steps: GivenStep | Sequence[GivenStep],
    output: Location | None = None,
    *,
    inputs: Mapping[str, Input] | None = None,
    write: Mapping[str, Location] | None = None,
    recipe: Location | None = None,
    problems: Location | None = None,
    exceptions: Location | None = None,
    corrected: Location | Sequence[Location] = (),
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Applied:
    """Run steps on a table. Each is a line of words, a dict as in a recipe, or an object from `pumice.steps`.

    `inputs` are more tables that the steps may name, and `write` has a file for any named table.

    >>> import polars as pl
    >>> people = pl.DataFrame({"name": ["Ross, Mary"]})
    >>> transform(people, ["split name , into=last,first", "case last upper"]).data.row(0)
    ('ROSS', 'Mary')
    """
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    given = [steps] if isinstance(steps, Step | str | Mapping) else steps
    if not (parsed := [step_of(step, f"Step {number}") for number, step in enumerate(given, 1)]):
        raise InputError("Give one step or more, such as 'trim name'.")
    outputs = Outputs.of(data, output, recipe, problems, to_table, append, replace, exceptions, write)
    return replay(
        engine, Recipe(tuple(parsed), options), source_of(data, options, engine), options, outputs, inputs, corrected
    )
