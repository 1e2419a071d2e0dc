"""The results of slim and fields."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.summaries.cleaning import size_line
from pumice.cli.terminal import restoring, say, table
from pumice.model.compression import split_compression
from pumice.model.phrases import counted, listed
from pumice.report.words import savings

if TYPE_CHECKING:
    from pumice.jobs.fields import Fields
    from pumice.jobs.slim_result import Slimmed

_SHOWN = 8


def show_slimmed(result: Slimmed) -> None:
    layout, levels = result.layout, result.levels
    say(size_line(layout, layout.height, len(layout.columns)))
    rows = [(kind, len(names), f"{levels[kind]:.1%}", listed(names, 4)) for kind, names in result.removed.items()]
    total = ("total", round(levels["total"] * len(layout.columns)), f"{levels['total']:.1%}", "")
    table(["type", "columns", "level", ""], [*rows, total], numeric=(1, 2))
    odd = [each for each in result.removals if each.exceptions]
    say(
        *(
            f"{e.column} {e.reason}, but for {counted(result.exceptions[e.column], 'row')}: see {e.exceptions}."
            for e in odd[:_SHOWN]
        )
    )
    if result.given.is_whole and (pairs := [f"{each.column} ~ {each.other}" for each in result.associations]):
        say(f"Strongly associated, and kept: {listed(pairs, 3)}.")
    if result.target:
        say(f"Alone, these say nothing about {result.target}: {listed(result.unrelated, 20) or 'none'}.")
    if result.has_sources and len(sources := result.sources) > 1:
        lines = ((s.source, s.records, f"{s.level:.1%}", f"{s.reputation:.1%}") for s in sources[: 3 * _SHOWN])
        table(["source", "records", "its own repeats", "confirmed by others"], lines, numeric=(1, 2, 3))
    elif result.has_sources and result.sources and result.sources[0].repeated:
        say(f"Repeats of earlier records, all kept: {result.sources[0].repeated:,} ({result.sources[0].level:.1%}).")
    say(*savings(result.sizes, result.is_gzip_estimated) if result.sizes else (), style="bold")
    if result.report:
        say(f"The report is {result.report / 'report.html'}.")
    if not result.outputs:
        say("To write the slimmed table, add -o FILE.parquet.")
    elif result.step.discard and not result.step.types:
        say(f"Wrote {result.outputs[0]}. The other columns are not in it, and cannot be restored from it.")
    else:
        back = (
            "original.parquet"
            if result.given.is_values
            else "originals"
            if layout.parts
            else f"original-{split_compression(layout.source.name)[0]}"
        )
        what = (
            "the kept columns"
            if result.step.discard
            else "equal values and types"
            if result.given.is_values
            else "the input's bytes"
        )
        say(f"Wrote {listed(result.outputs, _SHOWN)}. With the .restore file beside it, this is proved to give {what}:")
        say("  " + restoring(result.outputs[0], back))


def _matched(result: Fields) -> None:
    rows = (
        (
            f.report,
            f.decision,
            f"{f.probability:.2f}",
            listed([f.log, *f.others]) if f.log and f.decision != "none" else "",
        )
        for f in result.fields
    )
    table(["report", "decision", "probability", "log"], rows, numeric=(2,))


SUMMARIES: dict[str, Callable[[Any], None]] = {"slim": show_slimmed, "fields": _matched}
