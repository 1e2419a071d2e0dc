"""The exceptions file: writing it, reading it back corrected, and never replacing one that holds corrections."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pumice.jobs.inputs import read_back
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.steps.exceptions import COLUMN, ID, STEP, Corrections, edited

_DEFUSED = ".csv", ".tsv"


def check_exceptions_file(destination: Destination) -> None:
    if destination.remote:
        raise InputError(
            f"An exceptions file is for a person to edit, so put it on this machine, not at {destination}."
        )
    if not (path := destination.path) or path.suffix.lower() not in (*_DEFUSED, ".xlsx"):
        raise InputError("An exceptions file is for a person to edit. End its name in .csv, .tsv or .xlsx.")
    try:
        is_free = not path.is_file() or edited(_lines(path)).is_empty()
    except InputError:
        is_free = False
    if not is_free:
        raise InputError(
            f"{path} may hold your corrections, so it is not replaced. "
            f"Give it back with --corrected {path}, and give --exceptions a new name."
        )


def read_corrections(paths: Sequence[Path]) -> Corrections:
    files = []
    for path in paths:
        lines = edited(_lines(path)).with_columns(pl.col(STEP).str.strip_chars().cast(pl.Int64, strict=False))
        if lines[STEP].has_nulls() or lines[ID].has_nulls() or lines.select(STEP, ID).is_duplicated().any():
            raise InputError(
                f"In {path}, each row needs the {STEP} and {ID} that it was written with, and may come only once."
            )
        files.append((str(path), lines))
    return Corrections(files)


def _lines(path: Path) -> pl.DataFrame:
    """The file's cells as text, as they were before formulas were defused."""
    lines = read_back(path)[1]
    if absent := [name for name in (STEP, COLUMN, ID) if name not in lines.columns]:
        raise InputError(
            f"{path} has no column {absent[0]}. Give a file that --exceptions wrote, with all its columns."
        )
    return lines
