"""Which of a table's columns an output is made from."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher

from pumice.synthesis.program import OPERATIONS, Node, Row, input_at

_AT_ONCE, _ROUNDS = 4, 4  # columns in a set, and such sets
_LOOKED_AT, _LONGEST = 4, 300  # examples, and characters of each: finding what two texts share takes quadratic time


def likely_sources(rows: Sequence[Row], outputs: Sequence[str]) -> Iterator[list[int]]:
    """Sets of columns to try, since the search slows with each: those that share most text with the outputs first."""

    def likeness(at: int) -> float:
        shares = []
        for row, output in zip(rows[:_LOOKED_AT], outputs, strict=False):
            cell, wanted = row[at][:_LONGEST].casefold(), output[:_LONGEST].casefold()
            shared = SequenceMatcher(None, cell, wanted, autojunk=False).find_longest_match().size
            both_numeric = bool(re.search("[0-9]", cell) and re.search("[0-9]", wanted))
            shares.append(shared + (cell[:1] in wanted and cell != "") + 0.5 * both_numeric)
        return sum(shares)

    ranked = sorted((at for at in range(len(rows[0])) if any(row[at] for row in rows)), key=lambda at: -likeness(at))
    numeric = [
        at for at in ranked if all(re.fullmatch(r"\W{0,2}[0-9][0-9.,]*\W?", row[at]) for row in rows[:_LOOKED_AT])
    ]
    groups = [ranked[start : start + _AT_ONCE] for start in range(0, _AT_ONCE * _ROUNDS, _AT_ONCE)]
    groups.insert(1, numeric[: _AT_ONCE + 2])
    yield from map(list, dict.fromkeys(tuple(sorted(group)) for group in groups if group))


def renumbered(program: Node) -> tuple[Node, list[int]]:
    """The program for only the inputs that it uses, and the places that those had."""
    used: list[int] = []

    def renumber(node: Node) -> Node:
        if isinstance(node, str):
            return node
        if node[0] == "input":
            used.extend({int(node[1]) - 1}.difference(used))
            return input_at(used.index(int(node[1]) - 1))
        last = len(node) - OPERATIONS[node[0]].loops
        return node[0], *map(renumber, node[1:last]), *node[last:]

    return renumber(program), used
