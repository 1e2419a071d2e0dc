"""Session: one input, the work on it, and the way back and forth.

An action makes a new immutable state, saves it, and only then shows it. Undo is a replay of earlier work.
"""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any, Self, Unpack

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import open_reader
from pumice.jobs.cleaned import Cleaned
from pumice.jobs.inputs import Input, Location, Reading, local_path, source_of
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.model.recipe import Origin
from pumice.model.source import Source
from pumice.model.table import ROW, Table
from pumice.session import tasks
from pumice.session.arriving import Arriving
from pumice.session.columns import ColumnViews
from pumice.session.detection import NOTHING, Detected, detections, without_taken_back
from pumice.session.folder import REASONS, Folder, folder_for
from pumice.session.history import Stage, Work, replayed
from pumice.session.results import as_cleaned
from pumice.steps import Recipe
from pumice.store.run_folder import MANIFEST, RunFolder

_MEMORY = 4 << 30  # bytes. A grid needs its rows at hand, so it holds more than a command does.
_MEMOS = 24  # for one state; the answer to a filter has a value for each row
_PAUSE = 0.6  # seconds without an action before the table is examined again
_QUIET = 2.0  # and before its results are written


@dataclass(frozen=True, eq=False)
class State:
    """It never changes, so a question needs no lock."""

    work: Work
    stages: Sequence[Stage]
    revision: int
    is_whole: bool = True  # as against the first rows, while the rest is read
    memos: dict[object, Any] = field(default_factory=dict)

    @property
    def table(self) -> Table:
        return self.stages[-1].table

    def memo[T](self, key: object, make: Callable[[], T]) -> T:
        """The answers made last are kept."""
        found = self.memos.get(key, self)
        if found is self:
            found = make()
            for old in list(self.memos)[:-_MEMOS]:
                self.memos.pop(old, None)
            self.memos[key] = found
        return found  # type: ignore[no-any-return]


