"""The result of pseudonymize."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from pumice.cli.terminal import say, table
from pumice.model.phrases import counted

if TYPE_CHECKING:
    from pumice.jobs.pseudonymize import Pseudonymized


def _pseudonymize(result: Pseudonymized) -> None:
    cells, columns = counted(sum(result.changed.values()), "cell"), counted(len(result.changed), "column")
    say(f"Put stand-ins in {cells} of {columns}, in {counted(result.table.height, 'row')}.", style="bold")
    if result.changed:
        table(["column", "cells"], ((name, f"{count:,}") for name, count in result.changed.items()), numeric=(1,))
    if result.personal:
        say("These columns look personal too. To hide their values, add them to --columns:")
        table(["column", "why"], result.personal.items())
    say(f"Wrote {result.destination}." if result.destination else "To write the extract, add -o FILE.")


SUMMARIES: dict[str, Callable[[Any], None]] = {"pseudonymize": _pseudonymize}
