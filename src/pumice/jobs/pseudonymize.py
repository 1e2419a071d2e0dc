"""`pseudonymize`: an extract that is fit for an outside party."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.local import LocalEngine
from pumice.jobs.inputs import Input, Location, Reading, load, local_path, named_columns, source_of
from pumice.jobs.outputs import Destination
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.source import Source
from pumice.model.table import Table, cells_of
from pumice.steps import Recipe
from pumice.steps.pseudonymize import Extract, Pseudonymize
from pumice.values.cells import text_view
from pumice.values.pseudonyms.personal import is_personal_name, personal_kinds
from pumice.values.pseudonyms.search import replacements


@dataclass(frozen=True, repr=False)
class Pseudonymized:
    """The result of `pseudonymize`."""

    table: Table
    changed: dict[str, int]  # the cells with a stand-in, by column
    personal: dict[str, str]  # the other columns that look personal, and why
    recipe: Recipe
    notes: list[str]
    destination: Destination | None
    engine: Engine  # holds whatever part of the table went to disk

    @property
    def output(self) -> Path | None:
        return self.destination.path if self.destination else None

    @cached_property
    def data(self) -> pl.DataFrame:
        return self.table.collect()

    def to_dict(self) -> dict[str, Any]:
        return {
            "rows": self.table.height,
            "changed": self.changed,
            "personal": self.personal,
            "notes": self.notes,
            "output": self.destination and str(self.destination),
        }

    def __repr__(self) -> str:
        return f"<Pseudonymized {self.table.height:,} rows: {sum(self.changed.values()):,} cells changed>"

    def _repr_html_(self) -> str:
        return self.data._repr_html_()


def pseudonymize(
    data: Input,
    output: Location | None = None,
    *,
    columns: str | Sequence[str],
    key_file: Location,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> Pseudonymized:
    """Give the values of `columns` keyed stand-ins wherever they appear. A missing `key_file` is made."""
    engine, options, key_path = engine or LocalEngine(), ReadOptions.given(**reading), local_path(key_file)
    if not "".join(columns).strip(", "):
        raise InputError("--columns names no column. Give those whose values must go, such as --columns user,src_ip.")
    destination, source = Destination.of(output), source_of(data, options)
    _check_files(source, key_path, destination)
    table = load(engine, source, options)
    step = Pseudonymize(columns=named_columns(columns, table, "--columns"), key_file=str(key_path))
    extract = step.extract(table, engine)
    if destination:
        destination.write(engine, extract.table, None)
    personal, recipe = _personal(engine, extract, step.columns), Recipe((step,), options)
    return Pseudonymized(extract.table, extract.changed, personal, recipe, _notes(table, extract), destination, engine)


def _check_files(source: Source, key_path: Path, destination: Destination | None) -> None:
    if key_path.exists() and any(map(key_path.samefile, source.paths)):
        raise InputError(f"The key file {key_path} is an input. Keep the key apart from the data.")
    if destination:
        if destination.path and destination.path.resolve() == key_path.resolve():
            raise InputError("The output is the key file. Give -o another name.")
        destination.check_afresh()
        destination.check(source, key_path)


def _notes(table: Table, extract: Extract) -> list[str]:
    """Those of reading may name a file or a sheet, and that may be named after a person."""
    read = table.layout.notes
    hidden = dict(replacements(pl.Series(read, dtype=pl.String).unique(), extract.stand_ins.sought).rows())
    return [*(hidden.get(note, note) for note in read), *extract.table.layout.notes[len(read) :]]


def _personal(engine: Engine, extract: Extract, chosen: Sequence[str]) -> dict[str, str]:
    table, stand_ins = extract.table, extract.stand_ins.sought["stand_in"]
    others = {name: dtype for name, dtype in table.types.items() if name not in chosen}
    texts = {name: dtype for name, dtype in others.items() if dtype == pl.String or dtype.is_nested()}
    kinds: dict[str, set[str]] = {name: set() for name in others}
    for rows in engine.partitions(text_view(table.frame, texts)):
        for name in texts:
            kinds[name].update(personal_kinds(cells_of(rows, name), stand_ins))
    filled = table.frame.count().collect()
    return {
        name: f"holds {listed(sorted(found), len(found))}" if found else "its name"
        for name, found in kinds.items()
        if found or (is_personal_name(name) and filled[name].item() > extract.changed.get(name, 0))
    }
