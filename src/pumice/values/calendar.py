"""Dates and times in whatever way each is written, for when the user has said that they are dates.

Values that differ only in their digits are written alike, so a format is worked out once for each such outline.
"""

import re
from functools import lru_cache
from typing import Literal, NamedTuple

import polars as pl

from pumice.values.dates import read_moments
from pumice.values.domains import escaped

Order = Literal["dmy", "mdy", "ymd"]
MONTHS = (
    *("january", "february", "march", "april", "may", "june", "july", "august"),
    *("september", "october", "november", "december"),
)
_WEEKDAYS = "monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"
_FILLERS = {"st", "nd", "rd", "th", "of", "at", "on", "the", "t", "tues", "weds", "thur", "thurs"}
# Those of RFC 5322, and Central Europe's. Most other abbreviations name several zones.
_ZONE_HOURS = {"z": 0, "utc": 0, "gmt": 0, "est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6}
_ZONE_HOURS |= {"pst": -8, "pdt": -7, "cet": 1, "cest": 2}
_CLOCK = re.compile(
    r"(?<!9)(?P<clock>(?<!999:)99?:99(?::99)?(?!9|:9)|(?<=9999:)99:99:99|(?<=9{8}T)9999(?:99)?|99?(?= ?[ap]\.?m\b))"
    r"(?P<part>\.9+(?![./-]9)|\.9+(?=-99:?99)|(?<=:99:99),999(?!9))?(?P<half> ?[ap]\.?m\b\.?)?"
    rf"(?P<zone> ?(?:(?:utc|gmt)?[+-]99(?::?99)?(?![9/-])|(?:{'|'.join(_ZONE_HOURS)})\b))?",
    re.IGNORECASE,
)
_LONGEST = 64
_NEEDS = {"year": "YyCGgFDxcs+vUWVjaAuw", "month": "mbBhqFDxcs+vUWVjaAuw", "day": "deFDxcs+vUWVjaAuw"}
SCHEMA = pl.Schema({"moment": pl.Datetime("us"), "offset": pl.Int64(), "pattern": pl.String()})


class _Plan(NamedTuple):
    patterns: tuple[str, ...]  # the first that reads a value is right
    zone: tuple[int, int] | None  # where it starts and ends


def outline(text: str) -> str:
    return re.sub("[0-8]", "9", text)


@lru_cache(4096)
def plan_for(written: str, order: Order) -> _Plan | None:
    """How to read the values of one outline.

    >>> plan_for("9:99 PM, Mon, Aug 99th 9999", "dmy").patterns
    ('%I:%M %p, Mon, %b %dth %Y',)
    """
    if len(written) > _LONGEST or "%" in written or "\0" in written:
        return None
    time, zone = "", None
    if clock := _CLOCK.search(written):
        joint = ":" * (":" in clock["clock"])
        fields = ["%I" if clock["half"] else "%H", "%M", "%S"][: (clock["clock"].count("9") + 1) // 2]
        part = {".": "%.f", ",": ",%3f", "": ""}[(clock["part"] or "")[:1]]
        time = joint.join(fields) + part + ((clock["half"] and " " * clock["half"].startswith(" ") + "%p") or "")
        zone = clock.span("zone") if clock["zone"] else None
        written = written[: clock.start()] + "\0" + written[clock.end() :]
    pieces = re.findall(r"9+|[^\W\d_]+|.", written, re.DOTALL)
    widths, has_month = [len(piece) for piece in pieces if piece[0] == "9"], False
    for at, piece in enumerate(pieces):
        word = piece.lower()
        if not has_month and (word in MONTHS or word == "sept" or word in (month[:3] for month in MONTHS)):
            pieces[at], has_month = "%b" + piece[3:] if word not in MONTHS else "%B", True
        elif piece.isalnum() and piece[0] != "9":
            if word not in _FILLERS and not any(word in (day, day[:3]) for day in _WEEKDAYS):
                return None
        elif piece not in "\0 ,-/.:_[]'" and piece[0] != "9":
            return None
    text = "".join(pieces)
    layouts = _date_fields(widths, has_month, order, "." in text) if widths or has_month else [[]] * bool(clock)
    patterns = [re.sub("9+", "{}", text).format(*fields).replace("\0", time) for fields in layouts]
    return _Plan(tuple(patterns), zone) if patterns else None


def _date_fields(widths: list[int], has_month: bool, order: Order, dotted: bool) -> list[list[str]]:
    """What the runs of digits may stand for."""
    short = [width <= 2 for width in widths]
    if has_month:
        if widths in ([2, 2], [1, 2]):
            return [["%y", "%d"] if order == "ymd" else ["%d", "%y"]]
        fits = widths and short.count(True) <= 1 and widths.count(4) <= 1 and all(w in (1, 2, 4) for w in widths)
        return [["%d" if is_short else "%Y" for is_short in short]] if fits else []
    ordered = {"dmy": ["%d", "%m", "%Y"], "mdy": ["%m", "%d", "%Y"], "ymd": ["%Y", "%m", "%d"]}[order]
    if widths == [8]:
        return [["%Y%m%d"], ["".join(ordered)]]
    if widths == [14]:
        return [["%Y%m%d%H%M%S"]]
    if widths[:1] == [4] and len(widths) > 1 and short[1:] in ([True], [True, True]):
        return [["%Y", "%m", "%d"][: len(widths)]] if len(widths) > 2 or not dotted else []
    if widths[-1:] == [4] and short[:-1] == [True] and not dotted:
        return [["%m", "%Y"]]
    if widths[-1:] == [4] and short[:-1] == [True, True]:
        return [ordered] if order != "ymd" else []
    if short == [True] * 3 and widths[ordered.index("%Y")] == 2:
        return [[field.replace("Y", "y") for field in ordered]]
    return []


def read_dates(text: pl.Series, order: Order) -> pl.DataFrame:
    """For each text the `moment` on its own clock, that clock's `offset` in minutes if it has one, and its `pattern`.

    >>> read_dates(pl.Series(["3rd Sept 2024, 9pm EDT"]), "mdy").row(0)[:2]
    (datetime.datetime(2024, 9, 3, 21, 0), -240)
    """
    cells = text.str.strip_chars().to_frame("text").with_row_index()
    for first in map(outline, cells["text"].drop_nulls().head(1)):  # one outline is the usual case
        if cells["text"].str.contains("^" + escaped(first).replace("9", "[0-9]") + "$").all():
            return _read_alike(cells["text"], plan_for(first, order))
    outlines = cells["text"].str.replace_many(list("012345678"), ["9"] * 9)
    plans = {written: plan for written in outlines.unique().drop_nulls() if (plan := plan_for(written, order))}
    distinct = list(dict.fromkeys(plans.values()))
    numbers = {written: distinct.index(plan) for written, plan in plans.items()}
    cells = cells.with_columns(plan=outlines.replace_strict(numbers, default=None, return_dtype=pl.Int64))
    parts = [
        _read_alike(alike["text"], None if number is None else distinct[number]).with_columns(alike["index"])
        for (number,), alike in cells.partition_by("plan", as_dict=True).items()
    ]
    if not parts:
        return SCHEMA.to_frame()
    return (parts[0] if len(parts) == 1 else pl.concat(parts).sort("index")).drop("index")


def _read_alike(text: pl.Series, plan: _Plan | None) -> pl.DataFrame:
    read = SCHEMA.to_frame().clear(len(text))
    if plan is None:
        return read
    if plan.zone:
        start, end = plan.zone
        zones = text.str.slice(start, end - start)
        offsets = {zone: _minutes(zone) for zone in zones.unique()}
        read = read.with_columns(offset=zones.replace_strict(offsets, return_dtype=pl.Int64))
        text = text.str.head(start) + text.str.slice(end)
    for pattern in plan.patterns:
        moments = _read_partial(text, pattern)
        if not read["moment"].count() and not moments.has_nulls():
            return read.with_columns(moment=moments, pattern=pl.lit(pattern))
        read = read.with_columns(
            moment=pl.coalesce("moment", pl.lit(moments)),
            pattern=pl.when(pl.col("moment").is_null() & moments.is_not_null())
            .then(pl.lit(pattern))
            .otherwise("pattern"),
        )
    return read


def _read_partial(text: pl.Series, pattern: str) -> pl.Series:
    """The parts that the pattern lacks are stood in for, by a leap year. `write_dates` never shows them."""
    stand_ins = {"[Yy]": ("%Y", "2000"), "[mbB]": ("%m", "01"), "d": ("%d", "01")}
    stand_ins |= {"M": ("%M", "00")} if "%I" in pattern else {}
    for codes, (code, value) in stand_ins.items():
        if not re.search("%" + codes, pattern):
            text, pattern = text + f"|{value}", f"{pattern}|{code}"
    return read_moments(text, pattern)


def _minutes(zone: str) -> int:
    zone = zone.strip().lower()
    if not (digits := re.sub("[^0-9]", "", zone)):
        return 60 * _ZONE_HOURS[zone]
    return (-1 if "-" in zone else 1) * (60 * int(digits[:2]) + int(digits[2:] or 0))


def has_part(pattern: pl.Expr, part: str) -> pl.Expr:
    return pattern.str.contains({"year": "%[YyF]", "month": "%[mbBF]", "day": "%-?[deF]", "time": "%-?[HIT]"}[part])


def can_show(output: str) -> pl.Expr:
    """Whether a value read by `pattern` has all that the format `output` shows. A time of day may be left out."""
    codes = set(re.findall(r"%[-_0]?(.)", output))
    return pl.all_horizontal(
        True, *(has_part(pl.col("pattern"), p) for p, shown in _NEEDS.items() if codes & set(shown))
    )


def write_dates(read: pl.DataFrame, output: str) -> pl.Series:
    return read.select(pl.when(can_show(output)).then("moment").dt.to_string(output)).to_series()
