"""`profile`: what a table holds."""

import os
from dataclasses import dataclass
from typing import Any, Unpack

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Reading, engine_for, load, source_of
from pumice.jobs.outputs import file_at
from pumice.model.errors import InputError
from pumice.model.layout import Layout, ReadOptions
from pumice.profiling.columns import ColumnProfile
from pumice.profiling.table import TableProfile, profile_table
from pumice.report.page import notebook_frame, render_page


def profile(
    data: Input,
    output: str | os.PathLike[str] | None = None,
    *,
    values: bool = True,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Profiled:
    """Summarise each column and the table. With `output`, also write the summary there as an HTML page."""
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    source = source_of(data, options, engine)
    if page := file_at(output):
        page.check(source)
        if not page.name.lower().endswith((".html", ".htm")):
            raise InputError(f"The profile is written as a page, so {page} must end in .html. For JSON, use --json.")
    table = load(engine, source, options)
    result = Profiled(table.layout, profile_table(engine, table, keeps_counts=False), values)
    if page:
        page.write_text(result.report(), source)
    return result


@dataclass(frozen=True, repr=False)
class Profiled:
    """The result of `profile`. In a notebook it shows as a page."""

    layout: Layout
    table: TableProfile
    values: bool  # whether the page shows any

    @property
    def columns(self) -> dict[str, ColumnProfile]:
        return self.table.columns

    @property
    def notes(self) -> list[str]:
        return [*self.layout.notes, *self.table.notes]

    def report(self) -> str:
        return render_page(self.layout, self.table, self.notes, None, self.values)

    def to_dict(self) -> dict[str, Any]:
        read = {"input": self.layout.source.name, "read": self.layout.options.settled()}
        return {**read, **self.table.to_dict(), "notes": self.notes}

    def __repr__(self) -> str:
        return f"<Profiled {self.layout.source.name}: {self.table.rows:,} rows, {len(self.columns):,} columns>"

    def _repr_html_(self) -> str:
        return notebook_frame(self.report())
