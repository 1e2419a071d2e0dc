"""Functions of any text."""

import html
import json
import re
import unicodedata

from pumice.synthesis.library.catalog import function, register
from pumice.values.domains import PATTERNS, compiled
from pumice.values.letters import ascii_only, capitalised_words, plain_words, without_accents

_SMALL_WORDS = {"a", "an", "and", "as", "at", "but", "by", "for", "in", "nor", "of", "on", "or", "the", "to"}
_NOT_ASCII = r"[^\x00-\x7f]"

register("without accents", "{0} without accents", lambda text: without_accents(text), gives="text to cut")
register("in ascii", "{0} in ASCII letters", lambda text: ascii_only(text), cost=0.85, gives="text to cut")
register("capitalised words", "{0} with each word capitalised", capitalised_words, cost=0.5)
register("reversed", "{0} backwards", lambda text: text[::-1])
register("swapped case", "{0} with its case swapped", lambda text: text.swapcase(), cost=0.9)
register("squeezed", "{0} with single spaces", lambda text: " ".join(text.split()), cost=0.5)
register("normalised", "{0} in plain characters", lambda text: unicodedata.normalize("NFKC", text), _NOT_ASCII, 0.9)
register("first capital", "{0} with a first capital", lambda text: text[:1].upper() + text[1:], cost=0.6)
register("first small", "{0} with a small first letter", lambda text: text[:1].lower() + text[1:], cost=0.9)


@function("the words of {0}, told apart by their capitals too", gives="text to cut")
def split_words(text: str) -> str:
    return " ".join(plain_words(text))


@function("{0} in camelCase")
def camel_case(text: str) -> str:
    first, *rest = plain_words(text)
    return first.lower() + "".join(word.capitalize() for word in rest)


@function("{0} as a slug")
def slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", ascii_only(text).lower().replace("'", "")))


@function("{0} as a headline", r"\s", 0.9)
def headline(text: str) -> str:
    first, *rest = capitalised_words(text).split(" ")
    return " ".join([first, *(word.lower() if word.lower() in _SMALL_WORDS else word for word in rest)])


@function("{0} without the punctuation around it")
def unwrapped(text: str) -> str:
    return compiled(rf"\A{PATTERNS['gap']}|{PATTERNS['gap']}\Z").sub("", text)


@function("{0} without leading zeros", cost=0.6)
def without_leading_zeros(text: str) -> str:
    return re.sub(r"(?<![0-9.])0+(?=[0-9])", "", text)


@function("the longest word of {0}", r"\S\s+\S", 1.1)
def longest_word(text: str) -> str:
    return max(text.split(), key=len)


@function("the text of the HTML in {0}", cost=0.5, gives="text to cut")
def html_text(text: str) -> str:
    return html.unescape(re.sub(r"(?is)<(script|style)\b.*?</\1>|<!--.*?-->|</?[a-z!][^<>]*>", "", text))


@function("the JSON in {0} without spaces", r"^\s*[\[{]")
def compact_json(text: str) -> str:
    compact = json.dumps(json.loads(text), separators=(",", ":"), ensure_ascii=False)
    return compact.encode().decode()  # refuses half a surrogate pair, which JSON can escape and no column can hold
