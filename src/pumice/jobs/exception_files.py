"""The exceptions file: writing it, reading it back corrected, and never replacing one that holds corrections."""

from collections.abc import Sequence
from pathlib import Path

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.jobs.inputs import load
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.source import Source
from pumice.model.table import ROW, column
from pumice.steps.exceptions import COLUMN, ID, STEP, Corrections, edited
from pumice.store.for_people import inert
from pumice.values.cells import text_view

_DEFUSED = ".csv", ".tsv"


def check_exceptions_file(destination: Destination) -> None:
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
    table = load(engine := LocalEngine(), Source.of_file(path), ReadOptions(skip_lines=0, header_rows=1, footer_rows=0))
    if absent := [name for name in (STEP, COLUMN, ID) if name not in table.types]:
        raise InputError(
            f"{path} has no column {absent[0]}. Give a file that --exceptions wrote, with all its columns."
        )
    lines = engine.gather(text_view(table.frame, table.types)).drop(ROW)
    if path.suffix.lower() in _DEFUSED:
        lines = lines.select(_as_it_was(column(name)).alias(name) for name in lines.columns)
        lines.columns = pl.select(_as_it_was(pl.lit(pl.Series(lines.columns)))).to_series().to_list()
    return lines.filter(pl.any_horizontal(pl.all().is_not_null()))


def _as_it_was(text: pl.Expr) -> pl.Expr:
    bare = text.str.strip_prefix("'")
    return pl.when(inert(bare) == text).then(bare).otherwise(text)
