"""AJAX's exceptions: whole rows that a step cannot handle, and their way back in once they are corrected.

A row is named by a hash of its cells as they reached the step, so a correction never hits a stranger.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.errors import InputError
from pumice.model.phrases import counted, listed
from pumice.model.table import ROW, Table, column
from pumice.steps.column_step import NEW, OLD, text_of, with_text
from pumice.values.cells import text_view
from pumice.values.hashes import row_hashes

FIELDS = STEP, NUMBER, COLUMN, REASON, ID = tuple(f"exception_{n}" for n in ("step", "row", "column", "reason", "id"))
NO_EXCEPTIONS = pl.DataFrame(schema={name: pl.Int64 if name in (STEP, NUMBER) else pl.String for name in FIELDS})
_SHOWN_DIGITS = 1e-5  # a spreadsheet saves a long number as 1.23457E+19


def _hashes(text: pl.DataFrame) -> pl.Series:
    """Of the filled cells with their columns' names, since a file has the columns of all steps side by side."""
    cells = (pl.lit(f"{name}\x1e") + column(name) for name in sorted(set(text.columns) - {ROW, *FIELDS}))
    joined = text.select(pl.concat_str(pl.repeat("", pl.len()), *cells, separator="\x1f", ignore_nulls=True).alias("a"))
    return "r" + (row_hashes(joined) // 1024).cast(pl.String)  # the letter stops a spreadsheet from rounding it


def _ids(hashes: pl.Series) -> pl.Series:
    occurrence = pl.int_range(1, pl.len() + 1).over("hash")
    return hashes.to_frame("hash").select(pl.format("{}-{}", "hash", occurrence)).to_series().alias(ID)


def exception_rows(step: int, rows: pl.DataFrame, problems: pl.DataFrame) -> pl.DataFrame:
    """The lines of an exceptions file, for rows with the `column` and `reason` of each."""
    if taken := [name for name in FIELDS if name in rows.columns]:
        raise InputError(f"An exceptions file needs the column name {taken[0]} for itself. Rename the table's.")
    text = text_view(rows.lazy(), {name: dtype for name, dtype in rows.schema.items() if name != ROW}).collect()
    own = {STEP: pl.lit(step, pl.Int64), NUMBER: pl.lit(rows[ROW]), COLUMN: pl.col("column"), REASON: pl.col("reason")}
    return problems.select(**own).hstack([_ids(_hashes(text))]).hstack(text.drop(ROW))


def edited(lines: pl.DataFrame) -> pl.DataFrame:
    """The lines of an exceptions file that are no longer as they were written."""
    return lines.filter(_hashes(lines).ne_missing(lines[ID].str.extract(r"^(r[0-9]+)-")))


@dataclass
class Corrections:
    """The edited lines of exceptions files. Each file is about the rows as the files before it left them."""

    files: Sequence[tuple[str, pl.DataFrame]] = ()
    changed: dict[str, int] = field(default_factory=dict)  # cells so far, by column
    _used: set[tuple[str, int, str]] = field(default_factory=set)

    def applied(self, step: int, table: Table, engine: Engine) -> Table:
        """The table that enters a step, with the corrections for that step."""
        for name, lines in self.files:
            if (own := lines.filter(pl.col(STEP) == step)).height:
                ids = _ids(engine.map(text_view(table.frame, table.types), lambda t: _hashes(t).to_frame()).to_series())
                self._used |= {(name, step, each) for each in own[ID].filter(own[ID].is_in(ids.implode()))}
                table = self._patched(table, ids.to_frame().join(own, ID, "left", maintain_order="left"), engine)
        return table

    def _patched(self, table: Table, lines: pl.DataFrame, engine: Engine) -> Table:
        """`lines` has one for each row of the table: empty, unless the row is corrected."""
        for name in (name for name in table.columns if name in lines.columns):
            old, new = pl.col(OLD), pl.col(NEW)
            cells = engine.gather(table.frame.select(text_of(table, name).alias(OLD)))
            cells = cells.hstack(lines.select(column(name).alias(NEW), STEP, COLUMN))
            is_slip = _is_same_number(old, new) & pl.col(COLUMN).ne_missing(name)
            differs = pl.col(STEP).is_not_null() & old.ne_missing(new) & ~is_slip
            if count := cells.select(differs.sum()).item():
                self.changed[name] = self.changed.get(name, 0) + count
                text = cells.select(pl.when(differs).then(new).otherwise(old).alias(NEW))
                made = with_text(engine, table, pl.concat([table.frame, text.lazy()], how="horizontal"), name, name)
                is_retyped = made.types != table.types and table.layout.format != "excel"
                table = replace(made, frame=engine.settle(made.frame), reshaped=table.reshaped or is_retyped)
        return table

    def notes(self) -> list[str]:
        cells = [f"{counted(count, 'cell')} of {name}" for name, count in self.changed.items()]
        notes = [f"The corrections changed {listed(cells, 20)}."] * bool(cells)
        for name, lines in self.files:
            if unused := sum((name, *line) not in self._used for line in lines.select(STEP, ID).iter_rows()):
                notes.append(
                    f"{name}: {counted(unused, 'corrected row')} went unused, since no such row reaches its step. "
                    "The input or the steps have changed, or an earlier file of corrections is not given."
                )
        return notes


def _is_same_number(old: pl.Expr, new: pl.Expr) -> pl.Expr:
    """Whether a spreadsheet, and not the person, may have made the change: 01067 to 1067, or 3.40 to 3.4."""
    ours, theirs = (each.cast(pl.Float64, strict=False) for each in (old, new))
    is_shortened = (ours == theirs) & (new.str.len_bytes() < old.str.len_bytes())
    is_rounded = new.str.contains(r"E\+") & ((ours - theirs).abs() <= _SHOWN_DIGITS * ours.abs())
    return (is_shortened | is_rounded).fill_null(False)
