"""The standardiser for dates, times and time zones."""

import re
from datetime import datetime
from typing import Annotated, Self

import polars as pl
from pydantic import AfterValidator

from pumice.engines.engine import Engine
from pumice.model.table import Table
from pumice.steps.column_step import Conversion
from pumice.steps.locales import LocaleName, in_english
from pumice.values.calendar import SCHEMA, Order, can_show, has_part, read_dates

_CODES = {"yyyy": "%Y", "yy": "%y", "month": "%B", "mmmm": "%B", "mon": "%b", "mmm": "%b", "mm": "%m", "m": "%-m"}
_CODES |= {"dddd": "%A", "ddd": "%a", "dd": "%d", "d": "%-d", "am/pm": "%p", "hh": "%H", "h": "%-H", "ss": "%S"}


def _as_strftime(typed: str) -> str:
    """As in a spreadsheet, mm is minutes after hours or before seconds."""
    words = re.findall(f"(?i){'|'.join(sorted(_CODES, key=len, reverse=True))}|.", typed)
    codes = [_CODES.get(word.lower(), word) for word in words]
    if unknown := [code for code in codes if code.isascii() and code.isalpha() and code not in "TZ"]:
        raise ValueError(f"{unknown[0]!r} is no part of a date; give a format such as DD/MM/YYYY hh:mm or %d/%m/%Y")
    fields = [at for at, code in enumerate(codes) if code.startswith("%")]
    for before, at, after in zip([None, *fields], fields, [*fields[1:], None], strict=False):
        if codes[at] in ("%m", "%-m") and (
            (before is not None and codes[before][-1] == "H") or (after and codes[after] == "%S")
        ):
            codes[at] = "%M"
    return "".join(code.replace("H", "I") if "%p" in codes else code for code in codes)


def _format(given: str) -> str:
    """A strftime format, which may be typed as DD/MM/YYYY."""
    if "%" not in given:
        given = _as_strftime(given)
    try:
        pl.Series([datetime(2000, 1, 1)]).dt.replace_time_zone("UTC").dt.to_string(given)
    except pl.exceptions.PolarsError:
        given = ""
    if "%" not in given:
        raise ValueError("give a format such as DD/MM/YYYY or %d/%m/%Y")
    return given


def _zone(name: str) -> str:
    try:
        pl.Series([datetime(2000, 1, 1)]).dt.replace_time_zone(name)
    except pl.exceptions.PolarsError:
        raise ValueError(f"{name!r} is no time zone; try UTC or Europe/Paris") from None
    return name


def _spelled_offset(minutes: int) -> str:
    return f"{'-' if minutes < 0 else '+'}{abs(minutes) // 60:02}:{abs(minutes) % 60:02}"


_Format = Annotated[str, AfterValidator(_format)]
_Zone = Annotated[str, AfterValidator(_zone)]


