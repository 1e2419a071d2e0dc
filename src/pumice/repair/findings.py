"""The verdicts, laid out as Findings."""

from collections.abc import Sequence

import polars as pl

from pumice.model.findings import SCHEMA, Findings
from pumice.model.layout import Layout
from pumice.model.table import ROW, column
from pumice.repair.evidence import sentence
from pumice.repair.scene import Scene
from pumice.values.numerals import grouped


def as_findings(
    scene: Scene, layout: Layout, verdicts: dict[str, pl.DataFrame], key: Sequence[str], merged: pl.DataFrame | None
) -> Findings:
    """The findings by row and column, each with its row's key and, of several files, its own."""
    repeats, is_few = scene.profile.repeats, 4 * scene.profile.duplicates <= scene.profile.rows
    # Where many rows repeat, they are events that happened twice. The profile still counts them.
    duplicates = (scene.engine.gather(repeats) if is_few else repeats.collect_schema().to_frame()).select(
        ROW,
        kind=pl.lit("duplicate"),
        reason=sentence("the same in every column as row ", grouped(pl.col("first"))),
        confidence=0.7,
        status=pl.lit("flagged"),
    )
    if merged is not None:
        reason = sentence("merged into row ", grouped(pl.col("first")), ", which stands for the same thing")
        duplicates = merged.select(
            ROW, kind=pl.lit("duplicate"), reason=reason, confidence=0.9, status=pl.lit("applied")
        )
    cells = (claims.with_columns(column=pl.lit(name)) for name, claims in verdicts.items())
    found = pl.concat([SCHEMA.to_frame(), duplicates, *cells], how="diagonal").sort(ROW, maintain_order=True)
    found = found.with_columns(pl.col("confidence", "suggestion_confidence").clip(0, 0.999).round(3), row=ROW)
    found = found.select(ROW, *SCHEMA)
    if key:
        keys = scene.view.text.select(
            ROW, *(column(name).alias(f"key_{name}" if name in (*SCHEMA, "file", "file_row") else name) for name in key)
        )
        found = found.join(scene.engine.join(keys, found.select(ROW).unique(), [ROW]), ROW, maintain_order="left")
    if len(layout.parts) > 1:
        spans = [(part.source.name, before + 1) for part, before in layout.spans() if part.height]
        files = pl.DataFrame(spans, {ROW + "file": pl.String, ROW: pl.Int64}, orient="row").with_columns(
            pl.col(ROW).alias(ROW + "first")
        )
        found = found.join_asof(files, on=ROW).with_columns(
            file=ROW + "file", file_row=pl.col(ROW) - pl.col(ROW + "first") + 1
        )
    return Findings(found.drop(pl.selectors.starts_with(ROW)))
