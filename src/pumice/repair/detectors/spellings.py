"""Minority spellings: rare values that are near-misses of a frequent one.

Whether a near-miss is damage depends on the rest of the column. Rare values that resemble nothing (strays) show that
the vocabulary is open; frequent values that resemble each other show that it is crowded. Either makes it likelier that
a real value lies close to a frequent one by chance.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl
from rapidfuzz import process
from rapidfuzz.distance import OSA

from pumice.model.table import ROW
from pumice.profiling.columns import commonest
from pumice.repair.evidence import MANY_SLIPS, SAFE_DOUBT, evidence, quoted, sentence
from pumice.repair.near_misses import COMPARISONS, nearest, with_coincidence
from pumice.repair.own_kinds import explained_rows
from pumice.repair.scene import Scene, TidyColumn
from pumice.values.numerals import grouped
from pumice.values.spelling import DIFFERENT, RESPELLING, SLIP, SUBSTITUTION, TWO_EDITS, fingerprint
from pumice.values.types import name_words

_FREQUENT = 5  # rows
_RARER = 5  # times, for a value to count as rare beside another
_LARGEST_VOCABULARY = 2000
_OPEN = 0.05  # strays in more of the rows than this make a vocabulary open
_TELLING = 0.8  # the strength from which a dependent column tells one determinant from another
_IDENTITY_WORDS = {"id", "sku", "code", "key", "account", "login", "user", "username", "host", "hostname"}
_SCATTERED = 20  # near-misses, from which some are bound to be made often
_LOOSE = 0.7  # the coincidence of a likeness that would be meant in a careful column
_LEAST_COVERAGE = 0.5  # of the rows, by the frequent values; below it there is no vocabulary
_VALUE, _COUNT, _SUGGESTION, _TARGET, _CHANCE = map(pl.col, ("value", "count", "suggestion", "target", "coincidence"))


def minority_spellings(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    tidy = scene.view.columns[name]
    measured = tidy.profile.type.is_number or tidy.profile.type.format
    if not 1 < tidy.counts.height < tidy.profile.present or (measured and not tidy.profile.misfits):
        return
    frequent = tidy.counts.filter(_COUNT >= _FREQUENT, "fits")
    pairs = pl.concat([_respellings(tidy), _neighbours(tidy, frequent)]).unique(["value", "suggestion"])
    if pairs.is_empty():
        return
    pairs = with_coincidence(pairs, tidy)
    # Where many hands slipped, they will have slipped on digits and short words too.
    slips, loose = (
        pairs.filter(each)["value"].n_unique()
        for each in (_CHANCE.is_between(SLIP, SUBSTITUTION), pl.col("is_close") & (_CHANCE == DIFFERENT))
    )
    if loose and slips >= max(_FREQUENT, loose) and _is_sparse(frequent.join(pairs, "value", "anti")):
        pairs = pairs.with_columns(coincidence=pl.when("is_close").then(_CHANCE.clip(0, _LOOSE)).otherwise(_CHANCE))
    # There, too, a value that is only somewhat like a frequent one is no sign of an open vocabulary.
    mangled = pairs.filter(pl.col("is_close") & (slips >= _SCATTERED)).select("value")
    pairs = pairs.filter(_CHANCE < DIFFERENT)
    is_rarer = (_CHANCE == RESPELLING) | (_TARGET >= _RARER * _COUNT)
    # A misspelling is no target, however often it was made.
    misspelt = pairs.filter(is_rarer)["value"].implode()
    pairs = _in_context(scene, name, pairs.filter(_VALUE.is_in(misspelt), ~_SUGGESTION.is_in(misspelt)))
    if pairs.is_empty():
        return
    odds = _TARGET / _CHANCE * pl.col("context")
    best = pairs.with_columns(odds=odds).sort("value", "odds", "suggestion", descending=[False, True, False])
    best = best.with_columns(lead=(pl.col("odds") / pl.col("odds").cum_sum().last()).over("value"))
    best = best.unique("value", keep="first")
    if slips >= _SCATTERED and not tidy.profile.type.is_strict:
        yield from _among_the_rare(scene, tidy, tidy.counts.join(best, "value", "anti"))
    accounted_for = pl.concat([best.select("value"), mangled])
    strays = tidy.counts.filter(_COUNT < _FREQUENT).join(accounted_for, "value", "anti")["count"]
    closed = len(strays) <= 2 or int(strays.sum()) <= _OPEN * tidy.profile.present
    best = best.with_columns(confidence=1 / (1 + _doubt(tidy, frequent.join(best, "value", "anti"), len(strays))))
    cells = scene.cells(name, best.filter(pl.col("confidence") >= 0.5))
    explained = explained_rows(scene, [name], cells.filter(_CHANCE > RESPELLING)[ROW])
    cells = cells.with_columns(pl.col("confidence") * pl.when(explained).then(0.5).otherwise(1.0))
    rare = (_TARGET >= _RARER * _COUNT) & (_TARGET >= _FREQUENT)
    # A slip away from a name, an id or a short word is often another one.
    is_noisy = best.filter(_CHANCE < _LOOSE).height >= max(_SCATTERED, 5 * len(strays))
    wordlike = _CHANCE <= TWO_EDITS if is_noisy else (_CHANCE < TWO_EDITS) & (not _names_things(tidy))
    telling = (_CHANCE == RESPELLING) | ((pl.col("context") > 1) & (_CHANCE < _LOOSE)) | wordlike
    telling &= (_CHANCE == RESPELLING) | (not tidy.names_people or slips >= MANY_SLIPS)
    loses_accents = _VALUE.str.contains(r"[\p{L}--\x00-\x7f]") & ~_SUGGESTION.str.contains(r"[^\x00-\x7f]")
    sureness = pl.col("confidence") * pl.col("lead")
    yield evidence(
        cells,
        kind="spelling",
        reason=sentence(grouped(_TARGET), " rows say ", quoted(_SUGGESTION), "; this spelling is in ", grouped(_COUNT)),
        suggestion_confidence=sureness,
        damage=rare & closed & telling & ~loses_accents & (1 - sureness <= SAFE_DOUBT),
    )


def _among_the_rare(scene: Scene, tidy: TidyColumn, rest: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """Slips that strike frequent values strike rare ones as well."""
    known, lone = rest.filter(_COUNT.is_between(2, _FREQUENT - 1)), rest.filter(_COUNT == 1)
    if known.height > 1 and lone.height and _is_sparse(known):
        pairs = with_coincidence(nearest(lone["value"], known["value"].sort().to_list()), tidy).filter(
            _CHANCE <= SUBSTITUTION
        )
        reason = sentence("other rows say ", quoted(_SUGGESTION), ", and the column has many such slips")
        yield evidence(scene.cells(tidy.profile.name, pairs), kind="spelling", reason=reason, confidence=0.8)


def _is_sparse(vocabulary: pl.DataFrame) -> bool:
    """Whether few values look like another, as those of a series of codes all do."""
    words = commonest(vocabulary, 200)["value"].to_list()
    close = process.cdist(words, words, scorer=OSA.normalized_similarity, score_cutoff=0.75) > 0
    return bool(words and (close.sum(axis=1) > 1).mean() < 0.2)


def _names_things(tidy: TidyColumn) -> bool:
    words = name_words(tidy.profile.name)
    return tidy.profile.type.name in ("email", "url", "code") or bool(words & _IDENTITY_WORDS) or tidy.names_people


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
    """Each rare value beside the more frequent values that are nearest to it."""
    counts = tidy.counts
    rare = counts.filter(_COUNT.max() >= _RARER * _COUNT)
    if tidy.profile.type.is_strict and tidy.profile.type.name not in ("email", "url"):
        rare = rare.filter(tidy.is_wild(rare["value"]) if tidy.profile.type.format else ~pl.col("fits"))
    covered = int(frequent["count"].sum()) >= _LEAST_COVERAGE * tidy.profile.present
    if not covered or frequent.height > _LARGEST_VOCABULARY or not 0 < rare.height * frequent.height <= COMPARISONS:
        return _pairs(rare.clear(), frequent.clear())
    folded = [side["value"].str.to_lowercase().to_list() for side in (rare, frequent)]
    edits = process.cdist(*folded, scorer=OSA.normalized_distance, score_cutoff=0.5, dtype=np.float32, workers=-1)
    edits[2 * rare["count"].to_numpy()[:, None] > frequent["count"].to_numpy()] = 1
    values, targets = np.nonzero(edits <= np.minimum(edits.min(axis=1, keepdims=True) + 0.05, 0.5))
    return _pairs(rare[values], frequent[targets])


def _in_context(scene: Scene, name: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """Add `context`, above 1 where the rest of the row bears a pair out. Drop the values that it shows to be real."""
    signs = [pl.lit(0)]  # 1 for the pair, -1 against it
    for found in scene.dependencies:
        if found.determinants == (name,) and not found.left[0].value and found.strength >= _TELLING:
            keys, winners = found.groups["key"], found.groups["winner"]
            ours, theirs = (side.replace_strict(keys, winners, default=None) for side in (_VALUE, _SUGGESTION))
            signs.append(2 * (ours == theirs).cast(pl.Int32) - 1)
        elif found.dependent == name:
            signs.append(-_VALUE.is_in(found.seconded.implode()).cast(pl.Int32))
    pairs, balance = pairs.with_columns(balance=pl.sum_horizontal(signs)), pl.col("balance")
    context = pl.when(balance < 0).then(0.1).when(balance > 0).then(3.0).otherwise(1.0)
    # Austria has its own capital, so it is not Australia. Only a respelling can stand against that.
    return pairs.filter((balance >= 0) | (_CHANCE == RESPELLING)).with_columns(context=context)


def _doubt(tidy: TidyColumn, established: pl.DataFrame, strays: int) -> pl.Expr:
    """The odds that a near-miss is a real value: the near-misses expected by chance, over those seen."""
    vocabulary = commonest(established, 300)["value"]
    words = vocabulary.str.to_lowercase().to_list()
    close = process.cdist(words, words, scorer=OSA.distance, score_cutoff=1, dtype=np.int8) == 1
    rows, columns = np.nonzero(close)
    rivals = pl.DataFrame({"value": vocabulary.gather(rows), "suggestion": vocabulary.gather(columns)})
    crowded = with_coincidence(rivals, tidy).filter(_CHANCE < DIFFERENT)["value"].n_unique()
    crowding = pl.when(_CHANCE > RESPELLING).then(crowded / (len(words) - crowded + 1)).otherwise(0.0)
    as_close = _CHANCE.rank("max")  # the near-misses of this kind or a surer one
    # Slips scatter. One that is made far more often than the others is more likely a word.
    usual_copies = pl.when(pl.len() >= 8).then(2 * _COUNT.median()).otherwise(2.0)
    copies = (
        pl.when(_CHANCE > RESPELLING)
        .then((_COUNT / usual_copies).clip(1) ** pl.when(pl.len() >= _SCATTERED).then(0.3).otherwise(1.0))
        .otherwise(1.0)
    )
    return (_CHANCE + crowding) * copies * (strays + 2) / (as_close + 1) / pl.col("context")
