"""Rules as SQL that finds the violating rows inside a database.

All dependencies merge into one tableau and one pair of queries (Bohannon, Fan, Geerts, Jia and Kementsietsidis, 2007).
A denial constraint with up to two comparisons besides its equalities is a running minimum or maximum, not a join.
Each query reads `pumice_table`: the rows with a `pumice_row` number, and each cell as the rules compare it.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from pumice.rules.checking.scales import Scale
from pumice.rules.language import Determines, Rule, Term
from pumice.rules.predicates import SWAPPED, Cell, Constant, Denial, Operator, Predicate, Side, Test

ROW_NUMBER = "pumice_row"


class Spelling(Protocol):
    """How one database's table writes the parts of a predicate."""

    exact: bool  # if not, a query may give rows that break nothing, where that is faster

    def scale(self, predicate: Predicate) -> Scale | None:
        """None leaves it to the column's type."""

    def cell(self, name: str, scale: Scale | None) -> str: ...

    def constant(self, constant: Constant, name: str, scale: Scale | None) -> str: ...

    def knows(self, pattern: str, name: str) -> bool:
        """Whether a regular expression means the same there."""


def quoted_text(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


@dataclass
class Queries:
    """Each query gives `pumice_line`, the line of a rule, and the `pumice_row` of a row that breaks it."""

    spelling: Spelling
    views: dict[tuple[str, Scale | None], str] = field(default_factory=dict)  # the columns of pumice_table

    def view(self, name: str, scale: Scale | None) -> str:
        return self.views.setdefault((name, scale), f"pumice_{len(self.views) + 1}")

    def selected(self) -> list[str]:
        """What pumice_table must select for the queries made so far."""
        return [f"{self.spelling.cell(*view)} AS {alias}" for view, alias in self.views.items()]

    def of(self, rules: Sequence[Rule]) -> Iterator[tuple[str, str]]:
        """A title and a query, for all the rules that are denial constraints."""
        patterns = [(rule, right) for rule in rules if isinstance(rule, Determines) for right in rule.right]
        patterns = [(rule, right) for rule, right in patterns if _can_match(rule.left)]
        if constant := [(rule, right) for rule, right in patterns if right.value]:
            yield "Rows that break a dependency's constant", self._constant_patterns(constant)
        if variable := [(rule, right) for rule, right in patterns if not right.value]:
            yield "Groups of rows that break a dependency", self._variable_patterns(variable)
        for rule in rules:
            if not isinstance(rule, Determines) and (parts := [p for d in rule.denials() for p in self._rows(d)]):
                rows = " UNION ALL ".join(parts)
                yield str(rule), f"SELECT DISTINCT {rule.line} AS pumice_line, {ROW_NUMBER} FROM ({rows}) found"

    def _term_view(self, term: Term) -> str:
        return self.view(term.column, "number" if term.value and term.value.is_number else "text")

    def _term_constant(self, term: Term | None, view: str) -> str:
        scale = next(scale for (_, scale), alias in self.views.items() if alias == view)
        if term and term.value and self._term_view(term) == view:
            return self.spelling.constant(term.value, term.column, scale)
        return f"CAST(NULL AS {'text' if scale == 'text' else 'double precision'})"

    def _tableau(self, patterns: list[tuple[Determines, Term]], more: dict[str, list[str]]) -> tuple[str, list[str]]:
        """The rows of pumice_table joined to the patterns whose left side they match, and that side's columns."""
        lefts = [{self._term_view(term): term for term in sorted(rule.left, key=_is_fixed)} for rule, _ in patterns]
        views = list(dict.fromkeys(view for left in lefts for view in left))
        tableau = {"id": list(map(str, range(len(patterns)))), "line": [str(rule.line) for rule, _ in patterns]}
        for view in views:  # a pattern ignores a column, or takes any value in it, or one
            tableau[f"uses_{view}"] = [str(view in left).upper() for left in lefts]
            tableau[f"is_{view}"] = [self._term_constant(left.get(view), view) for left in lefts]
        tableau |= more
        rows = ", ".join(f"({', '.join(cells)})" for cells in zip(*tableau.values(), strict=True))
        matches = [f"(NOT p.uses_{view} OR t.{view} = COALESCE(p.is_{view}, t.{view}))" for view in views]
        return (
            f"pumice_table t JOIN (VALUES {rows}) p ({', '.join(tableau)}) ON {' AND '.join(matches) or 'TRUE'}",
            views,
        )

    def _constant_patterns(self, patterns: list[tuple[Determines, Term]]) -> str:
        rights = {self._term_view(right): right for _, right in patterns}
        wanted = {f"want_{view}": [self._term_constant(right, view) for _, right in patterns] for view in rights}
        differs = " OR ".join(
            f"(p.want_{view} IS NOT NULL AND t.{self.view(right.column, 'text')} IS NOT NULL "
            f"AND t.{view} IS DISTINCT FROM p.want_{view})"
            for view, right in rights.items()
        )
        joined, _ = self._tableau(patterns, wanted)
        return f"SELECT DISTINCT p.line AS pumice_line, t.{ROW_NUMBER} FROM {joined} WHERE {differs}"

    def _variable_patterns(self, patterns: list[tuple[Determines, Term]]) -> str:
        rights = list(dict.fromkeys(self._term_view(right) for _, right in patterns))
        joined, views = self._tableau(
            patterns, {"target": [str(rights.index(self._term_view(r))) for _, r in patterns]}
        )
        value = "CASE p.target " + " ".join(f"WHEN {at} THEN t.{view}" for at, view in enumerate(rights)) + " END"
        group = ", ".join(["p.id", *(f"CASE WHEN p.uses_{view} THEN t.{view} END" for view in views)])
        return (
            f"SELECT DISTINCT pumice_line, {ROW_NUMBER} FROM (SELECT p.line AS pumice_line, t.{ROW_NUMBER}, "
            f"MIN({value}) OVER (PARTITION BY {group}) AS low, MAX({value}) OVER (PARTITION BY {group}) AS high "
            f"FROM {joined} WHERE {value} IS NOT NULL) grouped WHERE low <> high"
        )

    def _rows(self, denial: Denial) -> Iterator[str]:
        if not denial.on_pairs:
            yield f"SELECT {ROW_NUMBER} FROM pumice_table a WHERE {self._all(denial.predicates)}"
            return
        for turned in [denial] if denial.is_symmetric else [denial, denial.mirrored()]:
            yield self._as_a(turned)

    def _all(self, predicates: Sequence[Predicate], *more: str) -> str:
        return " AND ".join([*map(self._condition, predicates), *more]) or "TRUE"

    def _cell(self, cell: Cell, scale: Scale | None) -> str:
        return f"{cell.side}.{self.view(cell.column, scale)}"

    def _condition(self, predicate: Predicate) -> str:
        if isinstance(predicate, Test):
            return self._test(predicate)
        scale, other, name = self.spelling.scale(predicate), predicate.other, predicate.cell.column
        ours = self._cell(predicate.cell, scale)
        theirs = self._cell(other, scale) if isinstance(other, Cell) else self.spelling.constant(other, name, scale)
        if isinstance(other, Constant) and predicate.operator == "!=" and scale != "text":
            return f"({self._cell(predicate.cell, 'text')} IS NOT NULL AND {ours} IS DISTINCT FROM {theirs})"
        return f"{ours} {predicate.operator} {theirs}"

    def _test(self, test: Test) -> str:
        text, name = self._cell(test.cell, "text"), test.cell.column
        if test.kind == "empty":
            return f"{text} IS {'NOT ' * test.negated}NULL"
        if test.kind == "matches" and not self.spelling.knows(test.values[0].text, name):
            return f"{text} IS NOT NULL"
        if test.kind == "matches":
            passes = f"{text} ~ {quoted_text(f'^(?:{test.values[0].text})$')}"
        elif test.kind == "comparable":
            passes = f"{self._cell(test.cell, self.spelling.scale(test))} IS NOT NULL"
        else:
            lists: dict[Scale, list[str]] = {}
            for value in test.values:
                scale: Scale = "number" if value.is_number else "text"
                lists.setdefault(scale, []).append(self.spelling.constant(value, name, scale))
            passes = " OR ".join(f"{self._cell(test.cell, on)} IN ({', '.join(lists[on])})" for on in lists)
        return f"({text} IS NOT NULL AND {'NOT ' * test.negated}COALESCE({passes}, FALSE))"

    def _as_a(self, denial: Denial) -> str:
        """The rows that break a constraint on two rows as its row a."""
        keys: list[_Link] = []
        others: list[_Link] = []
        for each in denial.joining:
            sides = tuple(self._cell(cell, self.spelling.scale(each)) for cell in each.cells)
            (keys if each.operator == "=" else others).append(_Link(sides[0], each.operator, sides[1]))
        if not any(link.operator in ("!=", "<", ">") and link.a[2:] == link.b[2:] for link in others):
            others.append(_Link(f"a.{ROW_NUMBER}", "!=", f"b.{ROW_NUMBER}"))
        if len(others) > 2 and self.spelling.exact:
            links = [f"{link.a} {link.operator} {link.b}" for link in (*keys, *others)]
            partner = f"EXISTS (SELECT 1 FROM pumice_table b WHERE {self._all(denial.about('b'), *links)})"
            return f"SELECT {ROW_NUMBER} FROM pumice_table a WHERE {self._all(denial.about('a'), partner)}"
        links_used = [*keys, *others[:2]]
        events = " UNION ALL ".join(self._events(denial, side, links_used) for side in ("a", "b"))
        return _swept(events, len(keys), [link.operator for link in others[:2]])

    def _events(self, denial: Denial, side: Side, links: list[_Link]) -> str:
        cells = [getattr(link, side) for link in links]
        named = ", ".join(f"{cell} AS x{at}" for at, cell in enumerate(cells))
        met = self._all(denial.about(side), *(f"{cell} IS NOT NULL" for cell in cells))
        return f"SELECT {ROW_NUMBER}, {int(side == 'b')} AS is_b, {named} FROM pumice_table {side} WHERE {met}"


def _is_fixed(term: Term) -> bool:
    return term.value is not None


def _can_match(left: tuple[Term, ...]) -> bool:
    """Not if it wants two values in one cell, which a tableau has no room for either."""
    fixed = {term for term in left if term.value}
    return len(fixed) == len({(term.column, term.value.is_number) for term in fixed if term.value})


@dataclass(frozen=True)
class _Link:
    a: str
    operator: Operator
    b: str


def _swept(events: str, keys: int, operators: list[Operator]) -> str:
    """The a rows that have a b row on the right side of them in each comparison."""
    group = "PARTITION BY " + ", ".join(f"x{at}" for at in range(keys)) if keys else ""
    value, windows = f"x{keys + len(operators) - 1}", [group]
    if len(operators) == 2:  # the b rows that meet the first comparison come before an a row
        windows = [
            f"{group} ORDER BY x{keys} {'DESC' * ('<' in sign)}, is_b {'DESC' * ('=' in sign)} "
            "ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW"
            for sign in _either(operators[0])
        ]
    tests = [
        f"{'MAX' if '<' in sign else 'MIN'}(CASE WHEN is_b = 1 THEN {value} END) OVER ({window}) "
        f"{SWAPPED[sign]} {value}"
        for window in windows
        for sign in _either(operators[-1])
    ]
    met = f"SELECT {ROW_NUMBER}, is_b, {' OR '.join(tests)} AS met FROM ({events}) events"
    return f"SELECT {ROW_NUMBER} FROM ({met}) swept WHERE is_b = 0 AND met"


def _either(operator: Operator) -> list[Operator]:
    return ["<", ">"] if operator == "!=" else [operator]
