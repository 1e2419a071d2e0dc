"""Brute force over rows, pairs and subsets, and seeded tables and rules to try it on."""

import operator
import re
from collections import Counter, defaultdict
from itertools import combinations, permutations

import polars as pl

from pumice.rules.predicates import Cell, Test

SIGNS = {"=": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}


def random_table(rng, height, width, gaps=0.1, most=None):
    sizes = [rng.choice(most or [2, 3, 5, 12]) for _ in range(width)]
    cells = {f"c{at}": [rng.randrange(size) for _ in range(height)] for at, size in enumerate(sizes)}
    return pl.DataFrame(
        {name: [None if rng.random() < gaps else str(cell) for cell in column] for name, column in cells.items()},
        schema=dict.fromkeys(cells, pl.String),
    )


def random_rule(rng, names):
    def term(share):
        return rng.choice(names) + (f' = "{rng.randrange(3)}"' if rng.random() < share else "")

    def predicate():
        cell, luck = f"{rng.choice('ab')}.{rng.choice(names)}", rng.random()
        if luck < 0.1:
            return cell + rng.choice([" is empty", " is not empty", ' in (1, "2")', ' not in ("0")', ' matches "1.?"'])
        if luck < 0.25:
            return f"{cell} {rng.choice(list(SIGNS))} {rng.randrange(3)}"
        other = f"b.{cell[2:]}" if luck < 0.8 else f"{rng.choice('ab')}.{rng.choice(names)}"
        return f"a.{cell[2:]} {rng.choice(list(SIGNS))} {other}"

    left = ", ".join(term(0.3) for _ in range(rng.randrange(1, 3)))
    denial = "never " + " and ".join(predicate() for _ in range(rng.randrange(1, 5)))
    name = rng.choice(names)
    simple = [f"required {name}", f"{name} in (0, 1)", f"{name} between 1 and 3", f'{name} matches "[01]"']
    dependencies = [f"{left} -> {term(0.3)}", f"{left} -> {term(0.3)}, {term(0)}", f"-> {term(0.5)}"]
    return rng.choice([*dependencies, f"unique {left}", rng.choice(simple), *[denial] * 5])


def is_true(predicate, rows):
    ours = rows[predicate.cell.side][predicate.cell.column]
    if isinstance(predicate, Test):
        if predicate.kind == "empty" or ours is None:
            return predicate.kind == "empty" and (ours is None) != predicate.negated
        texts = [value.text for value in predicate.values]
        passes = {"in": ours in texts, "matches": bool(re.fullmatch(texts[0], ours)), "comparable": True}
        return passes[predicate.kind] != predicate.negated
    other = predicate.other
    theirs = rows[other.side][other.column] if isinstance(other, Cell) else other.text
    return ours is not None and theirs is not None and SIGNS[predicate.operator](int(ours), int(theirs))


def broken(rule, rows):
    """The partners of each violating row, by number, and the count of violating pairs."""
    partners, pairs = defaultdict(set), 0
    for denial in rule.denials():
        if not denial.on_pairs:
            for number, row in enumerate(rows, 1):
                if all(is_true(each, {"a": row}) for each in denial.predicates):
                    partners.setdefault(number, set())
            continue
        found = [
            (one, other)
            for (one, a), (other, b) in permutations(enumerate(rows, 1), 2)
            if all(is_true(each, {"a": a, "b": b}) for each in denial.predicates)
        ]
        pairs += len(found) // (1 + denial.is_symmetric)
        for one, other in found:
            partners[one].add(other)
            partners[other].add(one)
    return dict(partners), pairs


def dissenters(rows, left, right):
    groups = defaultdict(Counter)
    for number, row in enumerate(rows):
        groups[tuple(row[name] for name in left)][row.get(right, number)] += 1
    return sum(group.total() - max(group.values()) for group in groups.values())


def subsets(items, longest=99):
    return (subset for size in range(min(len(items), longest) + 1) for subset in combinations(items, size))


def minimal(holding):
    return [each for each in holding if not any(set(other) < set(each) for other in holding)]
