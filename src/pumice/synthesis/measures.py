"""The operations on numbers and dates. They work on columns, and on one value as on a column of one."""

import operator
from fractions import Fraction
from functools import partial
from typing import Any

import polars as pl

from pumice.synthesis.program import OPERATIONS, Operation
from pumice.values.calendar import Order, read_dates, write_dates
from pumice.values.dates import spelled_out
from pumice.values.numbers import number_values
from pumice.values.numerals import EXACT, Rounding, write_numbers

ARITHMETIC = {
    "plus": operator.add,
    "minus": operator.sub,
    "times": operator.mul,
    "over": operator.truediv,
    "modulo": operator.mod,
}
MOVES = {
    "to the month's last day": lambda moment: moment.dt.month_end(),
    "to the week's Monday": lambda moment: moment.dt.truncate("1w"),
    "to UTC": lambda moment: moment - pl.duration(minutes="offset"),
}


def as_numbers(text: pl.Series) -> pl.Series:
    return number_values(text, ".", None)


def _number(text: pl.Series, scale: str, offset: str, pattern: str, marks: str, rounding: Rounding) -> pl.Series:
    factor = Fraction(scale)
    numbers = as_numbers(text) * float(factor.numerator) / float(factor.denominator) + float(Fraction(offset))
    return write_numbers(numbers, pattern, marks, rounding)


def _number_in_words(text: str, scale: str, offset: str, pattern: str, marks: str, rounding: str) -> str:
    scaled = "" if str(scale) == "1" else f" ÷ {str(scale)[2:]}" if str(scale).startswith("1/") else f" × {scale!s}"
    shifted = "" if str(offset) == "0" else f" - {str(offset)[1:]}" if str(offset)[0] == "-" else f" + {offset!s}"
    shown = str(pattern).translate({ord(","): str(marks)[0], ord("."): str(marks)[1]})
    style = f" to {len(shown)} significant digits" if shown[0] == "@" and "E" not in shown.upper() else f" as {shown}"
    rounded = "" if str(rounding) == "nearest" else f", rounded {'half to ' * (str(rounding) == 'even')}{rounding!s}"
    return f"({text}{scaled}{shifted}{style * (shown != EXACT)}{rounded})"


def _combined(name: str, left: pl.Expr, right: pl.Expr) -> pl.Expr:
    first, second = (side.map_batches(as_numbers, pl.Float64) for side in (left, right))
    result = ARITHMETIC[name](first, second)
    return pl.when(result.is_finite()).then(result)


def _at_least(left: pl.Expr, right: pl.Expr) -> pl.Expr:
    return _combined("minus", left, right) >= 0


def _of_one_row(many: Any, left: str | None, right: str | None) -> str | None:
    return pl.select(many(pl.lit(left, pl.String), pl.lit(right, pl.String)).cast(pl.String)).item()  # type: ignore[no-any-return]


def moved(read: pl.DataFrame, move: str) -> pl.DataFrame:
    """Dates as `read_dates` gives them. `move` is one of MOVES, a span such as `-3h` or `1mo`, or empty."""
    if not move:
        return read
    moment = pl.col("moment")
    return read.with_columns(moment=MOVES[move](moment) if move in MOVES else moment.dt.offset_by(move))


def _date(text: pl.Series, order: Order, move: str, pattern: str) -> pl.Series:
    distinct = text.unique()
    if 2 * len(distinct) < len(text):
        return text.replace_strict(distinct, _date(distinct, order, move, pattern), return_dtype=pl.String)
    return write_dates(moved(read_dates(text, order), move), pattern)


def _date_in_words(text: str, order: str, move: str, pattern: str) -> str:
    how = f", moved {'' if str(move) in MOVES else 'by '}{move!s}" if str(move) else ""
    return f"(the date in {text}{how}, as {spelled_out(str(pattern))})"


OPERATIONS.update(
    {
        name: Operation(f"({{0}} {name} {{1!s}})", partial(_of_one_row, many), many, combines=True)
        for name, many in ({name: partial(_combined, name) for name in ARITHMETIC} | {"is at least": _at_least}).items()
    }
    | {"number": Operation(_number_in_words, many=_number), "date": Operation(_date_in_words, many=_date)}
)
