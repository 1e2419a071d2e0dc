"""When a log's records happened, in UTC: which columns say so, and what has to be assumed to read them."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Self
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import polars as pl

from pumice.model.errors import InputError
from pumice.model.table import cells_of, require_columns
from pumice.values.calendar import read_dates
from pumice.values.types import name_words

_EPOCH = r"^[1-3][0-9]{9}(?:[0-9]{3}){0,3}(?:\.[0-9]+)?$"
_OFFSET = r"^[-+][0-9]{2}:?[0-9]{2}$"
_DAY_FIRST = r"^(?:1[3-9]|2[0-9]|3[01])[/.-][0-9]{1,2}[/.-][0-9]{4}|^[0-9]{2}\.[0-9]{2}\."
_UNCLEAR = r"^(?:0?[1-9]|1[0-2])[/-](?:0?[1-9]|1[0-2])[/-][0-9]{4}"
_CLOCK, _YEAR = r"[0-9]:[0-9]{2}", r"(?:^|[^0-9.])[0-9]{4}"
_TIME_WORDS = {"time", "timestamp", "ts", "datetime", "date", "epoch", "eventtime", "rt"}
# Of when something else happened, or of when the record arrived.
_OTHER_WORDS = {"creation", "previous", "start", "end", "last", "first", "received", "ingested", "before", "after"}
_DISORDER = timedelta(days=2)  # by which records may be out of order, or in another zone
TIME = pl.Datetime("us", "UTC")


@dataclass(frozen=True)
class Wishes:
    columns: tuple[str, ...] = ()
    zone: str | None = None
    year: int | None = None

    def __post_init__(self) -> None:
        if self.year is not None and not 1970 <= self.year <= 2200:
            raise InputError(f"--year is {self.year}. Give the year of each file's first record, such as 2024.")
        try:
            self.zone and not pl.Series([self.zone]).str.contains(_OFFSET).item() and ZoneInfo(self.zone)
        except ZoneInfoNotFoundError, ValueError, OSError:
            raise InputError(
                f"There is no time zone {self.zone!r}. Give one like Europe/Lisbon, UTC or +02:00."
            ) from None


@dataclass(frozen=True)
class Clock:
    columns: tuple[str, ...]  # joined by spaces, they give the time
    others: tuple[str, ...] = ()  # that hold times too

    @classmethod
    def choose(cls, rows: pl.DataFrame, wishes: Wishes) -> Self:
        """The one that most records have; then one that is about the event, and that knows its zone."""
        if wishes.columns:
            require_columns(wishes.columns, rows.columns, "--time")
            return cls(wishes.columns)
        ranked: list[tuple[tuple[float, ...], tuple[str, ...]]] = []
        small = {name.lower(): name for name in rows.columns}
        zone = [
            small[each]
            for each in ("tz", "timezone")
            if each in small and rows[small[each]].str.contains(_OFFSET).all()
        ]
        split = [(small["date"], small["time"], *zone[:1])] if {"date", "time"} <= small.keys() else []
        for names in [*((name,) for name in rows.columns), *split]:
            text, words = cls(names).text(rows), name_words(" ".join(names))
            is_named = bool(words & _TIME_WORDS)
            looks = text.str.contains(rf"^.{{5,30}}{_CLOCK}.{{0,25}}$") | (text.str.contains(_EPOCH) & is_named)
            if looks.any() and (read := _read(text.filter(looks)))["moment"].count():
                has_zone = read["offset"].count() > 0 or "utc" in words
                share = round(read["moment"].count() / rows.height, 1)
                ranked.append(((share, not words & _OTHER_WORDS, has_zone, is_named, -len(ranked)), names))
        best, *others = [names for _, names in sorted(ranked, reverse=True)] or [()]
        return cls(best, tuple(" and ".join(each) for each in others))

    def text(self, rows: pl.DataFrame) -> pl.Series:
        if not self.columns or any(rows.get_column(name, default=None) is None for name in self.columns):
            return pl.Series(dtype=pl.String).clear(rows.height)
        parts = (pl.lit(cells_of(rows, name)).cast(pl.String) for name in self.columns)
        return pl.select(value=pl.concat_str(parts, separator=" ")).to_series()

    def times(
        self, text: pl.Series, context: pl.Series, wishes: Wishes, modified: datetime, is_utc: bool
    ) -> tuple[pl.Series, list[str]]:
        """The times of some records, and sentences on how they came about.

        `context` has the `telling` texts of the whole log. `is_utc` if the format says so.
        """
        said = [f"times are from {' and '.join(self.columns)}"] if self.columns else []
        said += [f"not from {', '.join(self.others[:4])}"] * bool(self.others)
        values = pl.concat([context, text]).drop_nulls().unique(maintain_order=True)
        read = _read(values)
        if len(values) and values.str.contains(_UNCLEAR).all():
            readings = {"month": read, "day": _read(values, is_day_first=True)}
            lasts = {name: each["moment"].head(len(context)).drop_nulls().tail(1) for name, each in readings.items()}
            first = min(lasts, key=lambda name: (lasts[name] - modified.replace(tzinfo=None)).abs().to_list())
            read = readings[first]
            said.append(f"the {first} comes first, assumed from the file's date")
        if (lacks_year := ~read["pattern"].str.contains("%[YyFs]").fill_null(True)).any():
            dated = _with_years(values.filter(lacks_year), wishes.year, modified)
            read = read.with_columns(read["moment"].scatter(lacks_year.arg_true(), dated))
            how = "as given" if wishes.year else "assumed from the file's date"
            said.append(f"the year is {dated.dt.year()[0]}, {how}")
        is_utc = is_utc or "utc" in name_words(" ".join(self.columns))
        zone = "UTC" if is_utc else wishes.zone or "UTC"
        if read["offset"].count() < read["moment"].count() and not is_utc:
            said.append(f"the zone is {zone}, {'as given' if wishes.zone else 'assumed'}")
        moment = pl.col("moment")
        stated = (moment - pl.duration(minutes="offset")).dt.replace_time_zone("UTC")
        utc = read.select(pl.coalesce(stated, _in_zone(moment, zone)).cast(TIME)).to_series()
        return text.replace_strict(values, utc, default=None, return_dtype=TIME), said


def telling(text: pl.Series) -> pl.Series:
    """The few texts that settle how all the others are read, in their order."""
    text = text.drop_nulls()
    dated = text.str.contains(_CLOCK)
    signs = dated, dated & ~text.str.contains(_YEAR), text.str.contains(_DAY_FIRST), ~text.str.contains(_UNCLEAR)
    places = pl.concat([*(each.arg_true().head(1) for each in signs), text.is_not_null().arg_true().tail(1)])
    # By way of a list, since a part of a Series keeps all its text in memory.
    return pl.Series("value", list(dict.fromkeys([*text.head(1), *text.gather(places.sort())])), pl.String)


def _read(text: pl.Series, is_day_first: bool = False) -> pl.DataFrame:
    """The `moment`, `offset` and `pattern` of each text. An epoch has ten digits of seconds, and then the fraction."""
    is_epoch = text.str.contains(_EPOCH)
    micros = text.filter(is_epoch).str.replace(".", "", literal=True).str.pad_end(16, "0").str.head(16).cast(pl.Int64)
    read = read_dates(text.set(is_epoch, None), "mdy").select(
        pl.col("moment").cast(pl.Datetime("us")), "offset", "pattern"
    )
    if is_day_first or text.str.contains(_DAY_FIRST).any():
        read = read_dates(text.set(is_epoch, None), "dmy").select(read.columns).cast(read.schema)
    at = is_epoch.arg_true()
    return read.with_columns(
        read["moment"].scatter(at, micros.cast(pl.Datetime("us"))),
        read["offset"].scatter(at, 0),
        read["pattern"].scatter(at, "%s"),
    )


def _with_years(text: pl.Series, year: int | None, modified: datetime) -> pl.Series:
    """A record is no later than its file. Or the first is in the given year, and the others run on from it."""
    years = (year - 1, year, year + 1) if year else (modified.year + 1, modified.year, modified.year - 1)
    readings = [read_dates(f"{each} " + text, "mdy")["moment"] for each in years]
    if year:
        fits = [each >= readings[1].drop_nulls().head(1) - _DISORDER for each in readings]
    else:
        fits = [each <= modified.replace(tzinfo=None) + _DISORDER for each in readings]
    return pl.select(pl.coalesce(pl.when(fit).then(each) for fit, each in zip(fits, readings, strict=True))).to_series()


def _in_zone(moment: pl.Expr, zone: str) -> pl.Expr:
    if zone[0] not in "+-":
        return moment.dt.replace_time_zone(zone, ambiguous="earliest", non_existent="null").dt.convert_time_zone("UTC")
    return (moment - timedelta(hours=int(zone[:3]), minutes=int(zone[0] + zone[-2:]))).dt.replace_time_zone("UTC")
