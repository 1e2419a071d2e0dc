"""Telling the format of records from their content."""

import re
from collections.abc import Callable

import polars as pl

from pumice.formats.dialect import Dialect
from pumice.formats.records.grammar import Escapes, Grammar, backslashed
from pumice.formats.records.keyed import Json, Pairs
from pumice.formats.records.placed import FirstOf, Pattern, Separated, W3c, Zeek
from pumice.formats.records.syslog import syslog
from pumice.model.errors import InputError
from pumice.model.layout import Format

WRAPPER = r'\{\s*"[Rr]ecords"\s*:\s*\['  # CloudTrail's and Azure's
_MOST = 0.6  # of the first lines must fit: logs have their stack traces and half-written lines
_KEY = r"[\w.@()/\[\]-]+"
_VALUE = r'(?:"(?:[^"\\]|\\.)*"|.*?)'
_IN_QUOTES = r'(?:[^"\\]|\\.)*'
_ACCESS = (
    r"^(?:(?P<virtual_host>\S+:\d+) )?(?P<client>\S+) (?P<ident>\S+) (?P<user>.+?) "
    r"\[(?P<time>\d\d/[A-Za-z]{3}/\d{4}:[^\]]+)\] "
    rf'"(?:(?P<method>[A-Z-]+) (?P<target>(?:[^"\\ ]|\\.)+) (?P<protocol>HTTP/[\d.]+)|(?P<request>{_IN_QUOTES}))" '
    rf'(?P<status>\d{{3}}|-) (?P<bytes>\d+|-)(?: "(?P<referer>{_IN_QUOTES})" "(?P<user_agent>{_IN_QUOTES})")?'
    r'(?: (?P<extra>[^"]*(?:"[^"]*"[^"]*)*))?$'
)


def _header(names: str) -> str:
    return "".join(rf"(?P<{name}>(?:[^|\\]|\\.)*)\|" for name in names.split())


def _cef(lines: pl.Series) -> Grammar:
    header = _header("device_vendor device_product device_version signature_id name")
    expression = rf"^CEF: ?(?P<cef_version>[\d.]+)\|{header}(?P<severity>[^|]*)(?:\|(?P<extension>.*))?$"
    extension = Pairs(in_quotes=None, outside=backslashed("=", "nr"))
    return Pattern(expression, escapes=backslashed("|"), inner={"extension": extension})


def _leef(lines: pl.Series) -> Grammar:
    """Version 2 may name its separator, as a character or in hexadecimal. Otherwise it is a tab."""
    header = _header("vendor product product_version event_id")
    named = (
        lines.str.extract(rf"^LEEF:2\.0\|{header}((?:0?x[0-9A-Fa-f]{{1,4}}|[^|\w]))\|", 5).drop_nulls().unique().sort()
    )
    marks = {re.escape(mark) + r"\|": chr(int(mark.lstrip("0")[1:], 16)) if len(mark) > 1 else mark for mark in named}
    marks = {written.replace("\\\t", "\t"): mark for written, mark in marks.items() if mark.isascii()}
    plain = "\t" if lines.str.contains("\t", literal=True).any() or marks else " "  # as copied from a page
    return FirstOf(
        tuple(
            Pattern(
                rf"^LEEF:(?P<leef_version>[\d.]+)\|{header}{written}(?P<attributes>.*)$",
                escapes=backslashed("|"),
                inner={"attributes": Pairs(mark, in_quotes=None)},
            )
            for written, mark in (marks | {r"\|?": plain}).items()
        )
    )


def _pairs(lines: pl.Series) -> Grammar:
    # A separator counts only outside quotes, and before a key.
    bare = lines.str.replace_all(f'"{_IN_QUOTES}"', '""')
    separator = max("|;,\t ", key=lambda mark: bare.str.count_matches(rf"\x{ord(mark):02x} *{_KEY}=").sum())
    # logfmt quotes as Go does. In other logs, \n is more likely the start of a Windows name.
    go = lines.str.contains(r"(?:^| )(?:level|lvl)=[a-z]+ ").any()
    outside = backslashed("|=") if separator == "|" else Escapes()  # Check Point
    return Pairs(separator, in_quotes=backslashed('"', "nrt" * go), outside=outside)


