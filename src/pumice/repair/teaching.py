"""Learning from the user's corrections: how far to believe each detector, and repairs that no detector knows."""

import re
from collections.abc import Iterator

import polars as pl
from rapidfuzz.distance import Indel, Prefix

from pumice.model.errors import PumiceError
from pumice.model.table import ROW
from pumice.repair.evidence import SAFE_DOUBT, evidence, quoted, sentence
from pumice.repair.near_misses import with_coincidence
from pumice.repair.scene import Scene
from pumice.values.domains import escaped
from pumice.values.shapes import loose_shape_of
from pumice.values.spelling import DIFFERENT, differing_part

_VALUE, _TRUTH, _SUGGESTION = map(pl.col, ("value", "truth", "suggestion"))
_PRIOR = 3  # labels that a detector's own confidence is worth
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 3, 8
_SURE = 0.97
_FEW = 3
_AS_NUMBERS = _SUGGESTION.cast(pl.Float64, strict=False) == _TRUTH.cast(pl.Float64, strict=False)
_AGREES = (_SUGGESTION == _TRUTH) | (_AS_NUMBERS.fill_null(False) & ~_TRUTH.str.contains("^0[0-9]"))
_FORM = loose_shape_of(_VALUE)


def recalibrated(claims: pl.DataFrame, known: pl.DataFrame) -> pl.DataFrame:
    """Move the odds of each kind of claim about a column by how often labels bore it out."""
    family = [
        "kind",
        (_SUGGESTION == "").alias("empties"),
        pl.col("damage").alias("is_damage"),
        (pl.col("confidence") > 0.5).alias("is_likely"),
    ]
    tested = claims.join(known.select(ROW, "value", "truth"), ROW).unique([ROW, "kind", "suggestion"])
    is_right = _AGREES.fill_null(_VALUE != _TRUTH)
    said = (pl.col("confidence") * 1000).round().mean().clip(20, 980) / 1000
    seen = (is_right.sum() + _PRIOR * said) / (pl.len() + _PRIOR)
    factors = tested.group_by(family).agg(factor=seen / (1 - seen) * (1 - said) / said)
    moved = claims.with_columns(family).join(
        factors, ["kind", "empties", "is_damage", "is_likely"], "left", nulls_equal=True, maintain_order="left"
    )
    factor, was = pl.col("factor").fill_null(1.0), pl.col("confidence")
    now = was * factor / (was * factor + 1 - was)
    return moved.with_columns(
        confidence=now,
        suggestion_confidence=pl.col("suggestion_confidence") * now / was,
        damage=pl.col("damage") & ((factor >= 1) | (1 - now <= SAFE_DOUBT)),
    ).select(claims.columns)


def learned_repairs(scene: Scene, name: str, best: pl.DataFrame | None) -> Iterator[pl.DataFrame]:
    """From the corrections that the `best` claims missed: the same value, the same edit, or the same program."""
    known = scene.lessons.about(name)
    missed = known.filter(_VALUE != _TRUTH)
    if best is not None:
        sure = best.filter((pl.col("suggestion_confidence") > 0.9) | pl.col("witness").is_not_null()).select(
            ROW, "suggestion"
        )
        missed = missed.join(missed.join(sure, ROW).filter(_AGREES), ROW, "anti")
    for learn in _same_values, _same_edits, _same_program:
        if missed.is_empty():
            return
        for claims in learn(scene, name, known, missed):
            claims = claims.filter(_SUGGESTION != _VALUE)
            blank = claims.filter(value="").with_columns(value=pl.lit(None, pl.String))
            yield evidence(scene.cells(name, pl.concat([claims, blank]), tidied=False), kind="learned")
            if learn is not _same_values:
                missed = missed.join(claims.select("value", truth="suggestion"), ["value", "truth"], "anti")


def _sureness(right: int, wrong: int) -> float:
    return min(_SURE, (right + 0.2) / (right + wrong + 0.7))


def rare_ones(scene: Scene, name: str, pairs: pl.DataFrame) -> pl.DataFrame:
    """The pairs whose `value` is no real one here. Correcting one Austria to Australia says nothing of the others."""
    tidy = scene.view.columns[name]
    count, target = (
        each.replace_strict(tidy.counts["value"], tidy.counts["count"], default=0) for each in (_VALUE, _SUGGESTION)
    )
    winners = pl.concat(
        [pl.Series([], dtype=pl.String), *(each.seconded for each in scene.dependencies if each.dependent == name)]
    )
    is_rare = ((count <= _FEW) | (5 * count <= target)) & ~_VALUE.is_in(winners.implode())
    return pairs.filter(is_rare | tidy.is_wild(pairs["value"]))


