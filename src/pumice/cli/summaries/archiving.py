"""The results of ingest, query and verify."""

import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import fits, printable, say, table
from pumice.model.phrases import counted, listed
from pumice.report.words import size

if TYPE_CHECKING:
    from pumice.jobs.ingest import Ingested
    from pumice.jobs.query import Answered
    from pumice.jobs.verify import Verified

_ROWS, _DAYS = 40, 7
_WIDE, _WIDE_ROWS = 8, 5  # from so many columns on, a few rows are shown one under the other if they do not fit


def _ingested(result: Ingested) -> None:
    records, files = counted(sum(result.loaded.values()), "record"), counted(len(result.loaded), "file")
    say(f"Loaded {records} from {files} into {result.archive}.", style="bold")
    lines = {
        f"Nothing new in {counted(result.known, 'file')}.": result.known,
        f"Still being written, so left for the next run: {listed(result.waiting)}.": result.waiting,
        f"Merged {counted(result.compacted, 'small part')}.": result.compacted,
        f"Deleted {counted(result.expired, 'expired record')}.": result.expired,
    }
    say(*(line for line, applies in lines.items() if applies))
    for name, why in result.failed.items():
        print(printable(f"pumice: {name} is not loaded. {why}"), file=sys.stderr)


def _answered(result: Answered) -> None:
    if result.data is None:
        say(f"Wrote {counted(result.rows, 'row')} to {result.destination}.")
        return
    names = result.data.columns
    rows = [["" if cell is None else str(cell) for cell in row] for row in result.data.head(_ROWS).rows()]
    if len(names) < _WIDE or not rows or fits([names, *rows]):
        table(names, rows, [at for at, dtype in enumerate(result.data.dtypes) if dtype.is_numeric()])
    else:  # side by side, each cell would be cut into strips
        del rows[_WIDE_ROWS:]
        for number, row in enumerate(rows, 1):
            table([f"row {number}", ""], zip(names, row, strict=True))
    say(counted(result.rows, "row") + ". To get them all, add -o FILE" * (result.rows > len(rows)) + ".", style="dim")


def _verified(result: Verified) -> None:
    files = counted(sum(not each.is_expired for each in result.archive.catalog.files), "file")
    say(
        f"{counted(len(result.faults), 'part')} of {result.archive.path} cannot be restored."
        if result.faults
        else f"{result.archive.path} gives back {files}, byte for byte.",
        style="bold",
    )
    say(*result.faults.values())
    rows = []
    for (source,), days in result.sizes.partition_by("source", as_dict=True).items():
        rows += [(source, str(day), records, size(count)) for _, day, records, count in days.tail(_DAYS).rows()]
        rows += [(source, f"all {days.height:,} days", int(days["records"].sum()), size(int(days["bytes"].sum())))] * (
            days.height > 1
        )
    table(["source", "day", "records", "size"], rows, numeric=(2, 3))
    if result.retention is not None:
        say(f"At {size(int(result.daily))} a day, {size(result.disk)} hold {counted(result.retention, 'day')}.")
    for title, lines in (
        ("Safe to delete:", result.safe),
        ("Keep:", [f"{name} {why}" for name, why in result.unsafe.items()]),
    ):
        say(*([title, *(f"  {line}" for line in lines)] if lines else ()))
    if result.safe:
        print("Note: Delete only rotated logs. A program may still have a quiet one open.", file=sys.stderr)


SUMMARIES: dict[str, Callable[[Any], None]] = {"ingest": _ingested, "query": _answered, "verify": _verified}
