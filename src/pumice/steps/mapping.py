"""AJAX's map: each row becomes as many as a pattern finds in it, or as a function gives for it."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Self

import polars as pl
from pydantic import model_validator

from pumice.engines.engine import Engine
from pumice.model.functions import UserFunction, as_cell, user_function
from pumice.model.phrases import listed
from pumice.model.table import ROW, Table
from pumice.steps.column_step import NEW, OLD, Names, placed, require_new, text_of
from pumice.steps.columns import ColumnsStep
from pumice.steps.text import Pattern, groups_of

_REASON = ROW + "reason"
_MARKS = _START, _BETWEEN, _END = "\ufdd0", "\ufdd1", "\ufdd2"  # Unicode keeps these for a program's own use
_FILLED_MATCH = f"{_START}{_BETWEEN}*[^{_START}{_BETWEEN}{_END}][^{_END}]*{_END}"


class Map(ColumnsStep):
    """A row that gives none stays, with the new columns empty, and is reported."""

    name = "map"
    pattern: Pattern | None = None
    function: str | None = None
    into: Names | None = None  # by default the pattern's named groups

    @model_validator(mode="after")
    def _one_way(self) -> Self:
        if bool(self.pattern) == bool(self.function):
            raise ValueError("give one of pattern= and function=")
        if self.pattern and len(self.columns) > 1:
            raise ValueError("a pattern reads one column")
        if not self.writes or (not self.into and any(map(str.isdigit, self.writes))):
            raise ValueError("name the new columns with into=")
        if self.pattern and len(self.writes) != max(len(groups_of(self.pattern)), 1):
            raise ValueError("into= needs a name for each group of the pattern")
        return self

    @property
    def writes(self) -> tuple[str, ...]:
        return tuple(self.into or (groups_of(self.pattern) if self.pattern else ()))

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Map {listed(self.columns)} to rows of {listed(self.writes)}."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new(self.writes, table)
        cells = {f"{OLD}{at}": text_of(table, name) for at, name in enumerate(self.columns)}
        value = pl.concat_str(list(cells), separator=", ", ignore_nulls=True)

        def many(rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.DataFrame]:
            made = self._by_pattern(rows, self.pattern) if self.pattern else self._by_function(rows, list(cells))
            failed = made.filter(pl.col(_REASON).is_not_null())
            new = (pl.col(NEW).struct[at].replace("", None).alias(name) for at, name in enumerate(self.writes))
            return made.with_columns(new), failed.select(
                ROW, value=value, column=pl.lit(self.columns[0]), reason=_REASON
            )

        frame, problems = engine.rewrite(table.frame.with_columns(**cells), many)
        mapped = placed(table, frame, self.writes, self.columns[-1]).frame.drop(ROW)
        numbered = engine.numbered(mapped, ROW).select(ROW, pl.exclude(ROW))
        return replace(table.succeeded_by(mapped), frame=numbered, original=numbered, problems=tuple(problems))

    def _by_pattern(self, rows: pl.DataFrame, pattern: str) -> pl.DataFrame:
        """The rows with their new cells as the struct NEW, or else with a reason."""
        text, has_groups = pl.col(f"{OLD}0"), bool(groups_of(pattern))
        # Each group is cut out where it matched, since a match taken alone could read another way.
        marked = text.str.replace_all(pattern, _marked(len(self.writes) if has_groups else 0))
        is_plain = ~text.str.contains("|".join(_MARKS))
        found = pl.when(is_plain).then(marked).str.extract_all(_FILLED_MATCH)
        made = rows.with_columns(found.alias(NEW)).explode(NEW, empty_as_null=True)
        reason = pl.when(is_plain).then(pl.lit("has no match of the pattern")).otherwise(pl.lit("has a noncharacter"))
        return made.with_columns(
            pl.col(NEW).str.strip_chars(_START + _END).str.splitn(_BETWEEN, len(self.writes)),
            pl.when(pl.col(NEW).is_null() & (text.str.strip_chars() != "")).then(reason).alias(_REASON),
        )

    def _by_function(self, rows: pl.DataFrame, names: list[str]) -> pl.DataFrame:
        function, width = user_function(str(self.function)), len(self.writes)
        distinct = rows.select(names).unique(maintain_order=True)
        entries = [(*given, *outcome) for given in distinct.iter_rows() for outcome in self._outcomes(function, given)]
        new = [f"{NEW}{at}" for at in range(width)]
        made = pl.DataFrame(entries, dict.fromkeys([*names, _REASON, *new], pl.String), orient="row")
        made = made.select(*names, _REASON, pl.struct(new).alias(NEW))
        return rows.join(made, names, "left", nulls_equal=True, maintain_order="left_right")

    def _outcomes(self, function: UserFunction, given: tuple[str | None, ...]) -> list[tuple[str | None, ...]]:
        """For each new row, no reason and its cells; or one reason and no cells."""
        if not any(given):
            return []
        try:
            result = function.call(*(cell or "" for cell in given))
            many = result if isinstance(result, Iterable) and not isinstance(result, str | Mapping) else [result]
            made = [] if result is None else [self._cells(each) for each in many]
            reason = f"{function.name} gave no row"
        except Exception as error:
            made, reason = [], f"{function.name} raised {type(error).__name__}: {error}"
        return [(None, *cells) for cells in made] or [(reason, *[None] * len(self.writes))]

    def _cells(self, row: object) -> list[str | None]:
        if isinstance(row, Mapping):
            row = [row[name] for name in self.writes]
        cells = row if isinstance(row, list | tuple) else [row]
        if len(cells) != len(self.writes):
            raise ValueError(f"a row of {len(cells)} cells does not fit into={','.join(self.writes)}")
        return list(map(as_cell, cells))


def _marked(groups: int) -> str:
    """The replacement that sets a match's groups, or the whole of it, between marks."""
    return _START + _BETWEEN.join(f"${{{at}}}" for at in range(1, groups + 1) or [0]) + _END
