"""Itemsets and rules as tables, with support, confidence and lift. A rule has one item as its consequent."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.rules.associations.itemsets import Numbers, Tree

_BLOCK = 1 << 18


@dataclass(frozen=True)
class Mined:
    tree: Tree
    names: pl.Series

    def itemsets(self, holding: list[Numbers]) -> Iterator[pl.DataFrame]:
        """Those with all of some items: the smaller first, then the commoner."""
        tree = self.tree
        nodes = np.concatenate([np.zeros(0, np.int64), *self._levels])
        nodes = nodes[self._holding(holding)[nodes]]
        found = pl.DataFrame({"node": nodes, "size": tree.sizes[nodes], "count": tree.counts[nodes]})
        found = found.sort("size", "count", descending=[False, True], maintain_order=True)
        for block in _blocks(found):
            support = pl.col("count") / int(tree.counts[0])
            yield block.select(pl.lit(self._lists(block["node"])).alias("items"), "size", "count", support=support)

    def rules(
        self, confidence: float, antecedent: list[Numbers], consequents: Numbers | None
    ) -> Iterator[pl.DataFrame]:
        """Those whose antecedent has all of some items: the highest lift first."""
        tree, holding = self.tree, self._holding(antecedent)
        singles = np.zeros(len(self.names), np.int64)
        singles[tree.items[tree.sizes == 1]] = tree.counts[tree.sizes == 1]
        parts = [pl.DataFrame(schema=dict.fromkeys(("node", "item", "count"), pl.Int32))]
        for nodes, items, rests in self._splits():
            wanted = (tree.counts[nodes] >= confidence * tree.counts[rests] - 1e-9) & holding[rests]
            wanted &= consequents is None or np.isin(items, consequents)
            columns = {"node": rests[wanted], "item": items[wanted], "count": tree.counts[nodes[wanted]]}
            parts.append(pl.DataFrame(columns).cast(pl.Int32))
        found, height = pl.concat(parts), int(tree.counts[0])
        sureness = found["count"].to_numpy() / tree.counts[found["node"].to_numpy()]
        lift = sureness * height / singles[found["item"].to_numpy()]
        found = found.with_columns(support=pl.col("count") / height, confidence=sureness, lift=lift)
        for block in _blocks(found.sort("lift", "count", descending=True, maintain_order=True)):
            sides = {"antecedent": self._lists(block["node"]), "consequent": self.names.gather(block["item"])}
            yield pl.DataFrame(sides).hstack(block.drop("node", "item"))

    @cached_property
    def _levels(self) -> list[Numbers]:
        """The nodes of each size from 1, in an order that no split of the work changes: by their items."""
        tree, places, levels = self.tree, np.zeros(len(self.tree.items), np.int64), []
        for size in range(1, tree.sizes.max() + 1):
            nodes = np.flatnonzero(tree.sizes == size)
            nodes = nodes[np.argsort(places[tree.parents[nodes]] * len(self.names) + tree.items[nodes], kind="stable")]
            places[nodes] = np.arange(len(nodes))
            levels.append(nodes)
        return levels

    def _holding(self, choices: list[Numbers]) -> NDArray[np.bool_]:
        """Which sets have an item of each choice."""
        everything = np.ones(len(self.tree.items), np.bool_)
        for items in choices:
            held = np.isin(self.tree.items, items)
            for nodes in self._levels:
                held[nodes] |= held[self.tree.parents[nodes]]
            everything &= held
        return everything

    def _splits(self) -> Iterator[tuple[Numbers, Numbers, Numbers]]:
        """Each itemset with each of its items, and the node of the other items."""
        tree, kinds = self.tree, len(self.names)
        places = np.zeros(len(tree.items), np.int64)  # of a node in its level
        rests, keys = np.zeros((1, 0), np.int64), np.zeros(0, np.int64)
        for size, nodes in enumerate(self._levels, 1):
            places[nodes] = np.arange(len(nodes))
            parents, items = tree.parents[nodes], tree.items[nodes]
            # Without an earlier item, a set is its last item added to its parent without that item.
            wanted = places[rests[places[parents]]] * kinds + items[:, None]
            rests = np.column_stack([self._levels[size - 2][np.searchsorted(keys, wanted)], parents]).astype(np.int32)
            keys = places[parents] * kinds + items
            for place, members in enumerate(tree.members(nodes, size).T if size > 1 else ()):
                yield nodes, members, rests[:, place]

    def _lists(self, nodes: pl.Series) -> pl.Series:
        """Each node's items by name, in alphabetical order."""
        numbers = nodes.to_numpy()
        sizes, parts, places = self.tree.sizes[numbers], [pl.Series([], dtype=pl.List(pl.String))], [numbers[:0]]
        ranks, ordered = self.names.rank("ordinal").to_numpy() - 1, self.names.sort()
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            places.append(np.flatnonzero(sizes == size))
            members = np.sort(ranks[self.tree.members(numbers[places[-1]], size)], axis=1)
            parts.append(ordered.gather(members.ravel()).reshape((-1, size)).arr.to_list())
        order = np.concatenate(places)
        return pl.concat(parts) if (np.diff(order) > 0).all() else pl.concat(parts).gather(np.argsort(order))


def _blocks(frame: pl.DataFrame) -> Iterator[pl.DataFrame]:
    yield from frame.iter_slices(_BLOCK) if frame.height else [frame]
