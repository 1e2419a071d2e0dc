"""What became of each rule in a check."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import cached_property
from typing import Any, Literal, Self

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.phrases import counted
from pumice.model.progress import tracked
from pumice.model.table import ROW, Table, cells_of, column, require_columns
from pumice.rules.checking.scales import Scale, Scales
from pumice.rules.checking.violations import SCHEMA, lone_rows, scales_of, violations
from pumice.rules.language import AtLeast, FoundIn, Newest, Rule
from pumice.rules.predicates import Comparison
from pumice.values.cells import as_text
from pumice.values.dates import has_time

Status = Literal["passed", "allowed", "warned", "failed"]
_WORST = 3
IDLE_ZEROS = "([.][0-9]*[1-9])0+$|[.]0+$"  # without them, equal numbers are equal texts


@dataclass(frozen=True)
class Outcome:
    rule: Rule
    height: int
    found: pl.LazyFrame = field(default_factory=SCHEMA.to_frame().lazy, repr=False)
    fault: str = ""  # of the table as a whole
    rows: int = 0
    pairs: int = 0
    worst: Sequence[int] = ()  # the rows in the most conflicts, which are the likeliest to be wrong

    @classmethod
    def of(cls, engine: Engine, rule: Rule, height: int, found: pl.LazyFrame) -> Self:
        def worst(rows: pl.DataFrame) -> pl.DataFrame:
            return rows.bottom_k(_WORST, by=["pairs", ROW], reverse=[True, False]).sort(
                "pairs", ROW, descending=[True, False]
            )

        parts = engine.each(
            found.select(ROW, "pairs"), lambda rows: (rows.height, int(rows["pairs"].sum()), worst(rows))
        )
        heights, pairs, tops = zip(*parts, strict=True)
        return cls(rule, height, found, "", sum(heights), sum(pairs) // 2, worst(pl.concat(tops))[ROW].to_list())

    @cached_property
    def violations(self) -> pl.DataFrame:
        return self.found.collect()

    @property
    def status(self) -> Status:
        if not self.fault and self.rows <= self.rule.allowed(self.height):
            return "allowed" if self.rows else "passed"
        return "warned" if self.rule.warn else "failed"

    def to_dict(self) -> dict[str, Any]:
        named = {"rule": str(self.rule), "line": self.rule.line or None, "status": self.status}
        return {**named, "rows": self.rows, "pairs": self.pairs, "fault": self.fault or None}


@dataclass(frozen=True)
class Subject:
    """What is checked: a table, or those rows of a database's table that break any rule."""

    frame: pl.LazyFrame
    height: int  # of the whole table
    scales: Scales
    newest: Callable[[str], datetime | None]
    not_found: Callable[[FoundIn], pl.LazyFrame]  # ROW of the rows that another table lacks
    unread: Callable[[str, Scale], int]  # the distinct values of a column that do not read on a scale


def check_rules(engine: Engine, subject: Subject, rules: Sequence[Rule], now: datetime) -> list[Outcome]:
    if not subject.height and not any(isinstance(rule, AtLeast) for rule in rules):
        rules = [AtLeast(1), *rules]  # an export that broke must not pass for having no bad row
    return [_outcome(engine, subject, rule, now) for rule in tracked(rules, "Checking", engine.progress)]


def _outcome(engine: Engine, subject: Subject, rule: Rule, now: datetime) -> Outcome:
    height = subject.height
    if isinstance(rule, AtLeast):
        return Outcome(rule, height, fault=f"the table has {counted(height, 'row')}" * (height < rule.rows))
    if isinstance(rule, Newest):
        return Outcome(rule, height, fault=_staleness(subject, rule, now) if height else "")
    if isinstance(rule, FoundIn):
        return Outcome.of(engine, rule, height, engine.transform(subject.not_found(rule), lone_rows))
    return Outcome.of(engine, rule, height, violations(engine, subject.frame, rule.denials(), subject.scales))


def _staleness(subject: Subject, rule: Newest, now: datetime) -> str:
    if (newest := subject.newest(rule.column)) is None:
        return "the column holds no date"
    scales, name = subject.scales, rule.column
    is_native = scales.is_native(name, "moment")
    timed = scales.dtypes[name] == pl.Datetime if is_native else has_time(scales.type_of(name).format or "")
    lasts = timedelta(days=not timed)  # a date without a time lasts until its day is over
    return f"the newest is {newest if timed else newest.date()}" * (newest + lasts < now - rule.age)


def local_subject(engine: Engine, table: Table, scales: Scales, other: Callable[[str], Table]) -> Subject:
    def newest(name: str) -> datetime | None:
        def latest(rows: pl.DataFrame) -> pl.DataFrame:
            return scales.read(cells_of(rows, name), name, "moment").to_frame().max()

        scales.ready([name])
        return engine.map(table.frame.select(column(name)), latest).max().item()  # type: ignore[no-any-return]

    def missing(rule: FoundIn) -> pl.LazyFrame:
        return not_found(engine, table, scales, rule, other(rule.table))

    def unread(name: str, scale: Scale) -> int:
        scales.ready([name])
        text = table.frame.select(value=as_text(column(name), table.types[name])).drop_nulls()
        return engine.map(
            text, lambda rows: rows.filter(scales.read(rows["value"], name, scale).is_null()).unique()
        ).n_unique()

    return Subject(table.frame, table.height, scales, newest, missing, unread)


def numeric_pairs(rule: FoundIn, ours: Scales, theirs: Scales) -> list[bool]:
    """For each column of a look-up, whether both tables hold numbers there."""
    require_columns(rule.theirs, list(theirs.dtypes), f"Line {rule.line}, for {rule.table},")
    return [ours.natural(a) == "number" == theirs.natural(b) for a, b in zip(rule.names, rule.theirs, strict=True)]


def not_found(engine: Engine, table: Table, scales: Scales, rule: FoundIn, theirs: Table) -> pl.LazyFrame:
    by_value = numeric_pairs(rule, scales, scales_of(engine, theirs))

    def keys(of: Table, names: Sequence[str]) -> list[pl.Expr]:
        cells = enumerate(as_text(column(name), of.types[name]) for name in names)
        return [(text.str.replace(IDLE_ZEROS, "${1}") if by_value[at] else text).alias(str(at)) for at, text in cells]

    known = engine.count(theirs.frame.select(keys(theirs, rule.theirs))).drop("count")
    ours = table.frame.select(ROW, *keys(table, rule.names)).drop_nulls()
    return ours.join(known.lazy(), known.columns, "anti", maintain_order="left").select(ROW)


def unread_notes(engine: Engine, subject: Subject, rules: Sequence[Rule]) -> list[str]:
    """A cell that is no number cannot break an order, and the user should know how many got past that way."""
    ranged = {name for rule in rules if rule.kind == "range" for name in rule.columns}
    orders = [
        predicate
        for rule in rules
        for denial in rule.denials()
        for predicate in denial.predicates
        if isinstance(predicate, Comparison) and predicate.operator not in ("=", "!=")
    ]
    notes = []
    for name, scale in dict.fromkeys((cell.column, subject.scales.of(each)) for each in orders for cell in each.cells):
        if name in ranged or subject.scales.is_native(name, scale):
            continue
        if scale == "text":
            notes += [f"{name} holds neither numbers nor dates, so it is ordered as text."] * bool(subject.height)
            continue
        if unread := subject.unread(name, scale):
            what = "a number" if scale == "number" else "a date in the column's format"
            notes.append(f"In {name}, {counted(unread, 'value')} did not read as {what}, and so broke no order.")
    return notes
