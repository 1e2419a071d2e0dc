"""The results of dedupe and link, and their questions."""

import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import say, short, table
from pumice.model.phrases import counted, listed

if TYPE_CHECKING:
    import polars as pl

    from pumice.jobs.cluster.matching import Matched
    from pumice.jobs.dedupe import Deduped
    from pumice.jobs.link import Linked
    from pumice.jobs.questions import Reply

_REPLIES: tuple[Reply, ...] = "yes", "no", "skip", "quit"


def _explain(one: int, other: int, why: pl.DataFrame) -> None:
    cells = (
        (name, *(short(cell, 50) if cell else "" for cell in (a, b)), level, "" if bits is None else f"{bits:+.1f}")
        for name, a, b, level, bits in why.rows()
    )
    table(["", f"row {one:,}", f"row {other:,}", "", "bits"], cells, numeric=(4,))
    say(f"That makes a match {1 / (1 + 2.0 ** min(-float(why['bits'].sum()), 200)):.1%} likely.")


def ask_here(one: int, other: int, why: pl.DataFrame) -> Reply:
    with redirect_stdout(sys.stderr):
        say("")
        _explain(one, other, why)
        while True:
            print("The same? (y)es, (n)o, (s)kip, (q)uit: ", end="", flush=True)
            word = (sys.stdin.readline() or "quit").strip().lower()
            for reply in _REPLIES:
                if word and reply.startswith(word):
                    return reply


def _deduped(result: Deduped) -> None:
    sizes, rows = result.sizes, result.table.height
    groups = f", in {counted(int((sizes > 1).sum()), 'group')} of up to {sizes.max():,}" if rows > len(sizes) else ""
    say(f"Of {counted(rows, 'row')}, {rows - len(sizes):,} repeat another{groups}.", style="bold")
    if result.scored.records.sides[0].start:
        say(f"In the model's clusters: {counted(result.known, 'row')}.")
    say(f"Compared: {listed([f'{name} ({kind})' for name, kind in result.kinds.items()], 12)}.")
    if rows_asked := result.explained:
        _explain(*rows_asked, result.explain(*rows_asked))  # type: ignore[call-arg, arg-type]
        one, other = result.clusters.gather([row - 1 for row in rows_asked])
        say(f"With all their other pairs, they are in {'one cluster' if one == other else 'different clusters'}.")
    say(f"Wrote {result.destination}." if result.destination else "To see which, add -o FILE.")


def _linked(result: Linked) -> None:
    left, right = (each.height for each in result.tables)
    found = counted(result.data.height, "pair")
    say(f"Found {found} between {left:,} and {counted(right, 'row')}, {result.relation}.", style="bold")
    say(f"Compared: {listed([a if a == b else f'{a} with {b}' for a, b in result.columns.items()], 12)}.")
    if rows := result.explained:
        _explain(*rows, result.explain(*rows))  # type: ignore[call-arg, arg-type]
        is_linked = result.data.filter(left_row=rows[0], right_row=rows[1]).height
        say("They are linked." if is_linked else "They are not linked: a row takes only its best partner, if likely.")
    say(f"Wrote {result.destination}." if result.destination else "To see them, add -o FILE.")


def _matched(result: Matched) -> None:
    import polars as pl

    found = result.figures
    if "links" in found:
        say(f"Found {counted(found['links'], 'pair')}, {found['relation']}.", style="bold")
    else:
        say(f"Of {counted(found['rows'], 'row')}, {found['duplicates']:,} repeat another.", style="bold")
    say(f"Compared: {listed(list(found['columns']), 12)}.")
    if rows := result.explained:
        _explain(rows[0], rows[1], pl.DataFrame(found["explanation"]))
    say(f"Wrote {result.destination}." if result.destination else "To see them, add -o FILE.")


SUMMARIES: dict[str, Callable[[Any], None]] = {"matched": _matched, "dedupe": _deduped, "link": _linked}
