"""The inputs of a recipe: those it declares, those the call gives in their place, and the tables they make."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pumice.engines.engine import Engine
from pumice.jobs.inputs import Input, load, local_path, slimmed_notes, source_of
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.recipe import Declared
from pumice.model.source import Source
from pumice.model.step import MAIN, Step, checked_name
from pumice.model.table import Table
from pumice.store.places import Place, place_of, places_of


@dataclass(frozen=True)
class NamedInputs:
    declared: dict[str, Declared]  # with the files of this call, as a saved recipe has them
    sources: dict[str, Source]  # of those that are read
    paths: list[Place]  # of all, read or not, and of the files that steps name
    notes: list[str]  # on those files

    @classmethod
    def of(
        cls,
        steps: Sequence[Step],
        declared: Mapping[str, Declared],
        given: Mapping[str, Input],
        main: Source | None,
        written: Sequence[str],
        engine: Engine,
    ) -> Self:
        """Every name is checked here, before any table is read."""
        files = {checked_name(name): _file_of(data) for name, data in given.items()}
        if main and MAIN in given:
            raise InputError(f"INPUT and --input {MAIN}= name the same table. Give one of them.")
        now = dict(declared) | {n: declared.get(n, Declared()).model_copy(update={"file": f}) for n, f in files.items()}
        read, others = _names_read(steps, [*now, *[MAIN] * bool(main)], written)
        if unread := [name for name in (*given, *[MAIN] * bool(main and now)) if name not in read]:
            known = f" The steps read {listed(read, 12)}: give those as --input NAME=FILE." * bool(read)
            raise InputError(f"No step reads {'INPUT' if unread[0] == MAIN else f'the input {unread[0]}'}.{known}")
        sources = {MAIN: main} if main else {}
        for name in (name for name in read if name not in sources):
            if name not in given and not now[name].file:
                raise InputError(f"The recipe has no file for its input {name}. Add --input {name}=FILE.")
            sources[name] = source_of(given.get(name, now[name].file), ReadOptions(), engine)
        paths = [path for source in (*sources.values(), *others) for path in places_of(source)]
        paths += [path for step in steps for path in step.secrets]
        paths += [Path(each.file).expanduser() for each in declared.values() if each.file]
        return cls(now, sources, paths, [note for source in others for note in slimmed_notes(source)])

    def tables(self, engine: Engine, options: ReadOptions) -> dict[str, Table]:
        """`options` are for the main input."""
        own = {name: each.options for name, each in self.declared.items()}
        own[MAIN] = options.over(own.get(MAIN, ReadOptions()))
        return {name: load(engine, source, own.get(name, ReadOptions())) for name, source in self.sources.items()}


def _file_of(data: Input) -> str:
    """A recipe holds the name of a file, and no data frame, list or URL."""
    if isinstance(data, list | tuple):
        for place in data:
            _file_of(place)
    if not isinstance(data, str | os.PathLike):
        return ""
    return os.fspath(data) if isinstance(place_of(data), Path) else ""


def _names_read(steps: Sequence[Step], inputs: list[str], written: Sequence[str]) -> tuple[list[str], list[Source]]:
    """The inputs that are used, and the files that steps name themselves."""
    read, made, files = list[str](), list[str](), list[Source]()

    def use(name: str, may_be_file: bool = False) -> None:
        if name in inputs or name in made:
            read.extend([name] * (name not in made and name not in read))
        elif may_be_file and (not name.isidentifier() or Path(name).exists()):
            files.append(source_of([local_path(name)], ReadOptions()))
        elif name == MAIN:
            raise InputError("There is no INPUT. Give one, or name a table of the recipe.")
        else:
            known = listed(list(dict.fromkeys(inputs + made)), 12) or "none"
            raise InputError(f"There is no table {'or file ' * may_be_file}{name!r}. The tables so far: {known}.")

    for number, step in enumerate(steps, 1):
        try:
            use(step.subject)
            for name in step.others:
                use(name, step.reads_files)
        except InputError as error:
            raise InputError(f"Step {number} ({step.name}): {error}") from error
        made.append(step.target)
    for name in written if steps else (MAIN, *written):
        use(name)
    return read, files
