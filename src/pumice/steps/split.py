"""Splitting a column: at a separator, at places, by a pattern's groups, or as some examples show."""

from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from pumice.engines.engine import Engine
from pumice.engines.threads import in_threads
from pumice.model.phrases import listed
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, OLD, ColumnStep, Name, Names, comma_list, placed, require_new
from pumice.steps.split_examples import ANY, patterns_for
from pumice.steps.text import Pattern, groups_of
from pumice.values.domains import escaped

_MOST_PARTS = 200
Example = Annotated[list[str], BeforeValidator(lambda given: given.split("|") if isinstance(given, str) else given)]


class Split(ColumnStep):
    name = "split"
    positional = "column", "separator"
    separator: Name | None = None
    at: Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(comma_list)] = []  # after so many characters
    pattern: list[Pattern] = []  # the first that fits gives its groups
    example: list[Example] = []  # a value, then its parts
    into: Names | None = None
    keep: bool = False
    trim: bool = True
    rows: bool = False  # a row for each part, not a column

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if sum(map(bool, (self.separator, self.at, self.pattern or self.example))) != 1:
            raise ValueError("give one of separator=, at=, pattern= and example=")
        if self.rows and (not self.separator or self.into or self.keep):
            raise ValueError("rows=true goes with a separator, and nothing else")
        if self.at != sorted(set(self.at)):
            raise ValueError("the places must rise")
        counts = {len(groups_of(each)) for each in self.pattern} | {len(each) - 1 for each in self.example}
        counts |= {len(each) for each in (self.into, self.at and [0, *self.at]) if each}
        if len(counts) > 1 or 0 in counts:
            raise ValueError("into= needs a name for each part, and an example is written whole|part|part")
        return self

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self.into or [self.column])

    @property
    def moves_rows(self) -> bool:
        return self.rows

    def describe(self) -> str:
        return f"Split {self.column} into {'rows' if self.rows else listed(self.into) if self.into else 'columns'}."

    def settled(self, table: Table, engine: Engine) -> Self:
        patterns = self.pattern or (patterns_for(self.example) if self.example else [])
        if self.into or self.rows:
            return self.model_copy(update={"pattern": patterns})
        if self.separator:
            text = self.text(table).str.strip_chars()
            counts = text.str.count_matches(r"\s+" if self.separator == " " else escaped(self.separator))
            most = engine.reduce(table.frame.select(most=counts), pl.max("most"))[0] or 0
            names = list(map(str, range(1, min(most + 1, _MOST_PARTS) + 1)))
        else:
            names = groups_of(patterns[0]) if patterns else list(map(str, range(1, len(self.at) + 2)))
        into = [f"{self.column}_{name}" if name.isdigit() else name for name in names]
        return self.model_copy(update={"pattern": patterns, "into": into})

    def apply(self, table: Table, engine: Engine) -> Table:
        text = self.text(table)
        if self.rows:
            pieces = text.str.extract_all(r"\S+") if self.separator == " " else text.str.split(str(self.separator))
            frame, part = table.frame.with_columns(pieces.alias(NEW)).explode(NEW, empty_as_null=True), pl.col(NEW)
            return table.with_frame(
                frame.with_columns((part.str.strip_chars() if self.trim else part).alias(self.column)).drop(NEW)
            )
        into = self.into or []
        require_new(into, table, gone := [] if self.keep else [self.column])
        if self.pattern:
            return self._by_patterns(table, engine, into, gone)
        if self.separator:
            text = text.str.strip_chars().str.replace_all(r"\s\s+", " ") if self.separator == " " else text
            frame = table.frame.with_columns(text.str.splitn(self.separator, len(into)).alias(NEW))
            parts = [pl.col(NEW).struct[at] for at in range(len(into))]  # what is left over stays in the last
        else:
            frame = table.frame
            parts = [text.str.slice(a, b and b - a) for a, b in pairwise([0, *self.at, None]) if a is not None]
        frame = frame.with_columns(
            (part.str.strip_chars() if self.separator != " " and self.trim else part).alias(name)
            for part, name in zip(parts, into, strict=True)
        )
        return placed(table, frame, into, self.column, gone)

    def _by_patterns(self, table: Table, engine: Engine, into: list[str], gone: list[str]) -> Table:
        def split(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
            *parts, fits = in_threads(lambda text: self._parts(text, len(into)), rows[OLD])
            unsplit = rows.filter(~fits, pl.col(OLD).is_not_null()).select(ROW, value=OLD)
            unsplit = unsplit.with_columns(column=pl.lit(self.column), reason=pl.lit("does not split in just one way"))
            if gone:  # so that it is not lost
                parts[0] = parts[0].zip_with(fits, rows[OLD])
            return rows.with_columns(part.alias(name) for part, name in zip(parts, into, strict=True)), unsplit

        frame, problems = engine.rewrite(table.frame.with_columns(self.text(table).alias(OLD)), split)
        return replace(placed(table, frame, into, self.column, gone), problems=tuple(problems))

    def _parts(self, text: pl.Series, count: int) -> pl.DataFrame:
        """The parts, then whether there are any."""
        parts = [pl.Series(dtype=pl.String).clear(len(text)) for _ in range(count)]
        fits, left = pl.repeat(False, len(text), eager=True), text.to_frame("text").with_row_index()
        for pattern in self.pattern:
            # Unless the column stays, text outside the match would be lost.
            pattern = pattern if self.keep or self.example else rf"^\s*(?:{pattern})\s*$"
            groups = left["text"].str.extract_groups(pattern).struct.unnest()
            sure = matches = groups.select(pl.any_horizontal(pl.all().is_not_null())).to_series()
            if self.example and pattern.count(ANY) > 1:
                greedy = left["text"].str.extract_groups(pattern.replace(ANY, "(?s:.+)")).struct.unnest()
                agrees = pl.all_horizontal(a == b for a, b in zip(groups, greedy, strict=True))
                sure = matches & pl.select(agrees).to_series()
            if len(left) == len(text) and sure.all():
                return _side_by_side([*groups, sure])
            places = left["index"].filter(sure)
            parts = [part.scatter(places, group) for part, group in zip(parts, groups.filter(sure), strict=True)]
            fits, left = fits.scatter(places, True), left.filter(~matches)
        return _side_by_side([*parts, fits])


def _side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
