"""Runs the detectors over a table and lays out what they found as Findings."""

from collections.abc import Sequence

import polars as pl

from pumice.model.findings import SCHEMA, Findings
from pumice.model.progress import tracked
from pumice.model.table import ROW, Table, column
from pumice.repair.detectors import detect
from pumice.repair.evidence import grouped, sentence
from pumice.repair.scene import Scene
from pumice.repair.weighing import Policy, weigh


def judge_cells(scene: Scene, table: Table, policy: Policy) -> dict[str, pl.DataFrame]:
    """For each column with any, its suspect cells: the best claim, the `value` as read, and the `status`."""
    verdicts = {}
    for name in tracked(table.columns, "Looking for errors", scene.engine.progress):
        if (claims := detect(scene, name)).height:
            cells = scene.engine.join(scene.view.text.select(ROW, value=column(name)), weigh(claims), [ROW])
            verdicts[name] = policy.decide(table, name, cells)
    return verdicts


def as_findings(scene: Scene, verdicts: dict[str, pl.DataFrame], key: Sequence[str]) -> Findings:
    """The findings by row and column, each with its row's key."""
    duplicates = scene.profile.duplicates.select(
        ROW,
        kind=pl.lit("duplicate"),
        reason=sentence("the same in every column as row ", grouped(pl.col("first"))),
        # Where repeats are common, or records are a machine's, they are events that happened twice.
        confidence=0.7 if 10 * scene.profile.duplicates.height < scene.profile.rows else 0.3,
        status=pl.lit("flagged"),
    )
    cells = (claims.with_columns(column=pl.lit(name)) for name, claims in verdicts.items())
    found = scene.engine.sort(pl.concat([SCHEMA.to_frame(), duplicates, *cells], how="diagonal"), ROW)
    found = found.with_columns(pl.col("confidence", "suggestion_confidence").clip(0, 0.999).round(3), row=ROW)
    found = found.select(ROW, *SCHEMA)
    if key:
        keys = scene.view.text.select(
            ROW, *(column(name).alias(f"key_{name}" if name in SCHEMA else name) for name in key)
        )
        found = found.join(scene.engine.join(keys, found.select(ROW).unique(), [ROW]), ROW, maintain_order="left")
    return Findings(found.drop(ROW))
