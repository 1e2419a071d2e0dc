"""Baskets of items from lines of text, from a column grouped by another, or from the cells of each row."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.table import ROW, Table, column
from pumice.rules.associations.itemsets import Baskets, Numbers
from pumice.values.cells import text_view


def from_lines(table: Table, separator: str | None) -> pl.LazyFrame:
    """ROW and its `items`, as each of these gives."""
    line = column(table.columns[0])
    items = line.str.split(separator) if separator else line.str.replace_all("\t", " ", literal=True).str.split(" ")
    trimmed = items.list.eval(pl.element().str.strip_chars()) if separator else items
    return table.frame.select(ROW, items=trimmed)


def from_groups(table: Table, by: str, name: str) -> pl.LazyFrame:
    cells = text_view(table.frame, table.types).select(ROW, key=column(by), items=column(name)).drop_nulls("key")
    return cells.group_by("key").agg(pl.min(ROW), "items").sort(ROW).drop("key")


def from_cells(table: Table, names: Sequence[str]) -> pl.LazyFrame:
    items = pl.concat_list(f"{name}=" + column(name) for name in names)
    return text_view(table.frame, table.types).select(ROW, items=items)


@dataclass(frozen=True)
class Numbered:
    """The frequent items from the rarest, and the baskets in their numbers."""

    names: pl.Series
    counts: Numbers
    height: int
    blocks: Callable[[], Iterator[Baskets]]


def numbered(engine: LocalEngine, baskets: pl.LazyFrame, least: Callable[[int], int]) -> Numbered:
    """`least` gives the count that makes an item frequent, from the number of baskets."""
    names = pl.DataFrame(schema={"item": pl.String}).with_row_index("code")
    counts, height, parts = np.zeros(0, np.int64), 0, []
    # A key has the basket in its high 32 bits and the item in its low ones, so one sort orders both.
    for block in engine.partitions(baskets):
        flat = block.select(item="items").with_row_index("basket").explode("item").filter(pl.col("item") != "")
        new = flat.select("item").unique().join(names, "item", "anti")
        names = pl.concat([names, new.with_row_index("code", names.height)])
        coded = flat.join(names, "item").select(pl.col("basket").cast(pl.Int64) * 2**32 + pl.col("code")).to_series()
        keys = np.sort(coded.to_numpy())
        keys = keys[np.diff(keys, prepend=-1) > 0]  # an item counts once in a basket
        counts = np.pad(counts, (0, names.height - len(counts))) + np.bincount(keys & 2**32 - 1, minlength=names.height)
        height += block.height
        parts.append(engine.keep(pl.DataFrame({"key": keys})))
    frequent = names.with_columns(count=counts).filter(pl.col("count") >= least(height)).sort("count", "item")
    numbers = np.full(names.height, -1, np.int64)
    numbers[frequent["code"].to_numpy()] = np.arange(frequent.height)

    def renumbered(keys: Numbers) -> pl.LazyFrame:
        items = numbers[keys & 2**32 - 1]
        return engine.keep(pl.DataFrame({"key": np.sort((keys >> 32 << 32 | items)[items >= 0])}))

    parts = [renumbered(part.collect()["key"].to_numpy()) for part in parts]

    def blocks() -> Iterator[Baskets]:
        for part in parts:
            keys = part.collect()["key"].to_numpy()
            yield Baskets(keys.astype(np.int32), np.flatnonzero(np.diff(keys >> 32, append=-1)) + 1)

    return Numbered(frequent["item"], frequent["count"].to_numpy(), height, blocks)
