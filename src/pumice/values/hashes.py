"""Hashes that never change, for samples and for naming rows in recipes. Polars' own vary with its version."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)
_WORD = 8


def scrambled(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The SplitMix64 finaliser: a one-to-one shuffle of 64-bit numbers."""
    mixed: NDArray[np.uint64] = numbers + _GOLDEN_RATIO
    for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed ^ (mixed >> np.uint64(31))


def row_hashes(cells: pl.DataFrame) -> pl.Series:
    """A 64-bit hash of each row of text, whatever the order of the columns."""
    if cells.is_empty():
        return pl.Series("hash", [], pl.UInt64)
    ordered = pl.DataFrame({str(at): cells[name] for at, name in enumerate(sorted(cells.columns))})
    row = pl.concat_str(pl.all().fill_null(""), separator="\x1f")
    padding = pl.lit("\0" * _WORD).str.slice(row.str.len_bytes() % _WORD)
    padded = ordered.select(row + padding).to_series()
    lengths = padded.str.len_bytes().to_numpy().astype(np.int64) // _WORD
    starts = np.cumsum(lengths) - lengths
    words = np.frombuffer(padded.str.join("").cast(pl.Binary).item(), "<u8")
    positions = (np.arange(len(words)) - np.repeat(starts, lengths)).astype(np.uint64)
    return pl.Series("hash", scrambled(np.add.reduceat(scrambled(words ^ scrambled(positions)), starts)))
