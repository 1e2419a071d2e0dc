"""Reads the rule language: one rule a line."""

import difflib
import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from pumice.model.errors import InputError
from pumice.model.table import require_columns
from pumice.rules import language
from pumice.rules.language import Rule, Term
from pumice.rules.predicates import (
    SWAPPED,
    Cell,
    Comparison,
    Constant,
    Operator,
    Predicate,
    Side,
    Test,
    one_line,
    spelled,
)
from pumice.rules.tokens import Token, Tokens
from pumice.values.domains import checked_pattern

_OPENERS = ("unique", "never", "required", "newest")
_ORDERS = ("<", "<=", ">", ">=")
_BACKTICKS = "A name with spaces or signs goes in backticks: `unit price`."
_COUNT = "[0-9]{1,18}"  # fits in 64 bits
_LIST_OR_TABLE = 'Write in ("a", "b") for a list, or in table "other.csv" (id).'
_LONGEST_AGE = 10**5


def parse(text: str, place: str = "The rules", columns: Sequence[str] | None = None) -> list[Rule]:
    """The rules of a text. Given a table's `columns`, a name that it lacks is an error too.

    >>> print(*parse('zip->city,state ALLOW 1%  # dirty'))
    zip -> city, state allow 1%
    """
    known = None if columns is None else {one_line(name): name for name in columns} | {name: name for name in columns}
    lines = (Tokens(line, place, number) for number, line in enumerate(re.split("\r\n?|\n", text), 1))
    return [_Line(tokens, known).rule() for tokens in lines if tokens.next.kind != "end"]


def parse_condition(text: str, columns: Sequence[str]) -> list[tuple[Predicate, ...]]:
    """A condition on one row: choices joined by `or`, each of predicates joined by `and`. Cells are bare names."""
    line = _Condition(Tokens(one_line(text), "The condition", 1), {one_line(name): name for name in columns})
    choices = line._several(lambda: line._several(line._predicate, "and"), "or")
    if line.tokens.next.kind != "end":
        line.tokens.unexpected("'and', 'or' or the end", advice=_BACKTICKS)
    require_columns((name for name, _ in line.named), list(line.known or ()), "The condition")
    return list(choices)


