"""A text in its plainest form, and as tokens: its words, or its overlapping runs of letters (q-grams)."""

import polars as pl

GRAM_LETTERS = 120  # of a text, that are made into grams; each costs a row


def plain_text(cells: pl.Series) -> pl.Series:
    """Small letters and digits, with single spaces between words. Null if there are none."""
    text = pl.col("value").str.to_lowercase()
    if cells.str.contains(r"[^\x00-\x7f]").any():
        text = text.str.normalize("NFKD").str.replace_all(r"(\p{Latin})\p{Mn}+", "${1}")
    # Only what changes is matched: most texts have nothing but letters, digits and single spaces.
    words = text.str.replace_all(r"[^\pL\pM\pN]{2,}|[^\pL\pM\pN ]", " ").str.strip_chars()
    return cells.to_frame("value").select(pl.when(words != "").then(words)).to_series()


def words_of(text: pl.Series) -> pl.DataFrame:
    """`row` and `token`."""
    return text.str.split(" ").to_frame("token").with_row_index("row").explode("token").drop_nulls()


def grams_of(text: pl.Series, size: int = 3, longest: int = GRAM_LETTERS) -> pl.DataFrame:
    """Spaces are left out, since a code is written now with a gap and now without."""
    rows = (
        text.str.replace_all(" ", "", literal=True)
        .str.head(longest)
        .to_frame("token")
        .with_row_index("row")
        .drop_nulls()
    )
    places = pl.int_ranges((pl.col("token").str.len_chars().cast(pl.Int32) - size + 1).clip(1), dtype=pl.Int32)
    return rows.with_columns(at=places).explode("at").select("row", pl.col("token").str.slice(pl.col("at"), size))
