"""Replacing one group of a regular expression in many texts.

Polars gives a group's text but not its place. So the expression gets more groups, which take in all that comes before.
"""

import re
from collections.abc import Callable

import polars as pl

_BEFORE = "pumice_before_"
_SYNTAX = re.compile(
    r"\\.|\[\^?\]?(?:\\.|[^\]\\])*\]|(?P<flags>\(\?[a-zA-Z-]+\))|\((?:\?P<\w+>|\?[a-zA-Z-]*:)?|[)|]", re.DOTALL
)


def _with_lead(expression: str, group: str) -> str:
    """At each level around the group, what stands before it becomes a group too.

    >>> _with_lead("^a(?:b|c(?P<x>d))", "x").replace(_BEFORE, "_")
    '(?P<_0>^a)(?:b|(?P<_1>c)(?P<x>d))'
    """
    starts, openings = [0], list[int]()  # of the alternative at each level, and of the group that is open in it
    for token in _SYNTAX.finditer(expression):
        if token["flags"] or token[0] == "|":  # inside a new group, flags would end with it
            starts[-1] = token.end()
        elif token[0].startswith("("):
            starts, openings = [*starts, token.end()], [*openings, token.start()]
        elif token[0] == ")":
            starts, openings = starts[:-1], openings[:-1]
        if token[0] == f"(?P<{group}>":
            break
    for level, (start, end) in reversed(list(enumerate(zip(starts, openings, strict=False)))):
        expression = f"{expression[:start]}(?P<{_BEFORE}{level}>{expression[start:end]}){expression[end:]}"
    return expression


def with_group(records: pl.Series, expression: str, group: str, change: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """Each record with `change` made to the group's text, where it has that group. `expression` starts with ^."""
    groups = records.str.extract_groups(_with_lead(expression, group)).struct.unnest()
    before = groups.select(pl.concat_str(pl.selectors.starts_with(_BEFORE))).to_series()
    after = records.str.slice(before.str.len_chars() + groups[group].str.len_chars())
    return (before + change(groups[group].fill_null("")) + after).fill_null(records)
