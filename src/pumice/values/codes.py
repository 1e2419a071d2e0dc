"""Values as small whole numbers, which is what the searches and the kernels work on."""

from collections.abc import Sequence

import numpy as np
import polars as pl
from numpy.typing import NDArray

Codes = NDArray[np.int64]


def dense_codes(values: pl.Series, ordered: bool = False) -> Codes:
    """From 1, in the order of the values or else of their first rows. Null is 0.

    >>> dense_codes(pl.Series(["b", None, "a", "b"])).tolist()
    [1, 0, 2, 1]
    """
    if ordered or values.dtype != pl.String:
        return values.rank("dense").fill_null(0).to_numpy().astype(np.int64)
    seen = values.alias("value").drop_nulls().unique(maintain_order=True).to_frame().with_row_index("code", 1)
    codes = values.to_frame("value").join(seen, "value", "left", maintain_order="left")["code"]
    return codes.fill_null(0).to_numpy().astype(np.int64)


def joint_codes(columns: Sequence[Codes], height: int) -> Codes:
    """One code for each combination of codes, small enough to index an array with."""
    joint = np.zeros(height, np.int64)
    for codes in columns:
        joint = joint * (codes.max(initial=0) + 1) + codes
        if joint.max(initial=0) > 4 * height:
            joint = np.unique(joint, return_inverse=True)[1]
    return joint


def count_true(flags: NDArray[np.bool_]) -> Codes:
    """In each column. Adding in the narrowest type that will do is several times as fast.

    >>> count_true(np.array([[True, False], [True, True]])).tolist()
    [2, 1]
    """
    return np.asarray(flags.view(np.uint8).sum(axis=0, dtype=np.min_scalar_type(len(flags))), np.int64)
