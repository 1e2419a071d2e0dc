"""Dates and times: the formats that a text could be in, and reading a column in one of them."""

import re

import polars as pl

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_WEEKDAY = r"(?:(?P<weekday>(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*)(?P<after_weekday>,? ))?"
_YEAR = r"(?P<year>\d{4}|\d\d)"
# A spelling of the date, and the formats that it may mean. The braces are filled from its groups.
_DATES = [
    (r"\d{4}(?P<s>[-/.])\d\d?(?P=s)\d\d?", ["%Y{s}%m{s}%d"]),
    (r"\d\d?(?P<s>[-/])\d\d?(?P=s)" + _YEAR, ["%d{s}%m{s}{year}", "%m{s}%d{s}{year}"]),
    (r"(?:\d\d?\.\d\d?\.(?=\d{4})|\d\d\.\d\d\.)" + _YEAR, ["%d.%m.{year}"]),  # 1.2.10 is a version
    (rf"\d\d?(?P<s>[-/ ]?)(?P<month>{_MONTH})(?P=s)" + _YEAR, ["%d{s}{month}{s}{year}"]),
    (rf"(?P<month>{_MONTH}) \d\d?(?P<s>,? )(?P<year>\d{{4}})", ["{month} %d{s}{year}"]),
    (r"\d{4}-\d\d", ["%Y-%m"]),
    ("", [""]),
]
_TIME = (
    r"(?:(?P<joint>T|,? |:|^)(?P<clock>\d\d?:\d\d)(?P<seconds>:\d\d(?P<part>\.\d+|,\d{3})?)?"
    r"(?:(?P<gap> ?)(?P<half>[ap]\.?m\.?))?(?:(?P<zone_gap> ?)(?P<zone>Z|UTC|GMT|[+-]\d\d(?::?\d\d)?))?)?"
)
_SPELLINGS = [(re.compile(_WEEKDAY + date + _TIME, re.I | re.A), formats) for date, formats in _DATES]


def possible_formats(text: str) -> list[str]:
    """The strftime formats that a text is spelled in. Whether its numbers make a date is for `read_moments`.

    >>> possible_formats("03/04/2024 7:10 pm")
    ['%d/%m/%Y %I:%M %p', '%m/%d/%Y %I:%M %p']
    """
    for spelling, formats in _SPELLINGS:
        if (match := spelling.fullmatch(text)) and (formats != [""] or match["clock"]):
            found = match.groupdict("")
            found["year"] = "%Y" if len(found.get("year", "")) == 4 else "%y"
            found["month"] = "%b" if len(found.get("month", "")) == 3 else "%B"
            weekday = found["weekday"] and ("%a" if len(found["weekday"]) == 3 else "%A") + found["after_weekday"]
            return [weekday + date.format(**found) + _time_format(found) for date in formats]
    return []


def _time_format(found: dict[str, str]) -> str:
    if not found["clock"]:
        return ""
    seconds = found["seconds"] and (":%S,%3f" if found["part"].startswith(",") else ":%S%.f")
    clock = f"%I:%M{seconds}{found['gap']}%p" if found["half"] else f"%H:%M{seconds}"
    zone = found["zone"] if found["zone"].upper() in ("", "UTC", "GMT") else "%#z"
    return found["joint"] + clock + found["zone_gap"] + zone


def has_date(pattern: str) -> bool:
    return "%y" in pattern.lower()


def has_time(pattern: str) -> bool:
    return "%M" in pattern


def paddings(pattern: str) -> list[str]:
    """A format with its leading zeros, without them, and without even those of a 24-hour clock.

    >>> paddings("%d.%m. %H:%M")
    ['%d.%m. %H:%M', '%-d.%-m. %H:%M', '%-d.%-m. %-H:%M']
    """
    return [pattern, re.sub("%([dmI])", r"%-\1", pattern), re.sub("%([dmIH])", r"%-\1", pattern)]


def read_moments(text: pl.Series, pattern: str) -> pl.Series:
    """Each text as a moment, null where it does not fit. Zones become UTC; a bare time falls on 1970-01-01."""
    if "%p" in pattern:
        text = text.str.replace(r"(?i)([ap])\.m\.?", "${1}m")
    if not has_date(pattern):
        text, pattern = "1970-01-01 " + text, "%F " + pattern
    moments = text.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).dt.replace_time_zone(None)
    return moments.set(~moments.dt.year().is_between(1000, 9999), None)  # %Y would take 24 for the year 24


def spelled_out(pattern: str) -> str:
    """A format as a person would write it.

    >>> spelled_out("%d/%m/%Y %H:%M:%S%.f")
    'DD/MM/YYYY hh:mm:ss'
    """
    words = {"Y": "YYYY", "y": "YY", "m": "MM", "d": "DD", "b": "Mon", "B": "Month", "a": "Day", "A": "Weekday"}
    words |= {"H": "hh", "I": "hh", "M": "mm", "S": "ss", ".f": "", "3f": "fff", "p": "am/pm", "#z": "±zone"}
    words |= {"-d": "D", "-m": "M", "-H": "h", "-I": "h", "P": "am/pm", "q": "quarter", "s": "Unix seconds", "%": "%"}
    words |= {"V": "week", "-V": "week", "G": "YYYY", "u": "weekday number"}
    words |= {"j": "day of the year", "-j": "day of the year"}
    return re.sub(r"%([-.3#]?.)", lambda code: words.get(code[1], code[0]), pattern)
