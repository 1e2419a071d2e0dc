"""Signs that a column points to people, in its name and in its values."""

import re

import polars as pl

from pumice.values.domains import PATTERNS
from pumice.values.pseudonyms.stand_ins import STAND_IN

_GROUP = "(?::[0-9A-Fa-f]{1,4})"
_KINDS = {
    "e-mail addresses": PATTERNS["e-mail address"],
    "IP addresses": PATTERNS["IP address"],
    "IPv6 addresses": rf"\b[0-9A-Fa-f]{{4}}(?:{_GROUP}{{7}}|{_GROUP}*:{_GROUP}+)\b",
    "MAC addresses": PATTERNS["MAC address"],
    "Windows account ids": r"S-1-5-21(?:-[0-9]+){4}",
    "home folders": r"(?i)[\\/](?:users|home)[\\/]+[\w.-]+",
    "phone numbers": r"\B\+[1-9](?:[ ()-]{0,2}[0-9]){8,14}\b",
}
_WORD = "[A-Z]?[a-z]+|[A-Z]+(?![a-z])"
_PERSONAL_NAME = re.compile(
    r"^name$|\b(?:(?:src|dst)?(?:user|ip|mac|host)(?: ?name| ?id)?"
    r"|(?:first|last|full|given|family|sur|nick|domain) ?name"
    r"|account|login|owner|computer|workstation|e?mail|(?:tele)?phone|mobile|address|street|postcode|zip|birth\w*|born"
    r"|dob|ssn|passport|iban|password|customer|patient|employee|sender|recipient)\b"
)


def personal_kinds(cells: pl.Series, stand_ins: pl.Series) -> list[str]:
    """The kinds of personal value in some text, stand-ins aside."""
    cells = cells.filter(cells.str.contains("|".join(f"(?:{pattern})" for pattern in _KINDS.values()))).unique()

    def has(pattern: str) -> bool:
        found = cells.str.extract_all(pattern).explode().drop_nulls()
        found = found.filter(~found.str.contains(STAND_IN))
        return len(found) > 0 and not found.is_in(stand_ins.implode()).all()

    return [kind for kind, pattern in _KINDS.items() if len(cells) and has(pattern)]


def is_personal_name(name: str) -> bool:
    """
    >>> is_personal_name("TargetUserName"), is_personal_name("srcip"), is_personal_name("description")
    (True, True, False)
    """
    return bool(_PERSONAL_NAME.search(" ".join(re.findall(_WORD, name)).lower()))
