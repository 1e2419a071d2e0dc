"""`transform`: run steps that are given one by one."""

from collections.abc import Mapping, Sequence
from typing import Any, Unpack

from pumice.engines.local import LocalEngine
from pumice.jobs.apply import Applied, Outputs, finished
from pumice.jobs.inputs import Input, Location, Reading, load, source_of
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.steps import Step
from pumice.steps.wording import step_of

GivenStep = Step | str | Mapping[str, Any]


def transform(
    data: Input,
    steps: GivenStep | Sequence[GivenStep],
    output: Location | None = None,
    *,
    recipe: Location | None = None,
    problems: Location | None = None,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> Applied:
    """Run steps on a table. Each is a line of words, a dict as in a recipe, or an object from `pumice.steps`.

    >>> import polars as pl
    >>> people = pl.DataFrame({"name": ["Ross, Mary"]})
    >>> transform(people, ["split name , into=last,first", "case last upper"]).data.row(0)
    ('ROSS', 'Mary')
    """
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    given = [steps] if isinstance(steps, Step | str | Mapping) else steps
    if not (parsed := [step_of(step, f"Step {number}") for number, step in enumerate(given, 1)]):
        raise InputError("Give one step or more, such as 'trim name'.")
    outputs = Outputs.of(data, output, recipe, problems, to_table, append, replace)
    outputs.check(source := source_of(data, options), parsed)
    return finished(engine, load(engine, source, options), parsed, options, outputs)
