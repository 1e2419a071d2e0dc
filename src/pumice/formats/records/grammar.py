"""What a format of records must be able to do, and the escapes that such formats use."""

import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

import polars as pl

COMMENT = "^(?:#|// |```)"


class PastLimit(Exception):
    """Records have what the argument says, which is beyond a limit."""


class Parsed(NamedTuple):
    cells: dict[str, pl.Series]  # a value for each record; null in one that does not fit
    fits: pl.Series
    quoted: frozenset[str] | None = None  # in JSON, the columns that hold a string


class Grammar(ABC):
    @abstractmethod
    def parse(self, records: pl.Series) -> Parsed: ...

    @abstractmethod
    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        """Each record with one field changed and all else as it was. Unchanged, if it has no place for that field."""

    def directives(self, lines: pl.Series) -> pl.Series:
        """Which lines are comments or directives, not records."""
        return lines.str.contains(COMMENT)

    def after(self, directive: str) -> Grammar:
        """The grammar of the records below a directive."""
        return self


@dataclass(frozen=True)
class Escapes:
    """Backslash escapes. One that is not listed stays as written, so a Windows path keeps its backslashes."""

    meanings: Mapping[str, str] = field(default_factory=dict)  # the character after the backslash: what it stands for
    hexadecimal: bool = False  # \xHH is a byte of UTF-8

    def undo(self, text: pl.Series) -> pl.Series:
        if not (self.meanings or self.hexadecimal) or not (marked := text.str.contains("\\", literal=True)).any():
            return text
        plain = text.str.replace_many({"\\" + code: meaning for code, meaning in self.meanings.items()})
        if self.hexadecimal and len(coded := text.filter(marked & text.str.contains(r"\x", literal=True)).unique()):
            return text.replace_strict(coded, [self._undo_bytes(value) for value in coded], default=plain)
        return plain

    def _undo_bytes(self, text: str) -> str:
        def meaning(escape: re.Match[str]) -> str:
            if escape[1]:  # bytes that are no text stay escaped
                return bytes.fromhex(escape[1].replace("\\x", "")).decode(errors="backslashreplace")
            return self.meanings.get(escape[2], escape[0])

        return re.sub(r"((?:\\x[0-9A-Fa-f]{2})+)|\\(.)", meaning, text)

    def make(self, text: pl.Expr) -> pl.Expr:
        codes = {char: f"\\x{ord(char):02x}" for char in "\t\r\n"} if self.hexadecimal else {}
        codes |= {meaning: "\\" + code for code, meaning in self.meanings.items()}
        return text.str.replace_many(codes) if codes else text


def backslashed(characters: str, controls: str = "", hexadecimal: bool = False) -> Escapes:
    """Escapes for the backslash itself, for `characters`, and for those of n, r and t in `controls`."""
    named = {code: {"n": "\n", "r": "\r", "t": "\t"}[code] for code in controls}
    return Escapes({char: char for char in "\\" + characters} | named, hexadecimal)
