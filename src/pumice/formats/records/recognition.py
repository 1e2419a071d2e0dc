"""Telling the format of records from their content."""

import re
from collections.abc import Callable

import polars as pl

from pumice.formats.dialect import Dialect
from pumice.formats.records.grammar import COMMENT, Escapes, Grammar, backslashed
from pumice.formats.records.keyed import Json, Pairs
from pumice.formats.records.placed import FEWEST_UNNAMED, FirstOf, Pattern, Separated, W3c, Zeek
from pumice.formats.records.syslog import START, syslog
from pumice.model.errors import InputError
from pumice.model.layout import Format

_IN_QUOTES = r'(?:[^"\\]|\\.)*'
_STRING = f'"{_IN_QUOTES}"'
# An object that only wraps the records, as from CloudTrail or a web API. Plain values may come before the list.
WRAPPER = (
    rf"\{{(?:\s*{_STRING}\s*:\s*(?:{_STRING}|[\w.+-]+)\s*,){{0,20}}?"
    r'\s*"(?:Records|records|data|results|rows|events|value)"\s*:\s*\[(?=\s*[{\]])'
)
_DAY = r"(?:\d{4}[-/]\d\d[-/]\d\d|\d\d?[-/.]\w{1,3}[-/.]\d{4})"
_TIME = rf"\[?(?P<time>{_DAY}[T ]\d\d:\d\d:\d\d(?:[.,]\d+)?(?:Z| ?[+-]\d\d:?\d\d)?)\]?"
_HEADER = r"[^,;\t|={}\[\]:]{0,60}"
_FIRST_LINES = 200
_MOST = 0.6  # of the first lines must fit: logs have their stack traces and half-written lines
_KEY = r"[\w.@()/\[\]-]+"
_VALUE = f"(?:{_STRING}|.*?)"
_ACCESS = (
    r"^(?:(?P<virtual_host>\S+:\d+) )?(?P<client>(?:\S+, )*\S+) (?P<ident>\S+) (?P<user>.+?) "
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
    bare = lines.str.replace_all(_STRING, '""')
    # What ends the first pair counts most, since a value may hold more pairs than its line does.
    ending_first = bare.str.extract(rf"^\s*{_KEY}=[^\s|;,]*([ \t|;,]) *{_KEY}=").to_list()
    separator = max(
        "|;,\t ",
        key=lambda mark: (ending_first.count(mark), bare.str.count_matches(rf"\x{ord(mark):02x} *{_KEY}=").sum()),
    )
    # logfmt quotes as Go does. In other logs, \n is more likely the start of a Windows name.
    go = lines.str.contains(r"(?:^| )(?:level|lvl)=[a-z]+ ").any()
    outside = backslashed("|=") if separator == "|" else Escapes()  # Check Point
    return Pairs(separator, in_quotes=backslashed('"', "nrt" * go), outside=outside)


def _syslog(lines: pl.Series) -> Grammar:
    messages = syslog().parse(lines).cells.get("message", lines.clear()).drop_nulls()
    if (inside := _by_content(messages)) and inside not in ("syslog", "timed"):
        return syslog(_GRAMMARS[inside](messages))
    wide = messages.str.count_matches(",", literal=True) >= FEWEST_UNNAMED - 1
    return syslog(Separated(Dialect(), unset="") if len(wide) and wide.sum() >= _MOST * len(wide) else None)


def _timed(lines: pl.Series) -> Grammar:
    """Any program's log: a time, then a message."""
    expression = rf"^{_TIME} +(?P<message>.*)$"
    inside = _by_content(messages := lines.str.extract(expression, 2).drop_nulls())
    return Pattern(expression, inner={"message": _GRAMMARS[inside](messages)} if inside else {})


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
    "timed": _timed,
}
_SIGNS: dict[Format, str] = {
    "jsonl": r'^\s*\{\s*(?:".*)?\}[\s,]*$',
    "cef": r"^CEF: ?\d",
    "leef": r"^LEEF:\d",
    "access": _ACCESS,
    "syslog": START,
    "timed": rf"^{_TIME} +(?:\S+ |[^\s,;|]+$)",
    "keyvalue": rf"^\s*{_KEY}={_VALUE}[ \t|;,] *{_KEY}=",
}


def _by_content(lines: pl.Series) -> Format | None:
    fitting = (name for name, sign in _SIGNS.items() if lines.str.contains(sign).sum() >= _MOST * len(lines))
    return next(fitting, None) if len(lines) else None


def first_lines(text: str) -> pl.Series:
    lines = re.split(r"\r\n|\n|\r", text.removeprefix("\ufeff").replace("\0", ""), maxsplit=_FIRST_LINES)[:_FIRST_LINES]
    return pl.Series([line for line in lines if line.strip()], dtype=pl.String)


def recognise(text: str) -> Format:
    """The format of a text file, from its first block."""
    lines = first_lines(text)
    comments = lines.filter(lines.str.starts_with("#"))
    if comments.str.contains(r"^#separator \\x|^#fields\t").any():
        return "zeek"
    if comments.str.contains(r"(?i)^#fields: .*(?:\b(?:date|time)\b|\b(?:[csx]|cs|sc)[-(])").any():
        return "w3c"
    records = lines.filter(~lines.str.contains(COMMENT))
    start, unindented = "\n".join(records.head(50)).lstrip(), records.filter(~records.str.contains(r"^\s"))
    found = _by_content(unindented if len(unindented) else records)  # indented lines are stack traces
    many_lines = found == "jsonl" and len(records) > 1 and not start.startswith('{"Records"')
    if re.match(r'\[\s*(\{\s*["}]|\]\s*$|\[|"[^"]*"\s*[,\]])', start) or (re.match(WRAPPER, start) and not many_lines):
        return "json"
    if found != "jsonl" and re.match(r'\{\s*"', start):
        return "json"
    return "delimited" if found is None or _is_header(records, found) else found


def _is_header(records: pl.Series, found: Format) -> bool:
    """Whether the first line names columns, of which one only happens to hold a time or a log's lines."""
    first, mark = records[0], re.search(r"[,;\t|]", records[0])
    if not mark:
        return found == "keyvalue" and first.isidentifier()
    names_only = re.fullmatch(f"{_HEADER}(?:{re.escape(mark[0])}{_HEADER})+", first)
    return bool(names_only) and records.str.contains(mark[0], literal=True).all()


def grammar_of(found: Format, text: str, pattern: str | None) -> Grammar:
    if found != "pattern":
        lines = first_lines(text)
        return _GRAMMARS[found](lines.filter(~lines.str.contains(COMMENT)))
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
