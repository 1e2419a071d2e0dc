"""What a field's name says, and how alike two names are.

`srcip`, `id.orig_h` and `Client Address` each come to a side (the source) and what is held (an address).
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from rapidfuzz import fuzz, process

from pumice.matching.fellegi_sunter import Floats
from pumice.matching.vocabulary import (
    ATTRIBUTES,
    CONCEPTS,
    FLOWS,
    KINSHIP,
    LETTERS,
    MEANINGS,
    MOMENTS,
    PREFIXES,
    QUALIFIERS,
    SETTINGS,
    SIDES,
    SUBJECTS,
)

_WORD = re.compile(r"[A-Z]{2,}s(?![a-z])|[A-Z]+(?![a-z])|[A-Z]?[^\W\d_A-Z]+|\d+")
_LONGEST = 160  # characters of a name; its end says most
_LONGEST_WORD = 40  # past it, letters are a key and not words
_MOST_TERMS = 10

# Weights, where an ordinary word has 1.
_LIGHT = 0.3  # a word that one schema writes and another leaves out
_PARENT = 0.6  # a word before the last dot
_OTHER_HEAD = 0.55  # what is left of a likeness when the two fields hold different things

_GENERIC = {"name", "id", "guid", "code", "number", "type", "category", "value"}
_TRAILERS = {"name", "code", "number", "count", "id", "value"}  # a country_code holds a country
_AMOUNTS = {"bytes", "size", "packets"}
_SIDE_OF_AMOUNT = {
    **dict.fromkeys(("sent", "request"), "source"),
    **dict.fromkeys(("received", "response"), "destination"),
    "in": "in",
    "out": "out",
}
_SIDE_OF_WAY = {"in": "source", "out": "destination"}


@dataclass(frozen=True)
class FieldName:
    spelling: str  # without case or separators
    side: str | None
    qualifiers: frozenset[str]
    head: str  # what the field holds
    terms: dict[str, float]  # concepts and unknown words, the head among them, with weights

    @property
    def is_understood(self) -> bool:
        return bool(self.side or CONCEPTS & (self.terms.keys() - {"name"}))


def read_names(names: Sequence[str], holds: Sequence[str | None]) -> list[FieldName]:
    """The names of one table. `holds` is the attribute that each column's values show, if any.

    >>> [(name.side, name.head) for name in read_names(["dport", "id.orig_h", "Bytes Sent"], [None] * 3)]
    [('destination', 'port'), ('source', 'ip'), ('source', 'bytes')]
    """
    roots = Counter(name.partition(".")[0] for name in names if "." in name)
    # A table's name in front of nearly every column tells none from another.
    common = {root for root, count in roots.items() if count >= max(3, 0.8 * len(names))}
    common = {root for root in common if not SIDES.intersection(_concepts(root))}
    bare = (name.partition(".")[2] or name if name.partition(".")[0] in common else name for name in names)
    read = [_read(name[-_LONGEST:], held) for name, held in zip(bare, holds, strict=True)]
    # So does a subject that most names repeat, and that another table about the same may well leave out.
    counts = Counter(term for name in read for term in name.terms if term not in ATTRIBUTES)
    theme = {term for term, count in counts.items() if count >= max(4, len(names) / 2)}
    return [replace(name, terms={t: w / 2 if t in theme else w for t, w in name.terms.items()}) for name in read]


def _read(name: str, held: str | None) -> FieldName:
    spelling = "".join(filter(str.isalnum, name.casefold())) or name
    name = re.sub("^s-", "server-", name)  # so in W3C logs, where c- is the client; elsewhere s is the source
    parts = [concepts for part in re.split(r"[./]", name) if (concepts := _concepts(part))] or [[name.casefold()]]
    # `name` and `original` complete the part before them: host.name, url.original.
    while len(parts) > 1 and set(parts[-1]) <= {"name", "original", "value", "code", "number"}:
        parts[-2:] = [parts[-2] + parts[-1]]
    said = [concept for part in parts for concept in part]
    head = _head(parts[-1], held)
    # What an end is called is a host name.
    if len(said) == 2 and said[0] in ("source", "destination", "observer") and said[1] == "name":
        head = "host"
    # The subject of a certificate or a letter is no actor, and an actor is a user unless it says otherwise.
    if name.casefold().endswith("subject") or ("actor" in said[1:] and {"tls", "certificate"}.intersection(said)):
        parts = [["about" if concept == "actor" else concept for concept in part] for part in parts]
        said = [concept for part in parts for concept in part]
    elif "actor" in said and SUBJECTS.isdisjoint(said):
        parts[-1] = ["user", *parts[-1]]
    side, side_word = _side(said, head)
    terms = _weighed(parts, head, side_word)
    return FieldName(spelling, side, QUALIFIERS.intersection(said), head, dict(list(terms.items())[-_MOST_TERMS:]))


def _head(leaf: list[str], held: str | None) -> str:
    attributes = [concept for concept in leaf if concept in ATTRIBUTES]
    if "host" in attributes and set(attributes) - {"host", "name"}:
        attributes = [concept for concept in attributes if concept != "host"]
    while len(attributes) > 1 and attributes[-1] in _TRAILERS and attributes[-2] not in _TRAILERS:
        attributes.pop()
    if "duration" in attributes:
        return "duration"
    if attributes:
        return held if held and attributes[-1] == "address" else attributes[-1]
    if held:
        return held
    if leaf[-1] in MOMENTS:
        return "time"
    if set(leaf) <= FLOWS:
        return "bytes"
    return "address" if set(leaf) <= (SIDES - {"actor"}) | QUALIFIERS and len(SIDES.intersection(leaf)) == 1 else "name"


def _side(said: list[str], head: str) -> tuple[str | None, str | None]:
    """The side, and the word that gave it."""
    ways = _SIDE_OF_AMOUNT if head in _AMOUNTS else _SIDE_OF_WAY if {"interface", "zone"} & set(said) else {}
    ends = [(concept, concept) for concept in said if concept in ("source", "destination")]
    flows = [(ways[concept], concept) for concept in reversed(said) if concept in ways]
    others = [(concept, concept) for concept in said if concept in SIDES]
    return next(iter(ends + flows + others), (None, None))


def _weighed(parts: list[list[str]], head: str, side_word: str | None) -> dict[str, float]:
    terms: dict[str, float] = {}
    for part in parts:
        for concept in part:
            if concept == side_word or concept in QUALIFIERS:
                continue
            if concept in SETTINGS | SIDES | _TRAILERS or concept == "host":
                terms[concept] = _LIGHT
            else:
                terms[concept] = 1 if part is parts[-1] or concept in SUBJECTS else _PARENT
    # In user.group.name the name is the group's.
    for outer in [concept for concept in terms if concept in SUBJECTS][:-1]:
        terms[outer] = _PARENT
    if head not in _GENERIC:
        terms.pop("name", None)
        # A latitude says so itself, whatever it is filed under.
        terms = {term: weight / 2 if weight == _LIGHT else weight for term, weight in terms.items()}
    terms.pop(head, None)
    return terms | {head: _LIGHT if head == "name" and terms else 1}


def _concepts(text: str) -> list[str]:
    words = [word.casefold() for word in _WORD.findall(text)]
    concepts: list[str] = []
    at = 0
    while at < len(words):
        for end in range(min(at + 3, len(words)), at, -1):
            if (known := _known("".join(words[at:end]))) is not None:
                break
        else:
            word = words[at]
            known = (LETTERS[word],) if word in LETTERS and len(words) > 1 else _pieces(word)
        concepts += known
        at = end
    return concepts


def _known(word: str) -> tuple[str, ...] | None:
    forms = [word]
    if (len(word) > 3 and word.endswith("s")) or word in ("ips", "ids"):
        forms += [word[:-1], re.sub("(?<=[hsx])es$", "", word), re.sub("ies$", "y", word)]
    return next((MEANINGS[form] for form in forms if form in MEANINGS), None)


@lru_cache(1 << 14)
def _pieces(word: str) -> tuple[str, ...]:
    """The cheapest reading of words run together. It is the word itself if no cut is convincing.

    >>> _pieces("dstintfrole"), _pieces("suser"), _pieces("passport")
    (('destination', 'interface', 'role'), ('source', 'user'), ('passport',))
    """
    if len(word) > _LONGEST_WORD:
        return (word,)
    best: list[tuple[float, tuple[str, ...]]] = [(0, ())]
    for end in range(1, len(word) + 1):
        # A known word costs 1; a short one, a letter and an unknown stretch cost more.
        options: list[tuple[float, tuple[str, ...]]] = []
        for start in range(end):
            piece, (cost, before) = word[start:end], best[start]
            if end == 1 and piece in PREFIXES:
                options.append((1.4, (PREFIXES[piece],)))
            elif len(piece) > 1 and (known := _known(piece)) is not None and (known or len(piece) > 3):
                options.append((cost + (1.3 if len(piece) == 2 else 1), before + known))
            elif len(piece) > 2 or piece == word:
                options.append((cost + 2.2 + 0.22 * len(piece), (*before, piece)))
        best.append(min(options, default=(np.inf, ())))
    return best[-1][1]


def likeness(left: Sequence[FieldName], right: Sequence[FieldName]) -> Floats:
    """For each pair, from 0 to 1: the weight of the terms that find kin in the other name. Sides are left out."""
    ours, theirs = ({term: at for at, term in enumerate(_terms(names))} for names in (left, right))
    kin = np.pad(_kinship(list(ours), list(theirs)), ((0, 0), (0, 1)))  # the extra column pads short names
    width = max(len(name.terms) for name in right)
    places, weights = np.full((width, len(right)), -1), np.zeros((width, len(right)))
    for at, name in enumerate(right):
        places[: len(name.terms), at] = [theirs[term] for term in name.terms]
        weights[: len(name.terms), at] = list(name.terms.values())
    heads, totals = np.array([theirs[name.head] for name in right]), weights.sum(0)

    scores = np.empty((len(left), len(right)))
    for at, name in enumerate(left):
        grid = kin[[ours[term] for term in name.terms]][:, places]
        own = np.array(list(name.terms.values()))
        found = (grid.max(1) * own[:, None]).sum(0) + (grid.max(0) * weights).sum(0)
        scores[at] = found / (own.sum() + totals) * (_OTHER_HEAD + (1 - _OTHER_HEAD) * kin[ours[name.head], heads])
    return scores.round(6)


def _terms(names: Sequence[FieldName]) -> list[str]:
    return sorted({term for name in names for term in name.terms})


def _kinship(left: list[str], right: list[str]) -> Floats:
    """Concepts are kin by the vocabulary, and other words by spelling: a slip, a stem or an abbreviation."""
    spelled = process.cdist(left, right, scorer=fuzz.ratio, dtype=np.uint8)
    kin = np.zeros(spelled.shape)
    for row, column in np.argwhere(spelled >= 45).tolist():
        short, long = sorted((left[row], right[column]), key=len)
        if short == long:
            kin[row, column] = 1
        elif len(short) > 2 and short[0] == long[0] and short.isalpha() and not {short, long} <= CONCEPTS:
            if long.startswith(short) or (len(short) > 4 and spelled[row, column] >= 82):
                kin[row, column] = 0.8
            elif short not in CONCEPTS and _is_contraction(short, long):
                kin[row, column] = 0.7
    rows, columns = ({term: at for at, term in enumerate(terms)} for terms in (left, right))
    for (one, other), strength in KINSHIP.items():
        if one in rows and other in columns:
            kin[rows[one], columns[other]] = strength
    return kin


def _is_contraction(short: str, long: str) -> bool:
    """As `qrntn` is of `quarantine`."""
    letters = iter(long)
    return not set(short[1:]) & set("aeiou") and all(letter in letters for letter in short)
