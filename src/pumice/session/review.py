"""The user's word on findings and cells. What changes a cell becomes a step, and all of it is remembered."""

from collections.abc import Mapping, Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel

from pumice.model.errors import InputError
from pumice.model.phrases import counted
from pumice.model.step import Step
from pumice.model.table import ROW, Table, require_columns
from pumice.repair.evidence import DECIDED as OWN_WORD
from pumice.repair.generalise import repair
from pumice.report.words import KINDS
from pumice.session.detection import FOUND, rows_at, with_cells
from pumice.session.editing import add_steps
from pumice.session.grid import Count, Place
from pumice.session.history import DECIDED
from pumice.session.session import Session
from pumice.steps import EditCells, ReplaceWhere
from pumice.steps.row_names import with_names
from pumice.values.cells import as_typed, from_text

_TEACHING = 20  # findings decided at once; of more, the user has not looked at each


class Choice(BaseModel):
    """Some of the findings. What is left out does not narrow them."""

    column: str | None = None
    kind: str | None = None
    at: Place | None = None
    value: str | None = None
    suggestion: str | None = None
    damage: bool | None = None  # what clean repairs by default

    def among(self, found: pl.DataFrame) -> pl.DataFrame:
        return found.filter(True, **self.model_dump(exclude_none=True))


def _with_protection(session: Session, found: pl.DataFrame) -> pl.DataFrame:
    """No repair of a protected column is a safe one."""
    return found.with_columns(pl.col("damage") & ~pl.col("column").is_in(session.protected))


def finding_groups(session: Session) -> dict[str, Any]:
    """The findings by column and kind, the largest group first."""
    detected = session.detected
    groups = detected.found.group_by("column", "kind").agg(count=pl.len(), suggested=pl.col("suggestion").count())
    groups = groups.with_columns(title=pl.col("kind").replace(KINDS)).sort(
        "count", "column", "kind", descending=[True, False, False]
    )
    return {
        "groups": groups.to_dicts(),
        "safe": _with_protection(session, detected.found)["damage"].sum(),
        "log": detected.log_signs,
        "edition": detected.edition,
    }


def findings(session: Session, choice: Choice, count: Count = 200) -> dict[str, Any]:
    """The surest first. Each says how many are `alike`."""
    state, detected = session.now, session.detected
    chosen = choice.among(_with_protection(session, detected.found)).with_columns(
        alike=pl.len().over("column", "kind", "value", "suggestion")
    )
    first = chosen.sort(
        pl.col("suggestion_confidence").round(2),
        pl.col("confidence").round(2),
        descending=True,
        nulls_last=True,
        maintain_order=True,
    ).head(count)
    rows = rows_at(state.table, first["at"], [])[ROW]
    return {"findings": first.with_columns(row=rows).to_dicts(), "total": chosen.height, "edition": detected.edition}


def whole_row(session: Session, at: Place) -> dict[str, Any]:
    """A row's cells, each with its finding."""
    table = session.now.table
    number, *texts = rows_at(table, [at]).row(0)
    found = {each["column"]: each for each in session.detected.found.filter(at=at).iter_rows(named=True)}
    cells = [
        {"column": name, "value": text or "", "finding": found.get(name)}
        for name, text in zip(table.columns, texts, strict=True)
    ]
    return {"at": at, "row": number, "cells": cells}


def rows_to_label(session: Session) -> dict[str, Any]:
    """The places of the rows that would teach most, once the table has been examined."""
    detected, taught = session.detected, session.now.work.decisions.filter("teaches")
    suggested = detected.found["suggestion"].count()
    return {
        "places": detected.to_ask if detected.scene or not session.now.table.height else None,
        "labelled": taught["hash"].n_unique(),
        "suggested": suggested,
        "flagged": detected.found.height - suggested,
    }


