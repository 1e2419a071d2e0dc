"""A removal: a column that leaves the table, and the formula that gives it back from the columns that stay."""

from typing import Literal, get_args

import numpy as np
import polars as pl
from pydantic import BaseModel, ConfigDict

from pumice.model.phrases import listed
from pumice.model.table import cells_of, column
from pumice.redundancy.spellings import Spelling
from pumice.redundancy.templates import Template, render

Kind = Literal["empty", "constant", "subtable", "duplicate", "recoded", "determined", "computed"]
KINDS: tuple[Kind, ...] = get_args(Kind)
DEEP = KINDS[4:]
CHOSEN = "chosen"
EMPTIED = "(empty)"  # as an exception: the cell is empty, where the formula gives a value
LOOKUP = pl.Schema({"key": pl.String(), "value": pl.String()})


class Removal(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    column: str
    kind: Kind | Literal["chosen"]
    formula: Literal["constant", "copy", "lookup", "respelling", "sum", "template", "stored"]
    inputs: tuple[str, ...] = ()
    value: str | None = None  # the constant
    spellings: tuple[Spelling, ...] = ()  # the input's, and the column's own
    shift: int = 0  # minutes
    key: str | None = None  # the input that picks among the templates
    templates: dict[str, Template] = {}
    exceptions: str | None = None  # the column that shows the cells which the formula does not give

    @property
    def is_deep(self) -> bool:
        return self.kind in DEEP

    @property
    def reads(self) -> tuple[str, ...]:
        """The columns that it is rebuilt from."""
        return tuple(dict.fromkeys(filter(None, [*self.inputs, self.key, self.exceptions])))

    @property
    def reason(self) -> str:
        inputs = listed(self.inputs)
        return {
            "constant": "is empty in every row" if self.kind == "empty" else "has one value in every row",
            "copy": f"equals {inputs}" + ", as its whole sub-table does" * (self.kind == "subtable"),
            "lookup": f"is {inputs} in another code" if self.kind == "recoded" else f"follows from {inputs}",
            "respelling": f"is {inputs} in another spelling",
            "sum": f"is the sum of {inputs}",
            "template": f"is put together from {inputs}",
            "stored": "was not chosen",
        }[self.formula]

    @property
    def expression(self) -> pl.Expr:
        """For the formulas that need nothing but the row."""
        inputs = list(map(column, self.inputs))
        if self.formula == "respelling":
            return self.spellings[0].respelled(inputs[0], self.spellings[1], self.shift)
        if self.formula == "sum":
            return (inputs[0].cast(pl.Int64, strict=False) + inputs[1].cast(pl.Int64, strict=False)).cast(pl.String)
        return inputs[0] if inputs else pl.lit(self.value, pl.String)


class Formula:
    """A removal at work on one block of rows after another.

    A lookup holds its values in the order in which their keys first come, so the keys themselves need no storing.
    """

    def __init__(self, removal: Removal, values: pl.Series | None = None) -> None:
        self.removal, self.entries, self._stored = removal, LOOKUP.to_frame(), values
        self.agreed = LOOKUP.to_frame()  # entries that rows elsewhere have decided, for when their keys come

    def given(self, rows: pl.DataFrame) -> pl.Series:
        """What the formula gives. Unless its values are stored, a lookup learns new keys from the column itself."""
        removal = self.removal
        if removal.formula == "lookup":
            return self._looked_up(rows)
        if removal.formula != "template":
            return rows.with_columns(removal.expression.alias(removal.column))[removal.column].alias("value")
        keys = cells_of(rows, removal.key).fill_null("") if removal.key else pl.repeat("", rows.height, eager=True)
        chosen = keys.replace_strict(
            {key: at for at, key in enumerate(removal.templates)}, default=len(removal.templates)
        )
        text = render([*removal.templates.values(), Template(("",), ())], chosen.to_numpy().astype(np.int64), rows)
        return text.set(text == "", None)

    def keys(self, rows: pl.DataFrame) -> pl.DataFrame:
        parts = [column(name).fill_null("") for name in self.removal.inputs]
        return rows.select(key=parts[0] if len(parts) == 1 else pl.concat_str(parts, separator="\x1f"))

    def _looked_up(self, rows: pl.DataFrame) -> pl.Series:
        keys = self.keys(rows)
        found = keys.join(self.entries.with_columns(known=True), "key", "left", maintain_order="left")
        if not found["known"].has_nulls():
            return found["value"]
        new = keys.filter(is_new := found["known"].is_null()).unique(maintain_order=True)
        if self._stored is not None:
            new = new.with_columns(value=self._stored.slice(self.entries.height, new.height))
        else:  # the odd record must be the exception, though it may come first
            pairs = keys.with_columns(cells_of(rows, self.removal.column)).filter(is_new)
            counts = (
                pairs.group_by("key", "value", maintain_order=True)
                .len()
                .sort("len", descending=True, maintain_order=True)
            )
            ranked = pl.concat([self.agreed, counts.drop("len")])
            new = new.join(ranked.unique("key", keep="first"), "key", "left", maintain_order="left")
        self.entries = pl.concat([self.entries, new], rechunk=True)
        return keys.join(self.entries, "key", "left", maintain_order="left")["value"]

    def exceptions(self, rows: pl.DataFrame) -> pl.Series:
        actual = cells_of(rows, self.removal.column)
        if not (odd := self.given(rows).ne_missing(actual)).any():
            return actual.clear(rows.height)
        cell = pl.col("value")
        shown = (
            pl.when(cell.str.starts_with(EMPTIED).fill_null(True)).then(EMPTIED + cell.fill_null("")).otherwise(cell)
        )
        return actual.to_frame().select(pl.when(odd).then(shown)).to_series()

    def rebuilt(self, rows: pl.DataFrame) -> pl.Series:
        given = self.given(rows)
        if not self.removal.exceptions or not (shown := cells_of(rows, self.removal.exceptions)).count():
            return given
        return shown.str.strip_prefix(EMPTIED).replace("", None).zip_with(shown.is_not_null(), given)
