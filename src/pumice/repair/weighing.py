"""From all the evidence about a cell to one finding, and from findings to what is applied."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from pumice.formats.catalog import storable
from pumice.model.table import ROW, Table
from pumice.repair.evidence import DECIDED, WORTH_TELLING
from pumice.rules.discovery.dependencies import JOINT
from pumice.values.cells import from_text

Accept = Literal["safe", "all", "none"]
_SUREST = 0.9999
_SURENESS = pl.col("suggestion_confidence")


def weigh(claims: pl.DataFrame) -> pl.DataFrame:
    """The best claim about each cell of a column. Detectors share their facts, so agreement adds no confidence."""
    likely = (_SURENESS > 0.5).fill_null(False)
    about_value = likely & ~pl.col("surface")
    # Among claims that are about as sure, the first stays, so that one witness speaks for most of a column.
    sureness = pl.when("damage").then(1.0).otherwise(_SURENESS.round(1))
    ranking = [
        pl.col("damage") & about_value,
        about_value,
        pl.col("damage"),
        likely,
        sureness,
        pl.col("confidence").round(1),
    ]
    ranked = claims.sort(
        ROW, *ranking, descending=[False] + [True] * len(ranking), nulls_last=True, maintain_order=True
    )
    best = ranked.filter(pl.col(ROW).is_first_distinct())
    agrees = pl.col("suggestion") == pl.col("chosen")
    rivals = ranked.filter(about_value).join(best.select(ROW, chosen="suggestion"), ROW)
    rivals = rivals.group_by(ROW).agg(rival=_SURENESS.filter(~agrees).max(), support=agrees.sum())
    # Two suggestions cannot both be right: each keeps the share that its odds earn.
    rival = pl.col("rival").fill_null(0.0)
    shared = _SURENESS * (1 - rival) / (1 - _SURENESS * rival)
    return (
        best.join(rivals, ROW, "left", maintain_order="left")
        .with_columns(suggestion_confidence=shared, damage=pl.col("damage") & (shared >= 0.9))
        .drop("rival")
    )


def cross_examine(claims: pl.DataFrame, weighed: Mapping[str, pl.DataFrame]) -> pl.DataFrame:
    """Discount the claims whose witness is itself suspect in that row.

    A postcode and a town that disagree accuse each other, and mending both would only swap the fault. One fault
    explains both, so each has the share that its odds earn.
    """
    accused = [
        weighed[part].filter(pl.col("support") > 0).select(ROW, witness=pl.lit(witness), guilt="confidence")
        for witness in claims["witness"].drop_nulls().unique()
        for part in witness.split(JOINT)
        if part in weighed
    ]
    if not accused:
        return claims
    if claims.filter(~pl.col("damage"), pl.col("witness").is_not_null()).is_empty():
        return claims
    guilt, confidence = pl.col("guilt").fill_null(0).clip(0, _SUREST), pl.col("confidence").clip(0, _SUREST)
    likeliest = pl.concat(accused).group_by(ROW, "witness").agg(pl.max("guilt"))
    # A near-miss of the group's value is no coincidence, so it shows that the key is right.
    trust = pl.when("damage").then(1.0).otherwise((1 - guilt) / (1 - confidence * guilt))
    examined = claims.join(likeliest, [ROW, "witness"], "left", maintain_order="left")
    examined = examined.with_columns(pl.col("confidence", "suggestion_confidence") * trust)
    return examined.filter(pl.col("confidence") >= WORTH_TELLING).select(claims.columns)


def followed_through(cells: pl.DataFrame, counts: pl.DataFrame) -> pl.DataFrame:
    """Where a suggestion is a value that is itself repaired nearly everywhere, suggest what that becomes."""
    repaired = cells.filter(_SURENESS > 0.5, pl.col("value").is_in(cells["suggestion"].implode()))
    if repaired.is_empty():
        return cells
    moves = repaired.group_by("value", final="suggestion").agg(pl.len(), is_sure=pl.col("damage").all())
    moves = moves.join(counts, "value").filter(pl.col("len") > 0.7 * pl.col("count"))
    joined = cells.join(
        moves.select("final", "is_sure", suggestion="value"), "suggestion", "left", maintain_order="left"
    )
    is_moved = pl.col("final").ne_missing(pl.col("value")) & pl.col("final").is_not_null() & ~pl.col("surface")
    is_moved &= ~pl.col("final").is_in(moves["value"].implode()) & (pl.col("kind") != "learned")
    return joined.with_columns(
        suggestion=pl.when(is_moved).then("final").otherwise("suggestion"),
        reason=pl.when(is_moved).then(pl.col("reason") + "; that value is itself repaired").otherwise("reason"),
        damage=pl.col("damage") & (~is_moved | pl.col("is_sure")),
    ).select(cells.columns)


@dataclass(frozen=True)
class Policy:
    accept: Accept
    protected: Collection[str]
    is_log: bool

    def verdicts(self, table: Table, cells: Mapping[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
        """Each column's weighed claims, with their `status`."""
        return {name: self._decide(table, name, own) for name, own in cells.items()}

    def _decide(self, table: Table, name: str, claims: pl.DataFrame) -> pl.DataFrame:
        suggestion, is_decided = pl.col("suggestion"), pl.col("kind") == DECIDED
        if self.accept == "none" or name in self.protected:
            wanted = pl.lit(False)
        elif self.accept == "safe":
            wanted = is_decided if self.is_log else pl.col("damage")
        else:
            wanted = 1 - pl.col("confidence") < _SURENESS
        fits = (suggestion == "") | from_text(suggestion, table.types[name]).is_not_null()
        fits &= storable(table.layout, name, claims)
        status = pl.when(suggestion.is_null()).then(pl.lit("flagged")).when(wanted & fits).then(pl.lit("applied"))
        return claims.with_columns(status=status.otherwise(pl.lit("suggested")))
