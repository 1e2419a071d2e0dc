"""Minority spellings: rare values that are near-misses of a frequent one.

Whether a near-miss is damage depends on the rest of the column. Rare values that resemble nothing (strays) show that
the vocabulary is open; frequent values that resemble each other show that it is crowded. Either makes it likelier that
a real value lies close to a frequent one by chance.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from numpy.typing import NDArray
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pumice.profiling.columns import commonest
from pumice.repair.evidence import SAFE_DOUBT, evidence, grouped, quoted, sentence
from pumice.repair.near_misses import with_coincidence
from pumice.repair.scene import Scene, TidyColumn
from pumice.values.spelling import DIFFERENT, RESPELLING, fingerprint

_FREQUENT = 5  # rows
_RARER = 5  # times, for a value to count as rare beside another
_LARGEST_VOCABULARY = 2000
_COMPARISONS = 20_000_000
_LEAST_COVERAGE = 0.5  # of the rows, by the frequent values; below it there is no vocabulary
_VALUE, _COUNT, _SUGGESTION, _TARGET, _CHANCE = map(pl.col, ("value", "count", "suggestion", "target", "coincidence"))


def minority_spellings(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    if tidy.counts.height < 2 or tidy.counts.select(_COUNT.max() < 2).item():
        return
    frequent = tidy.counts.filter(_COUNT >= _FREQUENT, "fits")
    pairs = pl.concat([_respellings(tidy), _neighbours(tidy, frequent)]).unique(["value", "suggestion"])
    if pairs.is_empty():
        return
    pairs = with_coincidence(pairs, tidy).filter(_CHANCE < DIFFERENT)
    pairs = pairs.filter((_CHANCE == RESPELLING) | (_TARGET >= _RARER * _COUNT))
    # A misspelling is no target, however often it was made.
    pairs = _in_context(scene, name, pairs.filter(~_SUGGESTION.is_in(pairs["value"].implode())))
    if pairs.is_empty():
        return
    odds = _TARGET / _CHANCE * pl.col("context")
    best = pairs.with_columns(odds=odds).sort("value", "odds", "suggestion", descending=[False, True, False])
    best = best.with_columns(lead=(pl.col("odds") / pl.col("odds").cum_sum().last()).over("value"))
    best = best.unique("value", keep="first")
    doubt = _doubt(tidy, frequent, best)
    best = best.with_columns(confidence=1 / (1 + doubt)).filter(pl.col("confidence") >= 0.5)
    rare = (_TARGET >= _RARER * _COUNT) & (_TARGET >= _FREQUENT)
    long_enough = (_CHANCE == RESPELLING) | (_SUGGESTION.str.len_chars() > 3)
    loses_accents = _VALUE.str.contains(r"[\p{L}--\x00-\x7f]") & ~_SUGGESTION.str.contains(r"[^\x00-\x7f]")
    sureness = pl.col("confidence") * pl.col("lead")
    yield evidence(
        scene.cells(name, best),
        kind="spelling",
        reason=sentence(grouped(_TARGET), " rows say ", quoted(_SUGGESTION), ", and ", grouped(_COUNT), " this"),
        suggestion_confidence=sureness,
        damage=rare & long_enough & ~loses_accents & (1 - sureness <= SAFE_DOUBT),
    )


def _pairs(values: pl.DataFrame, targets: pl.DataFrame) -> pl.DataFrame:
    return values.select("value", "count").hstack(targets.select(suggestion="value", target="count"))


def _respellings(tidy: TidyColumn) -> pl.DataFrame:
    """Each value beside the commonest of those that differ from it in case, accents or punctuation alone."""
    if tidy.profile.type.is_number or tidy.profile.type.format or tidy.profile.type.name in ("ip", "url"):
        return _pairs(tidy.counts.clear(), tidy.counts.clear())
    keyed = tidy.counts.with_columns(key=fingerprint(_VALUE))
    leaders = keyed.filter(_COUNT > 1).sort("count", "value", descending=[True, False]).unique("key", keep="first")
    pairs = keyed.join(leaders.select("key", suggestion="value", target="count"), "key")
    return pairs.filter(_TARGET > _COUNT).select("value", "count", "suggestion", "target")


def _neighbours(tidy: TidyColumn, frequent: pl.DataFrame) -> pl.DataFrame:
    """Each rare value beside the frequent values within a few edits of it."""
    counts = tidy.counts
    rare = counts.filter(_COUNT.max() >= _RARER * _COUNT)
    if tidy.profile.type.is_strict and tidy.profile.type.name not in ("email", "url"):
        rare = rare.filter(~pl.col("fits"))
    covered = frequent["count"].sum() >= _LEAST_COVERAGE * counts["count"].sum()
    if not covered or frequent.height > _LARGEST_VOCABULARY or rare.height * frequent.height > _COMPARISONS:
        rare = rare.clear()
    values, targets = np.nonzero(_distances(rare["value"], frequent["value"]) <= 0.5)
    return _pairs(rare[values], frequent[targets]).filter(_TARGET >= _RARER * _COUNT)


def _distances(values: pl.Series, targets: pl.Series) -> NDArray[np.float32]:
    """Edits as a share of the length, for the targets nearest to each value; 1 for the others."""
    if values.is_empty() or targets.is_empty():
        return np.ones((len(values), len(targets)), np.float32)
    folded = [side.str.to_lowercase().to_list() for side in (values, targets)]
    shares = process.cdist(*folded, scorer=OSA.normalized_distance, score_cutoff=0.5, dtype=np.float32, workers=-1)
    nearest = shares.min(axis=1, keepdims=True)
    return np.where(shares <= nearest + 0.05, shares, np.float32(1))


def _in_context(scene: Scene, name: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add `context`, above 1 where the rest of the row bears a pair out. Drop the values that it shows to be real."""
    pairs = pairs.with_columns(agree=pl.lit(0), differ=pl.lit(0))
    for dependency in scene.dependencies:
        groups = dependency.groups.filter(~pl.col("tied"))
        if dependency.determinant == name and dependency.strength >= 0.8:
            ours, theirs = (
                side.replace_strict(groups["key"], groups["winner"], default=None) for side in (_VALUE, _SUGGESTION)
            )
            same = (ours == theirs).cast(pl.Int32)
            pairs = pairs.with_columns(pl.col("agree") + same.fill_null(0), pl.col("differ") + (1 - same).fill_null(0))
        elif dependency.dependent == name:
            seconded = _VALUE.is_in(groups.filter(pl.col("votes") > 1)["winner"].implode())
            pairs = pairs.with_columns(differ=pl.col("differ") + seconded.cast(pl.Int32))
    agree, differ = pl.col("agree"), pl.col("differ")
    context = pl.when(differ > agree).then(0.1).when(agree > differ).then(3.0).otherwise(1.0)
    # Austria has its own capital, so it is not Australia. Only a respelling can stand against that.
    return pairs.filter((differ <= agree) | (_CHANCE == RESPELLING)).with_columns(context=context)


def _doubt(tidy: TidyColumn, frequent: pl.DataFrame, best: pl.DataFrame) -> pl.Expr:
    """The odds that a near-miss is a real value: the near-misses expected by chance, over those seen."""
    explained = _VALUE.is_in(best["value"].implode())
    strays = tidy.counts.filter(~explained, _COUNT < _FREQUENT).height
    vocabulary = commonest(frequent.filter(~explained), 300)["value"]
    words = vocabulary.str.to_lowercase().to_list()
    close = process.cdist(words, words, scorer=OSA.distance, score_cutoff=1, dtype=np.int8) == 1
    rows, columns = np.nonzero(close)
    rivals = pl.DataFrame({"value": vocabulary.gather(rows), "suggestion": vocabulary.gather(columns)})
    crowded = with_coincidence(rivals, tidy).filter(_CHANCE < DIFFERENT)["value"].n_unique()
    crowding = pl.when(_CHANCE > RESPELLING).then(crowded / (len(words) - crowded + 1)).otherwise(0.0)
    return (_CHANCE + crowding) * (strays + 1) / best.height / pl.col("context")
