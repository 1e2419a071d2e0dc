"""The step that `fill` makes: a learned program completes a column."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import polars as pl
from pydantic import model_validator

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.functions import user_function
from pumice.model.step import Step
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, Name, Names, text_of, with_text

DOUBTFUL, UNFIT = "equally good programs disagree on it", "the program does not apply to it"


class Fill(Step):
    spreads: ClassVar[bool] = True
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

    def apply(self, table: Table, engine: Engine) -> Table:
        _require_functions(self.transform().program)
        given = [text_of(table, name).alias(str(at)) for at, name in enumerate(self.inputs)]
        own = text_of(table, self.into) if self.into in table.types else pl.lit(None, pl.String)
        frame, problems = engine.rewrite(table.frame, lambda rows: self._filled(rows, rows.select(given), own))
        if self.into not in table.types:
            return replace(table, frame=frame.rename({NEW: self.into}), problems=tuple(problems))
        return replace(with_text(engine, table, frame, self.into, self.into, True), problems=tuple(problems))

    def _filled(self, rows: pl.DataFrame, inputs: pl.DataFrame, own: pl.Expr) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The rows with NEW, and the cells that stay empty."""
        old, has_input = rows.with_columns(value=own)["value"], inputs.select(pl.any_horizontal(pl.all().is_not_null()))
        wanted = (old.str.strip_chars() == "").fill_null(True) & has_input.to_series()
        try:
            answers = self.transform().answers(*inputs)
        except (ValueError, TypeError, LookupError, ArithmeticError, pl.exceptions.PolarsError) as error:
            raise InputError(f"The program has a wrong argument: {str(error).splitlines()[0]}") from error
        empty = wanted & answers["value"].is_null()
        left = inputs.filter(empty).select(
            rows[ROW].filter(empty),
            value=pl.concat_str(pl.all(), separator=", ", ignore_nulls=True),
            column=pl.lit(self.into),
            reason=pl.when(answers["doubt"].filter(empty)).then(pl.lit(DOUBTFUL)).otherwise(pl.lit(UNFIT)),
        )
        return rows.with_columns(answers["value"].zip_with(wanted, old).alias(NEW)), left


def _require_functions(node: Any) -> None:
    if not isinstance(node, str):
        if node[0] == "call":
            user_function(node[1])
        for argument in node[1:]:
            _require_functions(argument)
