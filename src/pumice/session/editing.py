"""Changing the table by steps: trying one, adding it, and rewriting the history."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import polars as pl

from pumice.jobs.fill import fill
from pumice.model.errors import InputError, PumiceError
from pumice.model.phrases import counted
from pumice.model.recipe import step_from
from pumice.model.step import STEPS, Step
from pumice.model.table import ROW, Table
from pumice.session import filters
from pumice.session.detection import rows_at
from pumice.session.filters import View
from pumice.session.grid import Place, mask
from pumice.session.history import Stage, appended, run
from pumice.session.session import Session
from pumice.steps import Remove, Select, Slim
from pumice.steps.column_step import require_new
from pumice.steps.row_names import names_at

Fields = Mapping[str, Any]  # a step as in a recipe
_TRIED = 100_000  # rows; a preview follows the typing
_SHOWN, _WIDEST = 12, 8  # rows and columns of a preview
_MOST_NAMED, _LONGEST_CONDITION = 50_000, 20_000  # rows and characters; the recipe is rewritten with each action


def step_forms(session: Session) -> dict[str, Any]:
    """The JSON schema of each step's fields."""
    forms = {name: kind.model_json_schema() for name, kind in STEPS.items()}
    return {name: form for name, form in forms.items() if not {"file", "key_file", "pairs"} & form["properties"].keys()}


def step_at(session: Session, entry: Place) -> dict[str, Any]:
    """An entry of the history, from 0."""
    return _fields(_entry(session, entry)[0])


def _fields(step: Step) -> dict[str, Any]:
    return {"step": step.name, **step.to_dict()}


def preview(session: Session, step: Fields, entry: Place | None = None, places: Sequence[Place] = ()) -> dict[str, Any]:
    """Some rows before and after a step: by default those that it changes. With `entry`, it takes that one's place."""
    if entry is not None:
        _entry(session, entry)
    whole = session.now.stages[-1 if entry is None else entry].table
    before = replace(whole.with_frame(whole.frame.head(_TRIED)), height=min(whole.height, _TRIED))
    stage = run(session.engine, before, step_from(dict(step), "The step"))
    after, steps = stage.table, [each.step for each in stage.effects]
    if not steps:
        raise InputError("No column holds text, so there is nothing for * to stand for.")
    read = [name for name in before.columns if name not in after.types or any(name in each.reads for each in steps)]
    written = [name for name in after.columns if name not in before.types or any(name in each.writes for each in steps)]
    if moves := any(each.moves_rows for each in steps):
        kept = before.frame.select(pl.col(ROW).is_in(after.frame.select(ROW).collect()[ROW].implode())).collect()
        gone = (~kept[ROW]).arg_true().head(_SHOWN).to_list() if after.height < before.height else []
        sides = [gone or list(range(before.height)[:_SHOWN]), list(range(after.height)[:_SHOWN])]
        read, written = [], []
    else:
        sides = [list(places) or _telling(before, after, written)] * 2
    problems = pl.concat(each.problems for each in stage.effects)
    return {
        "sentence": " ".join(each.describe() for each in steps[:3]),
        "summary": ", ".join(filter(None, (each.summary for each in stage.effects[:3]))),
        "tried": before.height if before.height < whole.height else None,
        "places": None if moves else sides[0],
        "removes": moves and after.height < before.height,
        "before": _excerpt(before, sides[0], read),
        "after": _excerpt(after, sides[1], written),
        "left": problems.height,
        "problems": problems.unique("value", keep="first", maintain_order=True).head(3).to_dicts(),
    }


def _telling(before: Table, after: Table, written: Sequence[str]) -> list[int]:
    """Rows that change, no two alike, and then the first others."""
    every = range(before.height)
    new, old = (
        rows_at(after, every, written).drop(ROW),
        rows_at(before, every, [n for n in written if n in before.types]),
    )
    changed = [each.ne_missing(old[each.name]) if each.name in old.columns else each.is_not_null() for each in new]
    if not changed:
        return list(every[:_SHOWN])
    both = pl.DataFrame({str(at): each for at, each in enumerate([*new, *old.drop(ROW)])})
    is_telling = pl.any_horizontal(pl.lit(each) for each in changed) & pl.struct(pl.all()).is_first_distinct()
    return list(dict.fromkeys([*both.select(is_telling.arg_true().head(_SHOWN)).to_series(), *every[:_SHOWN]]))[:_SHOWN]


def _excerpt(table: Table, places: Sequence[int], names: Sequence[str]) -> dict[str, Any]:
    names = (names or table.columns)[:_WIDEST]
    return {"columns": names, "rows": rows_at(table, places, names).rows()}


