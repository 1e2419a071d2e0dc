"""`convert`: the table as it was read, in a plain format."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Unpack

from pumice.engines.local import LocalEngine
from pumice.formats.catalog import fresh_format
from pumice.jobs.tables import Input, Reading, load, mode_like, source_of, write_afresh
from pumice.model.layout import Layout, ReadOptions
from pumice.store.atomic import whole_file
from pumice.store.run_folder import check_output_file


@dataclass(frozen=True)
class Converted:
    """The result of `convert`."""

    output: Path
    rows: int
    columns: list[str]
    layout: Layout

    @property
    def notes(self) -> list[str]:
        return list(self.layout.notes)

    def to_dict(self) -> dict[str, Any]:
        read = {"input": self.layout.source.name, "read": self.layout.options.settled()}
        return {**read, "rows": self.rows, "columns": self.columns, "notes": self.notes, "output": str(self.output)}


def convert(
    data: Input, output: str | os.PathLike[str], *, engine: LocalEngine | None = None, **reading: Unpack[Reading]
) -> Converted:
    """Write a table in the format that the extension of `output` names."""
    engine, source, path = engine or LocalEngine(), source_of(data), Path(output).expanduser()
    check_output_file(path, source.path)
    fresh_format(path.name)
    table = load(engine, source, ReadOptions.given(**reading))
    with whole_file(path, mode_like(source)) as file:
        write_afresh(engine, table, path.name, file)
    return Converted(path, table.height, table.columns, table.layout)
