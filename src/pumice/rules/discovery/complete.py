"""All the minimal dependencies, keys and conditional dependencies. Here an empty cell equals an empty cell."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial

import numpy as np
import polars as pl

from pumice.model.phrases import counted, listed
from pumice.rules.discovery.approximate import approximate_determinants
from pumice.rules.discovery.exact import exact_determinants
from pumice.rules.discovery.hitting_sets import Bounds, Sets
from pumice.rules.discovery.listing import Listing, spelled_sets
from pumice.rules.discovery.partitions import Small
from pumice.rules.language import Term
from pumice.rules.predicates import Constant, spelled

_MOST_PATTERNS = 20_000
Pattern = tuple[tuple[int, int], ...]  # columns in rising order, each with a value's code


def bound_notes(what: str, searched: Mapping[str, Sets | None], bounds: Bounds) -> list[str]:
    """What a search left out. `searched` has None for a part that it never reached."""
    notes = []
    if any(sets and sets.cut for sets in searched.values()):
        notes.append(f"{what} of more than {counted(bounds.size, 'part')} were not searched (--max-size).")
    if unfinished := [name for name, sets in searched.items() if not sets or sets.stopped]:
        which = f" for {listed(unfinished, 8)}" if any(unfinished) else ""
        notes.append(
            f"{what}{which} are not complete: the search met its bound of {bounds.sets:,} rules or about a minute. "
            "Give a lower --max-size, or fewer --columns."
        )
    return notes


def budget_of(error: float, total: int) -> int:
    """The rows or pairs that may break a rule. In floats, 0.29 * 100 is a hair under 29."""
    return int(error * total + 1e-9)


def _determinants(codes: Small, lefts: int, rights: list[int], bounds: Bounds, error: float) -> dict[int, Sets]:
    budget = budget_of(error, codes.shape[1])
    search = partial(approximate_determinants, budget=budget) if budget else exact_determinants
    return dict(search(codes, lefts, rights, bounds))


def all_dependencies(listing: Listing, names: list[str], codes: Small, bounds: Bounds, error: float) -> None:
    found = _determinants(codes, len(names), list(range(len(names))), bounds, error)
    words = list(map(spelled, names))
    rights = np.repeat(list(found), [len(sets.sizes) for sets in found.values()])
    members, sizes = (np.concatenate([getattr(sets, part) for sets in found.values()]) for part in ("members", "sizes"))
    endings = pl.Series([f" -> {word}" for word in words]).gather(rights)
    listing.add(spelled_sets(members, sizes, words, ", ", endings).str.strip_chars_start(" "), "fd")
    listing.notes += bound_notes("Left sides", {name: found.get(at) for at, name in enumerate(names)}, bounds)


def all_keys(listing: Listing, names: list[str], codes: Small, bounds: Bounds, error: float) -> None:
    numbered = np.concatenate([codes, np.arange(codes.shape[1], dtype=np.int32)[None]])
    (sets,) = _determinants(numbered, len(names), [len(names)], bounds, error).values()
    keys = spelled_sets(sets.members, sets.sizes, list(map(spelled, names)), ", ")
    listing.add("unique " + keys.filter(keys != ""), "key")
    listing.notes += bound_notes("Keys", {"": sets}, bounds)


def all_conditional(
    listing: Listing, columns: Mapping[str, pl.Series], codes: Small, bounds: Bounds, error: float, least_rows: int
) -> None:
    """The rows that match a frequent pattern are a table, and its dependencies are the pattern's, as in FastCFD.

    One is minimal if it fails with a column less, and with any constant of the pattern set free.
    """
    names, terms = list(columns), _Terms(columns)
    holding: dict[Pattern, dict[int, list[frozenset[int]]]] = {}
    lines: list[str] = []
    supports: list[int] = []
    left_over, ended = bounds, Sets(codes[0, :0], codes[0, :0], 0, cut=bounds.size < len(names) - 1)
    for pattern, rows in _patterns(codes, terms, least_rows, bounds.size):
        if len(holding) > _MOST_PATTERNS or left_over.work <= 0 or len(lines) >= bounds.sets:
            ended = replace(ended, stopped=True)
            break
        free = [at for at in range(len(names)) if at not in dict(pattern)]
        inside = np.ascontiguousarray(codes[free][:, rows], np.int32)
        share = replace(left_over, size=bounds.size - len(pattern), sets=min(bounds.sets, 200_000))
        budget, holding[pattern] = budget_of(error, len(rows)), {}
        for place, sets in approximate_determinants(inside, len(free), list(range(len(free))), share, budget):
            lefts = [frozenset(free[at] for at in left) for left in np.split(sets.members, np.cumsum(sets.sizes))[:-1]]
            holding[pattern][right := free[place]] = lefts
            for left in lefts if pattern else ():
                value = 0 if left else terms.usable(right, int(np.bincount(inside[place]).argmax()))
                if not _follows(holding, pattern, left, right, is_constant=value > 0):
                    parts = [terms.text(*item) for item in (*pattern, *((at, 0) for at in sorted(left)))]
                    lines.append(f"{', '.join(parts)} -> {terms.text(right, value)}")
                    supports.append(len(rows))
            ended = replace(ended, work=sets.work, stopped=ended.stopped or sets.stopped)
        left_over = replace(left_over, work=left_over.work - ended.work)
    listing.add(lines, "cfd", support=pl.Series(supports, dtype=pl.Int64))
    listing.notes += bound_notes("Conditional left sides", {"": ended}, bounds)
    listing.notes.append(f"Conditions that under {counted(least_rows, 'row')} meet were not searched (--min-support).")


def _follows(
    holding: dict[Pattern, dict[int, list[frozenset[int]]]],
    pattern: Pattern,
    left: frozenset[int],
    right: int,
    is_constant: bool,
) -> bool:
    for at, (column, _) in enumerate(pattern):
        wider = left if is_constant else left | {column}
        if any(known <= wider for known in holding[pattern[:at] + pattern[at + 1 :]][right]):
            return True
    return False


class _Terms:
    def __init__(self, columns: Mapping[str, pl.Series]) -> None:
        self._names = list(columns)
        self._values = [cells.drop_nulls().unique(maintain_order=True) for cells in columns.values()]

    def usable(self, column: int, code: int) -> int:
        """The code, or 0 for what a rule cannot write: an empty cell, or a line break."""
        return code if code and not {"\n", "\r"} & set(self._values[column][code - 1]) else 0

    def text(self, column: int, code: int) -> str:
        return str(Term(self._names[column], Constant(self._values[column][code - 1]) if code else None))


def _patterns(codes: Small, terms: _Terms, least_rows: int, longest: int) -> Iterator[tuple[Pattern, Small]]:
    """The frequent patterns in which each constant excludes some row, with their rows. Shorter ones come first."""
    level: dict[Pattern, Small] = {(): np.arange(codes.shape[1], dtype=np.int32)}
    yield from level.items()
    for _ in range(min(longest, len(codes) - 1)):
        level, shorter = {}, level
        for start, rows in shorter.items():
            for column in range(start[-1][0] + 1 if start else 0, len(codes)):
                counts = np.bincount(cells := codes[column, rows])
                for code in np.flatnonzero(counts >= least_rows).tolist():
                    pattern = (*start, (column, code))
                    subsets = (shorter.get(pattern[:at] + pattern[at + 1 :], ()) for at in range(len(pattern)))
                    if terms.usable(column, code) and all(len(wider) > counts[code] for wider in subsets):
                        level[pattern] = rows[cells == code]
                        yield pattern, level[pattern]
