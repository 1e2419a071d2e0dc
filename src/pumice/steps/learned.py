"""The step that `fill` makes: a learned program completes a column."""

from dataclasses import replace
from typing import Any, Self

import polars as pl
from pydantic import model_validator

from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError
from pumice.model.functions import user_function
from pumice.model.step import Step
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, Name, Names, text_of, with_text

DOUBTFUL, UNFIT = "equally good programs disagree on it", "the program does not apply to it"


class Fill(Step):
    name = "fill"
    into: Name  # only its empty cells change; it is made if it is not there
    inputs: Names
    program: Any

    @model_validator(mode="after")
    def _is_program(self) -> Self:
        self.transform()
        return self

    def transform(self) -> Any:
        from pumice.synthesis.learning import Transform
        from pumice.synthesis.program import checked

        return Transform(checked(self.program, len(self.inputs)), len(self.inputs))

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.inputs)

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into,)

    def describe(self) -> str:
        return f"Fill {self.into} with {self.transform().describe(self.inputs)}."

    def apply(self, table: Table, engine: LocalEngine) -> Table:
        transform, parts, problems = self.transform(), [], []
        _require_functions(transform.program)
        given = [text_of(table, name).alias(str(at)) for at, name in enumerate(self.inputs)]
        for rows in engine.partitions(table.frame):
            inputs = rows.select(given)
            old = rows.with_columns(
                value=text_of(table, self.into) if self.into in table.types else pl.lit(None, pl.String)
            )["value"]
            wanted = (old.str.strip_chars() == "").fill_null(True) & inputs.select(
                pl.any_horizontal(pl.all().is_not_null())
            ).to_series()
            try:
                answers = transform.answers(*inputs)
            except (ValueError, TypeError, LookupError, ArithmeticError, pl.exceptions.PolarsError) as error:
                raise InputError(f"The program has a wrong argument: {str(error).splitlines()[0]}") from error
            parts.append(engine.keep(rows.with_columns(answers["value"].zip_with(wanted, old).alias(NEW))))
            left = (
                inputs.select(
                    rows[ROW],
                    value=pl.concat_str(pl.all(), separator=", ", ignore_nulls=True),
                    column=pl.lit(self.into),
                    reason=pl.when(answers["doubt"]).then(pl.lit(DOUBTFUL)).otherwise(pl.lit(UNFIT)),
                )
                if (empty := wanted & answers["value"].is_null()).any()
                else None
            )
            problems += [] if left is None else [left.filter(empty)]
        if self.into not in table.types:
            return replace(table, frame=pl.concat(parts).rename({NEW: self.into}), problems=tuple(problems))
        return replace(with_text(table, pl.concat(parts), self.into, self.into, True), problems=tuple(problems))


def _require_functions(node: Any) -> None:
    if not isinstance(node, str):
        if node[0] == "call":
            user_function(node[1])
        for argument in node[1:]:
            _require_functions(argument)
