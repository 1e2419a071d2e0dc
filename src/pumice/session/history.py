"""The user's work as plain data, and the table after each of its steps."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError, PumiceError
from pumice.model.layout import ReadOptions
from pumice.model.step import MAIN, Step
from pumice.model.table import Table
from pumice.repair.lessons import DECISIONS
from pumice.steps.running import Effect, run_steps

# A decision that `teaches` is also a label. An accepted one keeps the finding's `kind` and `reason`.
DECIDED = pl.Schema({**DECISIONS, "teaches": pl.Boolean(), "kind": pl.String(), "reason": pl.String()})
Entry = tuple[Step, bool]  # a step, and whether it is switched on


@dataclass(frozen=True)
class Work:
    """All that undo goes back to."""

    read: ReadOptions
    entries: tuple[Entry, ...] = ()
    decisions: pl.DataFrame = field(default_factory=DECIDED.to_frame)
    rules: tuple[str, ...] = ()  # approved or written
    rejected_rules: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str, bool], ...] = ()  # the names of two rows, and whether they stand for one thing
    last_action: str = ""

    def rules_file(self) -> bytes:
        return "".join(line + "\n" for line in self.rules).encode()


@dataclass(frozen=True, eq=False)
class Stage:
    """The table after an entry. A step that is off, or that fails, leaves it as it was."""

    table: Table
    entry: Entry | None = None  # None for the input
    effects: Sequence[Effect] = ()
    error: str | None = None

    @property
    def has_run(self) -> bool:
        return bool(self.entry and self.entry[1] and not self.error)


def run(engine: LocalEngine, table: Table, step: Step) -> Stage:
    if step.secrets or {step.subject, step.target, *step.others} != {MAIN}:
        raise InputError(f"{step.name} needs another file or table, and the workbench opens none. Use pumice apply.")
    try:
        after, effects = run_steps(engine, table, [step])
    except InputError as error:
        raise InputError(
            str(error).replace(f"Step 1 ({step.name})", "The step", 1).removeprefix("The step: ")
        ) from error
    return Stage(after, (effects[0].step if len(effects) == 1 else step, True), effects)


def appended(engine: LocalEngine, stages: Sequence[Stage], steps: Sequence[Step]) -> list[Stage]:
    """With each step settled, and one for several columns taken apart. A step that fails is refused."""
    made = list(stages)
    for step in steps:
        stage = run(engine, made[-1].table, step)
        made = [*made, stage] if len(stage.effects) == 1 else appended(engine, made, [e.step for e in stage.effects])
    return made


def replayed(engine: LocalEngine, known: Sequence[Stage], entries: Sequence[Entry]) -> list[Stage]:
    """The stages of `entries`, from the input in `known`. Those of its stages that still hold are not run again."""
    stages, is_same = [known[0]], True
    for at, (step, is_on) in enumerate(entries, 1):
        old = known[at].entry if at < len(known) else None
        is_same = bool(is_same and old and old[0] is step and old[1] == is_on)
        table = stages[-1].table
        if is_same:
            stages.append(known[at])
            continue
        try:
            stage = run(engine, table, step) if is_on else Stage(table)
            stages.append(Stage(stage.table, (step, is_on), stage.effects))
        except PumiceError as error:
            stages.append(Stage(table, (step, is_on), error=str(error)))
    return stages
