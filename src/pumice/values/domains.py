"""Domains: the named kinds of text that values are made of. Each pattern means the same to `regex` and to Polars."""

from functools import lru_cache

import polars as pl
import regex

_OCTET = "(?:25[0-5]|2[0-4][0-9]|1[0-9][0-9]|[1-9]?[0-9])"
IPV4 = rf"{_OCTET}(?:\.{_OCTET}){{3}}"
_HEX = "[0-9A-Fa-f]"
_LETTER, _ALPHANUMERIC = r"[\p{L}\p{M}]", r"[\p{L}\p{M}\p{N}]"
_MONTH = "(?i:(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*)"
_DAY, _YEAR = "(?:3[01]|[12][0-9]|0?[1-9])", "(?:[12][0-9]{3}|[0-9]{2})"
_DATE = (
    rf"\b(?:[12][0-9]{{3}}[-/.](?:1[0-2]|0?[1-9])[-/.]{_DAY}|{_DAY}[-/]{_DAY}[-/]{_YEAR}|{_DAY}\.{_DAY}\.[12][0-9]{{3}}"
    rf"|{_DAY}(?:st|nd|rd|th)?[-/ ]{_MONTH},?[-/ ]{_YEAR}|{_MONTH}\.? {_DAY}(?:st|nd|rd|th)?,? [12][0-9]{{3}})"
)
_TIME = r"(?:2[0-3]|[01]?[0-9]):[0-5][0-9](?::[0-5][0-9](?:\.[0-9]+)?)?(?: ?(?i:[ap]m)\b)?"

PATTERNS = {
    "character": r"(?s:.)",
    "digit": "[0-9]",
    "letter": r"\p{L}",
    "capital": r"\p{Lu}",
    "digits": "[0-9]+",
    "number": r"(?:\B-)?(?:(?:[0-9]{1,3}(?:,[0-9]{3})+\b|[0-9]+)(?:\.[0-9]+)?|\B\.[0-9]+)(?:[eE][+-]?[0-9]+\b)?",
    "decimal": r"[0-9]+\.[0-9]+",
    "version": r"[0-9]+(?:\.[0-9]+)+",
    "hex digits": f"{_HEX}+",
    "letters": f"{_LETTER}+",
    "capitals": r"\p{Lu}+",
    "small letters": r"[\p{Ll}\p{Lo}\p{M}]+",
    "capitalised word": r"\p{Lu}[\p{Ll}\p{M}]+",
    "word in capitals": r"\b\p{Lu}{2,}\b",
    "letters and digits": f"{_ALPHANUMERIC}+",
    "identifier": rf"{_ALPHANUMERIC}+(?:['’_.-]{_ALPHANUMERIC}+)*",
    "word": r"\S+",
    "words": f"{_LETTER}+(?:['’ -]{_LETTER}+)*",
    "space": r"\s+",
    "punctuation": r"[^\p{L}\p{M}\p{N}\s]+",
    "gap": r"[^\p{L}\p{M}\p{N}]+",
    "non-digits": "[^0-9]+",
    "non-letters": r"[^\p{L}\p{M}]+",
    "tag": "<[^<>]*>",
    "part in brackets": r"\s*(?:\([^()]*\)|\[[^\[\]]*\])",
    "hashtag": r"\B#\w+",
    "mention": r"\B@\w+",
    "date": _DATE,
    "time": _TIME,
    "timestamp": rf"{_DATE}(?:T|,? |:){_TIME}(?: ?(?:Z|UTC|GMT|[+-][0-9]{{2}}:?[0-9]{{2}}))?",
    "IP address": rf"\b{IPV4}\b",
    "MAC address": rf"\b{_HEX}{{2}}(?:[:-]{_HEX}{{2}}){{5}}\b",
    "UUID": rf"\b{_HEX}{{8}}(?:-{_HEX}{{4}}){{3}}-{_HEX}{{12}}\b",
    "e-mail address": r"[\w.%+'-]+@[\w-]+(?:\.[\w-]+)+",
    "URL": r"""[A-Za-z][A-Za-z0-9+]*://[^\s<>"]*[^\s<>".,;:!?')\]]""",
}


def escaped(text: str) -> str:
    """A pattern for exactly this text."""
    return regex.sub(r"[\\.+*?()|\[\]{}^$#&~-]", r"\\\g<0>", text)


@lru_cache(4096)
def compiled(pattern: str) -> regex.Pattern[str]:
    return regex.compile(pattern)


def checked_pattern(pattern: str) -> str:
    """A user's regular expression. Raises ValueError with the cause if Polars cannot run it."""
    try:
        pl.Series([""]).str.contains(pattern)
    except pl.exceptions.ComputeError as error:
        cause = regex.search("error: (?!regex)(.+)", str(error))
        raise ValueError(f"this is no regular expression: {cause[1] if cause else 'it is too large'}") from None
    return pattern
