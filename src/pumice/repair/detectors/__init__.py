"""The detectors. To add one, write a function of a scene and a column's name, and list it here."""

import polars as pl

from pumice.repair.detectors.broken_rules import broken_rules, within_lists
from pumice.repair.detectors.contradictions import contradictions
from pumice.repair.detectors.formats import minority_formats, misfits
from pumice.repair.detectors.spellings import minority_spellings
from pumice.repair.detectors.surface import broken_encodings, disguised_blanks, stray_spaces
from pumice.repair.evidence import SCHEMA, Detector
from pumice.repair.scene import Scene

DETECTORS: tuple[Detector, ...] = (
    broken_encodings,
    stray_spaces,
    disguised_blanks,
    contradictions,
    broken_rules,
    minority_spellings,
    minority_formats,
    misfits,
)


def detect(scene: Scene, name: str) -> pl.DataFrame:
    """All the evidence about the cells of one column."""
    found = [claims for detector in DETECTORS for claims in detector(scene, name)]
    return within_lists(scene, name, pl.concat([SCHEMA.to_frame(), *found]))
