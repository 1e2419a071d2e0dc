"""Steps that rewrite text: by a pattern, in another case, in plainer characters, or by a function of the user's."""

import re
from collections.abc import Callable
from typing import Annotated, Literal, Self

import polars as pl
from pydantic import AfterValidator, model_validator

from pumice.model.functions import user_function
from pumice.steps.column_step import Conversion
from pumice.values.domains import checked_pattern, escaped
from pumice.values.letters import ascii_only, capitalised_words, without_accents

Pattern = Annotated[str, AfterValidator(checked_pattern)]
_GROUP = re.compile(r"\$\$|\\\\|[$\\]([0-9]+)|\$\{(\w+)\}|\$")


def groups_of(pattern: str) -> list[str]:
    """Each group's name, or its number."""
    return [field.name for field in getattr(pl.Series([""]).str.extract_groups(pattern).dtype, "fields", ())]


class Format(Conversion):
    name = "format"
    positional = "column", "pattern", "new"
    pattern: str
    new: str = ""  # $1 or \1 is the first group
    literal: bool = False

    @model_validator(mode="after")
    def _groups_exist(self) -> Self:
        names = [] if self.literal else groups_of(checked_pattern(self.pattern))
        for found in () if self.literal else _GROUP.finditer(self.new):
            if (group := found[1] or found[2]) and group not in (*names, *map(str, range(len(names) + 1))):
                raise ValueError(f"the pattern has no group {group}; for a dollar sign, write $$")
        if not self.pattern:
            raise ValueError("the pattern is empty")
        return self

    def describe(self) -> str:
        return f"{self.place} rewrite what matches a {'text' if self.literal else 'pattern'}."

    def expression(self, text: pl.Expr) -> pl.Expr:
        if self.literal:
            return text.str.replace_all(escaped(self.pattern), self.new.replace("$", "$$"))
        new = _GROUP.sub(
            lambda m: f"${{{m[1] or m[2]}}}" if m[1] or m[2] else "\\" if m[0][0] == "\\" else "$$", self.new
        )
        return text.str.replace_all(self.pattern, new)


class Case(Conversion):
    name = "case"
    positional = "column", "to"
    to: Literal["upper", "lower", "title", "sentence"]

    def describe(self) -> str:
        return f"{self.place} write the text in {self.to} case."

    def expression(self, text: pl.Expr) -> pl.Expr:
        if self.to == "sentence":
            return text.str.head(1).str.to_uppercase() + text.str.slice(1).str.to_lowercase()
        if self.to == "title":  # Polars alone would write Don'T and 3Rd
            return _amended(text.str.to_titlecase(), "['’0-9]", capitalised_words)
        return text.str.to_uppercase() if self.to == "upper" else text.str.to_lowercase()


class Unicode(Conversion):
    name = "unicode"
    positional = "column", "to"
    to: Literal["NFC", "NFKC", "NFD", "NFKD", "unaccented", "ascii"] = "NFC"

    def describe(self) -> str:
        return f"{self.place} write the text in its {self.to} form."

    def expression(self, text: pl.Expr) -> pl.Expr:
        if self.to == "unaccented" or self.to == "ascii":
            return _amended(text, r"[^\x00-\x7f]", ascii_only if self.to == "ascii" else without_accents)
        return text.str.normalize(self.to)


def _amended(text: pl.Expr, pattern: str, function: Callable[[str], str]) -> pl.Expr:
    """Python sees only the distinct values that have the pattern."""

    def amend(cells: pl.Series) -> pl.Series:
        distinct = cells.filter(cells.str.contains(pattern)).unique()
        return (
            cells.replace(distinct, pl.Series(list(map(function, distinct)), dtype=pl.String))
            if len(distinct)
            else cells
        )

    return text.map_batches(amend, pl.String, is_elementwise=True)


class Call(Conversion):
    name = "call"
    positional = "column", "function"
    function: str

    def describe(self) -> str:
        return f"{self.place} call the function {self.function}."

    def _outcome(self, value: str | None) -> tuple[str | None, str]:
        function = user_function(self.function)
        try:
            return function.text_of(value) if value else None, f"{self.function} gave None"
        except Exception as error:
            return None, f"{self.function} raised {type(error).__name__}: {error}"

    def converted(self, text: pl.Series) -> pl.Series:
        user_function(self.function)
        return pl.Series([self._outcome(value)[0] for value in text], dtype=pl.String)

    def reason(self, text: pl.Series) -> pl.Series:
        reasons = {value: self._outcome(value)[1] for value in text.unique()}
        return text.replace_strict(reasons, return_dtype=pl.String)
