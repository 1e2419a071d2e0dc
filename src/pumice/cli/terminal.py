"""Text for a terminal: the user's data in it stays text."""

import os
import shlex
import subprocess
import sys
from collections.abc import Iterable, Sequence

from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pumice.model.phrases import shortened

_GAP = 2
_PIPE_WIDTH = 160


def printable(text: object) -> str:
    """Text that cannot move the cursor or recolour the terminal."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(text))


def say(*lines: str, style: str = "") -> None:
    console = Console(soft_wrap=True)
    for line in lines:
        console.print(Text(printable(line), style))


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], numeric: Sequence[int] = ()) -> None:
    grid = Table(box=None, header_style="dim", padding=(0, 0, 0, _GAP))
    for at, heading in enumerate(headings):
        grid.add_column(Text(printable(heading)), justify="right" if at in numeric else "left", overflow="fold")
    for row in rows:
        grid.add_row(*(Text(f"{cell:,}" if isinstance(cell, int) else printable(cell)) for cell in row))
    _console().print(grid)


def fits(rows: Sequence[Sequence[str]]) -> bool:
    """Whether a table of these has room for each cell on one line."""
    return sum(_GAP + max(map(cell_len, cells)) for cells in zip(*rows, strict=True)) <= _console().width


def _console() -> Console:
    return Console(width=None if sys.stdout.isatty() else _PIPE_WIDTH)


def typed(*words: object) -> str:
    """A command as the user's shell needs it."""
    return (subprocess.list2cmdline if os.name == "nt" else shlex.join)([str(word) for word in words])


def restoring(place: object, output: str) -> str:
    """The command that gives an original back. Only Spark reaches a URL."""
    return typed("pumice", "restore", place, "-o", output, *["--spark", "local"] * ("://" in str(place)))


def short(value: str | None, most: int = 30) -> str:
    return repr(shortened(value, most)) if value else "empty"
