"""The results of dedupe and link."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import say, short, table
from pumice.model.phrases import counted, listed

if TYPE_CHECKING:
    from pumice.jobs.dedupe import Deduped
    from pumice.jobs.link import Linked


def _deduped(result: "Deduped") -> None:
    sizes, rows = result.sizes, result.table.height
    groups = f", in {counted(int((sizes > 1).sum()), 'group')} of up to {sizes.max():,}" if rows > len(sizes) else ""
    say(f"Of {counted(rows, 'row')}, {rows - len(sizes):,} repeat another{groups}.", style="bold")
    say(f"Compared: {listed([each.name for each in result.found.scorer.columns], 12)}.")
    if result.explained:
        why = result.explain(*result.explained)
        cells = (
            (name, short(a) if level else "", short(b) if level else "", level, f"{bits:+.1f}")
            for name, a, b, level, bits in why.rows()
        )
        table(["column", *(f"row {row:,}" for row in result.explained), "", "bits"], cells, numeric=(4,))
        say(f"That makes a match {1 / (1 + 2.0 ** min(-float(why['bits'].sum()), 200)):.1%} likely.")
    say(f"Wrote {result.destination}." if result.destination else "To see which, add -o FILE.")


def _linked(result: "Linked") -> None:
    left, right = result.heights
    say(
        f"Found {counted(result.data.height, 'pair')} between {left:,} and {counted(right, 'row')}, {result.relation}.",
        style="bold",
    )
    say(f"Compared: {listed([a if a == b else f'{a} with {b}' for a, b in result.columns.items()], 12)}.")
    say(f"Wrote {result.destination}." if result.destination else "To see them, add -o FILE.")


SUMMARIES: dict[str, Callable[[Any], None]] = {"dedupe": _deduped, "link": _linked}
