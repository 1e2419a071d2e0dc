"""Where a session stands, how its input is read, and what can be taken out of it."""

from pathlib import Path
from typing import Any, Literal, get_args

from pumice.jobs.cleaned import output_name
from pumice.jobs.outputs import Destination
from pumice.model.layout import Format, ReadOptions
from pumice.report.words import how_read
from pumice.session.folder import RULES
from pumice.session.history import Stage
from pumice.session.session import Session, State
from pumice.steps import EditCells
from pumice.store.for_people import write_for_people
from pumice.store.run_folder import FINDINGS, RECIPE, REPORT, default_folder

Export = Literal["table", ".csv", ".xlsx", ".parquet", ".jsonl", "report", "findings", "recipe", "rules"]
_EDIT_SHOWN = 40  # characters
_FILES = {"report": REPORT, "findings": FINDINGS, "recipe": RECIPE, "rules": RULES}


def overview(session: Session) -> dict[str, Any]:
    """Cheap enough to ask several times a second."""
    tasks, state, detected, folder = session.tasks.latest, session.state, session.detected, session.folder
    return {
        "name": session.name,
        "tasks": {
            name: {"state": each.state, "doing": each.doing, "share": each.share, "error": each.error}
            for name, each in tasks.items()
        },
        "formats": get_args(Format),
        "read": (state.work.read if state else session.options).settled(),
        "findings": detected.found.height,
        "edition": detected.edition,
        "folder": folder and str(folder.path),
        "is_saved": bool(folder and folder.exists),
        "is_resumed": session.is_resumed,
        "undo": state.work.last_action if state and session.earlier else None,
        "redo": session.undone[-1].last_action if session.undone else None,
        "table": state and state.memo("overview", lambda: _table(state)),
    }


def _table(state: State) -> dict[str, Any]:
    layout = state.stages[0].table.layout
    history = [
        {
            "sentence": stage.entry[0].describe(),
            "name": stage.entry[0].name,
            "is_on": stage.entry[1],
            "error": stage.error,
            "summary": ", ".join(filter(None, (each.summary for each in stage.effects))),
            "edit": _edit(stage),
            "left": sum(each.problems.height for each in stage.effects),
        }
        for stage in state.stages
        if stage.entry
    ]
    return {
        "revision": state.revision,
        "is_whole": state.is_whole,
        "rows": state.table.height,
        "columns": state.table.columns,
        "how_read": how_read(layout),
        "guessed": layout.options.settled(),
        "notes": layout.notes,
        "history": history,
        "output": _table_name(state),
    }


def _edit(stage: Stage) -> list[str] | None:
    """The old and the new text of a single cell, since the sentences of such steps are all alike."""
    step = stage.entry and stage.entry[0]
    if isinstance(step, EditCells) and len(step.cells) == 1 and any(each.changed for each in stage.effects):
        return [text[:_EDIT_SHOWN] for text in step.cells[0][2:]]
    return None


def _table_name(state: State) -> str:
    """Several files come out as one."""
    name = output_name(state.table)
    return default_folder(state.table.layout.source.name).name + (name.removeprefix("clean") or ".csv")


def read_as(session: Session, options: dict[str, Any]) -> None:
    """Options that are left out are guessed. A database's table stays."""
    kept = (session.state.work.read if session.state else session.options).model_dump(include={"table", "query"})
    session.read_as(ReadOptions.given(**options | kept))


def cancel(session: Session, task: str) -> None:
    session.tasks.cancel(task)


def detect(session: Session) -> None:
    """Look for errors again, as after a search was cancelled."""
    with session.lock:
        session.detect()


def export(session: Session, what: Export, folder: Path) -> Path:
    """Write a file into `folder`. The table is written as `apply` writes it from the recipe."""
    state = session.for_writing()
    recipe, source = session.recipe(state), state.table.layout.source
    stem = default_folder(source.name).name
    if what == "table" or what.startswith("."):
        path = folder / (_table_name(state) if what == "table" else stem + what)
        changed = [name for step in recipe.steps for name in step.writes if name in state.table.types]
        Destination(path, path.name).write(session.engine, state.table, changed)
        return path
    path = folder / f"{stem}-{_FILES[what]}"
    with Destination(path, path.name).file(source) as file:
        if what == "findings":
            write_for_people(session.result(state).findings.frame, file)
        elif what == "rules":
            file.write(state.work.rules_file())
        else:
            file.write((recipe.to_yaml() if what == "recipe" else session.result(state).report()).encode())
    return path