class Dates(Conversion):
    name = "dates"
    is_quick = True
    positional = "column", "to"
    to: _Format | None = None  # by default ISO 8601, with the parts that each value has
    given: _Format | None = None  # by default each value's own
    order: Order | None = None  # of 01/02/03
    locale: LocaleName | None = None  # of the names of months
    zone: _Zone | None = None  # of the times that have no offset
    to_zone: _Zone | None = None

    def describe(self) -> str:
        return f"{self.place} write the dates in one format{f', in the zone {self.to_zone}' if self.to_zone else ''}."

    def settled(self, table: Table, engine: Engine) -> Self:
        """The order is the column's, if some dates fit only that one and none only the other."""
        if self.order or self.given:
            return self
        large, small, mark = "(?:1[3-9]|2[0-9]|3[01])", "(?:0?[1-9]|1[0-2])", "[-/. ]"
        signs = {"dmy": (large, small), "mdy": (small, large)}
        start = r"^\s*(?:[A-Za-z]+,? |[0-9:]+(?: ?[AaPp][Mm])?,? )?"
        shown = (
            self.text(table).str.contains(rf"{start}(?:{a}{mark}{b}{mark}[0-9]{{2}})").alias(order)
            for order, (a, b) in signs.items()
        )
        day, month = engine.reduce(table.frame.select(shown), pl.all().any())
        return self if day == month else self.model_copy(update={"order": "dmy" if day else "mdy"})

    def _read(self, text: pl.Series) -> pl.DataFrame:
        text = in_english(text, self.locale) if self.locale else text
        if self.given:
            moments = text.str.to_datetime(self.given, time_unit="us", strict=False, cache=False)
            zoned = getattr(moments.dtype, "time_zone", None) or "%s" in self.given
            moments = moments.dt.replace_time_zone(None)
            moments = moments.set(moments.dt.year() < 1000, None) if "%Y" in self.given else moments
            offset, pattern = pl.lit(0 if zoned else None, pl.Int64), self.given.replace("%s", "%F%T")
            return moments.to_frame("moment").with_columns(offset=offset, pattern=pl.lit(pattern))
        read = read_dates(text, self.order or "dmy")
        if self.order:
            return read
        again = (~read["pattern"].str.contains("^%Y[^%]*%m|%[bB]")).fill_null(text.is_not_null()).arg_true()
        ours, theirs = read[again], read_dates(text.gather(again), "mdy")
        clear = ours["moment"].is_null() | (ours["moment"] == theirs["moment"]).fill_null(True)
        chosen = (
            a.zip_with(ours["moment"].is_not_null(), b).set(~clear, None) for a, b in zip(ours, theirs, strict=True)
        )
        return (
            pl.DataFrame([read[name].clone().scatter(again, new) for name, new in zip(SCHEMA, chosen, strict=True)])
            if len(again)
            else read
        )

    def converted(self, text: pl.Series) -> pl.Series:
        read = self._read(text)
        # Values that were written alike are written alike again.
        if read.height and all(cells.eq_missing(cells[:1]).all() for cells in read.select("pattern", "offset")):
            return self._written(read, read["pattern"][0], read["offset"][0])
        alike = read.with_row_index().partition_by("pattern", "offset", as_dict=True)
        result = pl.Series("value", dtype=pl.String).clear(len(text))
        for (pattern, offset), rows in alike.items():
            result.scatter(rows["index"], self._written(rows, pattern, offset))
        return result

    def _written(self, read: pl.DataFrame, pattern: str | None, offset: int | None) -> pl.Series:
        nothing = pl.Series(dtype=pl.String).clear(read.height)
        if pattern is None or not read.head(1).select(can_show(self.to or "")).item():
            return nothing
        parts = ("year", "month", "day", "time")
        year, month, day, time = read.head(1).select(has_part(pl.col("pattern"), p).alias(p) for p in parts).row(0)
        if month and not year and not self.to:
            return nothing
        clock = "%T%.f" if re.search("%[ST]", pattern) or day else "%H:%M"
        output = self.to or " ".join(filter(None, ["%F" if day else "%Y-%m" * month, clock * time]))
        moment, zone = pl.col("moment"), "" if offset is None else _spelled_offset(offset)
        if time and (self.to_zone or (self.zone and offset is None)):
            if not (year and day and (self.zone or zone)):
                return nothing
            if zone:
                moment = (moment - pl.duration(minutes=offset)).dt.replace_time_zone("UTC")
            else:  # an hour that comes twice, or never, is left
                moment = moment.dt.replace_time_zone(self.zone, ambiguous="null", non_existent="null")
            moment = moment.dt.convert_time_zone(self.to_zone) if self.to_zone else moment
            output += "" if self.to else "%:z"
        elif "%s" in output:
            moment -= pl.duration(minutes=offset or 0)
        elif not zone and re.search("%[:#]*[zZ+]", output):
            return nothing
        else:
            output = (
                re.sub("%:z|%Z", zone, output).replace("%z", zone.replace(":", "")).replace("%+", "%FT%T%.f" + zone)
            )
            output += "" if self.to else zone
        return read.select(moment.dt.to_string(output)).to_series()

    def reason(self, text: pl.Series) -> pl.Series:
        text = in_english(text, self.locale) if self.locale else text
        readable = [read_dates(text, order)["moment"].is_not_null() for order in ("dmy", "mdy")]
        is_read = self._read(text)["moment"].is_not_null()
        unknown = (
            "has no sure time zone; give zone=, or check it against a change of the clocks"
            if self.to_zone or self.zone
            else ""
        )
        how = " in that format" if self.given else f" in the order {self.order}" * bool(self.order)
        reasons = (
            pl.when(is_read)
            .then(pl.lit(unknown or "lacks a part that the format shows"))
            .when(readable[0] & readable[1] & (not self.order and not self.given))
            .then(pl.lit("may have the day or the month first; give order=dmy or order=mdy"))
            .otherwise(pl.lit("is no date" + how))
        )
        return pl.select(reasons).to_series()
