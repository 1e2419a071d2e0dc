"""White space and invisible characters around and inside a value."""

import polars as pl

# Zero-width spaces and byte-order marks are not white space to Unicode, but they are to a reader.
_BLANK = r"[\s\x00\u200b\u2060\ufeff]"
PADDED = rf"^{_BLANK}|{_BLANK}$"
WIDE_GAP = r"\S(?:[ \u00a0]{2,}|\u00a0)\S"


def trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.replace_all(rf"^{_BLANK}+|{_BLANK}+$", "")


def squeezed(text: pl.Expr) -> pl.Expr:
    """Trimmed, with each run of spaces as one plain space. Line breaks and tabs stay."""
    return trimmed(text).str.replace_all(r"[ \u00a0]+", " ")
