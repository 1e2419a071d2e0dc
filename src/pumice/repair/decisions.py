"""The user's word on single cells, which goes before any evidence, and how it is remembered for next month."""

from collections.abc import Mapping

import polars as pl

from pumice.model.table import ROW, Table, column
from pumice.repair.evidence import DECIDED, SCHEMA, evidence
from pumice.repair.lessons import DECISIONS
from pumice.repair.near_misses import with_coincidence
from pumice.repair.scene import Scene
from pumice.repair.teaching import rare_ones
from pumice.steps.row_names import hashed_rows
from pumice.values.spelling import DIFFERENT

_VALUE, _TRUTH = pl.col("value").fill_null(""), pl.col("truth")
_PAIR = "value", "suggestion"


def with_decisions(scene: Scene, table: Table, cells: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    """`cells` has each column's best claims, with their `value`."""
    lessons, found = scene.lessons, dict(cells)
    for name in (
        each for each in table.columns if each in lessons.cells["column"] or each in lessons.decisions["column"]
    ):
        own = found.get(name, SCHEMA.to_frame().with_columns(value=pl.lit(None, pl.String)))
        own = _remembered(scene, table, name, own, lessons.decisions.filter(column=name))
        known = lessons.about(name)
        made = known.filter(pl.col("value") != _TRUTH).select(ROW, "value", suggestion="truth")
        found[name] = _overruled(own.join(known, ROW, "anti"), made, "you corrected or accepted this")
    for name, own in lessons.standing.items():
        rest = found.get(name, own).join(own, ROW, "anti")
        found[name] = pl.concat([rest, own], how="diagonal").sort(ROW)
    for name in found.keys() & set(lessons.held["column"]):
        is_held = pl.col(ROW).is_in(lessons.held.filter(column=name)[ROW].implode())
        found[name] = found[name].with_columns(damage=pl.col("damage") & ~is_held)
    return found


def _overruled(cells: pl.DataFrame, made: pl.DataFrame, reason: str, kind: str = DECIDED) -> pl.DataFrame:
    claims = evidence(made, kind=kind, reason=reason, confidence=1.0, damage=True)
    claims = claims.with_columns(value=made["value"].replace("", None))
    return pl.concat([cells.join(made, ROW, "anti"), claims], how="diagonal").sort(ROW)


def _remembered(scene: Scene, table: Table, name: str, cells: pl.DataFrame, past: pl.DataFrame) -> pl.DataFrame:
    """A decision holds for the same row, and for the same finding in any row. An accepted rare slip holds anywhere."""
    if past.is_empty():
        return cells
    holders = scene.view.text.select(ROW, value=column(name).fill_null("")).filter(
        pl.col("value").is_in(past["value"].implode())
    )
    rows = scene.engine.gather(holders.join(hashed_rows(scene.engine, table), ROW)).sort(ROW)
    same = rows.join(past.unique(["hash", "value"], keep="last"), ["hash", "value"])
    past = past if scene.lessons.is_next_month else past.clear()
    latest = past.unique(_PAIR, keep="last", maintain_order=True)
    again = cells.select(ROW, "suggestion", value=_VALUE).join(latest, _PAIR, nulls_equal=True)
    general = with_coincidence(latest.filter(pl.len().over("value") == 1, "is_accepted"), scene.view.columns[name])
    anywhere = rows.join(rare_ones(scene, name, general.filter(pl.col("coincidence") < DIFFERENT)), "value")
    for decided, kind in (anywhere, "remembered"), (again, "remembered"), (same, DECIDED):
        cells = _overruled(
            cells.join(decided, ROW, "anti"),
            decided.filter("is_accepted").unique(ROW),
            "you accepted this in an earlier run",
            kind,
        )
    return cells


def to_remember(scene: Scene, table: Table, cells: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """The earlier decisions and this run's. `cells` are the claims as they stood before the user's word."""
    lessons = scene.lessons
    if lessons.cells.is_empty():
        return lessons.decisions
    accepted = lessons.cells.filter(pl.col("value") != _TRUTH).with_columns(suggestion=_TRUTH, is_accepted=True)
    rejected = (
        lessons.about(name)
        .filter(pl.col("value") == _TRUTH)
        .join(own.select(ROW, "suggestion"), ROW)
        .with_columns(is_accepted=False)
        for name, own in cells.items()
    )
    new = scene.engine.join(hashed_rows(scene.engine, table), pl.concat([accepted, *rejected]), [ROW]).sort(
        ROW, "column"
    )
    return pl.concat([lessons.decisions, new.select(DECISIONS.names())]).unique(keep="last", maintain_order=True)
