"""How likely two close spellings are to be different things, rather than one thing and a slip.

Iran and Iraq, Type A and Type B, or 20 mg and 200 mg are as close as a typo. The kind of edit tells them apart better
than its size: few names are another's with a letter doubled, but many are with one letter changed.
"""

import re
import unicodedata
from functools import lru_cache

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA, Indel, Levenshtein, Postfix, Prefix

# The chance that a value which differs from a neighbour in this way is a real, different value.
RESPELLING = 0.005  # case, accents, spaces or word-joining punctuation
SLIP = 0.015  # a letter dropped, doubled or swapped inside a word; a character of the wrong sort
SUBSTITUTION = 0.1  # one letter for another, one added, or one at either end
TWO_EDITS = 0.2  # also one edit of a short word
INFLECTION = 0.5  # Popov and Popova
DIFFERENT = 1.0

_SHORT = 5  # below this length most neighbours are real words
_TOKEN = re.compile(r"[^\W\d_]+|\d+")
_ROMAN = re.compile(r"[ivx]{1,4}")
_SIZE = re.compile(r"x*[sml]")
_NEGATION = re.compile(r"(a|ab|de|dis|il|im|in|ir|non|re|un|ex)-?")
_SIGNS = set("+-.<>=≤≥#%$€£")


def likeness(values: pl.Series, targets: pl.Series) -> pl.Series:
    """A fast screen of pairs, from 0 to 1. Below a half, `coincidence` would find them different."""
    folded = [side.str.to_lowercase().to_list() for side in (values, targets)]
    measures = (process.cpdist(*folded, scorer=each.normalized_similarity, dtype=np.float32) for each in (OSA, Indel))
    return pl.Series(np.maximum(*measures))


@lru_cache(1 << 14)
def inserted(value: str, target: str) -> str | None:
    """The one text that `value` has, once or more, where `target` has not. A digit among digits is no mark of damage.

    >>> inserted("B#n#na", "Banana"), inserted("55obile", "Mobile"), inserted("Room 12", "Room 1")
    ('#', '55', None)
    """
    runs, end = list[str](), -1
    for edit in Levenshtein.opcodes(target, value):
        if edit.tag in ("insert", "replace"):
            runs.append((runs.pop() if edit.dest_start == end else "") + value[edit.dest_start : edit.dest_end])
            end = edit.dest_end
    if len(texts := set(runs)) > 1 and len(letters := set("".join(runs))) == 1:
        texts = letters
    text = texts.pop() if len(texts) == 1 else ""
    is_meant = not text.strip() or text[0] == " " or (text.isdigit() and any(map(str.isdigit, target)))
    return None if is_meant or (text in "aes" and value == target + text) else text


def differing_part(value: str, target: str) -> tuple[str, str]:
    """What is left of each without the start and the end that they share."""
    start = Prefix.similarity(value, target)
    end = Postfix.similarity(value[start:], target[start:])
    return value[start : len(value) - end], target[start : len(target) - end]


def fingerprint(text: pl.Expr) -> pl.Expr:
    """What all respellings of a value share, and some other values too."""
    return text.str.normalize("NFKD").str.to_lowercase().str.replace_all(r"[\u0300-\u036f\s_.,'’-]+", "")


@lru_cache(1 << 14)  # several rules meet the same pair
def coincidence(value: str, target: str, misshapen: bool = False) -> float:
    """The chance that `value` is real and not a damaged `target`. `misshapen`: its column has no such shape.

    >>> [coincidence(*pair) for pair in [("BOSTON", "Boston"), ("Bsoton", "Boston"), ("Bolton", "Boston")]]
    [0.005, 0.015, 0.1]
    >>> coincidence("Type A", "Type B"), coincidence("35233", "35234"), coincidence("3523", "35233", True)
    (1.0, 1.0, 0.015)
    """
    if _skeleton(value) == _skeleton(target):
        return TWO_EDITS if _case_may_matter(value, target) else RESPELLING
    value, target = value.lower(), target.lower()
    ours, theirs = _TOKEN.findall(value), _TOKEN.findall(target)
    distance = OSA.distance(value, target)
    if distance > 1 and _is_shuffled(value, target, ours, theirs):
        return SLIP
    if distance > len(target) / 2 or _differ_in_meaning(value, target, ours, theirs, misshapen):
        return DIFFERENT
    edits = Levenshtein.editops(target, value)
    # The same edit made many times, as a scanner or a stuck key does, is one fault.
    struck = {target[edit.src_pos] if edit.tag == "delete" else value[edit.dest_pos] for edit in edits}
    if distance > 1 and len(struck) > 1:
        return TWO_EDITS if distance == 2 and len(target) >= 2 * _SHORT - 2 else DIFFERENT
    if not all(map(str.isalpha, struck)) or not any(map(str.isalpha, target)):
        return SLIP if misshapen or len(target) >= _SHORT else TWO_EDITS
    if len(ours) != len(theirs):
        return SLIP  # a letter took the place of a digit or a space
    words = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
    return SLIP if len(words) > 1 else _word_coincidence(*words[0])


