"""`clean`: profile, discover, detect, repair."""

import dataclasses
import os
from collections.abc import Sequence
from functools import partial
from typing import Unpack, get_args

import polars as pl

from pumice.engines.engine import Engine
from pumice.jobs.cleaned import Cleaned, check_folder
from pumice.jobs.corrections import Review, read_lessons
from pumice.jobs.inputs import (
    Input,
    Location,
    Reading,
    engine_for,
    load,
    named_columns,
    source_of,
    with_digests,
)
from pumice.jobs.outputs import DatabaseTarget
from pumice.jobs.rule_files import RuleFile, Rules
from pumice.jobs.workbook_outputs import LEFT_BEHIND
from pumice.model.errors import InputError
from pumice.model.layout import ReadOptions
from pumice.model.phrases import listed
from pumice.model.recipe import Origin, Recipe
from pumice.model.table import ROW, Table
from pumice.repair.consistency import withheld
from pumice.repair.decisions import to_remember, with_decisions
from pumice.repair.evidence import DECIDED
from pumice.repair.findings import as_findings
from pumice.repair.generalise import repair
from pumice.repair.judging import scene_of, weighed_cells
from pumice.repair.weighing import Accept, Policy
from pumice.steps import Dedupe, Slim
from pumice.steps.running import run_steps
from pumice.store.places import place_of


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
) -> Cleaned:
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
        check_folder(engine, place, source, force)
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