def _same_values(scene: Scene, name: str, known: pl.DataFrame, missed: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """One label is enough for a rare near-miss. Any other value may be right in other rows."""
    counts = known.group_by("value", suggestion="truth").len().with_columns(total=pl.sum("len").over("value"))
    counts = counts.join(missed.select("value", suggestion="truth").unique(), ["value", "suggestion"])
    counts = with_coincidence(counts, scene.view.columns[name])
    is_rare = _VALUE.is_in(rare_ones(scene, name, counts)["value"].implode())
    # A common value is wrong everywhere only if it was in every row that was labelled with it, and those were several.
    is_enough = (
        pl.when(is_rare)
        .then((pl.col("len") >= 2) | (pl.col("coincidence") < DIFFERENT))
        .otherwise(pl.col("len") == pl.col("total").clip(_FEW))
    )
    yield counts.filter(is_enough, pl.col("len") >= 0.7 * pl.col("total")).select(
        "value",
        "suggestion",
        reason=sentence("you corrected this value to ", quoted(_SUGGESTION), " in another row"),
        confidence=((pl.col("len") + 0.5) / (pl.col("total") + 0.8)).clip(0, _SURE),
    )


def _edit(value: str, truth: str) -> tuple[str, str] | None:
    """The one stretch that differs, as a pattern and its replacement, if it is no mere word or number."""
    (old, new), start = differing_part(value, truth), Prefix.similarity(value, truth)
    end = len(value) - start - len(old)
    if not old or not (start or end) or any(map(str.isdigit, old + new)) or len(old) > 12:
        return None
    if start and end and old.isascii() and old.isalpha() and len(old) < 3:
        return None
    return "^" * (not start) + escaped(old) + "$" * (not end), new


def _same_edits(scene: Scene, name: str, known: pl.DataFrame, missed: pl.DataFrame) -> Iterator[pl.DataFrame]:
    values = scene.profile.columns[name].counts.select("value")
    for pattern, new in sorted({edit for pair in missed.select("value", "truth").rows() if (edit := _edit(*pair))}):
        edited = _VALUE.str.replace_all(pattern, new.replace("$", "$$"))
        tried = known.filter(_VALUE.str.contains(pattern))
        right, wrong = (tried.filter(each)["value"].n_unique() for each in (edited == _TRUTH, _VALUE == _TRUTH))
        if right > 3 * wrong and (right > 1 or re.search(r"[^\w\s^$\\]|_", pattern)):
            claims = values.filter(_VALUE.str.contains(pattern)).with_columns(suggestion=edited)
            yield claims.with_columns(
                reason=pl.lit("you made the same edit in other rows"), confidence=_sureness(right, wrong)
            )


def _same_program(scene: Scene, name: str, known: pl.DataFrame, missed: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """It is applied to values of its examples' form, where the result is of the column's type."""
    from pumice.synthesis.learning import learn_transform

    pairs = (
        missed.filter(_VALUE != "", _TRUTH != "")
        .unique("value", keep="first", maintain_order=True)
        .with_columns(form=_FORM)
    )
    is_made_of = [
        Indel.similarity(sorted(a.lower()), sorted(b.lower())) >= 1.2 * len(b)
        for a, b in pairs.select("value", "truth").rows()
    ]
    pairs = pairs.filter(pl.Series(is_made_of, dtype=pl.Boolean), pl.len().over("form") >= _FEWEST_EXAMPLES)
    profile = scene.profile.columns[name]
    forms = sorted(pairs.partition_by("form", as_dict=True).items(), key=lambda each: -each[1].height)
    for (form,), examples in forms[:2]:
        try:
            transform = learn_transform(examples.select("value", "truth").head(_MOST_EXAMPLES).rows())
        except PumiceError:
            continue
        claims = profile.counts.select("value").filter(form == _FORM)
        claims = claims.with_columns(suggestion=transform.answers(claims["value"])["value"]).drop_nulls()
        if profile.type.is_strict and not profile.type.read(examples["truth"]).has_nulls():
            claims = claims.filter(profile.type.read(claims["suggestion"]).is_not_null())
        tried = known.join(claims.filter(_SUGGESTION != _VALUE), "value")
        right = tried.filter(_SUGGESTION == _TRUTH).height
        if right > 2 * (wrong := tried.height - right):
            reason = f"rewritten as you rewrote {right} values of this form"
            yield claims.with_columns(reason=pl.lit(reason), confidence=_sureness(right, wrong))
