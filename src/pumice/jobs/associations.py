"""`associations`: items that occur together, and rules between them."""

import math
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Unpack

import numpy as np
import polars as pl

from pumice.engines.local import LocalEngine
from pumice.jobs.inputs import Input, Location, Reading, load, named_columns, share_of, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import Table
from pumice.rules.associations import baskets as sources
from pumice.rules.associations.itemsets import frequent_itemsets
from pumice.rules.associations.measures import Mined

_ROW_ITEMS = 3  # in an itemset, by default: a table's rows share so much that longer ones are countless
_SHOWN = 10


def associations(
    data: Input,
    output: Location | None = None,
    *,
    baskets: bool = False,
    by: str | None = None,
    columns: str | Sequence[str] = (),
    itemsets: bool = False,
    min_count: int | None = None,
    min_support: float | str | None = None,
    min_confidence: float | str = 0.5,
    max_size: int | None = None,
    antecedent: str | Sequence[str] = (),
    consequent: str | Sequence[str] = (),
    engine: LocalEngine | None = None,
    **reading: Unpack[Reading],
) -> Associated:
    """Association rules, or frequent itemsets. A row is a basket of `column=value` items, unless `baskets` or `by`.

    >>> bought = pl.DataFrame({"till": [1, 1, 2, 2, 3], "item": ["tea", "milk", "tea", "milk", "milk"]})
    >>> associations(bought, by="till", min_confidence=1).data.select("antecedent", "consequent").rows()
    [(['tea'], 'milk')]
    """
    engine, options = engine or LocalEngine(), ReadOptions.given(**reading)
    confidence = share_of(min_confidence, "--min-confidence")
    share = share_of(0.01 if min_support is None else min_support, "--min-support")
    if min_count is not None and min_support is not None:
        raise InputError("Give --min-count or --min-support, not both.")
    if (min_count is not None and min_count < 1) or (max_size is not None and max_size < 1):
        raise InputError("--min-count and --max-size must be 1 or more.")
    if baskets and (by or columns):
        raise InputError("With --baskets each line is a basket, so there are no columns for --by or --columns.")
    source, destination = source_of(data, options), Destination.of(output)
    if destination:
        destination.check_afresh()
        destination.check(source)
    lines = ReadOptions(pattern="(?P<basket>.*)", encoding=options.encoding)
    table, notes = load(engine, source, lines if baskets else options), []
    frame = sources.from_lines(table, options.separator) if baskets else _of_table(table, by, columns)

    def least(height: int) -> int:
        return min_count or max(1 + (min_support is None), math.ceil(share * height - 1e-9))

    items = sources.numbered(engine, frame, least)
    if max_size is None and not baskets and not by and len(table.columns) > _ROW_ITEMS:
        max_size = _ROW_ITEMS
        notes.append(f"Sets of over {max_size} cells were not searched (--max-size).")
    engine.progress("Mining", 0)
    longest = max_size or max(len(items.names), 1)
    tree = frequent_itemsets(
        items.blocks, items.height, items.counts, least(items.height), longest, engine.memory_budget
    )
    left, right = (_numbers(given, items.names, table) for given in (antecedent, consequent))
    mined = Mined(tree, items.names)
    if itemsets:
        blocks = partial(mined.itemsets, [*left, *right])
    else:
        blocks = partial(mined.rules, confidence, left, np.concatenate(right) if consequent else None)
    what = "itemset" if itemsets else "rule"
    result = Associated(what, blocks, items.height, least(items.height), [*table.layout.notes, *notes], destination)
    if destination:
        destination.write_report(result.counted_blocks(), source, " " if baskets and not options.separator else "; ")
    return result


def _of_table(table: Table, by: str | None, columns: str | Sequence[str]) -> pl.LazyFrame:
    names = named_columns(columns, table, "--columns") or [name for name in table.columns if name != by]
    if by is None:
        return sources.from_cells(table, names)
    if len(named_columns([by], table, "--by")) != 1 or len(names) != 1:
        raise InputError("--by names the one column of the basket, and --columns the one column of its items.")
    return sources.from_groups(table, by, names[0])


def _numbers(given: str | Sequence[str], names: pl.Series, table: Table) -> list[np.ndarray]:
    """The numbers of some items. A column's name stands for any of its values."""
    found = []
    for item in [given] if isinstance(given, str) else given:
        matching = (names == item) | (names.str.starts_with(f"{item}=") & (item in table.types))
        if not matching.any():
            hint = f", such as {names[-1]!r}" if len(names) else ""
            raise InputError(f"{item!r} is not among the frequent items{hint}. Check it, or lower --min-support.")
        found.append(np.flatnonzero(matching.to_numpy()))
    return found


@dataclass(repr=False)
class Associated:
    """The result of `associations`."""

    what: str
    blocks: Callable[[], Iterator[pl.DataFrame]]
    baskets: int
    min_count: int
    notes: list[str]
    destination: Destination | None
    _seen: tuple[int, pl.DataFrame] | None = None

    @cached_property
    def data(self) -> pl.DataFrame:
        return pl.concat(self.blocks())

    def counted_blocks(self) -> Iterator[pl.DataFrame]:
        count, first = 0, None
        for block in self.blocks():
            count, first = count + block.height, block.head(_SHOWN) if first is None else first
            self._seen = count, first
            yield block

    @property
    def summary(self) -> tuple[int, pl.DataFrame]:
        """How many there are, and the first few."""
        if not self._seen:
            deque(self.counted_blocks(), maxlen=0)
        assert self._seen is not None
        return self._seen

    def to_dict(self) -> dict[str, Any]:
        count, first = self.summary
        found = {
            "baskets": self.baskets,
            "min_count": self.min_count,
            self.what + "s": count,
            "first": first.to_dicts(),
        }
        return {**found, "notes": self.notes, "output": self.destination and str(self.destination)}

    def __repr__(self) -> str:
        return f"<Associated: {counted(self.summary[0], self.what)} in {counted(self.baskets, 'basket')}>"

    def _repr_html_(self) -> str:
        return self.data._repr_html_()
