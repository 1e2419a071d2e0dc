"""Many rows that say the same are checked as a few, so that a value which is nearly everywhere fills no partition.

The first rows of such a crowd stay, since only they can be shown as partners. The next leads the others: it has
their weight, and they have its violations.
"""

from collections.abc import Callable, Sequence
from functools import partial

import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import ROW, column
from pumice.values.cells import as_text

KEPT = 6  # partners of each row: five to show, and one that may be the row itself
WEIGHT, _LEADER = ROW + "weight", ROW + "leader"
_CROWD = 1000  # a crowd has one in so many rows of a partition, so the leaders are few enough to gather


def without_crowds(
    engine: Engine, frame: pl.LazyFrame, names: Sequence[str], check: Callable[[pl.LazyFrame], pl.LazyFrame]
) -> pl.LazyFrame:
    """What `check` finds, for every row. It is given those that follow no leader, with their WEIGHT."""
    marked, leaders = engine.rewrite(frame, partial(_marked, names))
    found = check(marked.filter(pl.col(_LEADER).is_null()).drop(_LEADER))
    if not any(map(len, leaders)):
        return found
    led = engine.join(found, pl.concat(leaders).to_frame(), [ROW]).rename({ROW: _LEADER})
    followers = marked.select(ROW, _LEADER).drop_nulls()
    shared = engine.transform(followers, lambda rows: rows.join(led, _LEADER, maintain_order="left").drop(_LEADER))
    return engine.chained([found, shared])


def _marked(names: Sequence[str], rows: pl.DataFrame) -> tuple[pl.DataFrame, pl.Series]:
    """The rows with their WEIGHT and leader, and the leaders."""
    members = pl.col(ROW).list
    crowds = (
        rows.group_by(as_text(column(name), rows.schema[name]).alias(name) for name in names)
        .agg(ROW)
        .filter(members.len() > max(KEPT, rows.height // _CROWD))
        .select(members.slice(KEPT))
        .select(members.slice(1), members.first().alias(_LEADER), members.len().cast(pl.Int64).alias(WEIGHT))
    )
    followers, weights = crowds.select(ROW, _LEADER).explode(ROW), crowds.select(pl.col(_LEADER).alias(ROW), WEIGHT)
    marked = rows.join(followers, ROW, "left", maintain_order="left").join(weights, ROW, "left", maintain_order="left")
    return marked.with_columns(pl.col(WEIGHT).fill_null(1)), weights[ROW]
