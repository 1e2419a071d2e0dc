"""`clean`: profile, discover, detect, repair."""

import dataclasses
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Unpack, get_args

import polars as pl

from pumice.engines.changes import changed_cells
from pumice.engines.engine import Engine
from pumice.formats.catalog import own_suffix, write_patched
from pumice.formats.changes import Changes
from pumice.jobs.corrections import Review, read_lessons
from pumice.jobs.inputs import (
    Input,
    Location,
    Reading,
    engine_for,
    load,
    local_path,
    named_columns,
    source_of,
    with_digests,
)
from pumice.jobs.outputs import DatabaseTarget, Destination, changes_of, write_copies
from pumice.jobs.rule_files import RuleFile, Rules
from pumice.jobs.workbook_outputs import LEFT_BEHIND, write_reshaped
from pumice.model.errors import InputError
from pumice.model.findings import Findings
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.recipe import Origin, Recipe
from pumice.model.source import Source
from pumice.model.table import ROW, Table
from pumice.profiling.table import TableProfile
from pumice.repair.consistency import withheld
from pumice.repair.decisions import to_remember, with_decisions
from pumice.repair.evidence import DECIDED
from pumice.repair.findings import as_findings
from pumice.repair.generalise import repair
from pumice.repair.judging import scene_of, weighed_cells
from pumice.repair.weighing import Accept, Policy
from pumice.report.page import Run, notebook_frame, render_page
from pumice.rules.discovery.dependencies import Dependency
from pumice.steps import Dedupe, Slim
from pumice.steps.running import run_steps
from pumice.store import run_folder
from pumice.store.atomic import new_file, whole_folder
from pumice.store.for_people import write_for_people, write_text_workbook
from pumice.store.places import Place, place_of


def clean(
    data: Input,
    output: str | os.PathLike[str] | None = None,
    *,
    accept: Accept = "safe",
    rules: Rules | None = None,
    labels: Input | None = None,
    review: Input | None = None,
    reference: Input | None = None,
    previous: Location | None = None,
    protect: str | Sequence[str] = (),
    key: str | Sequence[str] = (),
    log: bool | None = None,
    slim: bool = False,
    dedupe: bool = False,
    values: bool = True,
    force: bool = False,
    highlight: bool = False,
    xlsx: bool = False,
    to_table: str | None = None,
    append: bool = False,
    replace: bool = False,
    engine: Engine | None = None,
    **reading: Unpack[Reading],
) -> "Cleaned":
    """Find a table's errors and repair those that `accept` allows. With `output`, write the run folder there.

    >>> towns = pl.DataFrame({"town": ["Lisbon"] * 9 + ["Lisbno"]})
    >>> clean(towns).findings.frame.select("row", "suggestion", "status").rows()
    [(10, 'Lisbon', 'applied')]
    """
    if accept not in get_args(Accept):
        raise InputError(f"accept is {accept!r}. Give 'safe', 'all' or 'none'.")
    engine, options = engine_for(engine, data), ReadOptions.given(**reading)
    target = DatabaseTarget.of(data if isinstance(data, list | tuple) else [data], to_table, append, replace)
    rule_file = RuleFile("") if rules is None else RuleFile.of(rules)
    source = source_of(data, options, engine)
    place = None if output is None else place_of(output)
    if place:  # refuse before the work, not after
        if engine.is_local:
            run_folder.files_to_replace(local_path(str(place)), source, force)
        else:
            _check_on_cluster(place, source, force)
    if not engine.is_local and (highlight or target):
        raise InputError("--highlight and --to-table do not run on Spark. Leave out --spark, or that option.")
    table = load(engine, source, options)
    protect, key = named_columns(protect, table, "--protect"), named_columns(key or source.database.key, table, "--key")
    given = rule_file.rules(table.columns)
    if highlight and (slim or dedupe):
        raise InputError("--slim and --dedupe write a new workbook, and --highlight marks the input's. Choose one.")
    if highlight and table.layout.format != "excel":
        raise InputError(f"--highlight marks cells in a workbook, and {source.name} is not one.")

    notes, other = list(table.layout.notes), partial(rule_file.table, engine)
    references = [] if reference is None else [reference]
    lessons = read_lessons(engine, table, labels, review, references, previous, place, notes)
    reviewed = None if review is None else Review.read(engine, table, review)

    scene = scene_of(engine, table, lessons, given, other)
    profile, dependencies = scene.profile, scene.dependencies
    policy = Policy(accept, {*protect, *key}, profile.log_signs is not None if log is None else log)
    cells = weighed_cells(scene)
    if reviewed:
        fresh = policy.verdicts(table, with_decisions(scene, table, cells))
        scene = dataclasses.replace(scene, lessons=reviewed.added_to(lessons, fresh, notes))
        cells = weighed_cells(scene)
    verdicts = policy.verdicts(table, with_decisions(scene, table, cells))
    steps, repaired = repair(engine, table, verdicts)
    while fewer := withheld(scene, repaired, verdicts, other):
        steps, repaired = repair(engine, table, verdicts := fewer)

    notes += profile.notes
    for name, own in verdicts.items() if accept != "none" else ():
        for row in own.filter(pl.col("status") != "applied", kind=DECIDED)[ROW].head(1):
            why = "is protected" if name in policy.protected else "cannot hold that value in this format"
            notes.append(f"Your correction in row {row:,} is only suggested, since {name} {why}.")
    merged = None
    if dedupe:
        step, repaired, merged = engine.alone(partial(_without_duplicates, table=repaired, protect=protect, key=key))
        steps = [*steps, step] if merged.height else steps
    if slim:
        repaired, (effect,) = run_steps(engine, repaired, [Slim(protect=[*protect, *key])])
        if gone := [name for name in table.columns if name not in repaired.types]:
            steps = [*steps, effect.step]
            notes.append(f"Removed as redundant: {listed(gone, 20)}. recipe.yaml has the reasons.")
    if repaired.reshaped and table.layout.sheet:
        notes.append(LEFT_BEHIND.format("clean.xlsx"))
    if any(rule.kind in ("size", "freshness") for rule in given):
        notes.append("Rules on the whole table point at no cell, so only check tests them.")
    if policy.is_log and log is None and accept == "safe":
        notes.append(f"Taken for a log, so nothing is changed: {profile.log_signs}. If it is not one, use --no-log.")
    recipe = Recipe(
        tuple(steps), options, Origin(input_sha256=with_digests(engine, source).sha256, guessed=table.layout.options)
    )
    findings = as_findings(scene, table.layout, verdicts, key, merged)
    result = Cleaned(
        repaired,
        findings,
        recipe,
        profile,
        dependencies,
        notes,
        policy,
        to_remember(scene, table, cells),
        values,
        highlight,
        xlsx,
        engine,
    )
    if target:
        target.write(engine, repaired)
        notes.append(f"The cleaned rows are also in table {target.table}.")
    return result if output is None else result.save(output, force=force)


