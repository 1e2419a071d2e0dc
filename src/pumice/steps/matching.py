"""AJAX's match, cluster and merge: pairs of similar rows, clusters from pairs, and one row from each cluster."""

from dataclasses import replace
from itertools import count
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from pydantic import BeforeValidator, Field, model_validator

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import counted, listed
from pumice.model.step import Step
from pumice.model.table import ROW, Table, column, require_columns
from pumice.steps.column_step import Name, Names, comma_list, require_new, text_of
from pumice.steps.columns import ColumnsStep
from pumice.steps.dedupe import merged_rows
from pumice.steps.references import noted, other_table
from pumice.values.codes import dense_codes, joint_codes

Share = Annotated[float, Field(gt=0, le=1)]
Passes = Annotated[list[Literal["forward", "backward", "letters"]], BeforeValidator(comma_list), Field(min_length=1)]
_TEXT, _BLOCK = ROW + "text", ROW + "block"
_ENDS = "left_row", "right_row"
_SCORES = "similarity", "probability"


def _require_own_numbers(rows: pl.Series) -> None:
    if rows.n_unique() < len(rows):
        raise InputError(
            "An earlier step made several rows from one, so they share a number. "
            "Number them afresh first, with the step: view SELECT * FROM t"
        )


class Match(ColumnsStep):
    """What is a match is said by `distance` and `similarity`. `method` only says how to look for them."""

    name = "match"
    spreads = False
    other: Name | None = None  # a table or a file; by default the rows are matched with each other
    theirs: Names | None = None  # its names for `columns`
    block: Names | None = None  # columns in which a pair must be equal
    take: Names | None = None  # more columns to show beside each pair
    distance: Annotated[int, Field(ge=0, le=10**6)] | None = None  # 1, unless `similarity` is given
    similarity: Share | None = None
    ignore_case: bool = False  # and spaces at the ends
    method: Literal["exact", "sorted", "retrieval"] = "exact"
    window: Annotated[int, Field(ge=1, le=1000)] = 10
    passes: Passes = ["forward", "backward", "letters"]
    limit: Annotated[int, Field(ge=1, lt=2**31)] = 10_000_000  # pairs

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        if self.theirs and (not self.other or len(self.theirs) != len(self.columns)):
            raise ValueError("theirs= goes with other=, and needs a name for each column")
        return self

    @property
    def reads(self) -> tuple[str, ...]:
        return *self.columns, *(self.block or ())

    @property
    def others(self) -> tuple[str, ...]:
        return (self.other,) if self.other else ()

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Pair the rows with a similar {listed(self.columns)}{f' in {self.other}' if self.other else ''}."

    def apply(self, table: Table, engine: Engine) -> Table:
        other, theirs = other_table(table, self.other, engine) if self.other else table, self.theirs or self.columns
        require_columns([*theirs, *(self.block or ())], other.columns, f"For {self.other}, the step")
        require_columns(self.take or (), [*table.columns, *other.columns], "take=")
        left = self._rows(table, self.columns, engine)
        right = self._rows(other, theirs, engine) if self.other else left
        pairs = self._pairs([left, right] if self.other else [left])
        shown = [
            rows.select(column(name).alias(f"{side}_{name}") for name in rows.columns if not name.startswith(ROW))
            for side, rows in (("left", left), ("right", right))
        ]
        numbers = {"left_row": left[ROW].gather(pairs["left"]), "right_row": right[ROW].gather(pairs["right"])}
        if clashes := [name for cells in shown for name in cells.columns if name in numbers]:
            raise InputError(f"There would be two columns named {clashes[0]!r}. Rename the column 'row' first.")
        frame = pl.DataFrame(numbers).hstack(pairs.select("distance", "similarity"))
        frame = frame.hstack(shown[0][pairs["left"]]).hstack(shown[1][pairs["right"]])
        made = replace(table.succeeded_by(frame.lazy()), pairs_of=(table.original, other.original))
        if self.other:
            empty = right[_TEXT].null_count()
            made = noted(made, other, self.other, *[f"nothing to compare in {counted(empty, 'row')}."] * bool(empty))
        problems = left.filter(pl.col(_TEXT).is_null()).select(
            ROW, value=pl.lit(""), column=pl.lit(self.columns[0]), reason=pl.lit("matches nothing")
        )
        return replace(made, problems=(problems,))

    def _rows(self, table: Table, names: list[str], engine: Engine) -> pl.DataFrame:
        """ROW, the text to compare, the cells of the block, and the columns to show."""
        text = pl.concat_str((text_of(table, name) for name in names), separator=" ", ignore_nulls=True)
        cells = [text, *(text_of(table, name) for name in self.block or ())]
        text, *block = (each.str.strip_chars().str.to_lowercase() if self.ignore_case else each for each in cells)
        shown = dict.fromkeys(name for name in (*names, *(self.take or ())) if name in table.types)
        keys = {_TEXT: pl.when(text.str.contains(r"\S")).then(text)} | {f"{_BLOCK}{n}": c for n, c in enumerate(block)}
        rows = engine.gather(table.frame.select(ROW, *map(column, shown), **keys))
        _require_own_numbers(rows[ROW])
        return rows

    def _pairs(self, sides: list[pl.DataFrame]) -> pl.DataFrame:
        """The places `left` and `right` of each pair, with its `distance` and `similarity`."""
        from pumice.matching.row_pairs import row_pairs

        keys = [f"{_BLOCK}{at}" for at in range(len(self.block or ()))]
        rows = pl.concat(
            side.select(*keys, text=_TEXT, is_right=bool(at)).with_row_index("place") for at, side in enumerate(sides)
        ).drop_nulls()
        rows = rows.with_columns(block=joint_codes([dense_codes(rows[key]) for key in keys], rows.height)).drop(keys)
        distance = 1 if self.distance is None and not self.similarity else self.distance
        search = self.method, self.window, self.passes
        return row_pairs(rows, bool(self.other), distance, self.similarity or 0, search, self.limit)


