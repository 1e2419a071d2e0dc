"""The kinds of rule, how each is written, and the denial constraints that it compiles to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import timedelta
from decimal import Decimal
from typing import ClassVar

from pumice.rules.predicates import (
    NEGATED,
    Cell,
    Comparison,
    Constant,
    Denial,
    Operator,
    Predicate,
    Test,
    spelled,
    spelled_list,
)

UNITS = {"second": 1, "minute": 60, "hour": 3600, "day": 86_400, "week": 604_800}


@dataclass(frozen=True, kw_only=True)
class Rule:
    kind: ClassVar[str]
    allow: str = ""  # violating rows to let pass: a count, or a share such as 0.1%
    warn: bool = False
    line: int = field(default=0, compare=False)

    def __str__(self) -> str:
        return self._body() + f" allow {self.allow}" * bool(self.allow) + " warn" * self.warn

    def _body(self) -> str:
        raise NotImplementedError

    def denials(self) -> Iterator[Denial]:
        """None, for a rule that no denial constraint can say."""
        return iter(())

    @property
    def columns(self) -> tuple[str, ...]:
        cells = (cell for denial in self.denials() for each in denial.predicates for cell in each.cells)
        return tuple(dict.fromkeys(cell.column for cell in cells))

    def allowed(self, height: int) -> int:
        if self.allow.endswith("%"):
            return int(Decimal(self.allow[:-1]) * height / 100)
        return int(self.allow or 0)


@dataclass(frozen=True)
class Term:
    """A column of a dependency, with its pattern: a constant, or any value."""

    column: str
    value: Constant | None = None

    def __str__(self) -> str:
        return spelled(self.column) + (f" = {self.value}" if self.value else "")


def _alike(terms: tuple[Term, ...]) -> Iterator[Predicate]:
    for term in terms:
        a, b = Cell("a", term.column), Cell("b", term.column)
        if term.value:
            yield from (Comparison(a, "=", term.value), Comparison(b, "=", term.value))
        else:
            yield Comparison(a, "=", b)


def _joined(items: tuple[object, ...]) -> str:
    return ", ".join(map(str, items))


@dataclass(frozen=True)
class Determines(Rule):
    """A functional dependency, conditional if any term has a constant."""

    kind = "dependency"
    left: tuple[Term, ...]
    right: tuple[Term, ...]

    def _body(self) -> str:
        return f"{_joined(self.left)} -> {_joined(self.right)}".lstrip()

    def denials(self) -> Iterator[Denial]:
        for term in self.right:
            a = Cell("a", term.column)
            if term.value:  # one row is enough to break it
                yield Denial.of([*map(_met, self.left), Comparison(a, "!=", term.value)])
            else:
                yield Denial.of([*_alike(self.left), Comparison(a, "!=", a.mirrored())])


def _met(term: Term) -> Predicate:
    cell = Cell("a", term.column)
    return Comparison(cell, "=", term.value) if term.value else Test(cell, "empty", negated=True)


@dataclass(frozen=True)
class Unique(Rule):
    kind = "key"
    terms: tuple[Term, ...]

    def _body(self) -> str:
        return f"unique {_joined(self.terms)}"

    def denials(self) -> Iterator[Denial]:
        yield Denial.of(_alike(self.terms))


@dataclass(frozen=True)
class Never(Rule):
    kind = "denial"
    predicates: tuple[Predicate, ...]

    def _body(self) -> str:
        return "never " + " and ".join(map(str, self.predicates))

    def denials(self) -> Iterator[Denial]:
        yield Denial.of(self.predicates)


@dataclass(frozen=True)
class Required(Rule):
    kind = "required"
    names: tuple[str, ...]

    def _body(self) -> str:
        return "required " + ", ".join(map(spelled, self.names))

    def denials(self) -> Iterator[Denial]:
        return (Denial.of([Test(Cell("a", name), "empty")]) for name in self.names)


@dataclass(frozen=True)
class OneOf(Rule):
    kind = "list"
    column: str
    values: tuple[Constant, ...]

    def _body(self) -> str:
        return f"{spelled(self.column)} in {spelled_list(self.values)}"

    def denials(self) -> Iterator[Denial]:
        yield Denial.of([Test(Cell("a", self.column), "in", self.values, negated=True)])


@dataclass(frozen=True)
class Matches(Rule):
    kind = "pattern"
    column: str
    pattern: Constant

    def _body(self) -> str:
        return f"{spelled(self.column)} matches {self.pattern}"

    def denials(self) -> Iterator[Denial]:
        yield Denial.of([Test(Cell("a", self.column), "matches", (self.pattern,), negated=True)])


@dataclass(frozen=True)
class Range(Rule):
    """One bound, or two inclusive ones. A cell that is no number, or no date, is not in range."""

    kind = "range"
    column: str
    bounds: tuple[tuple[Operator, Constant], ...]

    def _body(self) -> str:
        (operator, first), *rest = self.bounds
        return spelled(self.column) + (f" between {first} and {rest[0][1]}" if rest else f" {operator} {first}")

    def denials(self) -> Iterator[Denial]:
        cell = Cell("a", self.column)
        for operator, bound in self.bounds:
            yield Denial.of([Comparison(cell, NEGATED[operator], bound)])
        yield Denial.of([Test(cell, "comparable", (self.bounds[0][1],), negated=True)])


@dataclass(frozen=True)
class FoundIn(Rule):
    kind = "reference"
    names: tuple[str, ...]
    table: str
    theirs: tuple[str, ...]

    def _body(self) -> str:
        ours, theirs = (", ".join(map(spelled, names)) for names in (self.names, self.theirs))
        return f"{ours} in table {Constant(self.table)} ({theirs})"

    @property
    def columns(self) -> tuple[str, ...]:
        return self.names


@dataclass(frozen=True)
class AtLeast(Rule):
    kind = "size"
    rows: int

    def _body(self) -> str:
        return f"at least {self.rows} row{'s' * (self.rows != 1)}"


@dataclass(frozen=True)
class Newest(Rule):
    kind = "freshness"
    column: str
    count: int
    unit: str

    def _body(self) -> str:
        return f"newest {spelled(self.column)} within {self.count} {self.unit}{'s' * (self.count != 1)}"

    @property
    def columns(self) -> tuple[str, ...]:
        return (self.column,)

    @property
    def age(self) -> timedelta:
        return timedelta(seconds=self.count * UNITS[self.unit])
