"""Checks a PostgreSQL table where it is. Only the rows that break a rule come out, to have their pairs counted."""

import json
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.catalog import open_reader
from pumice.formats.postgres import Selection, is_padded, quoted_name
from pumice.model.layout import ReadOptions
from pumice.model.progress import tracked
from pumice.model.table import ROW, Table
from pumice.rules.checking.outcomes import IDLE_ZEROS, Subject, not_found, numeric_pairs
from pumice.rules.checking.scales import TYPE_SAMPLE, Scale, Scales
from pumice.rules.checking.sql import ROW_NUMBER, Queries, quoted_text
from pumice.rules.language import FoundIn, Rule
from pumice.rules.predicates import Constant, Predicate

_PLAIN_NUMBER = "'^-?[0-9]{1,15}$'"
_PLAIN_DECIMAL = "'^-?[0-9]{1,9}([.][0-9]{1,6})?$'"


class _Typed:
    """Cells and constants as the local check would read them."""

    exact = False

    def __init__(self, selection: Selection) -> None:
        self.selection = selection
        self.scales = Scales(selection.dtypes, self._first_values, cache(self._distinct))

    def _texts(self, name: str, words: str = "", more: str = "") -> pl.Series:
        cells = f"SELECT {self.cell(name, 'text')} AS cell FROM {self.selection.relation}"
        return self.selection.column(f"SELECT {words} cell FROM ({cells}) cells WHERE cell IS NOT NULL {more}")

    def _first_values(self, name: str) -> pl.Series:
        return self._texts(name, more=f"LIMIT {TYPE_SAMPLE}")

    def _distinct(self, name: str, unless: str = "") -> pl.Series:
        return self._texts(name, "DISTINCT", unless and f"AND cell !~ {unless}")

    def scale(self, predicate: Predicate) -> Scale:
        return self.scales.of(predicate)

    def cell(self, name: str, scale: Scale | None) -> str:
        cell, dtype = quoted_name(name), self.scales.dtypes[name]
        if scale is None or scale == "text":
            # A cast adds /32 to an inet. concat spells a value as COPY does.
            as_copied = dtype == pl.String and not is_padded(self.selection.declared[name])
            return f"NULLIF({f'concat({cell})' if as_copied else f'CAST({cell} AS text)'}, '') COLLATE \"C\""
        if self.scales.is_native(name, scale):
            number = cell if dtype.is_integer() else f"NULLIF(CAST(CAST({cell} AS text) AS double precision), 'NaN')"
            return number if scale == "number" else f"CAST({cell} AS timestamp)"
        # Text that only Pumice can read, such as 1.234,50 € or 3 Feb 2024, is looked up in a map of its values.
        text, kind = f"CAST({cell} AS text)", "numeric" if scale == "number" else "timestamp"
        plain = ""
        if scale == "number":
            plain = _PLAIN_DECIMAL if self.scales.type_of(name).name == "decimal" else _PLAIN_NUMBER
            plain = _PLAIN_NUMBER if self.scales.type_of(name).decimal_mark == "," else plain
        values = self._distinct(name, plain)
        meanings = dict(zip(values, self.scales.read(values, name, scale).cast(pl.String), strict=True))
        looked_up = f"CAST({quoted_text(json.dumps(meanings))} AS jsonb) ->> {text}"
        meaning = f"CASE WHEN {text} ~ {plain} THEN {text} ELSE {looked_up} END" if plain else looked_up
        return f"CAST({meaning} AS {kind})"

    def constant(self, constant: Constant, name: str, scale: Scale | None) -> str:
        value = self.scales.constant(constant, name, scale or "text")
        if isinstance(value, datetime):
            return f"CAST('{value}' AS timestamp)"
        if not isinstance(value, str):
            return repr(value)
        if self.scales.dtypes[name] != pl.String and self.scales.holds(name, value):  # as the server spells it
            return f"CAST(CAST({quoted_text(value)} AS {self.selection.declared[name]}) AS text)"
        return quoted_text(value)

    def knows(self, pattern: str, name: str) -> bool:
        """Classes such as \\w depend on the server's locale, and it spells 1.0 as 1, so those are tried here."""
        if self.scales.dtypes[name] != pl.String and not self.scales.dtypes[name].is_integer():
            return False
        return not re.search(r"\\\w|\(\?(?!:)|\[\[|\[:|&&|--|~~|\[[^\]]*\[|[*+?}][*+{]|\{[0-9,]*[0-9]{3}", pattern)