def _is_shuffled(value: str, target: str, ours: list[str], theirs: list[str]) -> bool:
    """A few letters in the wrong place, as when two hands race. Words or digits in another order may be meant."""
    if len(target) < 2 * _SHORT - 2 or sorted(value) != sorted(target) or sorted(ours) == sorted(theirs):
        return False
    return re.findall(r"\d+", value) == re.findall(r"\d+", target) and Indel.normalized_similarity(value, target) >= 0.7


def _word_coincidence(ours: str, theirs: str) -> float:
    shorter, longer = sorted((ours, theirs), key=len)
    if longer.removeprefix(shorter) in ("a", "e", "s") and longer[-1] != shorter[-1]:
        return INFLECTION
    if len(theirs) < _SHORT:
        return TWO_EDITS
    doubled = re.sub(r"(.)\1", r"\1", ours) == re.sub(r"(.)\1", r"\1", theirs)
    dropped = len(ours) < len(theirs) and ours not in theirs
    return SLIP if doubled or dropped or sorted(ours) == sorted(theirs) else SUBSTITUTION


def _skeleton(text: str) -> str:
    """The text without case, accents, and the spaces and punctuation that join words. Those in numbers stay."""
    bare = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return re.sub(r"(?<=[^\W\d])(?:[\s_.,'’-]+(?=[^\W\d])|[\s.,]+$|\s+)|\s+(?=[^\W\d])", "", bare)


def _case_may_matter(value: str, target: str) -> bool:
    """mW and MW, or Mbps and MBps. A whole value in one case is only a way of typing."""
    one_way = value in (target.lower(), target.upper(), target.title(), target.capitalize())
    recased = (a for a, b in zip(_TOKEN.findall(value), _TOKEN.findall(target), strict=False) if a != b)
    unit_like = any(len(word) < _SHORT and not (word.islower() or word.isupper() or word.istitle()) for word in recased)
    return len(target) <= 2 or (unit_like and not one_way)


def _differ_in_meaning(value: str, target: str, ours: list[str], theirs: list[str], misshapen: bool) -> bool:
    """Whether the difference is of a kind that people make on purpose."""
    if ours == theirs:
        return bool((set(value) ^ set(target)) & _SIGNS)  # AB+ and AB-, 1.5 and 1-5
    # In a phone number or a date a stray digit is a slip. Beside words it is another dose, size or house.
    serial = misshapen and not any(map(str.isalpha, target))
    if len(ours) != len(theirs):
        fewer, more = sorted((ours, theirs), key=len)
        added = any(more[:at] + more[at + 1 :] == fewer for at in range(len(more)))  # Plan and Plan B, 12 and 12a
        return added and not (serial and len(target) >= 8)
    for at, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        if a == b:
            continue
        if a.isdigit() and b.isdigit():
            meant = len(a) == len(b) or not (serial or (misshapen and len(b) >= _SHORT))
        elif a.isdigit() or b.isdigit():
            meant = not misshapen
        else:
            unit = at > 0 and theirs[at - 1].isdigit() and max(len(a), len(b)) < _SHORT - 1
            meant = unit or _are_labels(a, b)
        if meant:
            return True
    return False


def _are_labels(ours: str, theirs: str) -> bool:
    shorter, longer = sorted((ours, theirs), key=len)
    negated = len(shorter) > 3 and longer.endswith(shorter) and _NEGATION.fullmatch(longer.removesuffix(shorter))
    graded = any(scale.fullmatch(ours) and scale.fullmatch(theirs) for scale in (_ROMAN, _SIZE))
    return bool(negated or graded or len(longer) == 1)
