"""The results of clean, profile, restore and convert."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import restoring, say, short, table, typed
from pumice.formats.postgres import input_name
from pumice.model.compression import split_compression
from pumice.model.phrases import counted, listed
from pumice.report.marks import around_change
from pumice.report.words import KINDS, how_read, number, repeats

if TYPE_CHECKING:
    from pumice.jobs.cleaned import Cleaned
    from pumice.jobs.convert import Converted
    from pumice.jobs.label import Asked
    from pumice.jobs.profile import Profiled
    from pumice.jobs.restore import Restored
    from pumice.model.layout import Layout
    from pumice.profiling.columns import ColumnProfile

_EXAMPLES = 3


def size_line(layout: Layout, rows: int, columns: int) -> str:
    read = "PostgreSQL" if layout.source.database.types else how_read(layout)
    return f"{input_name(layout.source)}: {counted(rows, 'row')}, {counted(columns, 'column')} ({read})"


def _cleaned(result: Cleaned) -> None:
    findings, layout, folder = result.findings, result.table.layout, result.folder
    assert folder is not None
    applied, suggested, flagged = findings.count("applied"), findings.count("suggested"), findings.count("flagged")
    say(size_line(layout, result.profile.rows, len(result.profile.columns)))
    merged = findings.having("applied")["column"].null_count()
    done = counted(applied - merged, "cell") + f", merged {counted(merged, 'row')}" * bool(merged)
    verdict = f"Repaired {done}, suggested {suggested:,} more, flagged {flagged:,}."
    say(verdict if len(findings) else "Found nothing to repair.", style="bold")
    if len(findings):
        say("")
        kinds = ((KINDS.get(kind, kind), *counts) for kind, *counts in findings.tally("kind").iter_rows())
        table(["", "repaired", "suggested", "flagged"], kinds, numeric=(1, 2, 3))
    if applied > merged:
        say("", "For example:")
        examples = (
            findings.having("applied")
            .drop_nulls("column")
            .unique("kind", keep="first", maintain_order=True)
            .head(_EXAMPLES)
        )
        for row, name, old, new, reason in examples.select("row", "column", "value", "suggestion", "reason").rows():
            before, after = map(short, around_change(old or "", new, 30))
            say(f"  row {row:,}, {name}: {before} -> {after}")
            say(f"    {reason}", style="dim")
    say("", f"The cleaned table is {folder / result.output_name}. Next:")
    todo = [("Read the report", str(folder / "report.html"))]
    if suggested or flagged:
        name = "findings.xlsx" if result.xlsx else "findings.csv"
        todo.append(("Review the findings", f"edit {folder / name}, and give it back with --review"))
    if suggested and result.policy.accept != "all":
        todo.append(("Take the suggestions", "run this again with --accept all --force"))
    if applied:
        todo.append(
            (
                "Get the original back",
                restoring(
                    folder,
                    "originals" if layout.parts else f"original-{split_compression(layout.source.name)[0]}",
                ),
            )
        )
    say(*(f"  {what:<23}{how}" for what, how in todo))


def _asked(result: Asked) -> None:
    say(f"Wrote {counted(result.asked, 'row')} to {result.destination}.", style="bold")
    say("Correct every wrong cell in them, then give that file to clean with --labels.")


def _profiled(result: Profiled) -> None:
    source = result.layout.source
    say(size_line(result.layout, result.table.rows, len(result.columns)), "")
    rows = (
        (
            name,
            " ".join([p.type.label, *filter(None, [p.type.detail and f"({p.type.detail})"])]),
            _gaps(p),
            p.distinct,
            _gist(p),
            _structure(p),
        )
        for name, p in result.columns.items()
    )
    table(["column", "type", "missing", "distinct", "values", "structure"], rows, numeric=(2, 3))
    again = typed("pumice", "clean", *source.paths) if len(source.paths) == 1 else "pumice clean, with the same input"
    say("", *repeats(result.table), f"Next: {again}")


def _gaps(profile: ColumnProfile) -> str:
    spellings = [short(spelling, 12) for spelling in profile.missing_spellings if spelling]
    return f"{profile.missing:,}" + (f" ({listed(spellings, 2)})" if spellings else "")


def _structure(profile: ColumnProfile) -> str:
    if not profile.structures or (first := profile.structures[0]).is_free_text or profile.distinct < 3:
        return ""
    return str(first) + f" ({int(100 * first.share)}%)" * (first.share < 1)


def _gist(profile: ColumnProfile) -> str:
    if profile.distribution:
        low, middle, high = (number(profile.distribution.quantiles[name]) for name in ("min", "median", "max"))
        gist = f"{low} to {high}, median {middle}"
    else:
        gist = ", ".join(f"{short(value, 20)} ({count:,})" for value, count in profile.top_values[:2])
    return gist + (f"; {counted(profile.misfits, 'misfit')}" if profile.misfits else "")


def _restored(result: Restored) -> None:
    whole = "with equal values and types" if result.is_values else "byte for byte; its SHA-256 matches"
    what = whole if result.step is None else f"after step {result.step}"
    say(f"Wrote {result.destination}: {result.input} {what}.")


def _converted(result: Converted) -> None:
    say(size_line(result.layout, result.rows, len(result.columns)), f"Wrote {result.destination}.")


SUMMARIES: dict[str, Callable[[Any], None]] = {
    "clean": _cleaned,
    "label": _asked,
    "profile": _profiled,
    "restore": _restored,
    "convert": _converted,
}
