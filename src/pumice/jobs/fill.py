"""`fill`: complete a column from the cells that are already filled in."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.inputs import Input, Location, Reading, load, named_columns, source_of
from pumice.jobs.replaying import Applied, Outputs, finished
from pumice.model.errors import InputError, PumiceError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.recipe import Recipe
from pumice.model.step import MAIN
from pumice.model.table import ROW, Table, require_columns
from pumice.steps.column_step import NEW, text_of
from pumice.steps.learned import DOUBTFUL, Fill
from pumice.synthesis.learning import NothingFits, learn_transform
from pumice.synthesis.program import input_at
from pumice.synthesis.sources import likely_sources, renumbered
from pumice.values.shapes import shape_of

_MOST_EXAMPLES = 500
_ASKED = 3


def fill(
    data: Input,
    column: str,
    output: Location | None = None,
    *,
    using: str | Sequence[str] = (),
    recipe: Location | None = None,
    problems: Location | None = None,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Filled:
    """Learn from the rows in which `column` is filled, and fill the others. `using` names what it is made from."""
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    outputs = Outputs.of(data, output, recipe, problems)
    outputs.check(*(source := source_of(data, options)).paths)
    table = load(engine, source, options)
    if column not in table.types:
        try:
            require_columns([column], table.columns, "--column")
        except InputError as error:
            raise InputError(f"{error} For a new column, add it to the file and type two or three cells.") from None
    names = [name for name in named_columns(using, table, "--using") or table.columns if name != column]
    examples = _examples(engine, table, column, names)
    engine.progress("Learning", 0)
    step = _learned(examples, column, names, bool(using))
    result = finished(engine, {MAIN: table}, Recipe((step,), options), outputs)
    return Filled(**vars(result), examples=examples.height)


def _examples(engine: Engine, table: Table, column: str, names: list[str]) -> pl.DataFrame:
    """ROW, the inputs by their places, and the output as NEW."""
    if not names:
        raise InputError(f"There is no other column to make {column} from.")
    inputs = (text_of(table, name).fill_null("").alias(str(at)) for at, name in enumerate(names))
    filled = table.frame.select(ROW, *inputs, text_of(table, column).alias(NEW))
    examples = engine.gather(filled.filter(pl.col(NEW).str.strip_chars() != "").head(_MOST_EXAMPLES))
    if examples.is_empty():
        raise InputError(f"{column} is empty. Type what it should hold in two or three rows, and run this again.")
    return examples


def _learned(examples: pl.DataFrame, column: str, names: list[str], is_chosen: bool) -> Fill:
    rows, outputs = examples.drop(ROW, NEW).rows(), examples[NEW].to_list()
    culprit = None
    for places in [list(range(len(names)))] if is_chosen else likely_sources(rows, outputs):
        pairs = [(tuple(row[at] for at in places), output) for row, output in zip(rows, outputs, strict=True)]
        if len(dict(pairs)) < len(set(pairs)) and not is_chosen:
            continue
        try:
            program, used = renumbered(learn_transform(pairs).program)
        except NothingFits as error:
            culprit = error.example if culprit is None else culprit
            continue
        if used or len(set(outputs)) < len(outputs):
            return Fill(into=column, inputs=[names[places[at]] for at in used or [0]], program=program)
    # No rule, but a code that comes again may still have the same answer. Chance alone would do that for an id.
    for at, name in enumerate(names):
        answers = dict(pairs := [(row[at], output) for row, output in zip(rows, outputs, strict=True)])
        if len(answers) == len(set(pairs)) and (len(names) == 1 or len(answers) <= len(pairs) - 2) and culprit is None:
            entries = (text for entry in answers.items() for text in entry)
            return Fill(into=column, inputs=[name], program=("lookup", input_at(0), *entries))
    slip = "" if culprit is None else f" Row {examples[ROW][culprit]:,} is the first that does not fit the others."
    raise PumiceError(
        f"No transformation gives {column} in rows {listed(examples[ROW].to_list())}.{slip} "
        "Check them for slips, add an example of each kind of row, or name the source columns with --using."
    )


@dataclass(frozen=True, repr=False)
class Filled(Applied):
    """The result of `fill`."""

    examples: int

    @property
    def step(self) -> Fill:
        (step,) = self.recipe.steps
        assert isinstance(step, Fill)
        return step

    @property
    def program(self) -> str:
        """What was learned, in words."""
        return str(self.step.transform().describe(self.step.inputs))

    @property
    def ask(self) -> list[tuple[int, str]]:
        """The rows to fill in next, with their inputs: one of each of the commonest kinds that were left empty."""
        kinds = self.problems.group_by("reason", shape=shape_of(pl.col("value"))).agg(
            pl.first("row", "value"), pl.len()
        )
        ranked = kinds.sort(pl.col("reason") != DOUBTFUL, -pl.col("len").cast(pl.Int64), "row")
        return ranked.select("row", "value").head(_ASKED).rows()

    def to_dict(self) -> dict[str, Any]:
        learned = {"column": self.step.into, "program": self.program, "examples": self.examples}
        return {**learned, "left": self.problems.height, "ask": [row for row, _ in self.ask], **super().to_dict()}
