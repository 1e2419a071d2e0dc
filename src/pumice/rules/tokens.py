"""One line of rules as tokens, and errors that point at one of them."""

import difflib
import re
from dataclasses import dataclass
from typing import NoReturn

from pumice.model.errors import InputError

_TOKEN = re.compile(
    r"""\s*(?: (?P<end>\#.*|$)
    | (?P<name>(?:[ab]\.)?`(?:[^`]|``)+`)
    | (?P<text>"(?:[^"]|"")*" | '(?:[^']|'')*' | [“„][^“”]*[”“] | ‘[^’]*’)
    | (?P<number>[-+]?(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?(?![\w.]|[-/:][0-9]))
    | (?P<word>\w(?:[\w.]|[-/:](?=[0-9]))*)
    | (?P<mark>-+>|=>|<=|>=|!=|<>|==|&&|\S) )""",
    re.VERBOSE,
)
_SAME = {"==": "=", "<>": "!=", "≠": "!=", "≤": "<=", "≥": ">=", "→": "->"}
_MEANT = {"=>": "->", "-->": "->", "&&": "and", "&": "and", ";": ",", "[": "(", "]": ")"}


class RuleError(InputError):
    def __init__(self, place: str, line: int, column: int, problem: str) -> None:
        super().__init__(f"{place}, line {line}, column {column}: {problem}")
        self.line, self.column = line, column


@dataclass(frozen=True)
class Token:
    kind: str
    text: str
    column: int

    @property
    def shown(self) -> str:
        return "the end of the line" if self.kind == "end" else repr(self.text)


class Tokens:
    def __init__(self, text: str, place: str, line: int) -> None:
        self.place, self.line, self.at = place, line, 0
        self.all: list[Token] = []
        for match in _TOKEN.finditer(text):
            kind = str(match.lastgroup)
            self.all.append(token := Token(kind, _SAME.get(match[kind], match[kind]), match.start(kind) + 1))
            if kind == "mark" and token.text in "\"'`“":
                self.fail(f"this {token.text} is never closed. Add another where the text or the name ends.", token)
            if kind == "end":
                break

    @property
    def next(self) -> Token:
        return self.all[self.at]

    def take(self) -> Token:
        token = self.next
        self.at += token.kind != "end"
        return token

    def skip(self, *options: str) -> str:
        """Takes the next token if it is one of these marks or words, in any case, and gives it."""
        if self.next.kind in ("word", "mark") and self.next.text.lower() in options:
            return self.take().text.lower()
        return ""

    def expect(self, *options: str, advice: str = "") -> str:
        return self.skip(*options) or self.unexpected(" or ".join(map(repr, options)), options, advice)

    def unexpected(self, wanted: str, options: tuple[str, ...] = (), advice: str = "") -> NoReturn:
        found = self.next.text.lower()
        close = [_MEANT[found]] if _MEANT.get(found) in options else difflib.get_close_matches(found, options, 1, 0.7)
        fix = f"Did you mean {close[0]!r}?" if close else advice
        self.fail(f"expected {wanted}, and found {self.next.shown}. {fix}".rstrip())

    def fail(self, problem: str, token: Token | None = None) -> NoReturn:
        raise RuleError(self.place, self.line, (token or self.next).column, problem)
