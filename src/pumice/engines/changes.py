"""The cells in which two states of a table differ. The rows must be the same."""

from collections.abc import Iterable, Iterator, Sequence

import polars as pl

from pumice.engines.engine import Engine
from pumice.formats.changes import NO_CHANGES
from pumice.model.blocks import Recut
from pumice.model.table import ROW, Table, column
from pumice.values.cells import as_text

_BATCH_CELLS = 1 << 20


def changed_cells(engine: Engine, before: pl.LazyFrame, after: Table, names: Iterable[str]) -> pl.DataFrame:
    """ROW, `column` and the new `text`, for each changed cell of the named columns."""
    return pl.concat([NO_CHANGES, *map(engine.gather, changes_by_column(before, after, names))])


def changes_by_column(before: pl.LazyFrame, after: Table, names: Iterable[str]) -> Iterator[pl.LazyFrame]:
    for name in names:
        changed = _Comparison(before, after, [name]).whole().filter("changed0")
        yield changed.select(ROW, column=pl.lit(name), text="text0")


def changes_in_order(
    engine: Engine, before: pl.LazyFrame, after: Table, names: Sequence[str]
) -> Iterator[pl.DataFrame]:
    """The same cells in batches, each for later rows than the one before."""
    flags, texts = pl.selectors.starts_with("changed"), pl.selectors.starts_with("text")
    for compared in _Comparison(before, after, names).batches(engine) if names else ():
        changed = compared.filter(pl.any_horizontal(flags)).collect(engine="in-memory")
        for rows in changed.iter_slices(max(_BATCH_CELLS // len(names), 1)):
            places = pl.concat(rows.select(flags)).arg_true()
            yield pl.DataFrame(
                {
                    ROW: rows[ROW].gather(places % rows.height),
                    "column": pl.Series(names).gather(places // rows.height),
                    "text": pl.concat(rows.select(texts)).gather(places),
                }
            )


def count_changes(engine: Engine, before: Table, after: Table, names: Iterable[str]) -> int:
    """The cells of those columns that differ, or are new and filled."""
    count = 0
    for name in names:
        if name not in before.types:
            count += engine.reduce(after.frame.select(column(name).is_not_null().cast(pl.Int64)), pl.all().sum())[0]
        elif engine.is_local:
            batches = _Comparison(before.frame, after, [name]).batches(engine)
            count += sum(each.select(pl.sum("changed0")).collect(engine="in-memory").item() for each in batches)
        else:
            flags = _Comparison(before.frame, after, [name]).whole().select(pl.col("changed0").cast(pl.Int64))
            count += engine.reduce(flags, pl.all().sum())[0]
    return count


class _Comparison:
    """ROW, and for the nth name its new `textN` and whether it has `changedN`: as text, if its type has changed."""

    def __init__(self, before: pl.LazyFrame, after: Table, names: Sequence[str]) -> None:
        self._old = before.select(column(name).alias(f"old{at}") for at, name in enumerate(names))
        self._new = after.frame.select(ROW, *(column(name).alias(f"new{at}") for at, name in enumerate(names)))
        self._results = [pl.col(ROW)]
        for at, (name, was) in enumerate(zip(names, self._old.collect_schema().dtypes(), strict=True)):
            old, new, now = pl.col(f"old{at}"), pl.col(f"new{at}"), after.types[name]
            changed = old.ne_missing(new) if was == now else as_text(old, was).ne_missing(as_text(new, now))
            self._results += [as_text(new, now).alias(f"text{at}"), changed.alias(f"changed{at}")]

    def whole(self) -> pl.LazyFrame:
        return pl.concat([self._old, self._new], how="horizontal").select(self._results)

    def batches(self, engine: Engine) -> Iterator[pl.LazyFrame]:
        """Side by side in one plan, Polars would read all of the quicker table ahead, into memory."""
        old = Recut(engine.partitions(self._old))
        for new in filter(len, engine.partitions(self._new)):
            yield new.hstack(old.exactly(new.height)).lazy().select(self._results)
