"""The results of apply, transform and fill."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import say, short, table
from pumice.model.phrases import counted
from pumice.model.table import ROW
from pumice.values.cells import text_view

if TYPE_CHECKING:
    from pumice.jobs.fill import Filled
    from pumice.jobs.replaying import Applied

_MOST_STEPS, _PROBLEMS, _ROWS, _COLUMNS = 20, 5, 10, 8


def _applied(result: Applied) -> None:
    if steps := list(enumerate(result.effects[:_MOST_STEPS], 1)):
        table(["step", "changed", ""], ((at, each.summary, each.sentence) for at, each in steps), numeric=(0, 1))
    if left := result.problems.height:
        held, file = result.exceptions.height, result.outputs.exceptions
        fate = (
            f"so {counted(held, 'row')} went to {file}"
            if file
            else f"and stayed as {'they were' if left > 1 else 'it was'}"
        )
        say(f"{counted(left, 'value')} could not be handled, {fate}:", style="bold")
        examples = result.problems.unique(["step", "reason"], keep="first", maintain_order=True).head(_PROBLEMS)
        say(*(f"  row {row:,}, {name}: {short(value)} {reason}" for _, row, name, value, reason in examples.rows()))
        if file:
            say(f"  Correct them there, and run this again with --corrected {file}.")
        elif left > examples.height and not result.outputs.problems:
            say("  For them all, add --problems FILE.csv.")
    say(f"{counted(len(result.effects), 'step')} gave {counted(result.table.height, 'row')}.")
    _ending(result, result.table.columns)


def _filled(result: Filled) -> None:
    step = result.step
    say(f"From {counted(result.examples, 'example')}: {step.into} = {result.program}")
    say(f"Filled {counted(result.changes[0], 'cell')}, and left {result.problems.height:,} empty.", style="bold")
    if result.ask:
        say(f"To settle those, fill in {step.into} here and run this again:")
        say(*(f"  row {row:,}: {short(value, 60)}" for row, value in result.ask))
    _ending(result, [*step.inputs[: _COLUMNS - 1], step.into])


def _ending(result: Applied, names: list[str]) -> None:
    if not result.destination and not result.outputs.named:
        shown = {name: result.table.types[name] for name in names[:_COLUMNS]}
        rows = result.engine.first(text_view(result.table.frame, shown).drop(ROW), _ROWS).rows()
        table(list(shown), ([short(cell)[1:-1] if cell else "" for cell in row] for row in rows))
        say(
            *[f"  and {counted(len(names) - _COLUMNS, 'more column')}"] * (len(names) > _COLUMNS),
            "To save the table, add -o FILE.",
        )
    if written := list(map(str, result.outputs.all)):
        say(f"Wrote {', '.join(written)}.")


SUMMARIES: dict[str, Callable[[Any], None]] = {"apply": _applied, "transform": _applied, "fill": _filled}
