"""Writing numbers to a pattern, as in ICU: `#,##0.00`, `0.###`, `000`, `0.00E+00`, and `@##` for significant digits."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

Rounding = Literal["nearest", "even", "down", "up"]
EXACT = "@#############"  # fourteen digits: the rest of a float that has been through some arithmetic is noise
_PATTERN = re.compile(r"(?P<group>#,##)?(?:(?P<whole>0+)(?:\.(?P<part>0*#*))?|(?P<digits>@+#*))(?P<power>[eE]\+?0+)?")
_NUDGE = 2.0**-50  # 23.45 is stored a hair below itself, and must still round up
_MOST = 1e15  # a float holds fifteen digits exactly


@dataclass(frozen=True)
class _Style:
    grouped: bool
    width: int
    significant: bool
    least: int  # digits after the mark, or significant ones
    most: int
    power: str

    @classmethod
    @lru_cache(256)
    def of(cls, pattern: str) -> Self:
        if not (found := _PATTERN.fullmatch(pattern)):
            raise ValueError(f"{pattern!r} is no number format; try 0.00, #,##0.## or @@@")
        digits = found["digits"] or found["part"] or ""
        sure = len(digits.rstrip("#"))
        return cls(
            bool(found["group"]), len(found["whole"] or "0"), "@" in digits, sure, len(digits), found["power"] or ""
        )


def check_pattern(pattern: str) -> str:
    _Style.of(pattern)
    return pattern


def _rounded(sizes: NDArray[np.float64], rounding: Rounding) -> NDArray[np.float64]:
    if rounding == "up":
        return np.ceil(sizes * (1 - _NUDGE))
    if rounding == "down":
        return np.floor(sizes * (1 + _NUDGE))
    above = np.floor(sizes * (1 + _NUDGE) + 0.5)
    tied = above != np.floor(sizes * (1 - _NUDGE) + 0.5)
    return np.where(tied & (above % 2 == 1), above - 1, above) if rounding == "even" else above


def _shifted(sizes: NDArray[np.float64], places: NDArray[np.int64]) -> NDArray[np.float64]:
    return np.where(places >= 0, sizes * 10.0 ** np.abs(places), sizes / 10.0 ** np.abs(places))


def write_numbers(numbers: pl.Series, pattern: str, marks: str = ",.", rounding: Rounding = "nearest") -> pl.Series:
    """`marks` are the one between thousands and the decimal one. Null where a float cannot give the digits asked for.

    >>> write_numbers(pl.Series([1234.565, -0.5, None]), "#,##0.00", ".,").to_list()
    ['1.234,57', '-0,50', None]
    """
    style, values = _Style.of(pattern), numbers.cast(pl.Float64).to_numpy()
    known = np.isfinite(values) & (np.abs(values) < (_MOST / 10 if pattern.endswith(EXACT) else 1e100))
    sizes = np.where(known & (np.abs(values) > 1e-100), np.abs(values), 0.0)
    places, power = np.full(len(sizes), style.most), np.zeros(len(sizes), np.int64)
    if style.significant or style.power:
        count = style.most + (not style.significant)
        lead = np.floor(np.log10(np.where(sizes > 0, sizes, 1.0))).astype(np.int64)
        lead += _rounded(_shifted(sizes, count - 1 - lead), rounding) >= 10.0**count  # 9.99 may round to 10
        power = lead if style.power else power
        places = count - 1 - lead + power
    units = _rounded(_shifted(sizes, places - power), rounding) * 10.0 ** np.maximum(-places, 0)
    known &= units < _MOST
    frame = pl.DataFrame(
        {
            "digits": pl.Series(np.where(known, units, 0).astype(np.int64)),
            "places": np.maximum(places, 0),
            "spare": np.maximum(places - (style.most - style.least), 0),
            "negative": (values < 0) & (units > 0),
            "power": power,
            "known": known,
        }
    )
    return frame.select(pl.when("known").then(_spelled(style, marks)).alias(numbers.name)).to_series()


def _spelled(style: _Style, marks: str) -> pl.Expr:
    places = pl.col("places")
    digits = pl.col("digits").cast(pl.String).str.zfill(places + style.width)
    whole, part = digits.str.head(digits.str.len_bytes().cast(pl.Int64) - places), digits.str.tail(places)
    if style.least < style.most:
        part = part.str.strip_chars_end("0")
        part = part.str.pad_end(pl.col("spare"), "0") if style.least > style.significant else part
    if style.grouped:
        whole = grouped(whole, marks[0])
    pieces = [pl.when("negative").then(pl.lit("-")), whole, pl.when(part != "").then(marks[1] + part)]
    if style.power:
        sign = pl.when(pl.col("power") < 0).then(pl.lit("-")).otherwise(pl.lit("+" * ("+" in style.power)))
        pieces += [
            pl.lit(style.power[0]),
            sign,
            pl.col("power").abs().cast(pl.String).str.zfill(style.power.count("0")),
        ]
    return pl.concat_str(pieces, ignore_nulls=True)


def grouped(count: pl.Expr, mark: str = ",") -> pl.Expr:
    """A count with a mark between its thousands."""
    backwards = count.cast(pl.String).str.reverse().str.replace_all("([0-9]{3})", "${1}" + mark)
    return backwards.str.strip_suffix(mark).str.reverse()
