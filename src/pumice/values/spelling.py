"""How likely two close spellings are to be different things, rather than one thing and a slip.

Iran and Iraq, Type A and Type B, or active and inactive are as close as a typo. The kind of edit tells them apart
better than its size: nobody's name is another's with two letters swapped, but many are with one letter changed.
"""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Levenshtein

# The chance that a value which differs from a neighbour in this way is a real, different value.
RESPELLING = 0.005  # case, accents, spaces or word-joining punctuation
SLIP = 0.015  # a letter dropped, doubled, added or swapped inside a word; a character of the wrong sort
SUBSTITUTION = 0.08  # one letter for another, or a changed ending
TWO_EDITS = 0.2
DIFFERENT = 1.0

_SHORT = 5  # below this length most neighbours are real words
_ROMAN = re.compile(r"[ivx]{1,4}", re.I)
_NEGATION = re.compile(r"(a|ab|de|dis|il|im|in|ir|non|re|un|ex)-?", re.I)
_MEANINGFUL_SIGNS = set("+<>=≤≥#%$€£")


def within_reach(values: pl.Series, targets: pl.Series) -> pl.Series:
    """A fast screen of pairs: false where `coincidence` would find them different anyway."""
    folded = [side.str.to_lowercase().to_list() for side in (values, targets)]
    return pl.Series(process.cpdist(*folded, scorer=OSA.normalized_distance, dtype=np.float32) <= 0.5)


def fingerprint(text: pl.Expr) -> pl.Expr:
    """What all respellings of a value share, and some other values too."""
    return text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\u0300-\u036f\s_.,'’-]+", "")


@lru_cache(1 << 14)  # several rules meet the same pair
def coincidence(value: str, target: str, misshapen: bool = False) -> float:
    """The chance that `value` is real and not a damaged `target`. `misshapen`: its column has no such shape.

    >>> [coincidence(*pair) for pair in [("BOSTON", "Boston"), ("Bsoton", "Boston"), ("Bolton", "Boston")]]
    [0.005, 0.015, 0.08]
    >>> coincidence("Type A", "Type B"), coincidence("35233", "35234"), coincidence("3523", "35233", True)
    (1.0, 1.0, 0.015)
    """
    if _skeleton(value) == _skeleton(target):
        return RESPELLING if len(target) > 2 else SUBSTITUTION  # mW and MW
    value, target = value.lower(), target.lower()
    if _differ_in_meaning(value, target, misshapen):
        return DIFFERENT
    distance = OSA.distance(value, target)
    if distance > max(1, len(target) / 2):
        return DIFFERENT
    # The same edit made many times, as a scanner or a stuck key does, is one fault.
    edits = {
        (target[edit.src_pos] if edit.tag != "insert" else "", value[edit.dest_pos] if edit.tag != "delete" else "")
        for edit in Levenshtein.editops(target, value)
    }
    if distance > 1 and len({new or old for old, new in edits}) > 1:
        return TWO_EDITS if distance == 2 and len(target) >= 2 * _SHORT - 2 else DIFFERENT
    if misshapen:
        return SLIP
    substituted = len(edits) == 1 and all(old.isalpha() and new.isalpha() for old, new in edits) and distance == 1
    new_ending = value.startswith(target) or target.startswith(value)  # Daniel and Daniela
    chance = SUBSTITUTION if substituted or new_ending else SLIP
    return chance if len(target) >= _SHORT else min(2 * SUBSTITUTION, 4 * chance)


def _skeleton(text: str) -> str:
    """The text without case, accents, and the spaces and punctuation that join words. Those in numbers stay."""
    bare = "".join(char for char in unicodedata.normalize("NFKD", text.casefold()) if not "\u0300" <= char <= "\u036f")
    return re.sub(r"(?<=[^\W\d])(?:[\s_.,'’-]+(?=[^\W\d])|[\s.,]+$)|(?<=[^\W\d])\s+|\s+(?=[^\W\d])", "", bare)


def _differ_in_meaning(value: str, target: str, misshapen: bool) -> bool:
    """Whether the difference is of a kind that people make on purpose."""
    shorter, longer = sorted((value, target), key=len)
    if len(shorter) < 1 or len(target) < 2:
        return True
    ours, theirs = (re.findall(r"[^\W\d_]+|\d+", text) for text in (value, target))
    if ours == theirs and (set(value) ^ set(target)) & {*_MEANINGFUL_SIGNS, "-", "."}:
        return True  # A+ and A-, 1.5 and 1-5
    if len(ours) != len(theirs):
        extra = longer.removeprefix(shorter).removesuffix(shorter)
        return extra != longer and any(map(str.isalnum, extra))  # Plan and Plan B, 12 and 12a
    return any(_words_differ(a, b, len(ours) == 1, misshapen) for a, b in zip(ours, theirs, strict=True) if a != b)


def _words_differ(ours: str, theirs: str, alone: bool, misshapen: bool) -> bool:
    if ours.isdigit() and theirs.isdigit():
        # Among short numbers a new width is just a larger number: Room 9 and Room 10.
        return not misshapen or len(ours) == len(theirs) or (len(theirs) < 3 and not alone and len(ours) > len(theirs))
    if ours.isdigit() != theirs.isdigit():
        return not misshapen
    shorter, longer = sorted((ours, theirs), key=len)
    negated = len(shorter) > 3 and longer.endswith(shorter) and _NEGATION.fullmatch(longer.removesuffix(shorter))
    labels = (not alone and len(longer) == 1) or (_ROMAN.fullmatch(ours) and _ROMAN.fullmatch(theirs))
    return bool(negated or labels)
