"""What a spreadsheet does to a CSV file's cells when it opens and saves it."""

import polars as pl

from pumice.values.calendar import read_dates

_NUMBER = r"^\s*[-+$€£]?[0-9][0-9,]*(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?%?\s*$"
_DAY_AND_MONTH = r"^(?:[0-9]{1,2}-[A-Z][a-z]{2}|[A-Z][a-z]{2}-[0-9]{2})$"


def is_resaved(before: pl.Series, after: pl.Series, is_typed: bool) -> pl.Series:
    """Whether each change is of a kind that a spreadsheet makes unasked. In cells typed as text, it makes none.

    >>> before, after = ["01907", "2024-03-01", "1907", "12 oz"], ["1907", "3/1/2024", "01907", "12"]
    >>> is_resaved(pl.Series(before), pl.Series(after), False).to_list()
    [True, True, False, False]
    """
    pairs = pl.DataFrame({"old": before, "new": after}).with_row_index()
    if is_typed or (changed := pairs.filter(pl.col("old") != pl.col("new"))).is_empty():
        return pl.repeat(False, len(before), eager=True)
    old, new = pl.col("old"), pl.col("new")
    was, now = (each.str.strip_chars().cast(pl.Float64, strict=False) for each in (old, new))
    is_shorter = (was == now) & (new.str.len_chars() < old.str.len_chars())
    # It keeps fifteen digits, and saves a long number as it shows it.
    is_rounded = (old.str.len_chars() > 11) & (
        (was / now - 1).abs() < pl.when(new.str.contains("E")).then(1e-2).otherwise(1e-8)
    )
    is_number = old.str.contains(_NUMBER) & (is_shorter | is_rounded)
    is_truth = old.str.to_uppercase().is_in(["TRUE", "FALSE"]) & (new == old.str.to_uppercase())
    became_date = (
        new.str.contains(_DAY_AND_MONTH)
        & old.str.contains(r"^[A-Za-z0-9]{1,9}[-/ ]?[0-9]{1,4}$")
        & ~old.str.contains(_DAY_AND_MONTH)
    )
    moments = [
        [read_dates(changed[side], order)["moment"].dt.truncate("1m") for order in ("dmy", "mdy")]
        for side in ("old", "new")
    ]
    is_same_date = pl.any_horizontal(pl.lit(a == b) for a, b in zip(*moments, strict=True)) & new.str.contains(
        "^[0-9]{1,2}[/.][0-9]{1,2}[/.]"
    )
    is_error = old.str.contains("^[-+=@]") & new.str.contains("^#[A-Z/0]+[?!]?$")
    found = changed.filter((is_number | is_truth | became_date | is_same_date | is_error).fill_null(False))["index"]
    return pairs["index"].is_in(found.implode())