def learn(session: Session, into: str, examples: Mapping[Place, str], using: Sequence[str] = ()) -> dict[str, Any]:
    """The step that makes a new column as it is typed for the rows at some places."""
    table = session.now.table
    require_new([into], table)
    rows = rows_at(table, list(examples)).drop(ROW).with_columns(pl.Series(into, list(examples.values()), pl.String))
    try:
        step = fill(rows, into, using=using).step
    except InputError:
        raise
    except PumiceError as error:
        raise InputError("No transformation gives those cells. Check them for slips, or choose the columns.") from error
    return _fields(step)


def _appended(session: Session, stages: Sequence[Stage], steps: Sequence[Step]) -> list[Stage]:
    made = appended(session.engine, stages, steps)
    for before, after in pairwise(made[len(stages) - 1 :]):
        for name in session.protected:
            if name in before.table.types and _touches(before.table, after, name):
                raise InputError(
                    f'{name} is protected, so nothing was done. To change it, take it out of "protected" in run.json, '
                    "and open the folder again."
                )
    return made


def _touches(before: Table, after: Stage, name: str) -> bool:
    """In a table that is made anew, as by SQL, any cell may differ."""
    if name not in after.table.types or after.table.original is not before.original:
        return True
    return any(name in each.step.writes and (each.changed or each.step.moves_rows) for each in after.effects)


def add_steps(session: Session, steps: Sequence[Step], action: str = "", **changes: Any) -> None:
    with session.lock:
        stages = _appended(session, session.now.stages, steps)
        session.change(action or f"Step: {steps[0].describe()}", stages, **changes)


def add_step(session: Session, step: Fields) -> None:
    add_steps(session, [step_from(dict(step), "The step")])


def edit_step(session: Session, entry: Place, step: Fields) -> None:
    """The later steps run again."""
    with session.lock:
        state, _ = session.now, _entry(session, entry)
        stages = _appended(session, state.stages[: entry + 1], [step_from(dict(step), "The step")])
        _rewrite(session, "Edit a step", entry, stages)


def switch_step(session: Session, entry: Place, is_on: bool) -> None:
    with session.lock:
        entries = list(session.now.work.entries)
        entries[entry] = _entry(session, entry)[0], is_on
        session.change(f"Switch a step {'on' if is_on else 'off'}", entries=tuple(entries))


def delete_step(session: Session, entry: Place) -> None:
    with session.lock:
        _entry(session, entry)
        _rewrite(session, "Delete a step", entry, session.now.stages[: entry + 1])


def _rewrite(session: Session, action: str, entry: int, start: Sequence[Stage]) -> None:
    entries = (*(each.entry for each in start[1:]), *session.now.work.entries[entry + 1 :])
    session.change(action, start, entries=entries)


def _entry(session: Session, entry: int) -> tuple[Step, bool]:
    if entry >= len(entries := session.now.work.entries):
        raise InputError("The history has no such step any more. Look again.")
    return entries[entry]


def remove_redundant(session: Session, columns: Sequence[str]) -> None:
    """Those of `columns` that the others still give."""
    table = session.now.table
    found = Slim(protect=session.protected).settled(table, session.engine).removals or []
    add_steps(session, [Slim(removals=[each for each in found if each.column in columns])])


def remove_row(session: Session, at: Place) -> None:
    rows_at(table := session.now.table, [at], [])
    add_steps(session, [Remove(rows=names_at(session.engine, table, [at]))])


def _leaves(session: Session, kind: type[Select | Remove], where: str, kept: pl.Series) -> bool:
    """Whether a condition leaves just those rows. The language cannot say everything, such as a line break."""
    table = session.now.table
    try:
        after = run(session.engine, table, kind(where=where)).table
    except InputError:
        return False
    return after.frame.select(ROW).collect().equals(table.frame.select(ROW).collect().filter(kept))


def choose_rows(session: Session, view: View, keep: bool) -> None:
    """Keep or remove the rows of a view: by a condition, which also serves next month, or else one by one."""
    table, kind = session.now.table, Select if keep else Remove
    if view.step is not None or (wanted := mask(session, view)) is None or not wanted.any():
        raise InputError("Filter the latest table to some rows first.")
    if not view.search and all(each.is_of_cells for each in view.filters):
        where = filters.condition([(each, session.columns.of(table, each.column or "")) for each in view.filters])
        if len(where) < _LONGEST_CONDITION and _leaves(session, kind, where, wanted == keep):
            return add_steps(session, [kind(where=where)])
    if wanted.sum() > _MOST_NAMED:
        raise InputError(
            f"This view needs each row named, which works for {counted(_MOST_NAMED, 'row')}. Filter by values."
        )
    add_steps(session, [kind(rows=names_at(session.engine, table, wanted.arg_true()))])
