"""White space and invisible characters around and inside a value."""

import polars as pl

# Zero-width spaces and byte-order marks are not white space to Unicode, but they are to a reader.
_BLANK = r"[\s\x00\u200b\u2060\ufeff]"
_BLANKS = " \t\n\r\v\f\0\x85\xa0\u1680\u2028\u2029\u202f\u205f\u2060\u3000\ufeff" + "".join(
    map(chr, range(0x2000, 0x200C))
)
PADDED = rf"^{_BLANK}|{_BLANK}$"
WIDE_GAP = r"\S(?:[ \u00a0]{2,}|\u00a0)\S"


def trimmed(text: pl.Expr) -> pl.Expr:
    return text.str.strip_chars(_BLANKS)


def squeezed(text: pl.Expr) -> pl.Expr:
    """Trimmed, with each run of spaces as one plain space. Line breaks and tabs stay."""
    return trimmed(text).str.replace_all(r"[ \u00a0]+", " ")
