"""Cutting UTF-8 at known offsets, and putting other text between them."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Offsets = NDArray[np.int64]


def joined(texts: pl.Series) -> tuple[bytes, Offsets]:
    """The texts end to end, and where each starts, with the end of the last. An empty cell takes no room."""
    lengths = texts.str.len_bytes().fill_null(0).to_numpy()
    return texts.str.join("").cast(pl.Binary).item(), np.cumsum(np.append(0, lengths), dtype=np.int64)


def bytes_of(texts: pl.Series) -> tuple[Offsets, NDArray[np.uint8]]:
    """The same for a kernel: the offsets, and the bytes as an array."""
    data, offsets = joined(texts)
    return offsets, np.frombuffer(data, np.uint8)


def cut_at(data: bytes, offsets: Offsets) -> pl.Series:
    """The text from each offset to the next. Read as Arrow's own offsets, they copy nothing."""
    import pyarrow as pa

    buffers = [None, pa.py_buffer(offsets.astype(np.int64)), pa.py_buffer(data)]
    return pl.Series(pa.Array.from_buffers(pa.large_string(), len(offsets) - 1, buffers))


def spliced(data: bytes, bounds: Offsets, starts: Offsets, ends: Offsets, texts: pl.Series) -> tuple[bytes, Offsets]:
    """`data` with a text in place of each span, and where the records that start at `bounds` have moved to.

    >>> spliced(b"a,b;c,d;", np.array([0, 4, 8]), np.array([0, 6]), np.array([1, 7]), pl.Series(["xyz", ""]))
    (b'xyz,b;c,;', array([0, 6, 9]))
    """
    new, offsets = joined(texts)
    kept = np.append(starts, len(data)) - np.append(0, ends)

    def is_kept(between: Offsets) -> NDArray[np.bool_]:
        lengths = np.empty(len(kept) + len(between), np.int64)
        lengths[::2], lengths[1::2] = kept, between
        return np.repeat(np.arange(len(lengths)) % 2 == 0, lengths)

    result = np.empty(len(is_old := is_kept(np.diff(offsets))), np.uint8)
    result[is_old] = np.frombuffer(data, np.uint8)[is_kept(ends - starts)]
    result[~is_old] = np.frombuffer(new, np.uint8)
    growth = offsets - np.cumsum(np.append(0, ends - starts))
    return result.tobytes(), bounds + growth[np.searchsorted(starts, bounds)]
