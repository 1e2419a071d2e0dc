"""Several sources that report on the same things. Truth and trust are found together, as in Dawid and Skene (1979).

Sources that nearly always agree are taken to copy each other, and share one vote, as in Dong and others (2009).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.table import ROW, cells_of, column
from pumice.repair.evidence import WORTH_TELLING, evidence, quoted, sentence, shortened
from pumice.repair.scene import Scene
from pumice.rules.discovery.sampled import Sample
from pumice.values.codes import Codes, dense_codes
from pumice.values.numerals import grouped
from pumice.values.types import name_words

Array = NDArray[np.float64]
Ints = NDArray[np.int32]
_SOURCE_WORDS = {"src", "source", "feed", "reporter"}
_MOST_WORK = 4 * 10**8  # things, times sources squared
_AGREEING = 0.15  # above luck, for a column to be a report on the thing
_ROUNDS = 12
_COPIES = 0.92, 0.98  # agreement from which two sources share a vote, and at which they are one
_INDEPENDENT = 4  # sources that any number of them are worth
_ELSEWHERE = 2  # how much more the trust earned in other columns counts, unless there are labels
_CLEAR = 0.7
_PRIOR, _PRIOR_TRUST = 10, 0.7  # reports that a prior is worth
_MISFIT = 1e-4
_WRONG_VALUES = 5  # that an erring source chooses from
_LABEL = 8  # the things whose truth is only estimated that a label is worth


@dataclass(frozen=True)
class Reports:
    source: str
    thing: str
    columns: list[str]

    @classmethod
    def find(cls, scene: Scene) -> Self | None:
        """A column that names a source, and the coarsest whose values each source has once."""
        counts = {name: tidy.counts.height for name, tidy in scene.view.columns.items()}
        named = [name for name, count in counts.items() if name_words(name) & _SOURCE_WORDS and count > 2]
        if not named or scene.profile.log_signs:
            return None
        source, sample, best = named[0], Sample(scene.view.sample), (0, "", list[str]())
        for at in sample.varied[:100]:
            thing, (upper, lower) = sample.names[at], (sample.codes[rows] for rows in sample.neighbours((at,), 8000))
            pairs = scene.view.sample.select(column(source), column(thing).alias(ROW))
            once = pairs.n_unique() > 0.9 * pairs.height and not pairs.drop_nulls().is_empty()
            if thing != source and once and len(upper) >= 8 and counts[thing] * counts[source] ** 2 <= _MOST_WORK:
                filled = (upper > 0) & (lower > 0)
                lead = (filled & (upper == lower)).sum(axis=0) / (filled.sum(axis=0) + 1) - sample.luck
                told = [
                    name
                    for name, own in zip(sample.names, lead, strict=True)
                    if own >= _AGREEING and name not in (source, thing)
                ]
                best = max(best, (scene.profile.rows - counts[thing], thing, told)) if told else best
        return cls(source, *best[1:]) if best[2] else None


def trusted_sources(scene: Scene, reports: Reports) -> Iterator[tuple[str, pl.DataFrame]]:
    names = {"thing": reports.thing, "source": reports.source, **{str(at): n for at, n in enumerate(reports.columns)}}
    rows = scene.engine.gather(scene.view.frame.select(ROW, **{role: column(name) for role, name in names.items()}))
    rows = rows.drop_nulls(["thing", "source"])
    things, sources = (dense_codes(rows[role], ordered=True) - 1 for role in ("thing", "source"))
    said = np.zeros((len(reports.columns), things.max() + 1, sources.max() + 1), np.int32)  # 0 is no report
    codes = [dense_codes(cells_of(rows, str(at))) for at in range(len(said))]
    for own, given in zip(said, codes, strict=True):
        own[things[::-1], sources[::-1]] = given[::-1]
    vocabularies, known, fits = zip(
        *(_vocabulary(scene, name, rows[str(at)], rows[ROW], things) for at, name in enumerate(reports.columns)),
        strict=True,
    )
    for at, (name, (chances, trust)) in enumerate(zip(reports.columns, _solved(said, known, fits), strict=True)):
        values, truth = vocabularies[at], _likeliest(said[at], chances, known[at])
        cells = rows.select(ROW, "thing", value=str(at)).with_columns(
            suggestion=values.gather((truth[things] - 1).clip(0)),
            suggestion_confidence=np.where(known[at] > 0, 0.99, chances.max(axis=1))[things],
            confidence=np.where(
                codes[at] > 0, 1 - chances[things, sources], 1 - 0.9 / (said[at] > 0).sum(axis=1).clip(1)[things] ** 1.2
            ),
            votes=(said[at] == truth[:, None]).sum(axis=1)[things],
            size=(said[at] > 0).sum(axis=1)[things],
            trust=(100 * trust[sources]).round().astype(np.int64),
        )
        cells = cells.filter(pl.Series(truth[things] > 0), pl.col("confidence") >= WORTH_TELLING)
        vote = sentence(
            grouped(pl.col("votes")),
            " of ",
            grouped(pl.col("size")),
            f" sources on {reports.thing} ",
            shortened(pl.col("thing")),
        )
        reason = sentence(
            vote, " say ", quoted(pl.col("suggestion")), "; this row's is right in about ", pl.col("trust"), "%"
        )
        sureness = pl.min_horizontal("suggestion_confidence", "confidence").round(6)
        is_clear = (pl.col("suggestion_confidence") >= _CLEAR) & pl.col("suggestion").ne_missing(pl.col("value"))
        unclear = sentence(
            f"the sources on {reports.thing} ", shortened(pl.col("thing")), " disagree, and none is clearly right"
        )
        cells = cells.with_columns(
            reason=pl.when(is_clear).then(reason).otherwise(unclear),
            suggestion=pl.when(is_clear).then("suggestion"),
            suggestion_confidence=pl.when(is_clear).then(sureness),
        )
        yield name, evidence(cells, kind="source", witness=reports.thing)


def _vocabulary(
    scene: Scene, name: str, cells: pl.Series, rows: pl.Series, things: Codes
) -> tuple[pl.Series, Ints, Array]:
    """A column's values in the order of their codes, each thing's labelled code, and the prior odds of each code."""
    labels = (
        pl.DataFrame({ROW: rows, "thing": things}).join(scene.lessons.about(name), ROW).filter(pl.col("truth") != "")
    )
    values = pl.concat([cells.drop_nulls(), labels["truth"]]).unique(maintain_order=True)
    known = np.zeros(things.max() + 1, np.int32)
    known[labels["thing"].to_numpy()] = (
        labels["truth"].replace_strict(values, range(1, len(values) + 1), return_dtype=pl.Int32).to_numpy()
    )
    misfits = scene.view.columns[name].counts.filter(~pl.col("fits"))["value"]
    return values, known, np.append(0, np.where(values.is_in(misfits.implode()).to_numpy(), _MISFIT, 1))


def _likeliest(said: Ints, chances: Array, known: Ints) -> Ints:
    return np.where(known > 0, known, np.take_along_axis(said, chances.argmax(axis=1)[:, None], 1)[:, 0])


def _solved(said: Ints, known: Sequence[Ints], fits: Sequence[Array]) -> list[tuple[Array, Array]]:
    """Trust is earned in the other columns too, so that a majority cannot just vouch for itself."""
    copying, columns = _copying(said), list(zip(said, known, fits, strict=True))
    found = [_truths(*each, copying, np.full(len(copying), _PRIOR_TRUST), _PRIOR) for each in columns]
    for _ in range(2 * (len(said) > 1)):
        trusts = np.array([trust for _, trust in found])
        found = [
            _truths(
                *each,
                copying,
                np.delete(trusts, at, axis=0).mean(axis=0),
                _PRIOR + _ELSEWHERE * len(each[0]) * (not each[1].any()),
            )
            for at, each in enumerate(columns)
        ]
    return found


def _copying(said: Ints) -> Array:
    """For each two sources, from 0 for independent to 1 for copies. Copies have the same gaps, too."""
    agree, both, has = *np.zeros((2, said.shape[2], said.shape[2])), said.max(axis=0) > 0
    for at in range(said.shape[2]):
        shared = has & has[:, [at]]
        agree[at], both[at] = (shared & (said == said[:, :, [at]])).sum(axis=(0, 1)), len(said) * shared.sum(axis=0)
    return np.asarray(np.maximum(np.interp(agree / (both + 1), _COPIES, (0, 1)), np.eye(len(agree))))


def _truths(said: Ints, known: Ints, fits: Array, copying: Array, prior: Array, strength: float) -> tuple[Array, Array]:
    """For each thing and source, the chance that its report is true. And the share of each source's that are."""
    same, has = [(said == own[:, None]) & (said > 0) for own in said.T], said > 0
    own_share = np.stack([1 / np.maximum(each @ copying[at], 1) for at, each in enumerate(same)], axis=1)
    mates = np.stack([each.sum(axis=1) for each in same], axis=1).clip(1)
    weights, trust = np.where(known > 0, _LABEL, 1.0)[:, None] * has, prior
    for _ in range(_ROUNDS):
        votes = own_share * np.log(_WRONG_VALUES * trust / (1 - trust)).clip(0.02)
        scores = np.stack([(each * votes).sum(axis=1) for each in same], axis=1)
        # Sources err together more than their copying shows, so many of them count for no more than a few.
        scores *= np.minimum(1, _INDEPENDENT / (own_share * has).sum(axis=1, keepdims=True).clip(1))
        odds = np.exp(scores - (top := scores.max(axis=1, keepdims=True))) * fits[said]
        chances = odds / ((odds / mates).sum(axis=1, keepdims=True) + np.exp(-top))  # or no source has the truth
        chances = np.where(known[:, None] > 0, said == known[:, None], chances)
        trust = ((chances * weights).sum(axis=0) + strength * prior) / (weights.sum(axis=0) + strength)
    return chances.round(9), trust
