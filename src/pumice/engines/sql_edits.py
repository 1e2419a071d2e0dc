"""SQL is edited as text, since printing its tree again would also respell what the user typed."""

from collections.abc import Iterable


def spliced(sql: str, edits: Iterable[tuple[int, int, str]]) -> str:
    """The SQL with each stretch, from a start to an end, replaced by a text.

    >>> spliced("SELECT a + b", [(7, 8, "one"), (11, 12, "two")])
    'SELECT one + two'
    """
    for start, end, text in sorted(set(edits), reverse=True):
        sql = sql[:start] + text + sql[end:]
    return sql
