"""Spellings of "missing". Many are also real values, so the rest of the column decides."""

import polars as pl

# These mean nothing else, unless they are dressed as a name: Nan, Null.
_MARKERS = {
    *("n/a", "n.a.", "n.a", "n\\a", "#n/a", "#na", "<na>", "nan", "null", "\\n", "(null)", "<null>", "[null]"),
    *("(blank)", "(empty)", "(none)", "undefined", "not available", "no data", "#null!"),
    *("#value!", "#div/0!", "#ref!", "#name?", "#num!"),
}
# These are answers in a list of categories (no pain: "none"), and gaps among numbers, dates or codes.
_WORDS = {"none", "nil", "empty", "blank", "missing", "unknown", "not applicable", "tbd", "tba", "nat", "n/d"}
_MARKS = {"-", "--", "---", "–", "—", "?", "??", "???", "."}
_ALL = sorted({*_MARKERS, *_WORDS, *_MARKS, "na"})
_LONGEST = max(map(len, _ALL)) + 8  # with room for stray spaces
_PEER_SHARE = 0.2  # this share of look-alikes in a column makes a spelling one of them


def may_mean_missing(text: pl.Series) -> pl.Series:
    short = text.set(text.str.len_bytes() > _LONGEST, None).str.strip_chars()
    return (short.str.to_lowercase().is_in(_ALL) | (short == "")).fill_null(False)


def means_missing(spelling: str, others: pl.Series, typed: bool) -> bool:
    """Whether a spelling that may mean missing does so among `others`, which are `typed` if not plain words.

    >>> means_missing("NA", pl.Series(["NO", "NL"]), False), means_missing("NA", pl.Series(["Oslo"]), False)
    (False, True)
    """

    def among(pattern: str) -> bool:
        return others.is_empty() or others.str.contains(pattern).sum() >= _PEER_SHARE * len(others)

    word = spelling.strip()
    if typed or not word:
        return True
    if word == "NA":
        return not among("^[A-Z]{2,5}$")
    if word.lower() == "na":
        return not among("^[A-Za-z][a-z]{0,2}$" if word.islower() else r"^\p{Lu}\p{Ll}*$")
    if word in _MARKS:
        return not among(r"^[^\w\s]+$")
    if word in ("Nan", "Null"):
        return not among(r"^\p{Lu}\p{Ll}+$")
    return word.lower() in _MARKERS
