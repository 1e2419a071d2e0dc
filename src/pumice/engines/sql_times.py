"""SQL over a column of times in UTC. Polars would drop a literal's offset, and take now() for the local time."""

import re
from contextlib import suppress
from datetime import UTC, datetime

from sqlglot import exp

from pumice.engines.sql import parsed, respelled
from pumice.engines.sql_edits import spliced
from pumice.model.errors import InputError


def in_utc(sql: str, name: str) -> str:
    """
    >>> in_utc("SELECT * FROM t WHERE at > '2024-05-01T01:00:00+02:00'", "at")
    "SELECT * FROM t WHERE at > '2024-04-30 23:00:00'"
    """
    edits = []
    for cell in (each for each in parsed(sql).find_all(exp.Column) if each.name == name):
        for value in cell.parent.iter_expressions() if isinstance(cell.parent, exp.Predicate) else ():
            if value.is_number:
                raise InputError(f"{name} is a time, and {value.name} a number. Write it like '2024-05-01 12:00:00'.")
            with suppress(ValueError, OverflowError):  # no time, or one so far off that its offset cannot matter
                literal = value.this if isinstance(value, exp.Cast) else value
                if literal.is_string and (moment := datetime.fromisoformat(literal.name)).tzinfo:
                    edits.append((literal.meta["start"], literal.meta["end"] + 1, _literal(moment)))
    sql = spliced(sql, edits)
    now = f"TIMESTAMP {_literal(datetime.now(UTC))}"
    return respelled(sql, re.compile(r"(?i)now\s*\(\s*\)|current_timestamp\b(?:\s*\(\s*\))?"), lambda _: now)


def _literal(moment: datetime) -> str:
    return f"'{moment.astimezone(UTC).replace(tzinfo=None)}'"
