"""From all the evidence about a cell to one finding, and from findings to what is applied."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal

import polars as pl

from pumice.formats.catalog import storable
from pumice.model.table import ROW, Table
from pumice.rules.discovery.dependencies import JOINT
from pumice.values.cells import from_text

Accept = Literal["safe", "all", "none"]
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


def cross_examine(claims: pl.DataFrame, weighed: Mapping[str, pl.DataFrame], name: str) -> pl.DataFrame:
    """Discount the claims about column `name` whose witness is itself suspect in that row.

    A postcode and a town that disagree accuse each other, and mending both would only swap the fault. The one with
    more support is the suspect; with equal support, each is as likely right as wrong.
    """
    accused = [
        weighed[part]
        .filter(pl.col("support") > 0)
        .select(ROW, witness=pl.lit(witness), guilt="confidence", against="support", mutual=pl.col("witness") == name)
        for witness in claims["witness"].drop_nulls().unique()
        for part in witness.split(JOINT)
        if part in weighed
    ]
    if not accused:
        return claims
    mutual, lead = pl.col("mutual").fill_null(False), pl.col("support").cast(pl.Int64) - pl.col("against")
    stands = pl.col("damage") | pl.col("guilt").is_null() | (mutual & (lead > 0))
    trust = pl.when(stands).then(1.0).when(mutual & (lead == 0)).then(0.5).otherwise(1 - pl.col("guilt"))
    likeliest = pl.concat(accused).sort("guilt", maintain_order=True).unique([ROW, "witness"], keep="last")
    examined = claims.join(likeliest, [ROW, "witness"], "left", maintain_order="left")
    examined = examined.filter(trust >= 0.5).with_columns(pl.col("confidence", "suggestion_confidence") * trust)
    return examined.select(claims.columns)


@dataclass(frozen=True)
class Policy:
    accept: Accept
    protected: Collection[str]
    is_log: bool

    def decide(self, table: Table, name: str, claims: pl.DataFrame) -> pl.DataFrame:
        """Add the `status` of each weighed claim about a column."""
        suggestion = pl.col("suggestion")
        if self.accept == "none" or name in self.protected or (self.accept == "safe" and self.is_log):
            wanted = pl.lit(False)
        else:
            wanted = pl.col("damage") if self.accept == "safe" else 1 - pl.col("confidence") < _SURENESS
        fits = (suggestion == "") | from_text(suggestion, table.types[name]).is_not_null()
        fits &= storable(table.layout, name, claims)
        status = pl.when(suggestion.is_null()).then(pl.lit("flagged")).when(wanted & fits).then(pl.lit("applied"))
        return claims.with_columns(status=status.otherwise(pl.lit("suggested")))
