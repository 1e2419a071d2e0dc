"""Denial constraints as propositional clauses about two imagined rows, and the axioms that give their facts meaning."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from pumice.rules.language import Determines, Rule, Unique
from pumice.rules.predicates import NEGATED, Cell, Comparison, Constant, Denial, Operator, Predicate, Test

_NUMBER = re.compile(r"-?[0-9]+(\.[0-9]+)?")
Fact = Predicate  # true of the two rows, or not yet known to be


@dataclass(frozen=True)
class Clause:
    """If all of the body is true, then some head is. With no head, the body is impossible."""

    body: frozenset[Fact]
    heads: frozenset[Fact]


def _clause(body: Iterable[Fact], *heads: Fact) -> Clause:
    return Clause(frozenset(body), frozenset(heads))


@dataclass(frozen=True)
class Columns:
    """The columns that need more care than the rest."""

    gapped: frozenset[str]  # may be empty
    twofold: frozenset[str]  # compared both with a number and with a text that spells one: 1 is also "1.0"

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> Columns:
        gapped, quoted, bare = set[str](), set[str](), set[str]()
        for rule, each in ((r, p) for r in rules for denial in r.denials() for p in denial.predicates):
            if isinstance(each, Test) and each.kind == "empty" and not isinstance(rule, Determines | Unique):
                gapped.add(each.cell.column)
            for value in each.values if isinstance(each, Test) else [each.other]:
                if isinstance(value, Constant) and _NUMBER.fullmatch(value.text):
                    (bare if value.is_number else quoted).add(each.cell.column)
        return cls(frozenset(gapped), frozenset(quoted & bare))

    def compared(self, cell: Cell, operator: Operator, other: Cell | Constant) -> Comparison:
        if isinstance(other, Cell):
            return Comparison(cell, operator, other)
        by_value = other.is_number and cell.column in self.twofold
        return Comparison(replace(cell, column=cell.column + "\0" * by_value), operator, _plain(other))


def clauses_of(denial: Denial, columns: Columns) -> Iterator[Clause]:
    """One clause, unless a cell may be any of a list."""
    body, heads, choices = set[Fact](), set[Fact](), None
    for at, each in enumerate(denial.predicates):
        filled = {Test(cell, "empty", negated=True) for cell in each.cells if cell.column in columns.gapped}
        if isinstance(each, Test) and each.kind == "empty" and not each.negated:
            heads |= filled
            continue
        body |= filled
        if isinstance(each, Test) and each.kind == "in":
            heads.update(columns.compared(each.cell, "=", value) for value in each.values if each.negated)
            choices = choices if each.negated else (at, [Comparison(each.cell, "=", value) for value in each.values])
        elif isinstance(each, Test) and each.kind == "comparable":
            (heads if each.negated else body).add(_readable(each.cell, each.values[0]))
        elif isinstance(each, Test) and each.kind == "matches":
            (heads if each.negated else body).add(replace(each, negated=False))
        elif isinstance(each, Comparison):
            denied = each.operator in ("!=", "<=", ">=")
            operator = NEGATED[each.operator] if denied else each.operator
            (heads if denied else body).add(columns.compared(each.cell, operator, each.other))
    if choices is None:
        yield _clause(body, *heads)
        return
    at, options = choices
    for option in options:
        yield from clauses_of(Denial((*denial.predicates[:at], option, *denial.predicates[at + 1 :])), columns)


def _readable(cell: Cell, like: Constant) -> Test:
    """That a cell reads as a number, or as a date."""
    return Test(cell, "comparable", (Constant(str((_position(like) or [like.text])[0])),))


def _plain(constant: Constant) -> Constant:
    return Constant(f"{Decimal(constant.text).normalize():f}" if constant.is_number else constant.text)


def _position(constant: Constant) -> tuple[int, Decimal | str] | None:
    """Where a constant stands among the numbers, or among the dates."""
    if _NUMBER.fullmatch(constant.text):
        return 0, Decimal(constant.text)
    return (1, constant.text) if re.fullmatch(r"\d{4}-\d\d-\d\d", constant.text) else None


def axioms(facts: Iterable[Fact]) -> Iterator[Clause]:
    """What equality and order mean, for these facts. That a cell has one value is left to the chase."""
    constants: dict[str, set[Constant]] = defaultdict(set)
    bounded: set[str] = set()
    for fact in facts:
        if isinstance(fact, Comparison) and isinstance(fact.other, Constant):
            constants[fact.cell.column].add(fact.other)
            bounded.update([fact.cell.column] * (fact.operator != "="))
        elif isinstance(fact, Comparison) and fact.cell == fact.other:
            yield _clause([], fact) if fact.operator == "=" else _clause([fact])
        elif isinstance(fact, Comparison) and fact.operator != "=":
            yield _clause([fact, replace(fact, operator="=")])
            yield _clause([replace(fact, operator="<"), replace(fact, operator=">")])
    for name, values in constants.items():
        a, b = Cell("a", name), Cell("b", name)
        agree = Comparison(a, "=", b)
        for value in values:
            ours, theirs = Comparison(a, "=", value), Comparison(b, "=", value)
            yield from (_clause([ours, theirs], agree), _clause([ours, agree], theirs), _clause([theirs, agree], ours))
        placed = sorted((place, value.text) for value in values if name in bounded and (place := _position(value)))
        for cell in a, b:
            steps = [[Comparison(cell, sign, Constant(text)) for sign in ("<", "=", ">")] for _, text in placed]
            for below, at, above in steps:
                yield from (_clause([below, at]), _clause([at, above]), _clause([below, above]))
                yield from (_clause([], below, at, above), _clause([at], _readable(cell, at.other)))  # type: ignore[arg-type]
            for (low, lower), (high, higher) in pairwise(zip((place for place, _ in placed), steps, strict=True)):
                if low[0] == high[0] and low < high:
                    yield from (_clause([fact], higher[0]) for fact in lower[:2])
                    yield from (_clause([fact], lower[2]) for fact in higher[1:])
