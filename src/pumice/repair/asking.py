"""Choosing the rows whose correction would teach most: one of each kind of doubt, the commonest kinds first."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from pumice.model.table import ROW, cells_of, column
from pumice.repair.scene import Scene
from pumice.rules.discovery.dependencies import JOINT
from pumice.values.shapes import loose_shape_of

_SAMPLE, _CLAIMS = 3000, 3000  # rows; claims for each column
_REPEATED = 5  # cells
_AGAIN = 0.45  # what another example of the same doubt is worth
_UNSEEN = 0.06  # the doubt about a form of value of which nothing is claimed


def rows_to_ask(scene: Scene, cells: Mapping[str, pl.DataFrame], asked: pl.Series, count: int) -> list[int]:
    """Greedy coverage. What the rows in `asked` cover is worth less."""
    doubts = _doubts(scene, cells, asked)
    rows, places = np.unique(doubts[ROW].to_numpy(), return_inverse=True)
    topics, weights = doubts["topic"].rank("dense").to_numpy() - 1, doubts["weight"].to_numpy()
    is_taken = np.isin(rows, asked.to_numpy())
    worth = _AGAIN ** np.bincount(topics, is_taken[places])
    chosen: list[int] = []
    while len(chosen) < count and not is_taken.all():
        gains = np.where(is_taken, -1, np.bincount(places, weights * worth[topics]).round(9))
        is_taken[best := gains.argmax()] = True
        worth[topics[places == best]] *= _AGAIN
        chosen.append(int(rows[best]))
    return sorted(chosen)


def _doubts(scene: Scene, cells: Mapping[str, pl.DataFrame], asked: pl.Series) -> pl.DataFrame:
    """ROW, a `topic` that its label would speak to, and the `weight` of that."""
    form = loose_shape_of(pl.col("value")).str.replace_all(r"[Aa](?:[Aa ]*[Aa])?", "a").fill_null("")
    sample, parts = scene.view.sample.head(_SAMPLE).select(ROW), []
    rows = scene.engine.join(scene.view.text, pl.concat([sample, asked.to_frame(ROW)]).unique(), [ROW])
    for name in scene.view.columns:
        forms = pl.DataFrame([rows[ROW], cells_of(rows, name)]).select(ROW, topic=pl.lit(name + JOINT) + form)
        size = pl.len().over("topic") * scene.profile.rows / max(rows.height, 1)
        parts.append(forms.with_columns(weight=_UNSEEN * (size - 1).clip(0).log1p()))
    for name, own in cells.items():
        sureness = pl.col("suggestion_confidence").fill_null(0.0)
        doubt = pl.col("confidence") * (1 - sureness) + sureness * (1 - pl.col("confidence")) + 0.15
        topic = pl.concat_str(
            pl.lit(name), "kind", pl.col("suggestion").is_null(), pl.col("value").is_null(), separator=JOINT
        )
        claims = own.select(ROW, topic=topic, doubt=doubt).with_columns(
            weight=pl.col("doubt") * pl.len().over("topic").sqrt()
        )
        parts.append(claims.drop("doubt").gather_every(own.height // _CLAIMS + 1))
        repeated = own.filter(pl.col("witness").is_null(), pl.len().over("value") >= _REPEATED).drop_nulls("value")
        weight = doubt * pl.len().over("value").sqrt()  # one label speaks for every cell with that value
        by_value = repeated.select(ROW, topic=pl.lit(name + 3 * JOINT) + pl.col("value"), weight=weight)
        parts.append(by_value.gather_every(repeated.height // _CLAIMS + 1))
        if (reports := own.filter(kind="source")).height:  # one label settles all the reports on a thing
            thing = scene.engine.join(scene.view.frame.select(ROW, thing=column(reports["witness"][0])), reports, [ROW])
            weight = (doubt * 1000).round().sum().over("thing") / 2000  # summed whole, so that order cannot matter
            parts.append(thing.select(ROW, topic=pl.lit(name + 2 * JOINT) + pl.col("thing"), weight=weight))
    return pl.concat(parts).sort(ROW, "topic")
