"""Looking at the table: its rows a page at a time, its columns' summaries, and the story of one cell."""

from functools import partial
from itertools import pairwise
from typing import Annotated, Any

import polars as pl
from pydantic import Field

from pumice.model.errors import InputError
from pumice.model.table import ROW, Table, require_columns
from pumice.profiling.columns import commonest
from pumice.report import words
from pumice.session import filters
from pumice.session.detection import rows_at
from pumice.session.filters import Filter, View
from pumice.session.results import known_reasons
from pumice.session.session import Session, State
from pumice.session.studies import rows_of
from pumice.steps.column_step import text_of

Count = Annotated[int, Field(ge=0, le=1000)]
Place = Annotated[int, Field(ge=0, lt=1 << 32)]
WHOLE = View()
_SHOWN = 300  # characters of a cell on a page, as in grid.js
_FIRST = 2000  # rows that are picked out without sorting all
_FACET = 200  # values; the rarer ones are found by searching


def shown(session: Session, view: View) -> tuple[State, Table]:
    state = session.state or session.now
    return state, state.stages[-1 if view.step is None else min(view.step, len(state.stages) - 1)].table


def mask(session: Session, view: View) -> pl.Series | None:
    """Which rows a view has, or None for all."""
    state, table = shown(session, view)

    def of_filter(wanted: Filter) -> pl.Series:
        if wanted.is_of_cells:
            return filters.met(wanted, session.columns.of(table, wanted.column or ""))
        if table is not state.table:
            raise InputError("Findings, rules and outliers are those of the last step. Remove that filter.")
        return pl.repeat(False, table.height, eager=True).scatter(rows_of(session, wanted), True)

    def searched() -> pl.Series:
        hits = (filters.containing(text_of(table, name), view.search) for name in table.columns)
        return table.frame.select(pl.any_horizontal(hits).fill_null(False)).collect().to_series()

    keys = [(each, view.step, each.is_of_cells or session.detected.edition) for each in view.filters]
    masks = [state.memo(key, partial(of_filter, key[0])) != key[0].negated for key in keys]
    masks += [state.memo((view.search, view.step), searched)] if view.search else []
    return pl.select(pl.all_horizontal(pl.lit(each) for each in masks)).to_series() if masks else None


def _places(session: Session, view: View, start: int, count: int) -> tuple[pl.Series, int]:
    """Those of a page, and the number of rows in the view."""
    table, wanted = shown(session, view)[1], mask(session, view)
    total = table.height if wanted is None else int(wanted.sum())
    if not view.sort:
        order = pl.int_range(min(start + count, total), eager=True) if wanted is None else wanted.arg_true()
        return order.slice(start, count), total
    cells = session.columns.of(table, view.sort)
    if start + count <= _FIRST:
        keys = cells.key(table).to_frame("key").with_row_index()
        keys = keys if wanted is None else keys.filter(wanted)
        order = _first(keys, start + count, view.descending)
        cells.order(table, view.descending)  # ready by the time the user has scrolled on
    else:
        order = cells.order(table, view.descending).result()
        order = order if wanted is None else order.filter(wanted.gather(order))
    return order.slice(start, count), total


def _first(keys: pl.DataFrame, count: int, descending: bool) -> pl.Series:
    filled = keys.drop_nulls("key").bottom_k(count, by=["key", "index"], reverse=[descending, False])
    empty = keys["index"].filter(keys["key"].is_null()).head(count - filled.height)
    return pl.concat([filled.sort("key", "index", descending=[descending, False])["index"], empty])


