"""What follows from rules: consistency, implication and a minimal cover.

A denial constraint is a clause about two imagined rows, and a rule follows from others if no two rows can break it and
keep them. The search for such rows is the chase, with a choice wherever a list gives a column a finite domain. It is
complete for dependencies, conditional ones, keys and lists. Of orders and patterns it knows only the plain facts, so
there a "yes" is proved and a "no" may be too cautious. A cell is taken to be filled, unless a rule asks
whether its column is.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from decimal import Decimal
from itertools import pairwise

from pumice.model.errors import InputError
from pumice.rules.language import Determines, Never, Rule, Unique
from pumice.rules.predicates import NEGATED, Cell, Comparison, Constant, Denial, Operator, Predicate, Test

_MOST_CHOICES = 200_000  # implication is co-NP-complete with finite domains
Fact = Predicate  # true of the two rows, or not yet known to be


@dataclass(frozen=True)
class _Clause:
    """If all of the body is true, then some head is. With no head, the body is impossible."""

    body: frozenset[Fact]
    heads: frozenset[Fact]


def _clause(body: Iterable[Fact], *heads: Fact) -> _Clause:
    return _Clause(frozenset(body), frozenset(heads))


@dataclass(frozen=True)
class _Columns:
    """The columns that need more care than the rest."""

    gapped: frozenset[str]  # may be empty
    twofold: frozenset[str]  # compared both with a number and with a text that spells one: 1 is also "1.0"

    @classmethod
    def of(cls, rules: Iterable[Rule]) -> "_Columns":
        gapped, quoted, bare = set[str](), set[str](), set[str]()
        for rule, each in ((r, p) for r in rules for denial in r.denials() for p in denial.predicates):
            if isinstance(each, Test) and each.kind == "empty" and not isinstance(rule, Determines | Unique):
                gapped.add(each.cell.column)
            for value in each.values if isinstance(each, Test) else [each.other]:
                if isinstance(value, Constant) and (_position(value) or [1])[0] == 0:
                    (bare if value.is_number else quoted).add(each.cell.column)
        return cls(frozenset(gapped), frozenset(quoted & bare))

    def compared(self, cell: Cell, operator: Operator, other: Cell | Constant) -> Comparison:
        if isinstance(other, Cell):
            return Comparison(cell, operator, other)
        by_value = other.is_number and cell.column in self.twofold
        return Comparison(replace(cell, column=cell.column + "\0" * by_value), operator, _plain(other))


def _clauses(denial: Denial, columns: _Columns) -> Iterator[_Clause]:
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
        yield from _clauses(Denial((*denial.predicates[:at], option, *denial.predicates[at + 1 :])), columns)


def _readable(cell: Cell, like: Constant) -> Test:
    """That a cell reads as a number, or as a date."""
    return Test(cell, "comparable", (Constant(str((_position(like) or [like.text])[0])),))


def _plain(constant: Constant) -> Constant:
    return Constant(f"{Decimal(constant.text).normalize():f}" if constant.is_number else constant.text)


def _position(constant: Constant) -> tuple[int, Decimal | str] | None:
    """Where a constant stands among the numbers, or among the dates."""
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", constant.text):
        return 0, Decimal(constant.text)
    return (1, constant.text) if re.fullmatch(r"\d{4}-\d\d-\d\d", constant.text) else None


def _axioms(facts: Iterable[Fact]) -> Iterator[_Clause]:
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


class Theory:
    """Rules as clauses. Sets of facts and of clauses are bits of an integer, so all clauses advance at once."""

    def __init__(self, rules: Sequence[Rule], goals: Sequence[Rule] = ()) -> None:
        self._bits: dict[Fact, int] = {}
        self._needs: dict[int, int] = defaultdict(int)  # for each fact, the clauses with it in their body
        self._gives: dict[int, int] = defaultdict(int)  # and with it as their one head; under 0, those with none
        self._open: list[tuple[int, int, list[int]]] = []  # the clauses with a choice of heads
        self._count = self._on_one_row = self._choices = 0
        self._columns = _Columns.of([*rules, *goals])
        self.of_rule = [self._add_rule(rule) for rule in rules]
        asked = [clause for goal in goals for denial in goal.denials() for clause in _clauses(denial, self._columns)]
        facts = {*self._bits, *(fact for clause in asked for fact in clause.body | clause.heads)}
        self._given = sum(map(self._add, set(_axioms(facts | {fact.mirrored() for fact in facts}))))
        self._mask(facts)
        values: dict[Cell, int] = defaultdict(int)
        for fact, bit in self._bits.items():
            if isinstance(fact, Comparison) and fact.operator == "=" and isinstance(fact.other, Constant):
                values[fact.cell] |= bit
        self._values = list(values.values())

    def _mask(self, facts: Iterable[Fact]) -> int:
        return sum(self._bits.setdefault(fact, 1 << len(self._bits)) for fact in facts)

    def _add_rule(self, rule: Rule) -> int:
        own = 0
        for denial in rule.denials():
            clauses = sum(
                map(self._add, {*_clauses(denial, self._columns), *_clauses(denial.mirrored(), self._columns)})
            )
            self._on_one_row |= 0 if denial.on_pairs else clauses
            own |= clauses
        return own

    def _add(self, clause: _Clause) -> int:
        bit, self._count = 1 << self._count, self._count + 1
        for fact in clause.body:
            self._needs[self._mask([fact])] |= bit
        if len(clause.heads) < 2:
            self._gives[self._mask(clause.heads)] |= bit
        else:
            self._open.append((bit, self._mask(clause.body), [self._mask([head]) for head in clause.heads]))
        return bit

    def consistent(self, active: int) -> bool:
        """Whether some table with a row keeps the active clauses. If any does, one with a single row does."""
        return self._can_hold(active & self._on_one_row | self._given, 0, 0)

    def implies(self, active: int, rule: Rule) -> bool:
        return not any(
            self._can_hold(
                (active if denial.on_pairs else active & self._on_one_row) | self._given,
                self._mask(clause.body),
                self._mask(clause.heads),
            )
            for denial in rule.denials()
            for clause in _clauses(denial, self._columns)
        )

    def _chased(self, active: int, true: int, false: int) -> int | None:
        """All that must be true as well; None on a contradiction."""
        while not true & false and not any((held := true & values) & (held - 1) for values in self._values):
            waiting = 0
            for fact, clauses in self._needs.items():
                if not true & fact:
                    waiting |= clauses
            firing = active & ~waiting
            if firing & self._gives[0]:
                break
            new = sum(fact for fact, clauses in self._gives.items() if not true & fact and clauses & firing)
            if not new:
                return true
            true |= new
        return None

    def _can_hold(self, active: int, true: int, false: int) -> bool:
        chased = self._chased(active, true, false)
        states, self._choices = [] if chased is None else [chased], 0
        while states:
            if (options := self._narrowest_choice(active, states.pop(), false)) is None:
                return True
            states += options
        return False

    def _narrowest_choice(self, active: int, true: int, false: int) -> list[int] | None:
        """The states that the most constrained open clause leads to; None if no clause is open."""
        best = None
        for bit, body, heads in self._open:
            if bit & active and true & body == body and not any(true & head for head in heads):
                self._choices += len(heads)
                options = [state for head in heads if (state := self._chased(active, true | head, false)) is not None]
                if len(options) < 2:
                    return options
                best = options if best is None or len(options) < len(best) else best
        if self._choices > _MOST_CHOICES:
            raise InputError(f"No answer after {_MOST_CHOICES:,} choices of listed values. Ask about fewer rules.")
        return best


def _binding(rules: Sequence[Rule]) -> list[Rule]:
    return [rule for rule in rules if not rule.allow and not rule.warn]


def conflict(rules: Sequence[Rule]) -> list[Rule]:
    """Rules that no row can keep together, none of them needless for that. Empty if the rules are consistent."""
    theory = Theory(rules := _binding(rules))
    active, needed = sum(theory.of_rule), []
    if theory.consistent(active):
        return []
    for rule, own in zip(rules, theory.of_rule, strict=True):
        if theory.consistent(active & ~own):
            needed.append(rule)
        else:
            active &= ~own
    return needed


def premises(rules: Sequence[Rule], goal: Rule) -> list[Rule] | None:
    """Rules from which the goal follows, none of them needless for that. None if it does not follow."""
    if not any(goal.denials()):
        return [rule for rule in rules if rule == goal][:1] or None
    theory = Theory(rules := _binding(rules), [goal])
    active, needed = sum(theory.of_rule), []
    if not theory.implies(active, goal):
        return None
    for rule, own in reversed(list(zip(rules, theory.of_rule, strict=True))):
        if theory.implies(active & ~own, goal):
            active &= ~own
        else:
            needed.append(rule)
    return needed[::-1]


def minimal_cover(rules: Sequence[Rule]) -> list[Rule]:
    """Rules that say the same, with no part of one and no whole one to spare. Those with allow or warn stay."""
    rules = list(dict.fromkeys(rules))
    parts = [part for rule in _binding(rules) if any(rule.denials()) for part in _single(rule)]
    theory = Theory(parts)
    everything = sum(theory.of_rule)
    parts = [_shortened(theory, everything, part) for part in parts]
    theory = Theory(parts)
    active, kept = sum(theory.of_rule), []
    for part, own in reversed(list(zip(parts, theory.of_rule, strict=True))):  # the earlier of two equals stays
        if theory.implies(active & ~own, part):
            active &= ~own
        else:
            kept.append(part)
    kept.reverse()
    kept += [rule for rule in rules if rule.allow or rule.warn or not any(rule.denials())]
    return merged_right_sides(sorted(kept, key=lambda rule: rule.line))


def _single(rule: Rule) -> list[Rule]:
    return [replace(rule, right=(term,)) for term in rule.right] if isinstance(rule, Determines) else [rule]


def _shortened(theory: Theory, active: int, rule: Rule) -> Rule:
    part = {Determines: "left", Unique: "terms", Never: "predicates"}.get(type(rule))
    if part is None:
        return rule
    for item in reversed(getattr(rule, part)):
        rest = tuple(other for other in getattr(rule, part) if other != item)
        if (rest or part == "left") and theory.implies(active, shorter := replace(rule, **{part: rest})):  # type: ignore[arg-type]
            rule = shorter
    return rule


def merged_right_sides(rules: Iterable[Rule]) -> list[Rule]:
    """Dependencies with the same left side as one rule, in the place of the first."""
    merged: dict[object, Rule] = {}
    for rule in rules:
        if isinstance(rule, Determines) and not rule.allow:
            earlier = merged.get(key := (frozenset(rule.left), rule.warn))
            merged[key] = (
                replace(earlier, right=earlier.right + rule.right) if isinstance(earlier, Determines) else rule
            )
        else:
            merged[rule] = rule
    return list(merged.values())