class Session:
    """Opens an input, or a run folder, in the background. The first change makes a run folder, by default NAME-clean.

    >>> from pumice.session import add_step, page
    >>> with Session(pl.DataFrame({"town": [" Oslo"]}), getfixture("tmp_path") / "run") as session:
    ...     add_step(session.wait(), {"step": "trim", "column": "town"})
    ...     page(session)["rows"][0]["cells"]
    ['Oslo']
    """

    def __init__(self, data: Input | Arriving, folder: Location | None = None, **reading: Unpack[Reading]) -> None:
        self.engine, self.tasks = LocalEngine(memory_budget=_MEMORY, progress=tasks.progress), tasks.Tasks()
        self.columns, self.lock = ColumnViews(self.engine), threading.RLock()
        self.options, self._wanted = ReadOptions.given(**reading), None if folder is None else local_path(folder)
        self.state: State | None = None
        self.detected: Detected = NOTHING
        self.reasons = REASONS.to_frame()
        self.undone: list[Work] = []
        self.earlier: list[Work] = []
        self.folder: Folder | None = None
        self.is_resumed = False
        self.protected: list[str] = []  # by the run of `clean` that made the folder
        given = data[0] if isinstance(data, list | tuple) and len(data) == 1 else data
        self._source: Callable[[], Source]
        if isinstance(given, str | Path) and "://" not in str(given) and (local_path(given) / MANIFEST).is_file():
            if folder is not None:
                raise InputError("Work on a run folder is saved in that folder. Leave out -o.")
            run = RunFolder.open(path := local_path(given))
            self.name, self._source, self.folder = run.manifest.input, run.source, Folder(path)
        elif isinstance(data, Arriving):
            self.name, self._source = data.name, partial(data.source, self._show_start)
        else:
            source = source_of(data, self.options)
            self.name, self._source = source.name, lambda: source
        self.read_as(self.options)

    @property
    def now(self) -> State:
        """The whole table, to work on."""
        if not (state := self.state) or not state.is_whole:
            raise InputError(self.tasks.latest["reading"].error or "The file is still being read. Wait for it.")
        return state

    def wait(self) -> Self:
        """Until all that runs in the background has ended."""
        self.tasks.wait()
        return self

    def read_as(self, options: ReadOptions) -> None:
        """Read the input again. The steps stay."""
        if self.state and self.state.is_whole:
            self.change("Change how the file is read", read=options)
        else:
            self.options = options
            self.tasks.start("reading", options, "Reading", self._open)

    def change(self, action: str, stages: Sequence[Stage] | None = None, **changes: Any) -> None:
        """One action. It is on the disk before it shows."""
        with self.lock:
            work = self.now.work
            changes = {"entries": tuple(stage.entry for stage in stages[1:]), **changes} if stages else changes
            self._go(replace(work, last_action=action, **changes), stages)
            self.earlier, self.undone = [*self.earlier, work], []

    def undo(self) -> None:
        self._move(self.earlier, self.undone, "undo")

    def redo(self) -> None:
        self._move(self.undone, self.earlier, "redo")

    def detect(self, delay: float = 0) -> None:
        """Examine the table as it is now, and then bring the folder's results up to date."""
        state = self.now

        def examine() -> None:
            has_marks = self.detected.found.height > 0
            for found in detections(self.engine, state.table, state.work, starts_small=not has_marks):
                with self.lock:
                    tasks.progress("Looking for errors", 0)
                    self.detected = found

        task = self.tasks.start("findings", state.revision, "Looking for errors", examine, delay)

        def write() -> None:
            task.ended.wait()
            self._write_results()

        if self.folder and self.folder.lacks_results:
            self.tasks.start("results", state.revision, "Writing the results", write, _QUIET)

    def recipe(self, state: State) -> Recipe:
        """A step that fails is saved as switched off."""
        layout = state.stages[0].table.layout
        origin = Origin(input_sha256=layout.source.sha256, guessed=layout.options)
        entries = [(stage.entry[0], stage.has_run) for stage in state.stages if stage.entry]
        return Recipe((), state.work.read, origin).having(entries)

    def for_writing(self) -> State:
        """An output is a patched copy of the input. If the user's file has changed, the folder's copy stands in."""
        with self.lock:
            state = self.now
            try:
                self._source().check_unchanged()
            except InputError:
                if not self.folder or not self.folder.exists:
                    raise
                source, options = RunFolder.open(self.folder.path).source(), state.stages[0].table.layout.options
                stages = replayed(
                    self.engine, [Stage(self.engine.load(open_reader(source, options)))], state.work.entries
                )
                self._source, self.state = lambda: source, State(state.work, stages, state.revision)
            return self.now

    def close(self) -> None:
        """Stop what runs, and leave the folder whole."""
        while unfinished := [name for name, task in self.tasks.latest.items() if not task.ended.is_set()]:
            self.tasks.cancel(*unfinished)
            self.tasks.latest[unfinished[0]].ended.wait()
        if self.state and self.state.is_whole:
            self._write_results()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _show(self, rows: pl.DataFrame) -> None:
        layout = Layout(Source(self.name, b""), "delimited", self.options, tuple(rows.drop(ROW).columns), rows.height)
        table = Table(rows.lazy(), rows.lazy(), rows.height, layout)
        self.state = self.state or State(Work(self.options), [Stage(table)], 0, is_whole=False)

    def _show_start(self, lines: bytes) -> None:
        with suppress(InputError):  # reading the whole file will tell what is wrong
            self.engine.load(open_reader(Source(self.name, lines), self.options), self._show)

    def _open(self) -> None:
        try:
            self.state = None
            source = self._source()
            self._source = lambda: source
            folder = self.folder = self.folder or folder_for(source, self._wanted, source.name)
            self.is_resumed = folder.exists
            self.protected = RunFolder.open(folder.path).manifest.protected if folder.exists else []
            saved, recipe = folder.read() if folder.exists else (Work(self.options), Recipe())
            options = self.options if self.options.settled() else recipe.options_for(source)
            first = Stage(self.engine.load(open_reader(source, options), None if saved.entries else self._show))
            work = replace(saved, read=self.options) if self.options.settled() else saved
            stages = replayed(self.engine, [first], work.entries)
            self.reasons = folder.reasons() if folder.exists else self.reasons
            if folder.exists and work.read != saved.read:
                folder.save(first.table, work, self.recipe(State(work, stages, 0)), saved)
        except BaseException:
            self.state = None
            raise
        with self.lock:
            tasks.progress("Reading", 1)
            undoing = [f"Step: {step.describe()}" for step, _ in work.entries]
            works = [
                replace(work, entries=work.entries[:at], last_action=said) for at, said in enumerate(["", *undoing])
            ]
            self.earlier, self.state = works[:-1], State(works[-1], stages, 1)
            self.detect()

    def _move(self, taken: list[Work], left: list[Work], verb: str) -> None:
        with self.lock:
            work = self.now.work
            if not taken:
                raise InputError(f"There is nothing to {verb}.")
            self._go(taken[-1])
            taken.pop()
            left.append(work)

    def _go(self, work: Work, known: Sequence[Stage] | None = None) -> None:
        before = self.now
        known = known or before.stages
        if work.read != before.work.read:
            known = [Stage(self.engine.load(open_reader(self._source(), work.read)))]
        stages = replayed(self.engine, known, work.entries)
        if work.entries[: len(before.work.entries)] != before.work.entries:
            work = replace(work, decisions=without_taken_back(self.engine, stages[-1].table, work.decisions))
        state = State(work, stages, before.revision + 1)
        assert self.folder
        self.folder.save(state.stages[0].table, work, self.recipe(state), before.work)
        self.tasks.cancel(*self.tasks.latest if state.stages[-1] is not before.stages[-1] else ["results"])
        self.state, self.detected = state, self.detected.carried(self.engine, before.table, state.table, work)
        self.detect(_PAUSE)

    def _write_results(self) -> None:
        if not (folder := self.folder) or not folder.lacks_results:
            return
        try:
            tasks.progress("Writing the results", 0)
            result = self.result(state := self.for_writing())
            recipe = folder.draft_results(result)
            with self.lock:
                if self.state is state:
                    folder.keep_results(recipe, result.output_name)
        finally:
            folder.drop_draft()

    def result(self, state: State) -> Cleaned:
        """The work so far, as `clean` would give it."""
        found = self.detected if self.state is state else NOTHING
        return as_cleaned(self.engine, state.stages, self.recipe(state), state.work, found, self.reasons)
