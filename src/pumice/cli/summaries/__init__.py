"""Each job's result in the terminal: a short summary on standard output, notes on standard error."""

import sys
from typing import Any

from pumice.cli.summaries import archiving, cleaning, matching, outliers, rules, sharing, slimming, transforming
from pumice.cli.terminal import printable

_FAMILIES = archiving, cleaning, matching, outliers, rules, sharing, slimming, transforming
_SUMMARIES = {job: summary for family in _FAMILIES for job, summary in family.SUMMARIES.items()}


def show(job: str, result: Any) -> None:
    for note in result.notes:
        print(f"Note: {printable(note)}", file=sys.stderr)
    # apply may have slimmed, and a cluster's matching tells only its figures
    _SUMMARIES["slim" if hasattr(result, "levels") else "matched" if hasattr(result, "figures") else job](result)
