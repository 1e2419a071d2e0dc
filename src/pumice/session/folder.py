"""A session's run folder. The recipe is written with each action, and the results that follow from it afterwards."""

import shutil
from contextlib import suppress
from itertools import count
from pathlib import Path

import polars as pl
from pydantic import BaseModel

from pumice.formats.text import whole_text
from pumice.jobs.cleaned import Cleaned, begin_folder
from pumice.jobs.corrections import read_decisions
from pumice.jobs.inputs import read_back
from pumice.model.errors import InputError, writing
from pumice.model.source import Source
from pumice.model.table import Table
from pumice.session.history import DECIDED, Work
from pumice.steps import Recipe
from pumice.store import run_folder
from pumice.store.atomic import whole_file, whole_folder
from pumice.store.run_folder import DECISIONS, FINDINGS, MANIFEST, RECIPE, REPORT, SESSION, WORKBOOK, RunFolder
from pumice.store.versioned import read_index

VERSION = 1
RULES = "approved.rules"
REASONS = pl.Schema(dict.fromkeys(["column", "value", "suggestion", "kind", "reason"], pl.String()))
_EARLIER, _DRAFT = "before-workbench", ".results.partial"


class _Index(BaseModel):
    session: int = VERSION
    rejected_rules: tuple[str, ...] = ()
    pairs: tuple[tuple[str, str, bool], ...] = ()
    earlier: run_folder.FileName | None = None  # the folder that has the results of clean
    written: dict[run_folder.FileName, str] = {}  # the SHA-256 of each result as it was written
    recipe: str = ""  # and that of the recipe that they follow from


def folder_for(source: Source, wanted: Path | None, name: str) -> Folder:
    """The folder that holds earlier work on these bytes, or else a free place."""
    first = wanted or run_folder.default_folder(name)
    for number in count(1):
        path = first.with_name(f"{first.name}-{number}") if number > 1 else first
        if (path / MANIFEST).is_file():
            with suppress(InputError):
                if RunFolder.open(path).manifest.input_sha256 == source.sha256:
                    break
        if wanted:
            if (path / MANIFEST).is_file():
                raise InputError(f"{path} holds a run on other data. Give -o another folder.")
            run_folder.files_to_replace(path, source, False)
            break
        if not path.exists():
            break
    return Folder(path)


class Folder:
    """It is made with the first change."""

    def __init__(self, path: Path) -> None:
        self.path, self._index = path.absolute(), _Index()
        self._stamps = self._stamped()

    @property
    def exists(self) -> bool:
        return (self.path / MANIFEST).is_file()

    def read(self) -> tuple[Work, Recipe]:
        recipe = Recipe.load(self.path / RECIPE)
        if recipe.inputs:
            raise InputError(f"The recipe in {self.path} has several inputs, and the workbench works on one table.")
        if (self.path / SESSION).exists():
            advice = "Remove it: it holds only rejected rules and answers about duplicates."
            self._index = read_index(self.path / SESSION, _Index, "session", VERSION, advice)
        rules = whole_text(Source.of_file(self.path / RULES, True)).splitlines() if (self.path / RULES).exists() else []
        decisions, lines = read_decisions(self.path, DECIDED), tuple(filter(None, map(str.strip, rules)))
        if self._index.written and self._index.recipe != _digest(self.path / RECIPE):  # it was edited by hand
            self._clear_results()
            self._write_index(written={})
            self._stamps = self._stamped()
        index = self._index
        return Work(recipe.read, tuple(recipe.entries), decisions, lines, index.rejected_rules, index.pairs), recipe

    def reasons(self) -> pl.DataFrame:
        """Those that clean gave for its repairs."""
        place = self.path / (self._index.earlier or "") / FINDINGS
        with suppress(InputError, pl.exceptions.ColumnNotFoundError):  # the file is the user's to edit or delete
            if self._index.earlier or not (self.path / SESSION).exists():
                return read_back(place)[1].filter(status="applied").select(REASONS.names()).fill_null("")
        return REASONS.to_frame()

    def save(self, table: Table, work: Work, recipe: Recipe, before: Work) -> None:
        """`table` is the input. Results that no longer follow from the recipe go first, so that none is ever stale."""
        if self._stamps != self._stamped():
            raise InputError(
                f"Another program has changed {self.path}. Stop the workbench, and open that folder again."
            )
        if not self.exists:
            with whole_folder(self.path) as draft:
                begin_folder(table, draft)
                _write(draft / RECIPE, recipe.having([]).to_yaml().encode())
                table.layout.source.check_unchanged()
        try:
            self._clear_results()
            self._write_index(rejected_rules=work.rejected_rules, pairs=work.pairs, written={})
            _write(self.path / RECIPE, recipe.to_yaml().encode())
            if work.rules != before.rules:
                _write(self.path / RULES, work.rules_file())
            if work.decisions is not before.decisions:
                with whole_file(self.path / DECISIONS) as file:
                    work.decisions.write_parquet(file)
        finally:
            self._stamps = self._stamped()

    @property
    def lacks_results(self) -> bool:
        return (self.path / SESSION).exists() and not self._index.written

    def draft_results(self, result: Cleaned) -> Recipe:
        self.drop_draft()
        with writing(self.path):
            return result.write_results(self.path / _DRAFT)

    def keep_results(self, recipe: Recipe, output: str) -> None:
        if self._stamps != self._stamped():
            return
        draft, manifest = self.path / _DRAFT, RunFolder.open(self.path).manifest
        if output != manifest.output:
            _write(self.path / MANIFEST, manifest.model_copy(update={"output": output}).to_bytes())
        written = {each.name: _digest(each) for each in draft.iterdir()}
        with writing(self.path):
            for name in written:
                (draft / name).rename(self.path / name)
        _write(self.path / RECIPE, recipe.to_yaml().encode())
        self._write_index(written=written, recipe=_digest(self.path / RECIPE))
        self._stamps = self._stamped()

    def drop_draft(self) -> None:
        shutil.rmtree(self.path / _DRAFT, ignore_errors=True)

    def _clear_results(self) -> None:
        """Those that the workbench did not write as they are may hold someone's edits, and so are set aside."""
        names = RunFolder.open(self.path).manifest.output, FINDINGS, WORKBOOK, REPORT
        results = [self.path / name for name in names if (self.path / name).exists()]
        places = (self.path / (_EARLIER + f"-{number}" * (number > 1)) for number in count(1))
        aside = next(place for place in places if not place.exists())
        with writing(self.path):
            for path in results:
                if path.name not in self._index.written or self._index.written[path.name] != _digest(path):
                    aside.mkdir(0o700, exist_ok=True)
                    path.rename(aside / path.name)
                elif path.is_dir():
                    shutil.rmtree(path)
                else:
                    path.unlink()
        if aside.exists() and not (self.path / SESSION).exists():
            self._index.earlier = aside.name

    def _write_index(self, **changes: object) -> None:
        self._index = self._index.model_copy(update=changes)
        _write(self.path / SESSION, self._index.model_dump_json(indent=1).encode())

    def _stamped(self) -> list[str]:
        return [
            _digest(self.path / name) for name in (RECIPE, SESSION, RULES, DECISIONS) if (self.path / name).exists()
        ]


def _digest(path: Path) -> str:
    files = sorted(each for each in path.rglob("*") if each.is_file()) if path.is_dir() else [path]
    return " ".join(Source(each.name, each).sha256 for each in files)


def _write(path: Path, content: bytes) -> None:
    with whole_file(path) as file:
        file.write(content)