class Cluster(Step):
    name = "cluster"
    positional = ("pairs",)
    pairs: Name  # a table or a file with left_row and right_row
    into: Name = "cluster"
    method: Literal["average", "components"] = "average"
    threshold: Share | None = None  # for `average` 0.5; `components` takes every pair

    @property
    def writes(self) -> tuple[str, ...]:
        return (self.into,)

    @property
    def others(self) -> tuple[str, ...]:
        return (self.pairs,)

    def describe(self) -> str:
        return f"Number the clusters that the pairs of {self.pairs} form, in {self.into}."

    def apply(self, table: Table, engine: Engine) -> Table:
        from pumice.matching.pair_clusters import average_clusters, connected_components

        require_new([self.into], table)
        rows = engine.gather(table.frame.select(ROW))[ROW]
        _require_own_numbers(rows)
        given, places = self._given(table, engine), pl.int_range(len(rows), dtype=pl.Int32, eager=True)
        ends = [pl.col(name).replace_strict(rows, places, default=None, return_dtype=pl.Int32) for name in _ENDS]
        known = given.with_columns(ends).drop_nulls()
        pairs = known.group_by(left=pl.min_horizontal(_ENDS), right=pl.max_horizontal(_ENDS)).agg(pl.max("score"))
        if self.method == "average":
            clusters = average_clusters(len(rows), pairs, self.threshold or 0.5)
        else:
            clusters = connected_components(len(rows), pairs.filter(pl.col("score") >= (self.threshold or 0)))
        numbers = _in_order(clusters).alias(self.into).to_frame().lazy()
        made = table.with_frame(pl.concat([table.frame, numbers], how="horizontal"))
        absent = given.height - known.height
        return made.noting(*[f"{self.pairs}: the table lacks a row of {counted(absent, 'pair')}."] * bool(absent))

    def _given(self, table: Table, engine: Engine) -> pl.DataFrame:
        """Each pair's rows, and its `score`."""
        pairs = other_table(table, self.pairs, engine)
        require_columns(_ENDS, pairs.columns, f"For {self.pairs}, the step")
        if any(rows is not table.original for rows in pairs.pairs_of):
            raise InputError(
                f"{self.pairs} numbers the rows of another table, or of this one before a map or a view. "
                "Match this table with itself; for two tables, append one to the other first."
            )
        scores = [text_of(pairs, name).cast(pl.Float64, strict=False) for name in _SCORES if name in pairs.types]
        ends = (text_of(pairs, name).cast(pl.Int64, strict=False).alias(name) for name in _ENDS)
        given = engine.gather(pairs.frame.select(ROW, *ends, score=scores[0] if scores else 1.0))
        is_sound = pl.all_horizontal(pl.col(_ENDS).is_not_null(), pl.col("score").is_between(0, 1)).fill_null(False)
        for row in given.filter(~is_sound)[ROW].head(1):
            raise InputError(f"Row {row:,} of {self.pairs} needs two row numbers, and any score must be from 0 to 1.")
        return given


def _in_order(labels: NDArray[np.integer]) -> pl.Series:
    """Numbers from 1, in the order in which the labels first come."""
    _, firsts, codes = np.unique(labels, return_index=True, return_inverse=True)
    return pl.Series(np.argsort(np.argsort(firsts))[codes] + 1)


class MergeRows(Step):
    name = "merge_rows"
    positional: ClassVar[tuple[str, ...]] = ("by",)
    by: Names  # a row that is empty in one of these stays by itself
    rules: dict[str, str] = {}  # column: rule

    @property
    def reads(self) -> tuple[str, ...]:
        return *self.by, *self.rules

    @property
    def moves_rows(self) -> bool:
        return True

    def describe(self) -> str:
        return f"Merge the rows with the same {listed(self.by)} into one."

    def apply(self, table: Table, engine: Engine) -> Table:
        rows = engine.gather(table.frame)
        codes = [dense_codes(rows.select(value=text_of(table, name))["value"]) for name in self.by]
        is_lone = np.any([each == 0 for each in codes], axis=0)
        clusters = np.where(is_lone, -1 - np.arange(rows.height), joint_codes(codes, rows.height))
        names = (f"rows_{at}" if at > 1 else "rows" for at in count(1))
        return merged_rows(engine, table, clusters, self.rules, next(name for name in names if name not in table.types))