def page(
    session: Session, view: View = WHOLE, start: Place = 0, count: Count = 100, left: Place = 0, width: Count = 40
) -> dict[str, Any]:
    """Some rows of some columns. Each row has its place `at`, its `row` in the input, and `marks` by column."""
    (state, table), (places, total) = shown(session, view), _places(session, view, start, count)
    names = table.columns[left : left + width]
    cells, first = rows_at(table, places, names), state.stages[0].table
    marks: dict[int, dict[int, str]] = {at: {} for at in places}
    if table is not first and table.original is first.original and cells[ROW].is_between(1, first.height).all():
        kept = [name for name in names if name in first.types]
        for old in rows_at(first, cells[ROW].fill_null(1) - 1, kept).drop(ROW):
            for at in places.filter(old.ne_missing(cells[old.name])):
                marks[at][names.index(old.name)] = "changed"
    if table is state.table:
        found = session.detected.found.filter(
            pl.col("at").is_in(places.cast(pl.Int64).implode()), pl.col("column").is_in(names)
        )
        for at, name, suggestion in found.select("at", "column", "suggestion").iter_rows():
            marks[at][names.index(name)] = "flagged" if suggestion is None else "suggested"
    rows = [
        {"at": at, "row": row, "cells": [text and text[:_SHOWN] for text in texts], "marks": marks[at]}
        for at, (row, *texts) in zip(places, cells.iter_rows(), strict=True)
    ]
    return {"rows": rows, "total": total, "height": table.height, "columns": table.columns}


def header(session: Session, column: str, step: int | None = None) -> dict[str, Any]:
    """A column's type, structure, and either its histogram or its commonest values."""
    cells = session.columns.of(shown(session, View(step=step))[1], column)
    profile, bins = cells.profile, []
    if spread := profile.distribution:
        spans = cells.bins.group_by("bin").agg(low=pl.first("value"), high=pl.last("value"))
        ends = {at: list(dict.fromkeys(both)) for at, *both in spans.iter_rows()}
        bins = [
            {"label": " to ".join(ends.get(at, ())), "ends": ends.get(at, []), "count": count}
            for at, count in enumerate(spread.histogram)
        ]
    return {
        "type": profile.type.label,
        "is_number": profile.type.is_number,
        "structure": profile.type.detail or (str(profile.structures[0]) if profile.structures else ""),
        "structures": [{"structure": str(each), "share": each.share} for each in profile.structures],
        "rows": profile.rows,
        "missing": profile.missing,
        "misfits": profile.misfits,
        "distinct": profile.distinct,
        "quantiles": {name: words.number(value) for name, value in spread.quantiles.items()} if spread else {},
        "bins": bins,
        "top": [{"label": value, "count": count} for value, count in profile.top_values],
    }


def facet(session: Session, column: str, view: View = WHOLE, containing: str = "") -> dict[str, Any]:
    """A column's commonest values among the rows that the other filters leave."""
    others = tuple(each for each in view.filters if (each.kind, each.column) != ("values", column))
    text = session.columns.of(shown(session, view)[1], column).text
    if (wanted := mask(session, view.model_copy(update={"filters": others}))) is not None:
        text = text.filter(wanted)
    counts = session.engine.count(text.fill_null("").to_frame().lazy())
    counts = counts.filter(filters.containing(pl.col("value"), containing)) if containing else counts
    return {"values": commonest(counts, _FACET).to_dicts(), "distinct": counts.height}


def cell(session: Session, at: Place, column: str, step: int | None = None) -> dict[str, Any]:
    """Its whole text, what was found in it, and each step that has changed it."""
    state, table = shown(session, View(step=step))
    require_columns([column], table.columns, "The view")
    row, value = rows_at(table, [at], [column]).row(0)
    found = session.detected.found.filter(at=at, column=column).to_dicts() if table is state.table else []
    stages = [each for each in state.stages[: None if step is None else step + 1] if not each.entry or each.has_run]
    reasons, changes = known_reasons(state.work, session.reasons).filter(column=column), []
    for number, (before, after) in enumerate(pairwise(stages), 1):
        steps = [each.step for each in after.effects if column in each.step.writes or each.step.moves_rows]
        if steps and before.table.original is table.original:
            old, new = (_text_in(each.table, row, column) for each in (before, after))
            if old is not None and new is not None and old != new:
                why = reasons.filter(value=old, suggestion=new)["reason"].first()
                changes.append({"number": number, "step": steps[0].describe(), "old": old, "new": new, "reason": why})
    return {"row": row, "value": value or "", "finding": next(iter(found), None), "changes": changes}


def _text_in(table: Table, row: int, name: str) -> str | None:
    if name not in table.types:
        return None
    cells = table.frame.filter(pl.col(ROW) == row).select(text_of(table, name).fill_null("")).collect()
    return cells.item() if cells.height == 1 else None
