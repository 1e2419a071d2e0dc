"""A table as a two-layer graph: sub-tables and single columns in the first, their columns' names in the second.

A level of redundancy is the share of the ones in its adjacency matrix that a cleaning removes.
"""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from pumice.model.errors import InputError
from pumice.model.table import require_columns

_DELIMITERS = ".", "_", " ", "-", ":", "/"


@dataclass(frozen=True)
class Graph:
    places: Mapping[str, tuple[str | None, str]]  # each column's sub-table, None for a single one, and its name there
    present: frozenset[str]  # the columns that have not been removed

    @classmethod
    def by_delimiter(cls, columns: Sequence[str], delimiter: str | None = None) -> Self:
        """The first word names the sub-table. By default the delimiter is the one that groups the most columns.

        >>> Graph.by_delimiter(["id", "src_ip", "src_port", "dst_ip"]).subtables
        {'src': {'ip': 'src_ip', 'port': 'src_port'}, 'dst': {'ip': 'dst_ip'}}
        """

        def grouped(mark: str) -> tuple[int, int]:
            sizes = Counter(name.partition(mark)[0] for name in columns if mark in name[1:-1])
            return sum(size for size in sizes.values() if size > 1), sizes.total()

        if delimiter == "":
            raise InputError("--delimiter is empty. Give what follows a sub-table's name, such as _ or a dot.")
        mark = delimiter or max(_DELIMITERS, key=grouped)
        cut = {name: name.partition(mark) for name in columns}
        return cls({name: (a, b) if a and b else (None, name) for name, (a, _, b) in cut.items()}, frozenset(columns))

    @classmethod
    def by_lists(
        cls, columns: Sequence[str], singles: Sequence[str], subtables: Sequence[str], delimiter: str | None = None
    ) -> Self:
        """A column belongs to the longest listed name that it starts with. With no such list, its first word does."""
        require_columns(singles, columns, "--singles")
        places = dict(cls.by_delimiter(columns, delimiter).places) if not subtables else {}
        marks = [delimiter] if delimiter else [*_DELIMITERS, ""]
        starts = [(table + mark, table) for table in sorted(subtables, key=len, reverse=True) for mark in marks]
        for name in columns:
            owners = (
                (table, name[len(start) :]) for start, table in starts if name.startswith(start) and name != start
            )
            owners = (
                each for each in owners if name[len(each[0]) :][:1] in _DELIMITERS or each[1][0].isupper() or delimiter
            )
            places[name] = (None, name) if name in singles else next(owners, places.get(name, (None, name)))
        if len(set(places.values())) < len(places):
            raise InputError("Two columns would have one name in one sub-table. Give --delimiter.")
        return cls(places, frozenset(columns))

    def without(self, columns: Collection[str]) -> Self:
        """The same nodes, without those columns' edges."""
        return replace(self, present=self.present.difference(columns))

    @cached_property
    def singles(self) -> list[str]:
        return [name for name, (table, _) in self.places.items() if table is None]

    @cached_property
    def subtables(self) -> dict[str, dict[str, str]]:
        """For each, the columns that it still has, by their names in it."""
        found: dict[str, dict[str, str]] = {table: {} for table, _ in self.places.values() if table is not None}
        for name, (table, own) in self.places.items():
            if table is not None and name in self.present:
                found[table][own] = name
        return found

    @cached_property
    def nodes(self) -> list[tuple[str, str]]:
        """Each one's kind and name, in the matrices' order: `single`, `subtable`, then each distinct `column` name."""
        names = dict.fromkeys(own for table, own in self.places.values() if table is not None)
        layers = {"single": self.singles, "subtable": self.subtables, "column": names}
        return [(kind, name) for kind, layer in layers.items() for name in layer]

    @cached_property
    def edges(self) -> dict[str, tuple[int, int]]:
        """Each column's edge, by the places of its nodes. That of a single column is a loop."""
        at = {node: place for place, node in enumerate(self.nodes)}
        return {
            name: (at["single", own], at["single", own])
            if table is None
            else (at["subtable", table], at["column", own])
            for name, (table, own) in self.places.items()
            if name in self.present
        }

    def adjacency(self) -> NDArray[np.int8]:
        matrix = np.zeros((len(self.nodes),) * 2, np.int8)
        for edge in self.edges.values():
            matrix[edge] = 1
        return matrix

    def weighted(self, record: Mapping[str, Any]) -> NDArray[np.object_]:
        """A record's cells in the places of the ones. An empty cell is "", and a column that does not exist is None."""
        matrix = np.full((len(self.nodes),) * 2, None, object)
        for name, edge in self.edges.items():
            matrix[edge] = "" if record.get(name) is None else record[name]
        return matrix
