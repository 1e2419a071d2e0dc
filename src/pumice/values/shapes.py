"""The shape of a value: 9 for a digit, A for a run of capitals, a for a run of other letters."""

import polars as pl

_LONGEST = 40  # beyond it a value is prose, and the start of its shape tells enough


def shape_of(text: pl.Expr) -> pl.Expr:
    """The shape of each text.

    >>> pl.select(shape_of(pl.lit("Flat 12-B"))).item()
    'Aa 99-A'
    """
    start = text.str.head(_LONGEST).str.replace_many(list("012345678"), ["9"] * 9)
    shape = start.str.replace_all(r"\p{Lu}+", "A").str.replace_all(r"[\p{L}\p{M}--\p{Lu}]+", "a")
    return pl.when(text.str.len_chars() > _LONGEST).then(shape + "…").otherwise(shape)


def loose_shape_of(text: pl.Expr) -> pl.Expr:
    """The shape in which numbers of any length are alike.

    >>> pl.select(loose_shape_of(pl.lit("Flat 12-B"))).item()
    'Aa 9-A'
    """
    return shape_of(text).str.replace_all("9+", "9")
