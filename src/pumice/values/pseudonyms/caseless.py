"""Text without letter case, and the way from a place in it back to the text as written."""

import unicodedata
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl

from pumice.values.pseudonyms.occurrences import occurrences

_DOTTED_I = "i\u0307"  # what most programs make of the Turkish capital İ
_BEYOND_ASCII = rf"{_DOTTED_I}|{_DOTTED_I.upper()}|[^\x00-\x7f]"


@dataclass(frozen=True)
class Caseless:
    """
    >>> Caseless.of(pl.Series(["Strauß", "STRAUSS", "İLKER"])).text.to_list()
    ['strauss', 'strauss', 'ilker']
    """

    written: pl.Series
    text: pl.Series
    growth: dict[str, int]  # the characters that a letter gains, where it does not keep its length

    @classmethod
    def of(cls, written: pl.Series) -> Self:
        foreign = written.filter(written.str.len_bytes() != written.str.len_chars())
        letters = foreign.str.extract_all(_BEYOND_ASCII).explode().drop_nulls().unique()
        lowered = pl.Series(list(map(_folded, letters)), dtype=pl.String).str.to_lowercase()
        folds = {old: new for old, new in zip(letters, lowered, strict=True) if old != new}
        text = written.str.replace_many(folds) if folds else written
        growth = {old: gain for old, new in folds.items() if (gain := len(new) - len(old))}
        return cls(written, text.str.to_lowercase(), growth)

    def as_written(self, spans: pl.DataFrame) -> pl.DataFrame:
        """Spans with their `start` and `end` moved from `text` to `written`."""
        if not self.growth:
            return spans
        gain = pl.col("text").replace_strict(self.growth, return_dtype=pl.Int64)
        gained = gain.cum_sum().over("cell")
        letters = occurrences(self.written, pl.Series(list(self.growth))).select(
            "cell", start=pl.col("start") + gained - gain, end=pl.col("end") + gained, gained=gained
        )
        starts = letters["cell"].to_numpy() << 32 | letters["start"].to_numpy()

        def moved(side: str) -> pl.Series:
            before = np.searchsorted(starts, spans["cell"].to_numpy() << 32 | spans[side].to_numpy()) - 1
            last = letters[before.clip(0)]
            is_shifted = (last["cell"] == spans["cell"]) & pl.Series(before >= 0)
            shifted: pl.Series = spans[side].clip(last["end"]) - last["gained"]
            return shifted.zip_with(is_shifted, spans[side]).alias(side)

        return spans.with_columns(moved("start"), moved("end"))


def _folded(letter: str) -> str:
    """Decomposed, so that an accent matches however it is stored. The four kinds of i are one."""
    return unicodedata.normalize("NFD", letter.casefold()).replace(_DOTTED_I, "i").replace("ı", "i")
