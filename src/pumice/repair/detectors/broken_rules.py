"""Cells that break a rule of the user's. A dependency also votes, like any that was discovered."""

from collections.abc import Iterator

import polars as pl

from pumice.model.table import ROW, column
from pumice.repair.evidence import evidence, sentence
from pumice.repair.near_misses import nearest, with_coincidence
from pumice.repair.scene import Breach, Scene
from pumice.rules.language import OneOf
from pumice.rules.predicates import Comparison, Constant, Test
from pumice.values.numerals import grouped
from pumice.values.spelling import TWO_EDITS

_VALUE = pl.col("value")
_OF_RARITY = ["spelling", "format", "missing", "misfit", "affix"]  # claims that rest on a value being unusual


def broken_rules(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    for breach in scene.breaches:
        if name in breach.columns:
            cells = scene.engine.join(scene.view.frame.select(ROW, value=column(name)), breach.rows, [ROW])
            cells = cells.join(_nearest(scene, name, breach, cells["value"]), "value", "left", maintain_order="left")
            partner = sentence(", with row ", grouped(pl.col("partners").list.first())).fill_null("")
            is_strict = not (breach.rule.warn or breach.rule.allow)
            slip = (pl.col("coincidence") < TWO_EDITS).fill_null(False) & is_strict
            yield evidence(
                cells,
                kind="rule",
                reason=sentence(f"breaks the rule {breach.rule}", partner),
                confidence=pl.when(slip).then(0.99).otherwise(0.9 / len(breach.columns)),
                suggestion_confidence=pl.when(slip).then(0.98).when(pl.col("suggestion").is_not_null()).then(0.6),
                damage=slip,
            )


def _nearest(scene: Scene, name: str, breach: Breach, values: pl.Series) -> pl.DataFrame:
    """For each value, the `suggestion` that the rule allows, if there is only one or one is clearly nearest."""
    last, allowed = breach.last_predicate, []
    if isinstance(last, Test) and last.kind == "in" and last.negated:
        allowed = [value.text for value in last.values]
    elif isinstance(last, Comparison) and last.operator == "!=" and isinstance(last.other, Constant):
        allowed = [last.other.text]
    return with_coincidence(nearest(values, allowed), scene.view.columns[name])


def within_lists(scene: Scene, name: str, claims: pl.DataFrame) -> pl.DataFrame:
    """A listed value is no misspelling, however rare, and one that a rule does not list is no repair."""
    for listed in _lists(scene, name):
        valid = scene.cells(name, listed.unique().to_frame("value"))[ROW]
        rare = pl.col(ROW).is_in(valid.implode()) & pl.col("kind").is_in(_OF_RARITY)
        claims = claims.filter(~rare)
    for rule in _closed_lists(scene, name):
        claims = claims.filter(pl.col("suggestion").is_in([*rule, ""]).fill_null(True) | pl.col("surface"))
    return claims


def _closed_lists(scene: Scene, name: str) -> list[list[str]]:
    rules = (rule for rule in scene.rules if isinstance(rule, OneOf) and rule.column == name)
    return [
        [value.text for value in rule.values] for rule in rules if not any(value.is_number for value in rule.values)
    ]


def _lists(scene: Scene, name: str) -> Iterator[pl.Series]:
    yield from (pl.Series(each) for each in _closed_lists(scene, name))
    yield from (each.values(name) for each in scene.lessons.references if each.is_trusted and name in each.rows.columns)
