"""The work of a session as the result of `clean`: every changed cell and every open finding, with its reason."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.jobs.cleaned import Cleaned
from pumice.model.findings import SCHEMA, Findings
from pumice.model.table import ROW
from pumice.profiling.table import profile_table
from pumice.repair.weighing import Policy
from pumice.session.detection import Detected, rows_at
from pumice.session.folder import REASONS
from pumice.session.history import Stage, Work
from pumice.steps import Recipe
from pumice.steps.column_step import text_of

_CHANGE = ["column", "value", "suggestion"]


def known_reasons(work: Work, of_clean: pl.DataFrame) -> pl.DataFrame:
    own = work.decisions.filter("is_accepted").drop_nulls("reason").select(REASONS.names())
    return pl.concat([of_clean, own]).unique(_CHANGE, keep="last", maintain_order=True)


def as_cleaned(
    engine: LocalEngine, stages: Sequence[Stage], recipe: Recipe, work: Work, detected: Detected, reasons: pl.DataFrame
) -> Cleaned:
    first, table, found = stages[0].table, stages[-1].table, detected.found
    status = pl.when(pl.col("suggestion").is_null()).then(pl.lit("flagged")).otherwise(pl.lit("suggested"))
    still_open = found.with_columns(row=rows_at(table, found["at"], [])[ROW], status=status)
    known = known_reasons(work, reasons)
    applied = (
        each.join(known, _CHANGE, "left", maintain_order="left").with_columns(
            pl.col("kind").fill_null("step"),
            pl.col("reason").fill_null(pl.col("step")),
            status=pl.lit("applied"),
            confidence=1.0,
            suggestion_confidence=1.0,
        )
        for each in _changes(engine, stages)
    )
    rows = pl.concat(each.select(SCHEMA.names()).cast(SCHEMA) for each in (*applied, still_open))
    findings = Findings(rows.with_columns(pl.col("value").replace("", None)).sort("row", maintain_order=True))
    dependencies = detected.scene.dependencies if detected.scene else []
    notes = [
        *table.layout.notes,
        *["The search for errors had not finished."] * (not detected.scene and table.height > 0),
    ]
    policy = Policy("none", (), detected.log_signs is not None)
    profile = profile_table(engine, first)
    return Cleaned(
        table, findings, recipe, profile, dependencies, notes, policy, work.decisions, True, False, False, engine
    )


def _changes(engine: LocalEngine, stages: Sequence[Stage]) -> Iterator[pl.DataFrame]:
    for before, after in pairwise(stages):
        for step in (each.step for each in after.effects if not each.step.moves_rows):
            for name in (each for each in step.writes if each in before.table.types and each in after.table.types):
                sides = (
                    before.table.frame.select(row=ROW, value=text_of(before.table, name).fill_null("")),
                    after.table.frame.select(suggestion=text_of(after.table, name).fill_null("")),
                )
                changed = pl.concat(sides, how="horizontal").filter(pl.col("value") != pl.col("suggestion"))
                yield engine.gather(changed).with_columns(column=pl.lit(name), step=pl.lit(step.describe()))
