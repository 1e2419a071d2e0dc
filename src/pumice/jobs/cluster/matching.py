"""`dedupe` and `link` on a cluster. Their model and clusters span all rows, so one executor runs the job."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, Loaded, Location, load, source_of
from pumice.jobs.matchable import as_table
from pumice.jobs.outputs import Destination, check_files, file_at
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.scratch import scratch_folder
from pumice.model.table import ROW, Table
from pumice.store.places import places_of, source_at


@dataclass(frozen=True, repr=False)
class Matched:
    """The result of `dedupe` or `link` on Spark."""

    table: Table
    figures: dict[str, Any]
    engine: Engine
    destination: Destination | None
    explained: Sequence[int]

    @property
    def notes(self) -> list[str]:
        return list(self.figures["notes"])

    @cached_property
    def data(self) -> Any:
        return self.engine.data(self.table.frame.drop(ROW))

    def to_dict(self) -> dict[str, Any]:
        return self.figures | {"output": self.destination and str(self.destination)}

    def __repr__(self) -> str:
        return f"<Matched: {self.table.height:,} rows>"


def matched(
    job: Callable[..., Any],
    engine: Engine,
    inputs: Sequence[Input],
    output: Location | None,
    options: ReadOptions,
    files: Mapping[str, Location | None],
    given: Mapping[str, Any],
) -> Matched:
    """`files` are the job's small ones, which travel there and back."""
    if given["prompt"]:
        raise InputError("On Spark, questions go through a file. Add --answers FILE.")
    sources = [source_of(each, options, engine) for each in inputs]
    destination = Destination.of(output)
    places = {option: file for option, location in files.items() if (file := file_at(location))}
    written = [file for option, file in places.items() if option != "model" and (option != "answers" or given["ask"])]
    check_files([destination, *written], *(path for each in sources for path in places_of(each)))
    if destination:
        for source in sources:
            destination.check_table(engine, source)
    names = {option: f"{list(places.values()).index(file)}/{file.name}" for option, file in places.items()}
    contents = {
        names[option]: _content(file)
        for option, file in places.items()
        if option != "report" and file.place and file.place.is_file()
    }
    tables = [load(engine, source, options) for source in sources]

    def work(local: Engine) -> tuple[Table, dict[str, Any], dict[str, bytes]]:
        with scratch_folder() as here:
            paths = {name: (here / name) for name in names.values()}
            for name, path in paths.items():
                path.parent.mkdir()
                if name in contents:
                    path.write_bytes(contents[name])
            try:
                result = job(
                    *map(Loaded.of, tables),
                    engine=local,
                    **given,
                    **{option: paths[name] for option, name in names.items()},
                )
            except InputError as error:
                raise InputError(_without(str(here), str(error))) from None
            figures = result.to_dict() | {"notes": [_without(str(here), note) for note in result.notes]}
            return (
                as_table(result.data, tables[0]),
                figures,
                {name: path.read_bytes() for name, path in paths.items() if path.exists()},
            )

    engine.progress("Matching", 0)
    table, figures, made = engine.alone(work)
    if destination:
        destination.write(engine, table, None)
    for option, file in places.items():
        if made.get(names[option]) != contents.get(names[option]):
            with file.file(sources[0]) as kept:
                kept.write(made[names[option]])
    return Matched(table, figures, engine, destination, given["explain"])


def _content(file: Destination) -> bytes:
    assert file.place
    with source_at(file.place, may_be_empty=True).open_stored() as stored:
        return stored.read()


def _without(folder: str, text: str) -> str:
    return re.sub(re.escape(folder) + r"[/\\][0-9]+[/\\]", "", text)
