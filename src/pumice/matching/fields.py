"""Which field of a log each column of a report uses, by Fellegi-Sunter over names and values."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.matching.fellegi_sunter import UNKNOWN, Comparison, Floats, Levels, Model, fit
from pumice.matching.field_names import FieldName, likeness, read_names
from pumice.matching.field_values import SOME_SHARED, read_values, value_levels
from pumice.model.errors import InputError

FALSE_MATCH, FALSE_MISS = 0.05, 0.2  # the default levels of error: see `match_fields`

# Where EM starts. Levels run from the least agreement to the most.
_LIKENESS_CUTS = (0.25, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.99)
_SAME_SPELLING = len(_LIKENESS_CUTS) + 1
_WORDS = Comparison(
    m=(0.025, 0.015, 0.015, 0.025, 0.04, 0.08, 0.06, 0.13, 0.19, 0.3, 0.12),
    u=(0.89, 0.056, 0.015, 0.013, 0.012, 0.009, 0.002, 0.0015, 0.001, 0.0005, 0.000002),
    ordered=True,
)
_OPPOSITE, _LEANS_AWAY, _ONE_SILENT, _OFTEN_SILENT, _BOTH_SILENT, _LEANS_TO, _SAME = range(7)
_SIDE = Comparison(m=(0.002, 0.01, 0.11, 0.04, 0.52, 0.018, 0.3), u=(0.09, 0.006, 0.35, 0.05, 0.42, 0.008, 0.076))
_SIDE_LEVELS: dict[frozenset[str | None], int] = {
    frozenset([None]): _BOTH_SILENT,
    **{frozenset([side, None]): _ONE_SILENT for side in ("source", "destination", "in", "out")},
    **{frozenset([side, None]): _OFTEN_SILENT for side in ("observer", "actor")},
    # Products disagree on whose bytes are "in".
    **{frozenset(pair): _LEANS_TO for pair in (("out", "source"), ("in", "destination"), ("actor", "source"))},
    **{frozenset(pair): _LEANS_AWAY for pair in (("in", "source"), ("out", "destination"))},
}
_QUALIFIERS = Comparison(m=(0.002, 0.998), u=(0.1, 0.9))
_VALUES = Comparison(m=(0.01, 0.2, 0.06, 0.13, 0.1, 0.5), u=(0.35, 0.62, 0.018, 0.008, 0.003, 0.001))
_USED = 0.75  # the share of a report's columns that its log has
_FEWEST = 5  # a field does not become likely by being one of very few
# A report has a few dozen true pairs: too few to set m alone, but the other pairs soon outweigh the start for u.
_PRIOR_TRUE, _PRIOR_FALSE = 100, 1000

_ALIKE = 0.7  # the likeness from which two names say much the same
_REUSE = 0.05  # the odds that a field which one column uses serves another too
_FEWEST_UNUSED = 0.05  # however well the other columns match, one may have no field
_PASSES = 6  # of belief propagation
_RIVAL = 0.2  # of the best field's probability, for another to be named


@dataclass(frozen=True)
class FieldMatch:
    report: str
    log: str | None
    decision: Literal["match", "possible", "none"]
    probability: float  # that the likeliest field is the one used
    others: tuple[str, ...] = ()  # further fields that are possible


def check_levels(false_match: float, false_miss: float) -> None:
    for option, level in (("--false-match", false_match), ("--false-miss", false_miss)):
        if not 0 < level <= 0.5:
            raise InputError(f"{option} is {level}. Give a share above 0 and at most 0.5, such as 0.05.")


def match_fields(
    report: pl.DataFrame, log: pl.DataFrame, false_match: float = FALSE_MATCH, false_miss: float = FALSE_MISS
) -> list[FieldMatch]:
    """A decision for each column of `report`. Both tables are samples, and may have no rows.

    A match is wrong with probability at most `false_match`; none passes over no field likelier than `false_miss`.

    >>> report, log = pl.DataFrame(schema=["Source Port", "Cipher"]), pl.DataFrame(schema=["dpt", "spt", "act"])
    >>> [(field.log, field.decision) for field in match_fields(report, log)]
    [('spt', 'match'), (None, 'none')]
    """
    check_levels(false_match, false_miss)
    if not (report.width and log.width):
        return [FieldMatch(name, None, "none", 0.0) for name in report.columns]
    names = log.columns
    vectors, alike = _compare(report, log)
    start = Model((_WORDS, _SIDE, _QUALIFIERS, _VALUES), _USED / max(log.width, _FEWEST))
    # Namesakes count as true while fitting. Any doubt of them would raise their tiny u, and so feed itself.
    namesakes = vectors[0] == _SAME_SPELLING
    model = fit(start, vectors, lambda *given: np.maximum(_one_each(*given), namesakes), _PRIOR_TRUE, _PRIOR_FALSE)
    probabilities = _one_each(model.ratios(vectors), model.share).round(6)  # the last digits may differ by machine

    decided = []
    for name, chances, scores in zip(report.columns, probabilities, alike, strict=True):
        best, *rest = np.lexsort((-scores, -chances)).tolist()
        chance = float(chances[best])
        # Fields that nothing tells apart share one probability, which does not make them unlikely.
        twins = int(((chances == chance) & (scores == scores[best])).sum()) if scores[best] >= _ALIKE else 1
        if chance >= 1 - false_match:
            decided.append(FieldMatch(name, names[best], "match", round(chance, 4)))
        elif chance * twins > false_miss:
            others = tuple(names[at] for at in rest if chances[at] >= _RIVAL * chance)
            decided.append(FieldMatch(name, names[best], "possible", round(chance, 4), others))
        else:
            decided.append(FieldMatch(name, None, "none", round(chance, 4)))
    return decided


def _compare(report: pl.DataFrame, log: pl.DataFrame) -> tuple[list[Levels], Floats]:
    """The comparison vectors, a row for each column of the report; and the names' likeness, to break ties."""
    report_values, log_values = read_values(report), read_values(log)
    left = read_names(report.columns, [values.attribute for values in report_values])
    right = read_names(log.columns, [values.attribute for values in log_values])
    alike, values = likeness(left, right), value_levels(report_values, log_values)

    words = np.digitize(alike, _LIKENESS_CUTS).astype(np.int8)
    words[_equal([name.spelling for name in left], [name.spelling for name in right])] = _SAME_SPELLING
    qualifiers = _equal([name.qualifiers for name in left], [name.qualifiers for name in right]).astype(np.int8)
    sides = _side_levels(left, right)
    # Logs are full of twins that differ only in side or qualifier. Their words would count against all true pairs.
    words[(sides == _OPPOSITE) | (qualifiers == 0)] = UNKNOWN
    # A name such as column_7, or one in another language, is no evidence against shared values.
    understood = np.outer([name.is_understood for name in left], [name.is_understood for name in right])
    mute = ~understood & (values >= SOME_SHARED) & (alike < _ALIKE)
    words[mute] = sides[mute] = UNKNOWN
    return [words, sides, qualifiers, values], alike


def _equal(left: Sequence[object], right: Sequence[object]) -> NDArray[np.bool_]:
    codes = {item: at for at, item in enumerate(left)}
    return np.equal.outer([codes[item] for item in left], [codes.get(item, -1) for item in right])


def _side_levels(left: list[FieldName], right: list[FieldName]) -> Levels:
    sides = list(dict.fromkeys(name.side for name in left + right))
    table = np.array(
        [[_SIDE_LEVELS.get(frozenset([a, b]), _SAME if a == b else _OPPOSITE) for b in sides] for a in sides], np.int8
    )
    return table[np.ix_([sides.index(name.side) for name in left], [sides.index(name.side) for name in right])]


def _one_each(ratios: Floats, share: float) -> Floats:
    """The E step, given that a column uses one field at most and a field seldom serves two: belief propagation."""
    odds = ratios * share / max(1 - share * ratios.shape[1], _FEWEST_UNUSED)
    offers = odds
    for _ in range(_PASSES):
        claims = odds / (1 + offers.sum(1, keepdims=True) - offers)
        rivals = claims.sum(0) - claims
        offers = odds * (_REUSE + (1 - _REUSE) / (1 + rivals))
    return np.asarray(offers / (1 + offers.sum(1, keepdims=True)))
