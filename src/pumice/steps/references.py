"""Steps that bring in another table: append, join and lookup."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import polars as pl
from pydantic import BeforeValidator, field_serializer

from pumice.engines.engine import PLACE, Engine, of_one_type
from pumice.formats.catalog import open_reader
from pumice.formats.frames import frame_source
from pumice.formats.several import gather_files
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column, require_columns
from pumice.steps.column_step import NEW, OLD, Names, require_new, text_of

_KEY = ROW + "key"


def _place(given: object) -> object:
    if isinstance(given, str) and "://" in given:
        raise ValueError("give a file; a recipe holds no URL")
    return os.fspath(given) if isinstance(given, os.PathLike) else given


class _WithTable(Step):
    spreads: ClassVar[bool] = True
    positional: ClassVar[tuple[str, ...]] = ("file",)
    file: Annotated[Any, BeforeValidator(_place)]  # or a table's name, or a data frame
    sheet: str | None = None

    @field_serializer("file")
    def _name(self, file: object) -> str:
        return file if isinstance(file, str) else "(give the table's file here)"

    @property
    def others(self) -> tuple[str, ...]:
        return (self.file,) if isinstance(self.file, str) else ()

    @property
    def title(self) -> str:
        return Path(self.file).name if isinstance(self.file, str) else "a data frame"

    def other(self, table: Table, engine: Engine) -> Table:
        return other_table(table, self.file, engine, self.sheet)


def other_table(table: Table, given: Any, engine: Engine, sheet: str | None = None) -> Table:
    """The table that a step names: one of the recipe's, or else a file or a data frame."""
    if isinstance(given, str) and given in table.named:
        if sheet:
            raise InputError(f"{given} is a table of the recipe. Give its sheet under inputs.")
        return replace(named := table.named[given], layout=replace(named.layout, notes=()))  # the recipe tells those
    if isinstance(given, str) and _file_key(given, sheet) in table.named:
        return table.named[_file_key(given, sheet)]
    return _read(given, engine, sheet)


def files_named(engine: Engine, steps: Sequence[Step], tables: Iterable[str]) -> dict[str, Table]:
    """The files that steps name, to go with them to an executor, which has another folder and perhaps no such file."""
    known, found = set(tables), dict[str, Table]()
    for step in steps:
        sheet = step.sheet if isinstance(step, _WithTable) else None
        for name in (name for name in step.others if step.reads_files and name not in known):
            found[_file_key(name, sheet)] = _read(name, engine, sheet)
        known.add(step.target)
    return found


def _file_key(name: str, sheet: str | None) -> str:
    """No table of a recipe has such a name."""
    return f"{name}\0{sheet or ''}"


def _read(given: Any, engine: Engine, sheet: str | None) -> Table:
    source = gather_files([Path(given).expanduser()]) if isinstance(given, str) else frame_source(given)
    return engine.load(open_reader(source, ReadOptions(sheet=sheet)))


def noted(table: Table, other: Table, title: str, *more: str) -> Table:
    return table.noting(*(f"{title}: {note}" for note in (*other.layout.notes, *more)))


def _chained(engine: Engine, frames: Sequence[pl.LazyFrame]) -> pl.LazyFrame:
    """A column that one lacks is empty there."""
    schema = pl.concat([pl.DataFrame(schema=each.collect_schema()) for each in frames], how="diagonal_relaxed").schema
    return engine.chained(
        [
            each.select(
                (column(name) if name in own else pl.lit(None)).cast(dtype).alias(name)
                for name, dtype in schema.items()
            )
            for each in frames
            if (own := each.collect_schema())
        ]
    )


def _shuffled_join(engine: Engine, left: pl.LazyFrame, right: pl.LazyFrame, keys: list[str], how: Any) -> pl.LazyFrame:
    """For two large tables, and for a full join. The rows come in the order that a join in memory gives."""
    places = PLACE + "left", PLACE + "right"
    sides = [engine.numbered(side, place) for side, place in zip((left, right), places, strict=True)]
    names = [list(map(column, side.collect_schema())) for side in sides]

    def joined(rows: pl.DataFrame) -> pl.DataFrame:
        ours, theirs = (rows.drop_nulls(place).select(own) for place, own in zip(places, names, strict=True))
        return ours.join(theirs, keys, how, coalesce=True)

    return engine.sorted(engine.shuffle(_chained(engine, sides), keys, joined), places[: 1 + (how != "anti")])