def _syslog(lines: pl.Series) -> Grammar:
    messages = syslog().parse(lines).cells.get("message", lines.clear()).drop_nulls()
    if inside := _by_content(messages):
        return syslog(_GRAMMARS[inside](messages))
    wide = messages.str.count_matches(",", literal=True) >= 10  # Palo Alto's records have dozens of fields
    return syslog(Separated(Dialect(), unset="") if len(wide) and wide.sum() >= _MOST * len(wide) else None)


_GRAMMARS: dict[Format, Callable[[pl.Series], Grammar]] = {
    "json": lambda _: Json(),
    "jsonl": lambda _: Json(),
    "zeek": lambda _: Zeek(Dialect("\t", quote=""), (), "-", "(empty)", backslashed("", hexadecimal=True)),
    "w3c": lambda _: W3c(Dialect(" "), (), "-"),
    "cef": _cef,
    "leef": _leef,
    "access": lambda _: Pattern(_ACCESS, "-", backslashed('"', "nrt", hexadecimal=True)),
    "keyvalue": _pairs,
    "syslog": _syslog,
}
_SIGNS: dict[Format, str] = {
    "jsonl": r'^\s*\{\s*(?:".*)?\}\s*$',
    "cef": r"^CEF: ?\d",
    "leef": r"^LEEF:\d",
    "access": _ACCESS,
    "keyvalue": rf"^\s*{_KEY}={_VALUE}[ \t|;,] *{_KEY}=",
}


def _by_content(lines: pl.Series) -> Format | None:
    fitting = (name for name, sign in _SIGNS.items() if lines.str.contains(sign).sum() >= _MOST * len(lines))
    return next(fitting, None) if len(lines) else None


def first_lines(text: str) -> pl.Series:
    lines = re.split(r"\r\n|\n|\r", text.removeprefix("\ufeff"), maxsplit=200)[:200]
    return pl.Series([line for line in lines if line.strip()], dtype=pl.String)


def recognise(text: str) -> Format:
    """The format of a text file, from its first block."""
    lines = first_lines(text)
    comments, records = lines.filter(lines.str.starts_with("#")), lines.filter(~lines.str.starts_with("#"))
    if comments.str.contains(r"^#separator \\x|^#fields\t").any():
        return "zeek"
    if comments.str.contains("(?i)^#fields: ").any():
        return "w3c"
    start = text.lstrip("\ufeff \t\r\n")
    if re.match(r'\[\s*(\{\s*["}]|\]\s*$)|' + WRAPPER, start):
        return "json"
    found = _by_content(records)
    if found != "jsonl" and re.match(r'\{\s*"', start):
        return "json"
    # A table whose first column is a time has a header, or a separator right after the time.
    stamped = records.str.contains(
        r"^<\d{1,3}>|^(?:[A-Z][a-z]{2} [ \d]?\d,? (?:\d{4} )?|\d{4}-\d\d-\d\dT)\d\d:\d\d:\d\d[\d.Z:+-]* +[^\s,;|]"
    )
    if found is None and len(records) and stamped.sum() >= _MOST * len(records):
        return "syslog"
    # Under a header, cells like a=1;b=2 are only a table's text.
    headed = found == "keyvalue" and re.fullmatch(r"[^=]*[,;\t|][^=]*|\w+", records[0])
    return "delimited" if headed else found or "delimited"


def grammar_of(found: Format, text: str, pattern: str | None) -> Grammar:
    if found != "pattern":
        lines = first_lines(text)
        return _GRAMMARS[found](lines.filter(~lines.str.starts_with("#")))
    expression = re.sub(r"\(\?<(?=\w)", "(?P<", pattern or "")
    try:
        names = re.compile(expression).groupindex
        pl.Series([""]).str.contains(expression)
    except (re.error, pl.exceptions.PolarsError) as error:
        cause = (
            str(error).strip().splitlines()[0] if isinstance(error, re.error) else "no look-around or backreferences"
        )
        raise InputError(f"--pattern is not a regular expression that Pumice can use: {cause}.") from error
    if not names:
        raise InputError(r"--pattern needs named groups, such as '(?P<time>\S+) (?P<message>.*)'.")
    return OwnPattern(f"^(?:{expression})$")  # the whole line, so that no part of it is lost


class OwnPattern(Pattern):
    def directives(self, lines: pl.Series) -> pl.Series:
        return lines.is_null()
