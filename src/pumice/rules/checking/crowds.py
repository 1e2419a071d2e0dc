"""Many rows that say the same are checked as a few, so that a value which is nearly everywhere fills no partition.

The first rows of such a crowd stay, since only they can be shown as partners. The next leads the others: it has
their weight, and they have its violations.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
import polars as pl

from pumice.engines.engine import Engine
from pumice.model.table import ROW, column
from pumice.values.cells import as_text

KEPT = 6  # partners of each row: five to show, and one that may be the row itself
WEIGHT, _LEADER = ROW + "weight", ROW + "leader"
_CROWD = 1000  # a crowd has one in so many rows of a partition, so the leaders are few enough to gather
_GLIMPSE, _NO_CROWD = 4000, 0.99  # if that share of so many rows are distinct, no crowd is worth the search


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
    texts = rows.select(as_text(column(name), rows.schema[name]).alias(str(at)) for at, name in enumerate(names))
    glimpse = texts.gather_every(rows.height // _GLIMPSE + 1)
    texts = texts.clear() if glimpse.n_unique() > _NO_CROWD * glimpse.height else texts
    groups = texts.with_row_index("at").group_by(texts.columns).agg("at")["at"]
    crowds = groups.filter(groups.list.len() > max(KEPT + 1, rows.height // _CROWD))
    leaders, followers = crowds.list.get(KEPT), crowds.list.slice(KEPT + 1)
    sizes = followers.list.len().to_numpy()
    weight = pl.ones(rows.height, pl.Int64, eager=True).scatter(leaders, sizes + 1)
    numbers = rows[ROW].gather(leaders)
    leader = numbers.clear(rows.height).scatter(followers.explode().drop_nulls(), np.repeat(numbers.to_numpy(), sizes))
    return rows.hstack([weight.alias(WEIGHT), leader.alias(_LEADER)]), numbers
