"""What follows from rules: consistency, implication and a minimal cover.

A denial constraint is a clause about two imagined rows, and a rule follows from others if no two rows can break it and
keep them. The search for such rows is the chase, with a choice wherever a list gives a column a finite domain. It is
complete for dependencies, conditional ones, keys and lists. Of orders and patterns it knows only the plain facts, so
there a "yes" is proved and a "no" may be too cautious. A cell is taken to be filled, unless a rule asks
whether its column is.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from pumice.model.errors import InputError
from pumice.rules.clauses import Clause, Columns, Fact, axioms, clauses_of
from pumice.rules.language import Determines, Never, Rule, Unique
from pumice.rules.predicates import Cell, Comparison, Constant

_MOST_CHOICES = 200_000  # implication is co-NP-complete with finite domains


class Theory:
    """Rules as clauses. Sets of facts and of clauses are bits of an integer, so all clauses advance at once."""

    def __init__(self, rules: Sequence[Rule], goals: Sequence[Rule] = ()) -> None:
        self._bits: dict[Fact, int] = {}
        self._needs: dict[int, int] = defaultdict(int)  # for each fact, the clauses with it in their body
        self._gives: dict[int, int] = defaultdict(int)  # and with it as their one head; under 0, those with none
        self._open: list[tuple[int, int, list[int]]] = []  # the clauses with a choice of heads
        self._count = self._on_one_row = self._choices = 0
        self._columns = Columns.of([*rules, *goals])
        self.of_rule = [self._add_rule(rule) for rule in rules]
        asked = [clause for goal in goals for denial in goal.denials() for clause in clauses_of(denial, self._columns)]
        facts = {*self._bits, *(fact for clause in asked for fact in clause.body | clause.heads)}
        self._given = sum(map(self._add, set(axioms(facts | {fact.mirrored() for fact in facts}))))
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
                map(self._add, {*clauses_of(denial, self._columns), *clauses_of(denial.mirrored(), self._columns)})
            )
            self._on_one_row |= 0 if denial.on_pairs else clauses
            own |= clauses
        return own

    def _add(self, clause: Clause) -> int:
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
            for clause in clauses_of(denial, self._columns)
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


def _needed(of_rule: list[int], order: Iterable[int], suffices: Callable[[int, int], bool]) -> list[int]:
    """Take out each rule in turn if what is left `suffices` without the one at that place. Gives those that stay."""
    active, kept = sum(of_rule), []
    for at in order:
        if suffices(rest := active & ~of_rule[at], at):
            active = rest
        else:
            kept.append(at)
    return sorted(kept)


def conflict(rules: Sequence[Rule]) -> list[Rule]:
    """Rules that no row can keep together, none of them needless for that. Empty if the rules are consistent."""
    theory = Theory(rules := _binding(rules))
    if theory.consistent(sum(theory.of_rule)):
        return []
    return [rules[at] for at in _needed(theory.of_rule, range(len(rules)), lambda rest, _: not theory.consistent(rest))]


def premises(rules: Sequence[Rule], goal: Rule) -> list[Rule] | None:
    """Rules from which the goal follows, none of them needless for that. None if it does not follow."""
    if not any(goal.denials()):
        return [rule for rule in rules if rule == goal][:1] or None
    theory = Theory(rules := _binding(rules), [goal])
    if not theory.implies(sum(theory.of_rule), goal):
        return None
    last_first = reversed(range(len(rules)))
    return [rules[at] for at in _needed(theory.of_rule, last_first, lambda rest, _: theory.implies(rest, goal))]


def minimal_cover(rules: Sequence[Rule]) -> list[Rule]:
    """Rules that say the same, with no part of one and no whole one to spare. Those with allow or warn stay."""
    rules = list(dict.fromkeys(rules))
    parts = [part for rule in _binding(rules) if any(rule.denials()) for part in _single(rule)]
    theory = Theory(parts)
    everything = sum(theory.of_rule)
    parts = [_shortened(theory, everything, part) for part in parts]
    theory = Theory(parts)
    last_first = reversed(range(len(parts)))  # the earlier of two equals stays
    kept = [parts[at] for at in _needed(theory.of_rule, last_first, lambda rest, at: theory.implies(rest, parts[at]))]
    kept += [rule for rule in rules if rule.allow or rule.warn or not any(rule.denials())]
    return _merged_right_sides(sorted(kept, key=lambda rule: rule.line))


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


def _merged_right_sides(rules: Iterable[Rule]) -> list[Rule]:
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
