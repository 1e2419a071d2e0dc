"""Spellings: ways to write a number or a moment that give back the very same text."""

import re
from collections.abc import Iterator
from typing import Literal

import polars as pl
from pydantic import BaseModel, ConfigDict

from pumice.values.calendar import outline, plan_for, read_dates
from pumice.values.dates import paddings

_EPOCHS = range(9 * 10**8, 4 * 10**9)  # seconds: 1998 to 2096
_BILLION = 10**9


class Spelling(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    type: Literal["integer", "hex", "decimal", "float", "boolean", "date", "time", "moment", "epoch"]
    form: str = ""  # a strftime format, or the word for true
    places: int = 0  # after the point
    offset: int | None = None  # the minutes that the format's own text says its clock is ahead of UTC
    power: int = 0  # of an epoch: 3 if it counts milliseconds

    @property
    def is_instant(self) -> bool:
        return self.type in ("date", "time", "moment", "epoch")

    def read(self, text: pl.Expr) -> pl.Expr:
        """Null where a text does not read."""
        if self.type in ("integer", "float"):
            return text.cast(pl.Int64 if self.type == "integer" else pl.Float64, strict=False)
        if self.type == "hex":
            return text.str.strip_prefix("0x").str.to_integer(base=16, strict=False)
        if self.type == "decimal":
            return text.cast(pl.Decimal(18, self.places), strict=False)
        if self.type == "boolean":
            return text == self.form
        if self.type == "date":
            return text.str.to_date(self.form, strict=False)
        if self.type == "time":
            return text.str.to_time(self.form, strict=False)
        if self.type == "epoch":
            return (text.str.replace(".", "", literal=True).cast(pl.Int64, strict=False) * self._nanoseconds).cast(
                pl.Datetime("ns")
            )
        moment = text.str.to_datetime(
            self.form, time_unit="ns" if "9f" in self.form else "us" if "6f" in self.form else "ms", strict=False
        )
        return (
            moment if self.offset is None else (moment - pl.duration(minutes=self.offset)).dt.replace_time_zone("UTC")
        )

    def write(self, value: pl.Expr) -> pl.Expr:
        if self.type == "hex":
            return value.map_batches(_in_hex, pl.String)
        if self.type == "boolean":
            return value.replace_strict(
                {True: self.form, False: {"true": "false", "True": "False"}.get(self.form, "FALSE")}, default=None
            )
        if self.type == "epoch":
            digits = (value.dt.epoch("ns") // self._nanoseconds).cast(pl.String)
            return digits.str.head(-self.places) + "." + digits.str.tail(self.places) if self.places else digits
        if self.offset is not None:
            value = value.dt.replace_time_zone(None) + pl.duration(minutes=self.offset)
        return value.dt.to_string(self.form) if self.is_instant else value.cast(pl.String)

    @property
    def _nanoseconds(self) -> int:
        return int(_BILLION // 10 ** (self.power + self.places))

    def misfits(self, text: pl.Expr) -> pl.Expr:
        return self.write(self.read(text)).ne_missing(text)

    def respelled(self, text: pl.Expr, other: Spelling, shift: int) -> pl.Expr:
        """Text of this spelling in another one, whose clock is `shift` minutes ahead."""
        value = self.read(text)
        if not self.is_instant:
            return other.write(
                value.cast(pl.Decimal(18, other.places), strict=False) if other.type == "decimal" else value
            )
        moved = value.dt.replace_time_zone(None) + pl.duration(minutes=shift)
        return other.write(moved if other.offset is None else moved.dt.replace_time_zone("UTC"))


def _in_hex(numbers: pl.Series) -> pl.Series:
    distinct = numbers.drop_nulls().unique()
    return numbers.replace_strict(
        distinct, pl.Series(list(map(hex, distinct)), dtype=pl.String), default=None, return_dtype=pl.String
    )


def _guesses(text: str) -> Iterator[Spelling]:
    whole, point, part = text.removeprefix("-").partition(".")
    if text in ("true", "false", "True", "False", "TRUE", "FALSE"):
        yield Spelling(type="boolean", form="true" if text.islower() else "TRUE" if text.isupper() else "True")
    elif whole.isdecimal() and not point:
        yield Spelling(type="integer")
    elif whole.isdecimal() and re.fullmatch("[0-9]+(?:e-?[0-9]+)?", part):
        yield from [Spelling(type="decimal", places=len(part))] * (len(part) <= 9)
        yield Spelling(type="float")
    elif text.startswith("0x"):
        yield Spelling(type="hex")
    else:
        yield from _moment_guesses(text)


def _moment_guesses(text: str) -> Iterator[Spelling]:
    for order in "dmy", "mdy":
        if not (plan := plan_for(outline(text), order)) or (plan.zone and plan.zone[1] != len(text)):
            continue
        zone, digits = text[plan.zone[0] :] if plan.zone else "", re.search(r":\d\d\.(\d+)", text)
        form = plan.patterns[0].replace("%.f", f"%.{len(digits[1])}f" if digits else "") + zone
        has_time, has_date = "%M" in form, "%Y" in form and "%d" in form
        is_clock = has_time and not re.search("%[dmbByY]", form) and not zone
        if re.search(r"%\.[^369]f|%\.\d\d", form) or not (has_date or is_clock):  # Polars writes 3, 6 or 9 places
            continue
        offset = read_dates(pl.Series([text]), order)["offset"].item()
        for each in dict.fromkeys([form.replace("%B", "%b"), *paddings(form)]):
            yield Spelling(type="time" if not has_date else "moment" if has_time else "date", form=each, offset=offset)


def spelling_of(cells: pl.Series) -> Spelling | None:
    """The one that gives back every cell. None if there is none, or if dates could have day or month first."""
    if (filled := cells.drop_nulls().alias("value")).is_empty() or len(filled[0]) > 40:
        return None
    fitting = list(dict.fromkeys(_guesses(filled[0])))
    for part in filled.head(50), filled.unique() if fitting else filled:
        fitting = [each for each in fitting if not part.to_frame().select(each.misfits(pl.col("value")).any()).item()]
    orders = {re.sub("[^dm]", "", "".join(re.findall("%-?[dm]", each.form))) for each in fitting}
    return fitting[0] if len(orders) == 1 else None


def as_epoch(spelling: Spelling, cells: pl.Series) -> Spelling | None:
    """The spelling of numbers that look like Unix times, as instants."""
    if spelling.type not in ("integer", "decimal"):
        return None
    ends = cells.cast(pl.Float64).drop_nulls().sort().gather([0, -1])
    for power in 0, 3, 6, 9:
        if power + spelling.places <= 9 and all(int(end / 10**power) in _EPOCHS for end in ends):
            return Spelling(type="epoch", places=spelling.places, power=power)
    return None