def database_subject(
    engine: Engine, selection: Selection, rules: Sequence[Rule], file: Callable[[str], Table | None], whole: bool
) -> tuple[Subject, Table]:
    """What to check, and the rows that were fetched for it: all of them if `whole`."""
    spelling = _Typed(selection)
    queries, numbered = Queries(spelling), f"row_number() OVER () AS {ROW_NUMBER}"
    found = [pl.Series(ROW, [], pl.Int64)]
    statements = list(queries.of(rules))
    table = f"SELECT {', '.join([numbered, *queries.selected()])} FROM {selection.relation}"
    for _, query in tracked(statements, "Checking in the database", engine.progress):
        rows = f"WITH pumice_table AS NOT MATERIALIZED ({table}) SELECT DISTINCT {ROW_NUMBER} FROM ({query}) broken"
        found.append(selection.column(rows).cast(pl.Int64))
    absent: dict[FoundIn, pl.Series] = {}
    for rule in rules:
        if isinstance(rule, FoundIn) and file(rule.table):
            whole = True
        elif isinstance(rule, FoundIn):
            absent[rule] = selection.column(_absent(rule, spelling, numbered)).cast(pl.Int64).sort()
    numbers = None if whole else pl.concat([*found, *absent.values()]).unique().sort().alias(ROW)
    fetched = engine.load(open_reader(selection.source(numbers), ReadOptions()))
    if numbers is not None:
        renumbered = fetched.frame.with_columns(pl.lit(numbers).gather(pl.col(ROW) - 1).alias(ROW))
        fetched = replace(fetched, frame=engine.settle(renumbered))

    def newest(name: str) -> datetime | None:
        latest = f"SELECT MAX({spelling.cell(name, 'moment')}) FROM {selection.relation}"
        return selection.column(latest).str.to_datetime("%F %T%.f", strict=False).item()  # type: ignore[no-any-return]

    def missing(rule: FoundIn) -> pl.LazyFrame:
        other = file(rule.table)
        return not_found(engine, fetched, spelling.scales, rule, other) if other else absent[rule].to_frame(ROW).lazy()

    def unread(name: str, scale: Scale) -> int:
        return spelling.scales.read(spelling.scales.all_values(name), name, scale).null_count()

    height = int(selection.column(f"SELECT count(*) FROM {selection.relation}").item())
    return Subject(fetched.frame, height, spelling.scales, newest, missing, unread), fetched


def _absent(rule: FoundIn, ours: _Typed, numbered: str) -> str:
    """A query for the rows that another table of the database lacks."""
    theirs = _Typed(ours.selection.other(rule.table))
    by_value = numeric_pairs(rule, ours.scales, theirs.scales)

    def keys(side: _Typed, names: Sequence[str]) -> str:
        cells = (side.cell(name, "text") for name in names)
        plain = (
            f"regexp_replace({c}, '{IDLE_ZEROS}', '\\1')" if n else c for c, n in zip(cells, by_value, strict=True)
        )
        return f"{', '.join(f'{cell} AS k{at}' for at, cell in enumerate(plain))} FROM {side.selection.relation}"

    places = range(len(by_value))
    same = " AND ".join(f"ours.k{at} = theirs.k{at}" for at in places)
    lacking = f"NOT EXISTS (SELECT 1 FROM (SELECT {keys(theirs, rule.theirs)}) theirs WHERE {same})"
    filled = " AND ".join(f"k{at} IS NOT NULL" for at in places)
    return f"SELECT {ROW_NUMBER} FROM (SELECT {numbered}, {keys(ours, rule.names)}) ours WHERE {filled} AND {lacking}"
