"""Syslog, by RFC 3164 and RFC 5424, alone or in front of a record of another format."""

import re
from functools import partial

import polars as pl

from pumice.formats.records.grammar import Grammar, Parsed, backslashed
from pumice.formats.records.groups import with_group
from pumice.formats.records.keyed import Pairs
from pumice.formats.records.placed import FirstOf, Pattern

_ISO_TIME = r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:?\d\d)?"
_BSD_TIME = r"[A-Z][a-z]{2} [ \d]?\d(?:,? \d{4})? \d\d:\d\d:\d\d(?:\.\d+)?"
# How a syslog line starts. An ISO time needs a host and a tag after it, or any program's log would do.
START = rf"^(?:\d+ )?<\d{{1,3}}>|^{_BSD_TIME}:? +[^\s,;|]|^{_ISO_TIME} \S+ [^\s:=]+: "
_INSIDE = r'(?:[^\]"\\]|\\.|"(?:[^"\\]|\\.)*")*'  # of an element of structured data
_PARAMETERS = Pairs(in_quotes=backslashed('"]'))
# Check Point puts its fields where the structured data goes, in a way of its own.
_CHECK_POINT = Pattern(r"^\[(?P<fields>\w+:.*)\]$", inner={"fields": Pairs(";", ":", backslashed('"]'))})


class StructuredData(Grammar):
    """[id key="value" ...][id ...], as the columns id.key."""

    def parse(self, records: pl.Series) -> Parsed:
        element = r'\[[^\s\]="]+(?: [A-Za-z0-9_.@/-]+="(?:[^"\\]|\\.)*")+\]'
        fits = records.str.contains(f"^(?:{element})+$").fill_null(False)
        elements = records.filter(fits).str.extract_all(rf"\[{_INSIDE}\]").explode()
        cells: dict[str, pl.Series] = {}
        for name in elements.str.extract(r"^\[(\S+)").unique(maintain_order=True):
            parameters = _PARAMETERS.parse(records.str.extract(self._element(name)))
            cells |= {f"{name}.{key}": values for key, values in parameters.cells.items()}
        return Parsed(cells, fits)

    @staticmethod
    def _element(name: str) -> str:
        return rf"^(?:\[{_INSIDE}\])*?\[{pl.escape_regex(name)} (?P<parameters>{_INSIDE})\]"

    def rewrite(self, records: pl.Series, name: str, texts: pl.Series) -> pl.Series:
        new = records
        for dot in re.finditer(r"\.", name):  # an element's name may have dots of its own
            inside = partial(_PARAMETERS.rewrite, name=name[dot.end() :], texts=texts)
            changed = with_group(records, self._element(name[: dot.start()]), "parameters", inside)
            new = new.zip_with(new != records, changed)
        return new


def syslog(payload: Grammar | None = None) -> Grammar:
    """With a payload, the header's columns start with syslog_, and a message that is no such record stays whole."""
    inner = {"message": payload} if payload else {}

    def group(name: str, expression: str) -> str:
        return f"(?P<{'syslog_' if payload else ''}{name}>{expression})"

    priority = r"(?:\d+ )?<" + group("priority", r"\d{1,3}") + ">"  # over TCP, the line's length may come first
    names = " ".join(group(name, r"\S+") for name in ("host", "program", "pid", "msgid"))
    modern = (
        f"^{priority}1 {group('timestamp', _ISO_TIME + '|-')} {names} "
        rf"(?P<structured_data>-|(?:\[{_INSIDE}\])+)(?: \uFEFF?(?P<message>.*))?$"
    )
    # A tag ends in a colon and a space, so CEF:0 and key=value are left to the message.
    tag = group("program", r"[^\s:\[=|,]+") + r"(?:\[" + group("pid", r"[^\]\s]*") + r"\])?:(?: |$)"
    host = group("host", r"[^\s=|,\[]*[^\s=|,\[:]")
    # Cisco may put a count and a star before the time, and a colon after the host.
    stamp = (
        rf"^(?:{priority} ?)?(?:\d+: )?[*.]?{group('timestamp', _BSD_TIME + '|' + _ISO_TIME)}:? (?:{host} +(?:: )?)?"
    )
    verbatim = frozenset({"message"})
    structured = {"structured_data": FirstOf((StructuredData(), _CHECK_POINT))}
    return FirstOf(
        (
            Pattern(modern, "-", inner=structured | inner, verbatim=verbatim),
            Pattern(stamp + r"(?P<message>CEF: \d.*)$", inner=inner, verbatim=verbatim),
            Pattern(stamp + f"(?:{tag})?(?P<message>.*)$", inner=inner, verbatim=verbatim),
            Pattern(f"^{priority}(?P<message>.*)$", inner=inner, verbatim=verbatim),
        )
    )
