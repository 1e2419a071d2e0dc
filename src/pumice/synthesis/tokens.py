"""Tokens: what a program looks for in a text.

A token is a domain's name, or a sign and a text: `=, ` is that text, `|St` that word, `+!` a run of that character,
`~;` what lies between such characters, `#4` a number of so many digits, and `/PO[0-9]+` a regular expression.
"""

from functools import lru_cache

from pumice.values.domains import PATTERNS, compiled, escaped


@lru_cache(4096)
def pattern_of(token: str) -> str:
    if token in PATTERNS:
        return PATTERNS[token]
    sign, text = token[:1], escaped(token[1:])
    if not text or sign not in "=+~#|/" or (sign == "#" and not text.isdecimal()):
        raise ValueError(f"{token!r} is no token")
    return {
        "=": text,
        "|": rf"\b{text}\b",
        "/": token[1:],
        "+": f"(?:{text})+",
        "~": rf"[^{text}\s](?:[^{text}]*[^{text}\s])?",
        "#": rf"\b[0-9]{{{text}}}\b",
    }[sign]


@lru_cache(1 << 16)
def spans_of(text: str, token: str) -> list[tuple[int, int]]:
    if token[0] == "=" and token[1:] not in text:
        return []
    return [found.span() for found in compiled(pattern_of(token)).finditer(text)]


def items_of(text: str, token: str) -> list[str]:
    return [text[start:end] for start, end in spans_of(text, token)]


def token_in_words(token: object) -> str:
    sign, text = str(token)[0], str(token)[1:]
    named = {
        "=": f"{text!r}",
        "/": f"match of {text}",
        "|": f"word {text!r}",
        "+": f"run of {text!r}",
        "~": f"item between {text!r}",
        "#": f"{text}-digit number",
    }
    plural = str(token).endswith(("digits", "letters", "capitals", "words")) and "word in" not in str(token)
    return named.get(sign) or "run of " * plural + str(token)


def place_in_words(number: object) -> str:
    """Places count from 1, or back from -1."""
    names = {"1": "first", "2": "second", "3": "third", "-1": "last", "-2": "last but one", "-3": "last but two"}
    text = str(number)
    return names.get(text) or (f"{text[1:]}th from last" if text.startswith("-") else f"{text}th")
