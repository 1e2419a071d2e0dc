"""The result of outliers."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import say, table
from pumice.model.phrases import counted, listed

if TYPE_CHECKING:
    from pumice.jobs.outliers import Outliers

_SHOWN = 5


def _outliers(result: Outliers) -> None:
    found, rows = result.found, counted(result.table.height, "row")
    say(f"Found {counted(found.height, 'outlier')} in {rows}: scores above {result.threshold:g}.", style="bold")
    say(f"Scored by {result.method}, from {listed(result.columns, 12)}.")
    if found.height:
        lines = ((row, f"{score:,.2f}", reason) for row, score, reason in found.head(_SHOWN).rows())
        table(["row", "score", "reason"], lines, numeric=(0, 1))
    if result.explanations.height:
        say("What they have in common:")
        shared = (
            (", ".join(items), f"{support:.0%}", f"{hits:,} of {total:,}", f"{ratio:,.1f}")
            for items, hits, total, support, ratio in result.explanations.head(_SHOWN).rows()
        )
        table(["values", "support", "outliers", "risk ratio"], shared, numeric=(1, 2, 3))
    say(f"Wrote {result.destination}." if result.destination else "For every row's score, add -o FILE.")


SUMMARIES: dict[str, Callable[[Any], None]] = {"outliers": _outliers}
