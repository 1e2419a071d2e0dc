"""The detectors. To add one, write a function of a scene and a column's name, or of a scene alone, and list it here."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from itertools import chain

import polars as pl

from pumice.engines.threads import each_in_threads
from pumice.repair.detectors.affixes import stuck_affixes
from pumice.repair.detectors.amounts import odd_amounts
from pumice.repair.detectors.broken_rules import broken_rules, within_lists
from pumice.repair.detectors.formats import minority_formats, misfits
from pumice.repair.detectors.predictions import implied_categories, predicted_values
from pumice.repair.detectors.references import references
from pumice.repair.detectors.slides import slid_words
from pumice.repair.detectors.sources import Reports, trusted_sources
from pumice.repair.detectors.spellings import minority_spellings
from pumice.repair.detectors.surface import broken_encodings, disguised_blanks, leftover_escapes, stray_spaces
from pumice.repair.detectors.units import unit_spellings
from pumice.repair.detectors.votes import votes
from pumice.repair.evidence import Detector
from pumice.repair.scene import Scene

OF_A_COLUMN: tuple[Detector, ...] = (
    broken_encodings,
    leftover_escapes,
    stray_spaces,
    disguised_blanks,
    broken_rules,
    references,
    minority_spellings,
    unit_spellings,
    minority_formats,
    odd_amounts,
    misfits,
    implied_categories,
    predicted_values,
)
OF_THE_TABLE = stuck_affixes, slid_words


def detect(scene: Scene) -> dict[str, pl.DataFrame]:
    """All the evidence about the cells of each column that has any."""

    def of_column(name: str) -> list[tuple[str, pl.DataFrame]]:
        return [(name, claims) for detector in OF_A_COLUMN for claims in detector(scene, name)]

    tasks = [partial(each, scene) for each in (group_votes, *OF_THE_TABLE)]
    tasks += [partial(of_column, name) for name in scene.view.columns]
    found = each_in_threads(lambda task: list(task()), tasks, "Looking for errors", scene.engine.progress)
    return by_column(scene, chain.from_iterable(found))


def group_votes(scene: Scene) -> list[tuple[str, pl.DataFrame]]:
    """Where sources report on things, they vote by their trust. Elsewhere each row has one vote."""
    if not (reports := Reports.find(scene)):
        return list(votes(scene))
    others = [each for each in scene.dependencies if {each.dependent, *each.determinants}.isdisjoint(reports.columns)]
    return [*trusted_sources(scene, reports), *votes(replace(scene, dependencies=others))]


def by_column(scene: Scene, found: Iterable[tuple[str, pl.DataFrame]]) -> dict[str, pl.DataFrame]:
    parts: dict[str, list[pl.DataFrame]] = {name: [] for name in scene.view.columns}
    for name, claims in found:
        parts[name] += [claims] * bool(claims.height)
    return {name: within_lists(scene, name, pl.concat(own)) for name, own in parts.items() if own}
