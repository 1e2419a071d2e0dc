"""Which values of a column are spellings of one: by a key that they share, or by edit distance.

The keys are those of OpenRefine's key collision: fingerprints of words or of n-grams, and Soundex.
Under every method, values with different numbers, signs or symbols stay apart.
"""

from typing import Literal

import numpy as np
import polars as pl

from pumice.matching.tokens import grams_of, plain_text, words_of
from pumice.model.errors import InputError

Method = Literal["spelling", "fingerprint", "ngram", "phonetic", "edit"]
_MOST_PAIRS = 20_000_000
_LEAST_SIMILARITY = 0.75  # one edit in fewer than four letters makes another word
# Numbers with their signs, a sign that ends a grade such as A-, and symbols.
_MARKS = r"\B[-−–(]?[.,]?\p{N}+(?:[^\p{L}\p{N}\s]\p{N}+)*|\p{N}+(?:[^\p{L}\p{N}\s]\p{N}+)*|\b[-−]$|[\p{S}#%*]"
# Where case can be meaning: codes, a short unit after a number, a prefixed unit such as mW, and addresses of pages.
_CASED = r"\w*\p{N}\w*(?: \p{L}{1,2}\b)?|\b\p{Ll}\p{Lu}\p{Ll}?\b|://\S+"
_SOUNDS = {"bfpv": "1", "cgjkqsxz": "2", "dt": "3", "l": "4", "mn": "5", "r": "6"}
_VALUE = pl.col("value")


def value_mapping(counts: pl.DataFrame, method: Method, size: int, distance: int) -> pl.DataFrame:
    """From distinct `value` and `count`, each `value` that has a commoner spelling, with that as `new`."""
    is_one_case = (_VALUE.str.to_lowercase() == _VALUE) | (_VALUE.str.to_uppercase() == _VALUE)
    untidy = _VALUE.str.contains(r"^\s|\s$|\s\s")
    ranked = counts.filter(_VALUE.str.contains(r"\S")).sort(-pl.col("count"), untidy, is_one_case, _VALUE)
    keyed = ranked.with_columns(_keys(ranked["value"], method, size))
    if method == "edit":
        keyed = _led(keyed, distance)
    changes = keyed.with_columns(new=_VALUE.first().over("key", "marks")).filter(pl.col("new") != _VALUE)
    return changes.sort("new", "value").select("value", "new")


def _keys(values: pl.Series, method: Method, size: int) -> pl.DataFrame:
    """The `key`, and the `marks` that must be equal too."""
    text = values.str.normalize("NFC").str.replace_all(r"\s+", " ").str.strip_chars()
    marks = text.str.extract_all(_CASED if method == "spelling" else _MARKS).list.join(" ")
    if method == "spelling":
        return pl.DataFrame({"key": _spelling(text), "marks": marks})
    key = plain = plain_text(text.str.replace_all(r"(\p{L})['’.]\b", "$1"))
    if method != "edit":
        tokens = grams_of(plain, size, 2**30) if method == "ngram" else words_of(plain)
        if method == "phonetic":
            words = tokens["token"].unique()
            tokens = tokens.with_columns(pl.col("token").replace_strict(words, soundex(words), return_dtype=pl.String))
        token = pl.col("token") if method == "phonetic" else pl.col("token").unique().sort()
        joined = tokens.group_by("row").agg(token).with_columns(pl.col("token").list.join(" "))
        key = plain.clone().scatter(joined["row"], joined["token"])
    return pl.DataFrame({"key": key, "marks": marks.zip_with(plain.is_not_null(), text)}).fill_null("")


def _spelling(text: pl.Series) -> pl.Series:
    """Without case, and without the stops, commas and hyphens of words. In an address every mark counts."""
    lower = text.str.to_lowercase().str.replace_all("’", "'", literal=True)
    bare = lower.str.replace_all(r"(\p{L})[.,]+( |$)", "$1$2").str.replace_all(r"\b(\p{L})\.(\p{L})\b\.?", "$1$2")
    bare = bare.str.replace_all(r"(\p{L})-(\p{L})", "$1 $2")
    return lower.zip_with(text.str.contains(r"[@/\\]"), bare)


def soundex(words: pl.Series) -> pl.Series:
    """American Soundex of words in small letters, neither cut nor padded. Other words stay as they are.

    >>> soundex(pl.Series(["robert", "rupert", "ashcraft", "pfister", "tymczak", "東京"])).to_list()
    ['r163', 'r163', 'a2613', 'p236', 't522', '東京']
    """
    digits = {letter: digit for letters, digit in _SOUNDS.items() for letter in letters}
    codes = (words.str.head(1) + words.str.slice(1).str.replace_all("[hw]", "")).str.replace_many(digits)
    for digit in _SOUNDS.values():
        codes = codes.str.replace_all(f"{digit}+", digit)
    coded = words.str.head(1) + codes.str.slice(1).str.replace_all("[a-z]", "")
    return coded.zip_with(words.str.contains("^[a-z]+$"), words)


def _led(keyed: pl.DataFrame, distance: int) -> pl.DataFrame:
    """Each key becomes the commonest within reach that stays itself, so that no chain of edits forms."""
    from pumice.matching.edit_kernels import centres
    from pumice.matching.neighbourhoods import Texts, TooManyPairs, neighbourhood_join

    keys = keyed.group_by("key", "marks", maintain_order=True).agg(pl.sum("count"))
    keys = keys.sort("count", descending=True, maintain_order=True).with_row_index("rank")
    frame = keys.select("rank", text="key", block=pl.col("marks").rank("dense"), is_right=False, count=1)
    texts = Texts.of(frame, distance, _LEAST_SIMILARITY)
    try:
        pairs = neighbourhood_join(texts, _MOST_PAIRS)
    except TooManyPairs:
        raise InputError(f"Too many of the values are within {distance} of each other. Lower distance=.") from None
    ranks = np.sort(texts.frame["rank"].to_numpy().astype(np.int32)[pairs[:, :2]], axis=1)
    leaders, followers = ranks[np.lexsort(ranks.T)].T.copy()
    chosen = keys.select("key", "marks", leader=pl.Series(centres(keys.height, leaders, followers)), rank="rank")
    led = keyed.join(chosen, ["key", "marks"], maintain_order="left").sort("rank", maintain_order=True)
    return led.with_columns(key="leader")
