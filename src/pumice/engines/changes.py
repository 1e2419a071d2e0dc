"""The cells in which two states of a table differ. The rows must be the same."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.changes import NO_CHANGES
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text

_BATCH_CELLS = 1 << 20


def changed_cells(engine: Engine, before: pl.LazyFrame, after: Table, names: Iterable[str]) -> pl.DataFrame:
    """ROW, `column` and the new `text`, for each changed cell of the named columns."""
    return pl.concat([NO_CHANGES, *map(engine.gather, changes_by_column(before, after, names))])


def changes_by_column(before: pl.LazyFrame, after: Table, names: Iterable[str]) -> Iterator[pl.LazyFrame]:
    for name in names:
        compared = _compared(before, after, [name]).filter("changed0")
        yield compared.select(ROW, column=pl.lit(name), text=as_text(pl.col("new0"), after.types[name]))


def changes_in_order(
    engine: Engine, before: pl.LazyFrame, after: Table, names: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """The same cells in batches, each for later rows than the one before."""
    if not names:
        return
    flags, texts = pl.selectors.starts_with("changed"), pl.selectors.starts_with("new")
    compared = _compared(before, after, names).filter(pl.any_horizontal(flags))
    compared = compared.with_columns(
        as_text(pl.col(f"new{at}"), after.types[name]).alias(f"new{at}") for at, name in enumerate(names)
    )
    for partition in engine.partitions(compared):
        for rows in partition.iter_slices(max(_BATCH_CELLS // len(names), 1)):
            places = pl.concat(rows.select(flags)).arg_true()
            yield pl.DataFrame(
                {
                    ROW: rows[ROW].gather(places % rows.height),
                    "column": pl.Series(names).gather(places // rows.height),
                    "text": pl.concat(rows.select(texts)).gather(places),
                }
            )


def _compared(before: pl.LazyFrame, after: Table, names: Sequence[str]) -> pl.LazyFrame:
    """ROW, and for the nth name `newN` and whether it has `changedN`: as text, if the column's type has changed."""
    types, old, new, changed = before.collect_schema(), {}, {}, {}
    for at, name in enumerate(names):
        old[f"old{at}"], new[f"new{at}"] = column(name), column(name)
        was, now = pl.col(f"old{at}"), pl.col(f"new{at}")
        if types[name] != after.types[name]:
            was, now = as_text(was, types[name]), as_text(now, after.types[name])
        changed[f"changed{at}"] = was.ne_missing(now)
    both = pl.concat([before.select(**old), after.frame.select(ROW, **new)], how="horizontal")
    return both.select(ROW, *new, **changed)


def count_changes(engine: Engine, before: Table, after: Table, names: Iterable[str]) -> int:
    """The cells of those columns that differ, or are new and filled."""
    flags = (
        _compared(before.frame, after, [name]).select("changed0")
        if name in before.types
        else after.frame.select(column(name).is_not_null())
        for name in names
    )
    return sum(engine.reduce(each.cast(pl.Int64), pl.all().sum())[0] for each in flags)
