"""`label`: the rows whose correction would teach `clean` most."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.corrections import read_lessons, row_column
from pumice.jobs.inputs import Input, Location, Reading, load, local_path, read_back, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import counted
from pumice.model.table import ROW
from pumice.repair.asking import rows_to_ask
from pumice.repair.judging import scene_of, weighed_cells
from pumice.store.places import is_same


def label(
    data: Input,
    output: Location | None = None,
    *,
    ask: int = 20,
    labels: Input | None = None,
    force: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Asked:
    """The `ask` rows to correct, as text with their `row`. They follow the rows of `labels`, from earlier rounds."""
    if ask < 1:
        raise InputError("--ask takes a number of rows from 1.")
    engine, options, notes = engine or LocalEngine(), ReadOptions.given(**reading), list[str]()
    source, destination = source_of(data, options), Destination.of(output)
    if destination:
        destination.check_afresh()
        destination.check(source)
        is_next_round = (
            isinstance(labels, str | Path)
            and destination.path is not None
            and is_same(destination.path, local_path(labels))
        )
        destination.check_new(
            force or is_next_round, f"It may hold your corrections, which --labels {destination} would keep"
        )
    table = load(engine, source, options)
    lessons = read_lessons(engine, table, labels, None, (), None, None, notes)
    scene = scene_of(engine, table, lessons)
    chosen = pl.DataFrame(
        {ROW: rows_to_ask(scene, weighed_cells(scene), lessons.cells[ROW].unique(), ask)}, {ROW: pl.Int64}
    )
    rows = engine.join(scene.view.text, chosen, [ROW]).cast({ROW: pl.String}).rename({ROW: row_column(table)})
    if labels is not None:
        rows = pl.concat([rows.clear(), read_back(labels)[1], rows], how="diagonal")
    if destination:
        destination.write_report(iter([rows]), source, is_edited=True)
    return Asked(rows, chosen.height, [*table.layout.notes, *notes], destination)


@dataclass(frozen=True, repr=False)
class Asked:
    """The result of `label`."""

    data: pl.DataFrame
    asked: int  # the new rows, which come last
    notes: list[str]
    destination: Destination | None

    def to_dict(self) -> dict[str, Any]:
        rows = [int(each) for each in self.data.tail(self.asked).to_series()]
        return {"rows": rows, "notes": self.notes, "output": self.destination and str(self.destination)}

    def __repr__(self) -> str:
        return f"<Asked: {counted(self.asked, 'row')} to correct>"

    def _repr_html_(self) -> str:
        return self.data._repr_html_()
