"""Predicates on the cells of one row or two, and denial constraints: predicates that are never true together."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Literal

Side = Literal["a", "b"]
Operator = Literal["=", "!=", "<", "<=", ">", ">="]
SWAPPED: dict[Operator, Operator] = {"=": "=", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
NEGATED: dict[Operator, Operator] = {"=": "!=", "!=": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
KEYWORDS = frozenset(
    ("unique", "never", "required", "allow", "warn", "at", "newest", "in", "and", "between", "matches")
)


def one_line(name: str) -> str:
    """A header may have a line break, and a rule may not."""
    return re.sub(r"\s*[\n\r]\s*", " ", name)


def spelled(name: str) -> str:
    """A column's name as a rule writes it.

    >>> spelled("zip"), spelled("measure code")
    ('zip', '`measure code`')
    """
    plain = re.fullmatch(r"[^\W\d]\w*", name) and name.lower() not in KEYWORDS
    return name if plain else "`" + one_line(name).replace("`", "``") + "`"


@dataclass(frozen=True, order=True)
class Cell:
    side: Side
    column: str

    def __str__(self) -> str:
        return f"{self.side}.{spelled(self.column)}"

    def mirrored(self) -> Cell:
        return Cell("b" if self.side == "a" else "a", self.column)


@dataclass(frozen=True)
class Constant:
    text: str
    is_number: bool = False  # written without quotes, and so compared by value

    def __str__(self) -> str:
        return self.text if self.is_number else '"' + self.text.replace('"', '""') + '"'


def spelled_list(values: Iterable[Constant]) -> str:
    return f"({', '.join(map(str, values))})"


@dataclass(frozen=True)
class Comparison:
    """Never true of an empty cell."""

    cell: Cell
    operator: Operator
    other: Cell | Constant

    def __str__(self) -> str:
        return f"{self.cell} {self.operator} {self.other}"

    @property
    def cells(self) -> tuple[Cell, ...]:
        return (self.cell, self.other) if isinstance(self.other, Cell) else (self.cell,)

    @property
    def joins(self) -> bool:
        """Whether it compares one row with the other."""
        return isinstance(self.other, Cell) and self.other.side != self.cell.side

    def ordered(self) -> Comparison:
        """The same comparison, with its cells in a fixed order: row a first."""
        if isinstance(self.other, Cell) and self.other < self.cell:
            return Comparison(self.other, SWAPPED[self.operator], self.cell)
        return self

    def mirrored(self) -> Comparison:
        other = self.other.mirrored() if isinstance(self.other, Cell) else self.other
        return Comparison(self.cell.mirrored(), self.operator, other).ordered()


@dataclass(frozen=True)
class Test:
    """A property of one cell. An empty cell passes no test but `empty`, negated or not."""

    __test__ = False
    cell: Cell
    kind: Literal["empty", "in", "matches", "comparable"]  # the last: it reads as the kind of value given
    values: tuple[Constant, ...] = ()
    negated: bool = False
    joins = False

    def __str__(self) -> str:
        no = "not " * self.negated
        if self.kind in ("empty", "comparable"):
            return f"{self.cell} is {no}{self.kind}"
        return f"{self.cell} {no}{self.kind} {spelled_list(self.values) if self.kind == 'in' else self.values[0]}"

    @property
    def cells(self) -> tuple[Cell, ...]:
        return (self.cell,)

    def ordered(self) -> Test:
        return self

    def mirrored(self) -> Test:
        return replace(self, cell=self.cell.mirrored())


type Predicate = Comparison | Test


@dataclass(frozen=True)
class Denial:
    """No row a, or no two different rows a and b, make all the predicates true."""

    predicates: tuple[Predicate, ...]

    @classmethod
    def of(cls, predicates: Iterable[Predicate]) -> Denial:
        given = tuple(dict.fromkeys(predicate.ordered() for predicate in predicates))
        if all(cell.side == "b" for predicate in given for cell in predicate.cells):
            return cls(given).mirrored()
        return cls(given)

    @property
    def on_pairs(self) -> bool:
        return any(cell.side == "b" for predicate in self.predicates for cell in predicate.cells)

    @property
    def joining(self) -> list[Comparison]:
        return [each for each in self.predicates if isinstance(each, Comparison) and each.joins]

    def about(self, side: Side) -> list[Predicate]:
        """The predicates on that row alone."""
        return [each for each in self.predicates if not each.joins and each.cell.side == side]

    def mirrored(self) -> Denial:
        return Denial(tuple(predicate.mirrored() for predicate in self.predicates))

    @property
    def is_symmetric(self) -> bool:
        return set(self.predicates) == set(self.mirrored().predicates)