class Append(_WithTable):
    name = "append"

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Append the rows of {self.title}."

    def apply(self, table: Table, engine: Engine) -> Table:
        other = self.other(table, engine)
        last = max(table.layout.height, engine.reduce(table.frame.select(ROW), pl.max(ROW))[0] or 0)
        frame = _chained(engine, of_one_type([table.frame, other.frame.with_columns(pl.col(ROW) + last)]))
        lone = [name for name in (*table.columns, *other.columns) if name not in table.types or name not in other.types]
        notes = [f"only one of the tables has {listed(lone)}, so the other's rows are empty there."] * bool(lone)
        return noted(table.with_frame(frame), other, self.title, *notes)


class _Keyed(_WithTable):
    on: Names
    theirs: Names | None = None  # the other table's names for `on`
    take: Names | None = None  # by default all its other columns
    ignore_case: bool = False  # and spaces at the ends

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.on)

    def keys(self, table: Table, names: list[str]) -> dict[str, pl.Expr]:
        cells = (text_of(table, name) for name in names)
        return {
            f"{_KEY}{at}": t.str.strip_chars().str.to_lowercase() if self.ignore_case else t
            for at, t in enumerate(cells)
        }

    def right_side(self, table: Table, other: Table) -> tuple[pl.LazyFrame, list[str]]:
        """The other table's keys and the columns that are taken, and the names of those."""
        theirs = self.theirs or self.on
        take = self.take or [name for name in other.columns if name not in theirs]
        if len(theirs) != len(self.on):
            raise InputError("on= and theirs= must name as many columns.")
        require_columns([*theirs, *take], other.columns, f"For {self.title}, the step")
        names = [f"{name}_2" if name in table.types else name for name in take]
        require_new(names, table)
        taken = (column(old).alias(new) for old, new in zip(take, names, strict=True))
        written = {f"{OLD}{at}": text_of(other, name) for at, name in enumerate(theirs) if self.name == "join"}
        return other.frame.select(*taken, pl.lit(True).alias(NEW), **self.keys(other, theirs), **written), names


class Join(_Keyed):
    name = "join"
    how: Literal["left", "inner", "full", "anti"] = "left"

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Join {self.title} on {listed(self.on)} ({self.how})."

    def apply(self, table: Table, engine: Engine) -> Table:
        (right, names), keys = self.right_side(table, other := self.other(table, engine)), self.keys(table, self.on)
        left = table.frame.with_columns(**keys)
        if engine.is_at_hand(right) and (self.how != "full" or engine.is_local):
            order: Any = "left_right" if self.how != "anti" else "left"
            frame = left.join(right, list(keys), self.how, coalesce=True, maintain_order=order)
        else:
            frame = _shuffled_join(engine, left, right, list(keys), self.how)
        if self.how == "full":
            own = (pl.coalesce(text_of(table, name), f"{OLD}{at}").alias(name) for at, name in enumerate(self.on))
            frame = frame.with_columns(*own, pl.col(ROW).fill_null(0))
        frame = frame.select(ROW, *map(column, table.columns + names * (self.how != "anti")))
        return noted(table.with_frame(frame), other, self.title)


class Lookup(_Keyed):
    """A join that never adds or loses a row, and reports the keys that it did not find."""

    name = "lookup"

    def describe(self) -> str:
        return f"Look up {listed(self.on)} in {self.title}."

    def apply(self, table: Table, engine: Engine) -> Table:
        (right, names), keys = self.right_side(table, other := self.other(table, engine)), self.keys(table, self.on)
        entries = engine.gather(right.drop_nulls(keys))
        if entries.select(keys.keys()).is_duplicated().any():
            entries = entries.unique(maintain_order=True)
            if (twice := entries.select(keys.keys()).filter(pl.struct(pl.all()).is_duplicated())).height:
                key = ", ".join(map(repr, twice.row(0)))
                raise InputError(
                    f"{self.title} has several different rows for {key}. Keep one, or use join to get all."
                )
        frame = engine.settle(
            table.frame.with_columns(**keys).join(entries.lazy(), list(keys), "left", maintain_order="left")
        )
        value = pl.concat_str((text_of(table, name) for name in self.on), separator=", ")
        absent = frame.filter(pl.col(NEW).is_null()).select(ROW, value=value).drop_nulls()
        problems = engine.gather(absent).with_columns(
            column=pl.lit(self.on[0]), reason=pl.lit(f"is not in {self.title}")
        )
        found = table.with_frame(frame.select(ROW, *map(column, table.columns + names)))
        return replace(noted(found, other, self.title), problems=(problems,))
