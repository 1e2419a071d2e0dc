"""Cells that disagree with another table: one that the user trusts, or last month's."""

from collections.abc import Iterator

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.evidence import evidence, quoted, sentence, shortened
from pumice.repair.lessons import Reference
from pumice.repair.near_misses import nearest, with_coincidence
from pumice.repair.scene import Scene
from pumice.values.spelling import DIFFERENT, TWO_EDITS

_VALUE, _SUGGESTION = pl.col("value"), pl.col("suggestion")
_KEYS = 3  # for each column
_SINGLE = 0.95  # of a key's values must have one answer there
_AGREEING = 0.5  # of our rows must agree with it, or it is about something else
_LISTED = 0.7  # of our rows must have a value that it lists, for the rest to be suspect


def references(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    for reference in scene.lessons.references:
        if name in reference.rows.columns:
            yield from _by_keys(scene, name, reference)
            if reference.is_trusted:
                yield from _unlisted(scene, name, reference)


def _by_keys(scene: Scene, name: str, reference: Reference) -> Iterator[pl.DataFrame]:
    used = 0
    for key in (each for each in reference.keys if each != name):
        pairs = reference.rows.select(key=column(key), suggestion=column(name)).drop_nulls().unique()
        single = pairs.filter(pl.col("key").is_unique())
        if used == _KEYS or single.height < _SINGLE * pairs["key"].n_unique() or single.is_empty():
            continue
        ours = scene.view.frame.select(ROW, key=column(key), value=column(name))
        met = scene.view.sample.select(key=column(key), value=column(name)).join(single, "key").drop_nulls()
        if (met["value"] == met["suggestion"]).sum() < _AGREEING * met.height:
            continue
        used += 1
        cells = scene.engine.gather(
            ours.join(single.lazy(), "key", maintain_order="left").filter(_VALUE.ne_missing(_SUGGESTION))
        )
        cells, is_slip = with_coincidence(cells, scene.view.columns[name]), pl.col("coincidence") < DIFFERENT
        # People move, so last month's value is not likelier than this month's.
        confidence = (
            pl.when(is_slip).then(0.99).otherwise(0.95)
            if reference.is_trusted
            else pl.when(is_slip).then(0.8).otherwise(0.4)
        )
        yield evidence(
            cells,
            kind="reference",
            reason=sentence(f"for {key} ", shortened(pl.col("key")), f", {reference.name} has ", quoted(_SUGGESTION)),
            confidence=confidence,
            damage=(pl.col("coincidence") <= TWO_EDITS) & reference.is_trusted,
            witness=key,
        )


def _unlisted(scene: Scene, name: str, reference: Reference) -> Iterator[pl.DataFrame]:
    """Where the reference lists most of a column's values, the rest may be slips for those."""
    tidy, listed = scene.view.columns[name], reference.values(name)
    absent = tidy.counts.filter(~_VALUE.is_in(listed.implode()))
    if 0 < absent["count"].sum() <= (1 - _LISTED) * tidy.profile.present:
        pairs = with_coincidence(nearest(absent["value"], listed.to_list()), tidy).filter(
            pl.col("coincidence") < DIFFERENT
        )
        reason = sentence(f"{reference.name} has ", quoted(_SUGGESTION), ", and not this")
        yield evidence(
            scene.cells(name, pairs), kind="reference", reason=reason, confidence=0.95 - pl.col("coincidence")
        )