def _without_duplicates(
    engine: Engine, table: Table, protect: Sequence[str], key: Sequence[str]
) -> tuple[Dedupe, Table, pl.DataFrame]:
    """The step, the table after it, and each ROW that it merged into a `first`."""
    step = Dedupe(rules=dict.fromkeys([*protect, *key], "first")).settled(table, engine)
    kinds = {name: kind for name, kind in step.compare.items() if name not in key}
    step = step.model_copy(update={"columns": list(kinds) or None, "compare": kinds})
    rows = engine.gather(table.frame.select(ROW)).with_columns(cluster=(clusters := step.clusters(table, engine)))
    merged = rows.select(ROW, first=pl.first(ROW).over("cluster")).filter(pl.col(ROW) != pl.col("first"))
    if merged.height:
        table = step.merging(table, engine, clusters)
        table = dataclasses.replace(table, height=table.height - merged.height, reshaped=True)
    return step, table, merged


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


def _check_on_cluster(place: Place, source: Source, force: bool) -> None:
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

    def save(self, folder: str | os.PathLike[str], *, force: bool = False) -> "Cleaned":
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

        _check_on_cluster(place, self.table.layout.source, force)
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
            **{status: self.findings.count(status) for status in ("applied", "suggested", "flagged")},
            "kinds": self.findings.tally("kind").to_dicts(),
            "rules": [dependency.to_dict() for dependency in self.dependencies],
            "steps": [step.describe() for step in self.recipe.steps],
            "notes": self.notes,
            "folder": self.folder and str(self.folder),
            "output": self.folder and str(self.folder / self.output_name),
        }

    def __repr__(self) -> str:
        counts = ", ".join(
            f"{self.findings.count(status):,} {status}" for status in ("applied", "suggested", "flagged")
        )
        return f"<Cleaned {self.table.layout.source.name}: {counts}>"

    def _repr_html_(self) -> str:
        return notebook_frame(self.report())
