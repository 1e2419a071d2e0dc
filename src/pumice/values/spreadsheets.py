"""What a spreadsheet does to a CSV file's cells when it opens and saves it."""

import polars as pl

from pumice.values.calendar import read_dates
from pumice.values.numbers import read_numbers

_DAY_AND_MONTH = r"^(?:[0-9]{1,2}-[A-Z][a-z]{2}|[A-Z][a-z]{2}-[0-9]{2})$"
_DAY_NUMBER = 25_569  # of 1970-01-01
_OLD, _NEW = pl.col("old"), pl.col("new")


def is_resaved(before: pl.Series, after: pl.Series, is_typed: bool) -> pl.Series:
    """Whether each change is of a kind that a spreadsheet makes unasked. In cells typed as text, it makes none.

    >>> before, after = ["01907", "2024-03-01", "1907", "12 oz"], ["1907", "3/1/2024", "01907", "12"]
    >>> is_resaved(pl.Series(before), pl.Series(after), False).to_list()
    [True, True, False, False]
    """
    pairs = pl.DataFrame({"old": before, "new": after}).with_row_index()
    if is_typed or (changed := pairs.filter(_OLD != _NEW)).is_empty():
        return pl.repeat(False, len(before), eager=True)
    signs = (
        _is_same_number(changed),
        _is_same_moment(changed),
        _OLD.str.to_uppercase().is_in(["TRUE", "FALSE"]) & (_OLD.str.to_uppercase() == _NEW),
        _NEW.str.contains(_DAY_AND_MONTH)
        & ~_OLD.str.contains(_DAY_AND_MONTH)
        & _OLD.str.contains(r"^\w{1,9}[-/ ]?\d{1,4}$"),
        _OLD.str.contains("^[-+=@]") & _NEW.str.contains("^#[A-Z/0]+[?!]?$"),
        # What its code page lacks becomes a question mark.
        _NEW.str.contains("?", literal=True)
        & (_OLD.str.replace_all(r"[^ -~]", "?") == _NEW.str.replace_all(r"[^ -~]", "?")),
    )
    return pairs["index"].is_in(changed.filter(pl.any_horizontal(signs))["index"].implode())


def _is_same_number(changed: pl.DataFrame) -> pl.Expr:
    was, now = (read_numbers(changed[side].str.strip_chars(), ".") for side in ("old", "new"))
    gap = pl.lit((was["number"] / now["number"] - 1).abs().fill_nan(0))
    # It keeps fifteen digits, and saves a number as it shows it.
    is_long = _OLD.str.contains(r"[0-9]{16}|\.[0-9]{9}")
    most = pl.when(_NEW.str.contains(r"E[-+]")).then(1e-2).when(is_long).then(1e-8).otherwise(0)
    # It never adds a leading zero or drops a thousands separator, so a person did.
    is_meant = _NEW.str.contains("^0[0-9]") | (_OLD.str.contains(",") & ~_NEW.str.contains(","))
    return (gap <= most) & pl.lit(was["unit"].eq_missing(now["unit"])) & ~is_meant


def _is_same_moment(changed: pl.DataFrame) -> pl.Expr:
    """A date that becomes ISO is a person's doing, as nearly all spreadsheets write another format."""
    old, new = (
        [read_dates(changed[side], order)["moment"].dt.truncate("1m") for order in ("dmy", "mdy")]
        for side in ("old", "new")
    )
    is_same_date = pl.any_horizontal(pl.lit(a == b) for a, b in zip(old, new, strict=True))
    is_same_date |= pl.any_horizontal(
        pl.lit(each.dt.date().to_physical() + _DAY_NUMBER) == _NEW.cast(pl.Float64, strict=False).floor()
        for each in old
    )
    clocks = [each.str.extract(r"^0?([0-9]{1,2}:[0-9]{2})(?::[0-9.]+)?$") for each in (_OLD, _NEW)]
    return (is_same_date & ~_NEW.str.contains("^[0-9]{4}-")) | (
        (clocks[0] == clocks[1]) & ~_NEW.str.contains("^0[0-9]")
    )
