"""What `clean` and the workbench have found, and writing it as a run folder."""

import dataclasses
import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

import polars as pl

from pumice.engines.changes import changed_cells
from pumice.engines.engine import Engine
from pumice.formats.catalog import own_suffix, write_patched
from pumice.formats.changes import Changes
from pumice.jobs.inputs import (
    local_path,
)
from pumice.jobs.outputs import Destination, changes_of, write_copies
from pumice.jobs.workbook_outputs import write_reshaped
from pumice.model.findings import Findings, Status
from pumice.model.recipe import Recipe
from pumice.model.source import Source
from pumice.model.table import ROW, Table
from pumice.profiling.table import TableProfile
from pumice.repair.weighing import Policy
from pumice.report.page import Run, notebook_frame, render_page
from pumice.rules.discovery.dependencies import Dependency
from pumice.store import run_folder
from pumice.store.atomic import new_file, whole_folder
from pumice.store.for_people import write_for_people, write_text_workbook
from pumice.store.places import Place, place_of


def output_name(table: Table) -> str:
    layout = table.layout
    if table.reshaped:
        return "clean" + {"delimited": ".csv", "excel": ".xlsx", "jsonl": ".jsonl"}.get(layout.format, ".parquet")
    return "clean" if layout.parts else "clean" + own_suffix(layout) + layout.source.compression


def _manifest(table: Table, protected: Collection[str]) -> run_folder.Manifest:
    layout = table.layout
    suffix = layout.source.suffix if layout.format == "excel" else own_suffix(layout)
    manifest = run_folder.manifest_of(layout.source, suffix, output_name(table))
    return manifest.model_copy(update={"protected": sorted(protected)})


def begin_folder(table: Table, draft: Path, protected: Collection[str] = ()) -> None:
    run_folder.begin(table.layout.source, draft, _manifest(table, protected))


def check_folder(engine: Engine, place: Place, source: Source, force: bool) -> None:
    """Refuse a place where a run would destroy something."""
    if engine.is_local:
        run_folder.files_to_replace(local_path(str(place)), source, force)
        return
    from pumice.jobs.cluster.run_folders import check_run_folder

    check_run_folder(place, source, force)


@dataclass(frozen=True, repr=False)
class Cleaned:
    """The result of `clean`. In a notebook it shows as the report."""

    table: Table
    findings: Findings
    recipe: Recipe
    profile: TableProfile  # of the input
    dependencies: list[Dependency]
    notes: list[str]
    policy: Policy
    decisions: pl.DataFrame  # the user's, in this run and earlier ones
    values: bool  # whether the report shows any
    highlight: bool
    xlsx: bool  # whether the findings are written as a workbook too
    engine: Engine
    folder: Place | None = None

    @cached_property
    def data(self) -> Any:
        """The cleaned table."""
        return self.engine.data(self.table.frame.drop(ROW))

    @property
    def output_name(self) -> str:
        return output_name(self.table)

    def report(self) -> str:
        """The page of report.html."""
        run = Run(self.findings, self.dependencies, self.recipe.steps, self.policy.accept)
        return render_page(self.table.layout, self.profile, self.notes, run, self.values)

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> Cleaned:
        """Write the run folder."""
        self.engine.progress("Writing", 0)
        with self._draft(place := place_of(folder), force) as draft:
            recipe = self.write_results(draft)
            if self.xlsx:
                with new_file(draft / run_folder.WORKBOOK) as file:
                    write_text_workbook(self.findings.frame, file)
            run_folder.record_findings(draft)
            if self.decisions.height:
                with new_file(draft / run_folder.DECISIONS) as file:
                    self.decisions.write_parquet(file)
            with new_file(draft / run_folder.RECIPE) as file:
                file.write(recipe.to_yaml().encode())
        return dataclasses.replace(self, recipe=recipe, folder=place)

    @contextmanager
    def _draft(self, place: Place, force: bool) -> Iterator[Path]:
        """A folder with the original and the manifest; on a cluster, with the table too."""
        if self.engine.is_local:
            folder = local_path(str(place))
            with whole_folder(folder, run_folder.files_to_replace(folder, self.table.layout.source, force)) as draft:
                begin_folder(self.table, draft, self.policy.protected)
                yield draft
            return
        from pumice.jobs.cluster.run_folders import run_folder_at

        check_folder(self.engine, place, self.table.layout.source, force)
        changed = [name for step in self.recipe.steps for name in step.writes]
        manifest = _manifest(self.table, self.policy.protected)
        with run_folder_at(self.engine, place, force, self.table, manifest, changed) as draft:
            yield draft

    def write_results(self, draft: Path) -> Recipe:
        """The table, the findings and the report. Gives the recipe that expects that table."""
        recipe = self.recipe.giving(self._write_table(draft / self.output_name) if self.engine.is_local else None)
        self.engine.progress("Writing", 0.6)
        with new_file(draft / run_folder.FINDINGS) as file:
            write_for_people(self.findings.frame, file)
        with new_file(draft / run_folder.REPORT) as file:
            file.write(self.report().encode())
        return recipe

    def _write_table(self, path: Path) -> str | None:
        """Gives the SHA-256 that a replay must match, if there is one file that it would write alike."""
        layout = self.table.layout
        if self.table.reshaped:
            write_reshaped(self.engine, self.table, Destination(path, path.name))
            return None
        changed = dict.fromkeys(name for step in self.recipe.steps for name in step.writes)
        if self.highlight:
            reasons = self.findings.frame.select(pl.col("row").alias(ROW), "column", "reason", old="value")
            cells = changed_cells(self.engine, self.table.original, self.table, changed)
            changes = Changes([cells.join(reasons, [ROW, "column"], maintain_order="left")])
        else:
            changes = changes_of(self.engine, self.table, changed)
        if layout.parts:
            write_copies(layout, changes, path)
            return None
        with new_file(path) as file:
            write_patched(layout, changes, file, layout.source.compression)
        layout.source.check_unchanged()
        return None if self.highlight else Source(path.name, path).sha256

    def to_dict(self) -> dict[str, Any]:
        return {
            "input": self.table.layout.source.name,
            "read": self.table.layout.options.settled(),
            "rows": self.profile.rows,
            "columns": len(self.profile.columns),
            "log": self.policy.is_log,
            **{status: self.findings.count(status) for status in get_args(Status)},
            "kinds": self.findings.tally("kind").to_dicts(),
            "rules": [dependency.to_dict() for dependency in self.dependencies],
            "steps": [step.describe() for step in self.recipe.steps],
            "notes": self.notes,
            "folder": self.folder and str(self.folder),
            "output": self.folder and str(self.folder / self.output_name),
        }

    def __repr__(self) -> str:
        counts = ", ".join(f"{self.findings.count(status):,} {status}" for status in get_args(Status))
        return f"<Cleaned {self.table.layout.source.name}: {counts}>"

    def _repr_html_(self) -> str:
        return notebook_frame(self.report())
