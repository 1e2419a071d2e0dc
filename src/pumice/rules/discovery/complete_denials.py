"""All the minimal denial constraints: sets of predicates such that no pair of rows, or few, makes them all true.

They are the minimal hitting sets of what each pair makes false, as in FastDC (Chu, Ilyas and Papotti, 2013).
"""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import polars as pl

from pumice.rules.checking.scales import Scales
from pumice.rules.discovery.complete import bound_notes, budget_of
from pumice.rules.discovery.evidence import Channel, channels, evidence
from pumice.rules.discovery.hitting_sets import Bounds, Sets, by_size, hitting_sets, minimal_edges
from pumice.rules.discovery.listing import Listing, spelled_sets
from pumice.rules.predicates import Comparison, Operator
from pumice.values.bits import packed
from pumice.values.hashes import scrambled

MOST_ROWS = 16_000  # all their pairs are compared, and two columns' codes must fit in 15 bits
MOST_COLUMNS = 60
_WEAKER: dict[Operator, tuple[Operator, Operator]] = {"<": ("<=", "!="), ">": (">=", "!="), "=": ("<=", ">=")}


def all_denials(
    listing: Listing, columns: Mapping[str, pl.Series], scales: Scales, bounds: Bounds, error: float
) -> None:
    for compared in channels(columns, scales, ("a", "a")), channels(columns, scales, ("a", "b")):
        if compared:
            _add_denials(listing, compared, bounds, error)


def _add_denials(listing: Listing, compared: list[Channel], bounds: Bounds, error: float) -> None:
    try:
        predicates, truths, weights = evidence(compared)
    except OverflowError:
        listing.notes.append("Denial constraints were not searched: the rows vary too much. Give fewer --columns.")
        return
    budget, edges = budget_of(error, int(weights.sum())), packed(~truths)
    if not budget:
        edges = minimal_edges(by_size(edges))
    numbers = {each.cells: at for at, each in enumerate(predicates)}
    groups = np.array([numbers[each.cells] for each in predicates])
    rivals, everything = packed(groups[:, None] == groups), packed(np.ones((1, len(predicates)), np.bool_))[0]
    sets = hitting_sets(edges, weights.copy(), rivals, everything, bounds, budget)
    kept = _unsubsumed(sets, predicates)
    members = sets.members[np.repeat(kept, sets.sizes)]
    listing.add("never " + spelled_sets(members, sets.sizes[kept], list(map(str, predicates)), " and "), "dc")
    listing.notes += bound_notes("Denial constraints", {"": sets}, bounds)


def _unsubsumed(sets: Sets, predicates: list[Comparison]) -> np.ndarray:
    """Not those that hold with a weaker predicate too, nor the second of two that only swap the rows."""
    owners = np.repeat(np.arange(len(sets.sizes)), sets.sizes)
    hashes, places = scrambled(np.arange(len(predicates), dtype=np.uint64)), {p: at for at, p in enumerate(predicates)}

    def summed(members: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(sets.sizes), np.uint64)
        np.add.at(sums, owners, hashes[members])
        return sums

    own, kept = summed(sets.members), sets.sizes > 0
    known = pl.Series(own).implode()
    for choice in 0, 1:
        weaker = [replace(each, operator=_WEAKER.get(each.operator, ("=", "="))[choice]) for each in predicates]
        other = np.array(
            [places.get(w, -1) if p.operator in _WEAKER else -1 for p, w in zip(predicates, weaker, strict=True)]
        )
        changed = own[owners] - hashes[sets.members] + hashes[other[sets.members]]
        kept[owners[pl.Series(changed).is_in(known).to_numpy() & (other[sets.members] >= 0)]] = False
    mirror = np.array([places.get(each.mirrored(), at) for at, each in enumerate(predicates)])
    turned = summed(mirror[sets.members])
    return kept & ((own <= turned) | ~pl.Series(turned).is_in(known).to_numpy())  # type: ignore[no-any-return]
