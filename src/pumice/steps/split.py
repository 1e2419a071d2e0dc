"""Splitting a column: at a separator, at places, by a pattern's groups, or as some examples show."""

import math
import re
from dataclasses import replace
from itertools import pairwise
from typing import Annotated, Self

import polars as pl
from pydantic import BeforeValidator, Field, model_validator

from pumice.engines.engine import Engine
from pumice.engines.threads import in_threads
from pumice.model.errors import InputError
from pumice.model.phrases import listed
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, OLD, ColumnStep, Name, Names, comma_list, placed, require_new
from pumice.steps.text import Pattern, groups_of
from pumice.values.domains import escaped
from pumice.values.structure import best_structure

_MOST_PARTS = 200
_ANY = "(?s:.+?)"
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
                frame.with_columns((_tidy(part) if self.trim else part).alias(self.column)).drop(NEW)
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
            (_tidy(part) if self.separator != " " and self.trim else part).alias(name)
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
            if self.example and pattern.count(_ANY) > 1:
                greedy = left["text"].str.extract_groups(pattern.replace(_ANY, "(?s:.+)")).struct
                sure = (
                    matches
                    & pl.select(
                        pl.all_horizontal(a == b for a, b in zip(groups, greedy.unnest(), strict=True))
                    ).to_series()
                )
            if len(left) == len(text) and sure.all():
                return _side_by_side([*groups, sure])
            places = left["index"].filter(sure)
            parts = [part.scatter(places, group) for part, group in zip(parts, groups.filter(sure), strict=True)]
            fits, left = fits.scatter(places, True), left.filter(~matches)
        return _side_by_side([*parts, fits])


def _side_by_side(columns: list[pl.Series]) -> pl.DataFrame:
    return pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})


def _tidy(part: pl.Expr) -> pl.Expr:
    return part.str.strip_chars()


def patterns_for(examples: list[list[str]]) -> list[str]:
    """Patterns that split values as the examples are: the strictest first.

    Each later one lets the least specific parts be any text, so that the most specific are found first.
    """
    cut = [_pieces(whole.strip(), [part.strip() for part in parts]) for whole, *parts in examples]
    pieces, structures, bits = list[str](), dict[int, str](), dict[str, float]()
    for at, texts in enumerate(zip(*cut, strict=True)):
        filled = [text for text in texts if text]
        if at % 2 == 0 and len({text.strip() for text in texts}) == 1:
            gap = texts[0].strip()
            pieces.append(rf"\s*{escaped(gap)}\s*" if gap else r"\s+" if all(texts) else r"\s*")
            continue
        structure = best_structure(dict.fromkeys(filled, 1), filled, general=True)
        pattern = structure.pattern
        if pattern == "[0-9]+" and not any("." in whole or "," in whole for whole, *_ in examples):
            pattern += "(?:[.,][0-9]+)*"
        pieces.append(pattern if len(filled) == len(texts) else f"(?:{pattern})?")
        if at % 2:  # parts of one structure are equally specific
            structures[at], own = pattern, max(part.bits for part in structure.parts) * max(map(len, texts))
            bits[pattern] = max(own, bits.get(pattern, 0))
    patterns, openness = [], {at: bits[pattern] for at, pattern in structures.items()}
    for level in math.inf, *sorted(set(openness.values()), reverse=True):
        loose = {at for at, bits in openness.items() if bits >= level}
        if any(at + 2 in loose and pieces[at + 1] == r"\s*" for at in loose):  # nothing would tell the two apart
            break
        spelled = (f"({_ANY if at in loose else piece})" if at % 2 else piece for at, piece in enumerate(pieces))
        patterns.append(f"^{''.join(spelled)}$")
    return list(dict.fromkeys(patterns))


def _pieces(whole: str, parts: list[str]) -> list[str]:
    """The text before the first part, that part, the text before the next, and so on."""
    pieces, rest = list[str](), whole
    for part in parts:
        if not part or part not in rest:
            raise InputError(f"In the example {whole!r}, the part {part!r} is empty, missing or out of order.")
        whole_word = re.search(rf"(?<!\w){re.escape(part)}(?!\w)", rest)
        at = 0 if rest.startswith(part) else whole_word.start() if whole_word else rest.index(part)
        pieces, rest = [*pieces, rest[:at], part], rest[at + len(part) :]
    return [*pieces, rest]
