"""Text that was decoded in the wrong encoding and saved again, such as KÃ¶ln."""

import polars as pl

# A UTF-8 sequence read a byte at a time leaves two characters beyond ASCII in a row, or Ã and a flattened space.
_SUSPECT = r"[^\x00-\x7f]{2}|[ÃÂ] |[\x80-\x9f]"
# Beyond the scripts of the one-byte encodings, text cannot have come from such a misreading.
_MULTIBYTE_SCRIPT = r"[\u0900-\u1fff\u2e80-\ufaff]"


def mended(text: pl.Series) -> pl.Series:
    """The same texts with any mojibake undone, by ftfy. It is slow, so it sees each suspect once."""
    if text.is_empty():
        return text
    text = text.alias("value")  # Polars would take some names for patterns
    suspects = text.filter(text.str.contains(_SUSPECT))
    suspects = suspects.filter(~suspects.str.contains(_MULTIBYTE_SCRIPT)).unique()
    if suspects.is_empty():
        return text
    import ftfy

    # Giving up lost bytes for U+FFFD would hide damage, not mend it.
    config = ftfy.TextFixerConfig(replace_lossy_sequences=False, explain=False)
    return text.replace(suspects, [ftfy.fix_encoding(value, config) for value in suspects])
