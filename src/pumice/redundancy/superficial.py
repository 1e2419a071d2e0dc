"""Empty and constant columns, and equal sub-tables and columns. These allow no exception."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property

import polars as pl

from pumice.model.table import cells_of, column
from pumice.redundancy.graph import Graph
from pumice.redundancy.removals import Kind, Removal


class Superficial:
    def __init__(self, rows: pl.DataFrame, graph: Graph) -> None:
        self.rows, self.graph = rows, graph

    @cached_property
    def _is_uniform(self) -> dict[str, bool]:
        return self.rows.select(pl.all().eq_missing(pl.all().first()).all()).row(0, named=True)

    @cached_property
    def _twins(self) -> dict[str, str]:
        """For each column, the first that it equals."""
        places = pl.int_range(pl.len(), dtype=pl.UInt64).hash() | 1
        digests = self.rows.head(2000).select((pl.all().hash() * places).sum()).row(0, named=True)
        firsts, twins = defaultdict[int, list[str]](list), {}
        for name in self.rows.columns:
            alike = firsts[digests[name]]
            twins[name] = next(
                (other for other in alike if cells_of(self.rows, other).equals(cells_of(self.rows, name))), name
            )
            alike += [name] * (twins[name] == name)
        return twins

    def of(self, kind: Kind, names: Sequence[str]) -> Iterator[Removal]:
        """Among the columns that are left. Of equals, the first stays."""
        if not self.rows.height:
            return
        if kind in ("empty", "constant"):
            for name in names:
                if self._is_uniform[name] and ((value := cells_of(self.rows, name)[0]) is None) == (kind == "empty"):
                    yield Removal(column=name, kind=kind, formula="constant", value=value)
            return
        left = self.graph.without(self.graph.present.difference(names))
        groups = list(left.subtables.values()) if kind == "subtable" else [{"": name} for name in names]
        firsts: dict[object, dict[str, str]] = {}
        for group in groups:
            first = firsts.setdefault(frozenset((own, self._twins[name]) for own, name in group.items()), group)
            for own, name in group.items() if first is not group else ():
                yield Removal(column=name, kind=kind, formula="copy", inputs=(first[own],))


def refuting_rows(removals: Sequence[Removal], rows: pl.DataFrame) -> list[int]:
    """For each exact removal that does not hold in these rows, the first row that shows it."""
    exact = [each for each in removals if each.formula in ("constant", "copy")]
    return first_true(rows, [column(each.column).ne_missing(each.expression) for each in exact])


def first_true(rows: pl.DataFrame, tests: Sequence[pl.Expr]) -> list[int]:
    """The first row that each test is true of, if any."""
    truths = rows.select(test.alias(str(at)) for at, test in enumerate(tests))
    return sorted({each.arg_true()[0] for each in truths if each.any()})
