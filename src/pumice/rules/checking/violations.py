"""The rows of a table that break a denial constraint. Every rule that can be one is checked here."""

import operator
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial, reduce
from typing import Any

import numpy as np
import polars as pl

from pumice.engines.engine import POINT, PROBE, Engine
from pumice.model.table import ROW, Table, cells_of, column
from pumice.rules.checking.crowds import WEIGHT, without_crowds
from pumice.rules.checking.scales import TYPE_SAMPLE, Scale, Scales
from pumice.rules.predicates import SWAPPED, Cell, Comparison, Denial, Operator, Predicate, Side, Test
from pumice.values.cells import as_text
from pumice.values.codes import Codes, dense_codes, joint_codes

SHOWN = 5
# `pairs` is the number of violating pairs that a row is in, and `partners` the first of the other rows in them.
SCHEMA = pl.Schema({ROW: pl.Int64(), "pairs": pl.Int64(), "partners": pl.List(pl.Int64)})
_OPERATORS: dict[Operator, Callable[[Any, Any], Any]] = {
    "=": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


def scales_of(engine: Engine, table: Table) -> Scales:
    def filled(name: str) -> pl.LazyFrame:
        return table.frame.select(value=as_text(column(name), table.types[name])).drop_nulls()

    return Scales(
        table.types,
        lambda name: engine.first(filled(name), TYPE_SAMPLE)["value"],
        lambda name: engine.count(filled(name))["value"],
        travels=not engine.is_local,
    )


def violations(engine: Engine, frame: pl.LazyFrame, denials: Iterable[Denial], scales: Scales) -> pl.LazyFrame:
    """The rows that break any of some denial constraints, in SCHEMA and in order."""
    parts = [_breaking(engine, frame, denial, scales) for denial in denials]
    return engine.by_rows(engine.chained(parts), merged) if parts else SCHEMA.to_frame().lazy()


def _breaking(engine: Engine, frame: pl.LazyFrame, denial: Denial, scales: Scales) -> pl.LazyFrame:
    names = dict.fromkeys(cell.column for predicate in denial.predicates for cell in predicate.cells)
    frame = frame.select(ROW, *map(column, names))
    scales.ready(names)
    if not denial.on_pairs:
        return engine.transform(frame, lambda rows: lone_rows(rows.filter(Cells(rows, scales).meet(denial.predicates))))
    shared = [each.cell.column for each in denial.joining if each.operator == "=" and each.cell == each.mirrored().cell]
    in_pairs = partial(engine.pairs, by=shared, function=partial(_in_pairs, denial, scales))
    return in_pairs(frame) if engine.buckets(frame) == 1 else without_crowds(engine, frame, list(names), in_pairs)


def lone_rows(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.select(ROW).with_columns(pairs=pl.lit(0, pl.Int64), partners=pl.lit([], SCHEMA["partners"]))


def merged(rows: pl.DataFrame) -> pl.DataFrame:
    """Violations in which a row may come several times, with each once and in order."""
    if (rows[ROW].diff() > 0).all():
        return rows
    rows = rows.group_by(ROW).agg(pl.sum("pairs"), pl.col("partners").explode().drop_nulls())
    return rows.with_columns(pl.col("partners").list.unique().list.sort().list.head(SHOWN)).sort(ROW)


def blamed(broken: pl.DataFrame) -> pl.DataFrame:
    """Of the rows in conflicts, those that are in more than their partners. Of two equals it is the later."""
    numbers, pairs = broken[ROW].to_numpy(), broken["pairs"].to_numpy()
    partners = broken["partners"].list.first().fill_null(0).to_numpy()
    theirs = pairs[np.searchsorted(numbers, partners)] if len(numbers) else pairs
    return broken.filter((partners == 0) | (pairs > theirs) | ((pairs == theirs) & (numbers > partners)))


@dataclass
class Cells:
    rows: pl.DataFrame
    scales: Scales
    _read: dict[tuple[str, Scale], pl.Series] = field(default_factory=dict)

    def on(self, cell: Cell, scale: Scale) -> pl.Series:
        if (key := (cell.column, scale)) not in self._read:
            self._read[key] = self.scales.read(cells_of(self.rows, cell.column), *key)
        return self._read[key]

    def meet(self, predicates: Sequence[Predicate]) -> pl.Series:
        """For each row, whether all these predicates on one row are true of it."""
        everyone = pl.repeat(True, self.rows.height, eager=True)
        return reduce(operator.and_, map(self._truth, predicates), everyone).fill_null(False)

    def _truth(self, predicate: Predicate) -> pl.Series:
        if isinstance(predicate, Test):
            return self._passes(predicate) ^ predicate.negated
        scale, other = self.scales.of(predicate), predicate.other
        ours = self.on(predicate.cell, scale)
        if isinstance(other, Cell):
            return _OPERATORS[predicate.operator](ours, self.on(other, scale))  # type: ignore[no-any-return]
        constant = self.scales.constant(other, predicate.cell.column, scale)
        truth = ours.to_frame("value").select(_OPERATORS[predicate.operator](pl.col("value"), pl.lit(constant)))
        if predicate.operator == "!=" and scale != "text":  # what is no number is not that number
            return truth.to_series().fill_null(self.on(predicate.cell, "text").is_not_null())
        return truth.to_series()

    def _passes(self, test: Test) -> pl.Series:
        text, name = self.on(test.cell, "text"), test.cell.column
        if test.kind == "empty":
            return text.is_null()
        if test.kind == "matches":
            return text.str.contains(f"(?s)^(?:{test.values[0].text})$")
        if test.kind == "comparable":
            return self.on(test.cell, self.scales.of(test)).is_not_null().set(text.is_null(), None)
        words = [self.scales.constant(value, name, "text") for value in test.values if not value.is_number]
        found = text.is_in(words)
        if numbers := [float(value.text) for value in test.values if value.is_number]:
            found |= self.on(test.cell, "number").cast(pl.Float64).is_in(numbers).fill_null(False)
        return found


def _in_pairs(denial: Denial, scales: Scales, rows: pl.DataFrame) -> pl.DataFrame:
    cells = Cells(rows, scales)
    takes_part: dict[Side, Any] = {side: cells.meet(denial.about(side)).to_numpy().copy() for side in ("a", "b")}
    ranks = {each: _ranks(cells, each) for each in denial.joining}
    for pair in ranks.values():
        for side in takes_part:
            takes_part[side] &= pair[side] > 0
    weights = rows.get_column(WEIGHT, default=pl.ones(rows.height, pl.Int64, eager=True)).to_numpy(writable=True)
    if _keys_differ(ranks, takes_part, weights):
        return SCHEMA.to_frame()
    everyone = pl.repeat(True, rows.height, eager=True)
    probe, point = (rows.get_column(role, default=everyone).to_numpy() for role in (PROBE, POINT))
    found = [_as_probe("a", rows[ROW], weights, ranks, {"a": takes_part["a"] & probe, "b": takes_part["b"] & point})]
    if not denial.is_symmetric and (found[0].height or PROBE in rows.columns):
        found.append(
            _as_probe("b", rows[ROW], weights, ranks, {"a": takes_part["a"] & point, "b": takes_part["b"] & probe})
        )
    return merged(pl.concat([SCHEMA.to_frame(), *(each for each in found if each.height)]))


_Ranks = dict[Comparison, dict[Side, Any]]


def _ranks(cells: Cells, comparison: Comparison) -> dict[Side, Any]:
    """Each row's side of a comparison, as a place from 1 among the values of both sides; 0 if it has none."""
    scale = cells.scales.of(comparison)
    sides = {cell.column: cells.on(cell, scale).to_frame() for cell in comparison.cells}
    values = pl.concat(sides.values(), how="vertical_relaxed").to_series()
    ranks = dense_codes(values, ordered=comparison.operator not in ("=", "!="))
    halves = np.split(ranks, len(sides))
    return {"a": halves[0], "b": halves[-1]}


def _keys_differ(ranks: _Ranks, takes_part: dict[Side, Any], weights: Codes) -> bool:
    """A quick way out for a key or a dependency that holds, which spares loading the compiled kernels."""
    unequal = [pair["a"] for each, pair in ranks.items() if each.operator == "!=" and pair["a"] is pair["b"]]
    keys = [pair["a"] for each, pair in ranks.items() if each.operator == "=" and pair["a"] is pair["b"]]
    if len(keys) + len(unequal[:1]) < len(ranks):
        return False
    chosen = takes_part["a"] | takes_part["b"]
    groups = joint_codes([key[chosen] for key in keys], int(chosen.sum()))
    if not unequal:
        return bool(np.bincount(groups, weights[chosen]).max(initial=0) < 2)
    any_value = np.zeros(groups.max(initial=0) + 1, np.int64)
    any_value[groups] = unequal[0][chosen]
    return bool((any_value[groups] == unequal[0][chosen]).all())


def _as_probe(
    side: Side, numbers: pl.Series, weights: Codes, ranks: _Ranks, takes_part: dict[Side, Any]
) -> pl.DataFrame:
    """The violations of the rows that stand on one side of the constraint."""
    from pumice.rules.checking.conflicts import NONE, Events, count_partners

    other: Side = "b" if side == "a" else "a"
    probes, points = np.flatnonzero(takes_part[side]), np.flatnonzero(takes_part[other])
    keys, lines, is_order = [], [], []
    meets_itself = takes_part["a"] & takes_part["b"]
    for comparison, pair in ranks.items():
        meets_itself &= _OPERATORS[comparison.operator](pair["a"], pair["b"])
        sign = comparison.operator if side == "a" else SWAPPED[comparison.operator]
        line = np.concatenate([pair[side][probes], pair[other][points]])
        if sign == "=":
            keys.append(line)
            continue
        if sign in ("<", "<="):
            line = line.max(initial=0) - line
        line[: len(probes)] += sign in ("<=", ">=")
        lines.append(line)
        is_order.append(sign != "!=")
    ids = np.concatenate([probes, points])
    all_lines = np.array(lines, np.int64).reshape(len(lines), len(ids))
    events = Events(ids, np.arange(len(ids)) < len(probes), joint_codes(keys, len(ids)), all_lines, weights)
    counts, partners = count_partners(events, is_order)
    guilty = np.flatnonzero(counts > meets_itself)
    partners = partners[guilty]
    real = (partners != NONE) & (partners != guilty[:, None])
    named = pl.Series(np.where(real, numbers.to_numpy()[np.where(real, partners, 0)], 0)).arr.to_list()
    found = {ROW: numbers.gather(guilty), "pairs": (counts - meets_itself)[guilty]}
    return pl.DataFrame(found).with_columns(partners=named.list.filter(pl.element() > 0).list.head(SHOWN))
