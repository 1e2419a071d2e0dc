"""Steps that add, remove, rename, reorder and merge columns."""

from collections.abc import Iterable
from dataclasses import replace
from typing import ClassVar, Literal

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import counted, listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column
from pumice.steps.column_step import Name, Names, placed, require_new, text_of
from pumice.values.letters import plain_words


def only(table: Table, names: Iterable[str]) -> Table:
    if not (kept := list(dict.fromkeys(names))):
        raise InputError("No column would be left.")
    return table.with_frame(table.frame.select(ROW, *map(column, kept)))


class Add(Step):
    spreads: ClassVar[bool] = True
    name = "add"
    positional = "into", "value"
    into: Name
    value: str = ""
    numbered: bool = False  # each row's number, from 1, in place of a value

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into,)

    def describe(self) -> str:
        return f"Add the column {self.into}."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new([self.into], table)
        if self.numbered:
            return table.with_frame(engine.numbered(table.frame, self.into))
        return table.with_frame(table.frame.with_columns(pl.lit(self.value or None, pl.String).alias(self.into)))


class Copy(Step):
    spreads: ClassVar[bool] = True
    name = "copy"
    positional = "source", "into"
    source: str
    into: Name

    @property
    def reads(self) -> tuple[str, ...]:
        return (self.source,)

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into,)

    def describe(self) -> str:
        return f"Copy {self.source} into {self.into}."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new([self.into], table)
        return placed(table, table.frame.with_columns(column(self.source).alias(self.into)), [self.into], self.source)


class ColumnsStep(Step):
    spreads: ClassVar[bool] = True
    positional: ClassVar[tuple[str, ...]] = ("columns",)
    columns: Names

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.columns)


class Drop(ColumnsStep):
    name = "drop"

    def describe(self) -> str:
        return f"Drop {listed(self.columns)}."

    def apply(self, table: Table, engine: Engine) -> Table:
        return only(table, (name for name in table.columns if name not in self.columns))


class Keep(ColumnsStep):
    name = "keep"

    def describe(self) -> str:
        return f"Keep only {listed(self.columns)}."

    def apply(self, table: Table, engine: Engine) -> Table:
        return only(table, self.columns)


class Reorder(ColumnsStep):
    name = "reorder"
    last: bool = False

    def describe(self) -> str:
        return f"Move {listed(self.columns)} to the {'end' if self.last else 'front'}."

    def apply(self, table: Table, engine: Engine) -> Table:
        others = [name for name in table.columns if name not in self.columns]
        return only(table, others + self.columns if self.last else self.columns + others)


class Merge(ColumnsStep):
    name = "merge"
    into: Name
    separator: str = " "  # only between cells that are filled
    keep: bool = False

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into,)

    def describe(self) -> str:
        return f"Merge {listed(self.columns)} into {self.into}."

    def apply(self, table: Table, engine: Engine) -> Table:
        require_new([self.into], table, gone := [] if self.keep else self.columns)
        cells = pl.concat_str((text_of(table, n) for n in self.columns), separator=self.separator, ignore_nulls=True)
        frame = table.frame.with_columns(cells.alias(self.into))
        return placed(table, frame, [self.into], self.columns[-1 if self.keep else 0], gone)


def _renamed(table: Table, names: dict[str, str]) -> Table:
    require_new(list(names.values()), table, names)
    layout = replace(table.layout, bare=frozenset(names.get(name, name) for name in table.layout.bare))
    return replace(table, frame=table.frame.rename(names), layout=layout)


class Rename(Step):
    spreads: ClassVar[bool] = True
    name = "rename"
    names: dict[str, Name]  # old: new

    @property
    def reads(self) -> tuple[str, ...]:
        return tuple(self.names)

    def describe(self) -> str:
        pairs = [f"{old} to {new}" for old, new in self.names.items()]
        return f"Rename {listed(pairs) if len(pairs) < 4 else counted(len(pairs), 'column')}."

    def apply(self, table: Table, engine: Engine) -> Table:
        return _renamed(table, self.names)


class TidyHeaders(Step):
    spreads: ClassVar[bool] = True
    name = "tidy_headers"
    positional = ("style",)
    style: Literal["snake", "camel", "title"] = "snake"

    def describe(self) -> str:
        return f"Write the headers in {self.style} case."

    def _tidied(self, name: str) -> str:
        words = plain_words(name.replace("%", " percent ").replace("#", " number ").replace("'", "")) or ["column"]
        if self.style == "snake":
            return "_".join(words).lower()
        if self.style == "camel":
            return words[0].lower() + "".join(word.capitalize() for word in words[1:])
        return " ".join(word[0].upper() + word[1:] for word in words)

    def apply(self, table: Table, engine: Engine) -> Table:
        taken, names = {name for name in table.columns if self._tidied(name) == name}, dict[str, str]()
        for name in (name for name in table.columns if name not in taken):
            tidy, joint = self._tidied(name), {"snake": "_", "camel": "", "title": " "}[self.style]
            options = (tidy if at == 1 else f"{tidy}{joint}{at}" for at in range(1, len(table.columns) + 2))
            names[name] = next(each for each in options if each not in taken and each not in names.values())
        return _renamed(table, names)