class _Line:
    def __init__(self, tokens: Tokens, known: dict[str, str] | None) -> None:
        self.tokens, self.known = tokens, known
        self.named: list[tuple[str, Token]] = []

    def rule(self) -> Rule:
        tokens = self.tokens
        rule = replace(self._body(), line=tokens.line)
        while word := tokens.skip("allow", "warn"):
            rule = replace(rule, warn=True) if word == "warn" else replace(rule, allow=self._allowance(rule))
        if tokens.next.kind != "end":
            options = ("allow", "warn", "and" if isinstance(rule, language.Never) else ",")
            advice = f"Parts are joined by {options[2]!r}, and each rule has its own line. {_BACKTICKS}"
            if tokens.next.text == "," and tokens.all[tokens.at - 1].kind == "number":
                tokens.fail("a number has no commas. Write it in plain digits, with a point before any decimals.")
            tokens.unexpected(
                "the end of the rule", tuple(each for each in options if each != tokens.next.text), advice
            )
        for name, token in self.named:  # last, since a slip in the syntax makes odd names
            if self.known is not None and name not in self.known:
                try:
                    require_columns([name], list(dict.fromkeys(self.known.values())), "the rule")
                except InputError as error:
                    tokens.fail(str(error), token)
        return rule

    def _body(self) -> Rule:
        tokens = self.tokens
        words = [token.text.lower() for token in tokens.all]
        opener = "" if words[1] in (",", "->", "=") else tokens.skip(*_OPENERS)
        if opener == "unique":
            return language.Unique(self._several(self._term))
        if opener == "never":
            return language.Never(self._several(self._predicate, "and"))
        if opener == "required":
            return language.Required(self._several(self._name))
        if opener == "newest":
            return self._newest()
        if words[:2] == ["at", "least"]:
            tokens.at = 2
            rows = self._count()
            tokens.expect("rows", "row")
            return language.AtLeast(rows)
        if tokens.all[1].kind in ("word", "name") and words[1] not in ("in", "between", "matches", "not"):
            for close in difflib.get_close_matches(words[0], _OPENERS, 1, 0.7):
                tokens.fail(f"no rule starts with {tokens.next.shown}. Did you mean {close!r}?")
        left = () if words[0] == "->" else self._several(self._term)
        if tokens.skip("->"):
            return language.Determines(left, self._several(self._term))
        if any(term.value for term in left):
            tokens.expect("->", advice=f"For a column with one value, write: -> {left[-1]}")
        return self._on_values(tuple(term.column for term in left))

    def _on_values(self, names: tuple[str, ...]) -> Rule:
        tokens = self.tokens
        options = ("->", "in", "between", "matches", *_ORDERS) if len(names) == 1 else ("->", "in")
        advice = f"Write a rule such as: zip -> city. {_BACKTICKS}"
        if tokens.next.text.lower() in ("!=", "not"):
            advice = f'To forbid values, write: never a.{spelled(names[0])} in ("x", "y")'
        word = tokens.skip(*options) or tokens.unexpected("'->' or a test of the column", options, advice)
        if word == "in" and (len(names) > 1 or tokens.next.kind == "word"):
            return self._found_in(names)
        if word == "in":
            return language.OneOf(names[0], self._list())
        if word == "matches":
            return language.Matches(names[0], self._pattern())
        if word != "between":
            advice = "To compare two columns, write a rule such as: never a.end < a.start"
            return language.Range(names[0], ((cast(Operator, word), self._constant(advice)),))
        low = self._constant()
        tokens.expect("and")
        token, high = tokens.next, self._constant()
        if low.is_number != high.is_number:
            tokens.fail("the bounds must be two numbers, or two dates in quotes.", token)
        if low.is_number and float(low.text) > float(high.text):
            tokens.fail(f"no number is in this range. Write: between {high} and {low}", token)
        return language.Range(names[0], ((">=", low), ("<=", high)))

    def _found_in(self, names: tuple[str, ...]) -> Rule:
        tokens = self.tokens
        tokens.expect("table", advice=_LIST_OR_TABLE)
        table, theirs = self._constant().text, names
        if tokens.skip("("):
            theirs = self._several(lambda: _unquoted(self._name_token().text))
            if len(theirs) != len(names):
                tokens.fail("the two tables' lists of columns differ in length. Give one for each.")
            tokens.expect(")")
        return language.FoundIn(names, table, theirs)

    def _newest(self) -> Rule:
        name = self._name()
        self.tokens.expect("within", advice="Write: newest sent within 2 days")
        token, count = self.tokens.next, self._count()
        if count > _LONGEST_AGE:
            self.tokens.fail(f"the limit is {_LONGEST_AGE:,}. Use a larger unit.", token)
        units = tuple(unit + "s" for unit in language.UNITS)
        unit = self.tokens.skip(*language.UNITS) or self.tokens.expect(*units)
        return language.Newest(name, count, unit.removesuffix("s"))

    def _allowance(self, rule: Rule) -> str:
        tokens = self.tokens
        if isinstance(rule, language.AtLeast | language.Newest):
            tokens.fail("this rule is about the whole table, so it has no rows to allow. Use warn.")
        token = tokens.take()
        is_number = token.kind == "number" and not re.search("[eE].{5}", token.text)  # Decimal limits its exponent
        if is_number and tokens.skip("%") and 0 <= float(token.text) <= 100:
            return token.text + "%"
        if not re.fullmatch(_COUNT, token.text) or tokens.all[tokens.at - 1] is not token:
            tokens.fail("allow takes a share, such as 0.1%, or a number of rows.", token)
        tokens.skip("rows", "row")
        return token.text

    def _several[T](self, item: Callable[[], T], separator: str = ",") -> tuple[T, ...]:
        items = [item()]
        while self.tokens.skip(separator):
            items.append(item())
        return tuple(items)

    def _name_token(self) -> Token:
        if self.tokens.next.kind not in ("word", "name", "number"):
            self.tokens.unexpected("a column's name", advice=_BACKTICKS)
        return self.tokens.take()

    def _name(self, after: int = 0) -> str:
        token = self._name_token()
        self.named.append((name := _unquoted(token.text[after:]), token))
        return (self.known or {}).get(name, name)

    def _term(self) -> Term:
        return Term(self._name(), self._constant() if self.tokens.skip("=") else None)

    def _count(self) -> int:
        if not re.fullmatch(_COUNT, self.tokens.next.text):
            self.tokens.unexpected("a whole number", advice="Write it in plain digits.")
        return int(self.tokens.take().text)

    def _constant(self, advice: str = "") -> Constant:
        token = self.tokens.next
        if token.kind not in ("number", "text"):
            quoting = f'Text and dates go in double quotes: "{token.text if token.kind == "word" else "UK"}".'
            self.tokens.unexpected("a number or a text", advice=f"{quoting} {advice}")
        if token.kind == "number":
            # 01001 names something, so it is not 1001.
            return Constant(self.tokens.take().text, not re.fullmatch("0[0-9]+", token.text))
        if len(token.text) == 2:
            self.tokens.fail('a comparison with an empty cell is never true. Use "required", or "a.x is empty".')
        return Constant(self.tokens.take().text[1:-1].replace(token.text[0] * 2, token.text[0]))

    def _list(self) -> tuple[Constant, ...]:
        self.tokens.expect("(", advice=_LIST_OR_TABLE)
        values = self._several(self._constant)
        self.tokens.expect(")", ",")
        return values

    def _pattern(self) -> Constant:
        token, pattern = self.tokens.next, self._constant()
        try:
            checked_pattern(pattern.text)
        except ValueError as error:
            self.tokens.fail(f"{error}.", token)
        return Constant(pattern.text)

    def _cell(self) -> Cell:
        token = self.tokens.next
        if token.kind not in ("word", "name") or not re.match(r"[ab]\..", token.text):
            name = token.text.rpartition(".")[2] if token.kind in ("word", "name") else "price"
            quoting = f', or "{name}" for a text' if self.tokens.all[self.tokens.at - 1].text in SWAPPED else ""
            self.tokens.unexpected("a cell of row a or b", advice=f"Write a.{name} or b.{name}{quoting}.")
        return Cell(cast(Side, token.text[0]), self._name(after=2))

    def _predicate(self) -> Predicate:
        tokens = self.tokens
        if tokens.next.kind in ("number", "text"):
            constant, operator = self._constant(), cast(Operator, tokens.expect(*SWAPPED))
            return Comparison(self._cell(), SWAPPED[operator], constant)
        cell = self._cell()
        if tokens.skip("is"):
            negated = bool(tokens.skip("not"))
            tokens.expect("empty", advice="A cell without a value is called empty.")
            return Test(cell, "empty", negated=negated)
        negated = bool(tokens.skip("not"))
        word = tokens.expect("in", "matches", *([] if negated else SWAPPED), advice=_BACKTICKS)
        if word == "in":
            return Test(cell, "in", self._list(), negated)
        if word == "matches":
            return Test(cell, "matches", (self._pattern(),), negated)
        is_constant = tokens.next.kind in ("number", "text") or tokens.next.text[:1].isdigit()
        return Comparison(cell, cast(Operator, word), self._constant() if is_constant else self._cell())


class _Condition(_Line):
    def _cell(self) -> Cell:
        token, is_value = self.tokens.next, self.tokens.all[self.tokens.at - 1].text in SWAPPED
        if is_value and token.kind == "word" and token.text not in (self.known or ()):
            self.tokens.fail(f'there is no column {token.text}. For a text, write "{token.text}".')
        return Cell("a", self._name())


def _unquoted(name: str) -> str:
    return name[1:-1].replace("``", "`") if name.startswith("`") else name
