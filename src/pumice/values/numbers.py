"""Numbers as people write them: with either decimal mark, grouped thousands, a currency or a unit."""

from functools import cache
from typing import Literal

import polars as pl

DecimalMark = Literal[".", ","]
_FULL_WIDTH = {chr(ord(char) + 0xFEE0): char for char in "0123456789.,+-%"}
_CURRENCY = r"[A-Z]{0,2}\p{Sc}|(?:USD|EUR|GBP|CHF|JPY|CNY|CAD|AUD|INR|SEK|NOK|DKK|PLN|BRL) "
_UNIT = r"\p{Sc}|[%‰]|[A-Za-zµ°℃][A-Za-z/²³]{0,11}\.?"


@cache
def _pattern(mark: DecimalMark) -> str:
    group = "[{} \u00a0\u202f\u2009'’]".format("," if mark == "." else ".")
    # Indian grouping puts two digits in all but the last group.
    whole = rf"[1-9][0-9]{{0,2}}(?:{group}[0-9]{{3}})+|[1-9][0-9]?(?:,[0-9]{{2}})+,[0-9]{{3}}|[0-9]+"
    return (
        rf"^(?P<open>\()?(?P<sign>[-−+])?(?P<currency>{_CURRENCY})?\s?(?P<late_sign>[-−])?"
        rf"(?P<whole>{whole})?(?:[{mark}](?P<fraction>[0-9]+))?(?P<exponent>[eE][+-]?[0-9]+)?"
        rf"\s?(?P<unit>{_UNIT})?(?P<close>\))?$"
    )


def read_numbers(text: pl.Series, mark: DecimalMark) -> pl.DataFrame:
    """For each text its `number` (null if it is none), its `plain` spelling, and its `unit` or currency as written.

    >>> read_numbers(pl.Series(["1.234,50 €", "(7)", "tea"]), ",").rows()
    [(1234.5, '1234.50', '€'), (-7.0, '-7', None), (None, None, None)]
    """
    part = pl.col
    negative = part("sign").is_in(["-", "−"]) | part("late_sign").is_not_null() | part("open").is_not_null()
    plain = pl.concat_str(
        pl.when(negative).then(pl.lit("-")),
        part("whole").str.replace_all("[^0-9]", ""),
        "." + part("fraction"),
        "exponent",
        ignore_nulls=True,
    )
    whole_thing = pl.coalesce("whole", "fraction").is_not_null() & (part("open").is_null() == part("close").is_null())
    whole_thing &= part("currency").is_null() | part("unit").str.contains("^[A-Z]{3}$").fill_null(True)  # not $5k
    parts = text.str.replace_many(_FULL_WIDTH).str.extract_groups(_pattern(mark)).struct.unnest()
    spelled = parts.select(
        plain=pl.when(whole_thing).then(plain),
        unit=pl.when(whole_thing).then(pl.coalesce(part("currency").str.strip_chars(), "unit")),
    )
    return spelled.select(part("plain").cast(pl.Float64, strict=False).alias("number"), "plain", "unit")


def unit_key(unit: pl.Expr) -> pl.Expr:
    """What the spellings of one unit share: `Kg`, `kg.` and `kgs`."""
    bare = unit.str.strip_suffix(".").str.to_lowercase()
    return pl.when(bare.str.len_chars() > 2).then(bare.str.strip_suffix("s")).otherwise(bare)


def number_values(text: pl.Series, mark: DecimalMark, unit: str | None) -> pl.Series:
    """The finite numbers that are bare or in `unit`, a unit key; null for the rest."""
    numbers = text.cast(pl.Float64, strict=False)
    if mark == ",":
        numbers = numbers.set(text.str.contains(".", literal=True), None)
    dressed = (numbers.is_null() & text.is_not_null()).arg_true()  # only these need the slow pattern
    if len(dressed):
        in_unit = pl.col("unit").is_null() | (unit_key(pl.col("unit")) == pl.lit(unit, pl.String))
        read = read_numbers(text.gather(dressed), mark).select(pl.when(in_unit).then("number"))
        numbers = numbers.scatter(dressed, read.to_series())
    return numbers.set(~numbers.is_finite(), None)
