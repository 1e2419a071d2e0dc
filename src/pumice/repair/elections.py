"""What the groups of a column's dependencies say its values are, and how the dissenters differ from that."""

from dataclasses import dataclass
from typing import Self

import polars as pl

from pumice.model.table import ROW
from pumice.repair.near_misses import with_coincidence, with_habits
from pumice.repair.scene import Scene, TidyColumn
from pumice.rules.discovery.dependencies import Dependency, key_of
from pumice.values.spelling import DIFFERENT

GROUP = "witness", "key"  # the witness is a dependency's place in the list
_VALUE, _COUNT, _SIZE, _SCORE = map(pl.col, ("value", "count", "size", "score"))
_IMPLAUSIBLE = 0.15  # the worth of a vote for a value that misfits its column, or has its usual damage
_LABEL = 1000.0  # votes that a label is worth


@dataclass(frozen=True)
class Election:
    dependencies: list[Dependency]
    # For each witness, key and value: `count` and `score`, and the group's `size`, `winner`, `votes` and `best` score.
    ballots: pl.DataFrame
    # The ballots that lost or are `tied`, each with its `coincidence` as a near-miss of the winner.
    rivals: pl.DataFrame

    @classmethod
    def of(cls, scene: Scene, name: str) -> Self | None:
        if not (dependencies := [found for found in scene.dependencies if found.dependent == name]):
            return None
        tidy = scene.view.columns[name]
        pairs = pl.concat(
            found.pairs.select(pl.lit(at, pl.Int32).alias("witness"), "key", "value", "count", "size")
            for at, found in enumerate(dependencies)
        )
        alone = pairs.filter(_SIZE == 1, witness=0)["value"]
        pairs = pairs.filter(_SIZE > 1).join(tidy.counts.select("value", "fits", overall="count"), "value", "left")
        pairs = pairs.with_columns(fits=pl.col("fits") & ((_COUNT > 2) | ~tidy.is_wild(pairs["value"])))
        pairs = pairs.join(_labelled(scene, name, dependencies), [*GROUP, "value"], "left")
        ballots = _elected(pairs, pl.Series([], dtype=pl.String))
        rivals = _rivals(ballots, tidy)
        if len(variants := rivals.filter("reverse")["winner"]):  # the damage has outvoted the truth
            ballots = _elected(pairs, pl.concat([variants, rivals.filter("is_habit")["value"]]))
            rivals = _rivals(ballots, tidy)
        # A value that often leads a group is a real one, however like another it looks.
        leading = ballots.select("value", "count", leads=pl.col("winner") == _VALUE)
        leading = leading.filter(_VALUE.is_in(rivals["value"].implode()))
        unopposed = alone.to_frame().with_columns(count=pl.lit(1, pl.Int64), leads=True)
        shares = pl.concat([leading, unopposed]).group_by("value")
        real = shares.agg(real=3 * _COUNT.filter("leads").sum() > _COUNT.sum()).filter("real")["value"]
        is_stray = ~_VALUE.is_in(real.implode()) | pl.col("is_habit") | tidy.is_wild(rivals["value"])
        rivals = rivals.with_columns(
            coincidence=pl.when(is_stray).then("coincidence").otherwise(DIFFERENT),
            is_close=is_stray & pl.col("is_close"),
        )
        return cls(dependencies, ballots, rivals)

    @property
    def rates(self) -> tuple[float, float]:
        """Under the best dependency, the shares of the rows that are near-misses, and that dissent otherwise."""
        rivals, is_near = self.rivals.filter(witness=0), pl.col("coincidence") < DIFFERENT
        near, other = rivals.select(near=(_COUNT * is_near).sum(), other=(_COUNT * ~is_near).sum()).row(0)
        return near / max(self.dependencies[0].rows, 1), other / max(self.dependencies[0].rows, 1)


def _labelled(scene: Scene, name: str, dependencies: list[Dependency]) -> pl.DataFrame:
    """The groups in which the user has said what a row's value is."""
    schema = pl.Schema({"witness": pl.Int32(), "key": pl.String(), "value": pl.String(), "label": pl.Float64()})
    if (known := scene.lessons.about(name)).is_empty():
        return schema.to_frame()
    keys = scene.view.frame.select(ROW, **{str(at): key_of(found.left) for at, found in enumerate(dependencies)})
    rows = scene.engine.join(keys, known.select(ROW, "truth"), [ROW]).drop(ROW)
    groups = rows.unpivot(index="truth", variable_name="witness", value_name="key").rename({"truth": "value"})
    return groups.with_columns(label=_LABEL).select(schema.names()).cast(schema).unique()


def _elected(pairs: pl.DataFrame, variants: pl.Series) -> pl.DataFrame:
    """A value that the rest of the column has too is a little likelier."""
    is_plausible = pl.col("fits").fill_null(True) & ~_VALUE.is_in(variants.implode())
    known = (pl.col("overall").fill_null(0) - _COUNT).clip(0, 3) / 10
    score = pl.when(is_plausible).then(_COUNT + known).otherwise(_IMPLAUSIBLE * _COUNT)
    scored = pairs.select(
        *GROUP, "value", "count", "size", score=score + pl.min_horizontal(pl.col("label").fill_null(0), 4 * _COUNT)
    )
    settled = scored.filter(_COUNT == _SIZE).with_columns(winner=_VALUE, votes=_COUNT, best=_SCORE, tied=False)
    contested = scored.filter(_COUNT < _SIZE).sort("score", "value", descending=[True, False])
    leaders = contested.group_by(GROUP).agg(
        winner=_VALUE.first(),
        votes=_COUNT.first(),
        best=_SCORE.first(),
        tied=_SCORE.first() - _SCORE.slice(1).first() < 0.05,
    )
    return pl.concat([settled, contested.join(leaders, GROUP)])


def _rivals(ballots: pl.DataFrame, tidy: TidyColumn) -> pl.DataFrame:
    rivals = ballots.filter((pl.col("winner") != _VALUE) | pl.col("tied"))
    return with_habits(with_coincidence(rivals.with_columns(suggestion=pl.when(~pl.col("tied")).then("winner")), tidy))