def decide(session: Session, choice: Choice, accept: bool, edition: int | None = None) -> None:
    """Accept or reject findings. With the `edition` in which they were seen, it refuses if they have changed since."""
    with session.lock:
        if edition not in (None, session.detected.edition):
            raise InputError("The findings have just changed, and nothing was done. Look at them again.")
        chosen = choice.among(_with_protection(session, session.detected.found))
        chosen = chosen.drop_nulls("suggestion") if accept else chosen
        if chosen.is_empty():
            raise InputError(
                "There is no such suggestion any more." if accept else "There is no such finding any more."
            )
        chosen = chosen.with_columns(is_accepted=accept, teaches=chosen.height <= _TEACHING)
        _record(session, chosen, f"{'Accept' if accept else 'Reject'} {counted(chosen.height, 'finding')}", True)


def correct(session: Session, at: Place, cells: Mapping[str, str], everywhere: bool = False) -> None:
    """Say what some cells of a row should be, also where they are right. `everywhere` is for each equal cell too."""
    with session.lock:
        table = session.now.table
        require_columns(cells, table.columns, "The correction")
        truths = [as_typed(pl.Series([text]), table.types[name]).item() for name, text in cells.items()]
        given = pl.DataFrame(
            {"column": list(cells), "suggestion": truths}, dict.fromkeys(["column", "suggestion"], pl.String)
        )
        given = with_cells(table, given.with_columns(at=pl.lit(at, pl.Int64))).rename({"cell": "value"})
        given = given.with_columns(
            is_accepted=pl.col("value") != pl.col("suggestion"),
            teaches=True,
            kind=pl.lit(OWN_WORD),
            reason=pl.lit("you corrected this"),
        )
        if everywhere:
            for own in given.filter("is_accepted").iter_slices(1):
                alike = (session.columns.of(table, own["column"][0]).text.fill_null("") == own["value"][0]).arg_true()
                others = own.drop("at").join(alike.filter(alike != at).cast(pl.Int64).to_frame("at"), how="cross")
                given = pl.concat([given, others.with_columns(teaches=False)], how="diagonal")
        changed = int(given["is_accepted"].sum())
        given = pl.concat([FOUND.to_frame(), given], how="diagonal")
        _record(session, given, f"Edit {counted(changed, 'cell')}" if changed else "Confirm a row", everywhere)


def _record(session: Session, decided: pl.DataFrame, action: str, generalises: bool) -> None:
    table, work = session.now.table, session.now.work
    decided = decided.with_columns(rows_at(table, decided["at"], [])[ROW])
    named = decided.join(
        with_names(session.engine, table, decided.select(ROW).unique()), ROW, "left", maintain_order="left"
    )
    decisions = pl.concat([work.decisions, named.drop_nulls("hash").select(DECIDED.names())])
    changes = {name: own for (name,), own in named.filter("is_accepted").partition_by("column", as_dict=True).items()}
    for name, own in changes.items():
        is_unfit = (pl.col("suggestion") != "") & from_text(pl.col("suggestion"), table.types[name]).is_null()
        for text in own.filter(is_unfit)["suggestion"].head(1):
            raise InputError(f"{name} holds {table.types[name]}, so {text!r} cannot be written in it.")
    steps: Sequence[Step]
    if named["hash"].has_nulls() or table.frame.select(pl.col(ROW).n_unique()).collect().item() < table.height:
        steps = _by_whole_rows(table, changes)
    elif generalises:
        verdicts = {
            name: own.drop("hash", "occurrence").with_columns(status=pl.lit("applied")) for name, own in changes.items()
        }
        steps = repair(session.engine, table, verdicts)[0]
    else:
        steps = [EditCells.of(name, own) for name, own in changes.items()]
    add_steps(session, steps, action, decisions=decisions)


def _by_whole_rows(table: Table, changes: Mapping[str, pl.DataFrame]) -> list[Step]:
    """Rows that were made from one share its name, and only their cells tell them apart."""
    steps: list[Step] = []
    for done, (name, own) in enumerate(changes.items()):
        others = [each for each in table.columns if each not in list(changes)[: done + 1]]
        keys = rows_at(table, own["at"], others).drop(ROW).fill_null("").rows() if others else [()] * own.height
        entries = {
            (*key, old): new for key, (old, new) in zip(keys, own.select("value", "suggestion").rows(), strict=True)
        }
        steps.append(ReplaceWhere(column=name, where=others, changes=[(*old, new) for old, new in entries.items()]))
    return steps
