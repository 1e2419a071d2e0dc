"""What other columns make likely where no rule decides: an empty cell's value, a category that an amount implies."""

from collections.abc import Iterator
from itertools import islice

import polars as pl

from pumice.model.table import ROW, cells_of, column
from pumice.repair.evidence import evidence, quoted, sentence, shortened
from pumice.repair.scene import Scene, TidyColumn

_VALUE, _KEY = pl.col("value"), pl.col("key")
_PREDICTORS, _ROWS = 12, 10_000
_GROUP = 5  # rows
_BETTER = 0.25  # the share of the errors of a blind guess that a predictor must avoid
_MEANT_EMPTY = 0.6  # the chance that a cell which no rule fills is empty on purpose
_IMPLIED, _FEWEST = 0.97, 200


def _categories(scene: Scene, name: str, most: float) -> list[TidyColumn]:
    others = (tidy for other, tidy in scene.view.columns.items() if other != name)
    return list(islice((tidy for tidy in others if 1 < tidy.counts.height <= most), _PREDICTORS))


def predicted_values(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """By the column whose groups foretell this one best: their commonest value, or the median of an amount."""
    tidy = scene.view.columns[name]
    kind = tidy.profile.type
    is_amount = kind.is_number and tidy.counts.height > 20
    is_category = _GROUP * tidy.counts.height < tidy.profile.present
    if not 0 < 3 * tidy.profile.missing < tidy.profile.rows or not (is_amount or is_category):
        return
    own = cells_of(scene.view.sample, name).head(_ROWS)
    sample = pl.DataFrame({"value": own, "number": kind.read(own) if is_amount else own})
    guess = _VALUE.sort_by("number", "value").get(pl.len() // 2) if is_amount else _VALUE.mode().min()
    usual = pl.col("number").median() if is_amount else _VALUE.mode().min()
    miss = ((pl.col("number") - usual).abs() if is_amount else usual != _VALUE).sum()
    filled = sample.drop_nulls()
    blind, best = filled.select(miss).item() / max(filled.height, 1), None
    least = (1 - _BETTER) * blind
    for other in _categories(scene, name, sample.height / _GROUP / 2):
        rows = sample.with_columns(key=cells_of(scene.view.sample, other.profile.name).head(_ROWS)).drop_nulls()
        groups = rows.group_by("key").agg(suggestion=guess, miss=miss, size=pl.len(), hits=(guess == _VALUE).sum())
        groups = groups.filter(pl.col("size") >= _GROUP).sort("key")
        # A group's guess fits its own rows better than it will a new one.
        freedom = int(groups["size"].sum()) - groups.height
        if freedom and (error := float(groups["miss"].sum()) / freedom) < least:
            least, best = error, (other.profile.name, groups)
    if best:
        empty = scene.view.frame.filter(column(name).is_null()).select(ROW, key=column(best[0]))
        share = (pl.col("hits") - 0.5) / (pl.col("size") + 1)
        cells = scene.engine.join(empty, best[1].filter(is_amount | (share >= 0.5)), ["key"])
        reason = sentence(
            f"the {'median' if is_amount else 'commonest value'} in rows with {best[0]} ", shortened(_KEY)
        )
        wrong = 1 - _MEANT_EMPTY
        yield evidence(
            cells,
            kind="prediction",
            reason=reason,
            confidence=wrong,
            suggestion_confidence=wrong * share,
            witness=best[0],
        )


def implied_categories(scene: Scene, name: str) -> Iterator[pl.DataFrame]:
    """Some amounts are zero but for one kind of row, as an allowance for children is."""
    tidy, sample = scene.view.columns[name], scene.view.sample
    if not 1 < tidy.counts.height <= 6 or tidy.profile.type.is_number or sample.height < 2 * _FEWEST:
        return
    for other, own in scene.view.columns.items():
        zeros = [value for value, _ in own.profile.top_values[:1] if not value.strip("0.,")]
        if not (own.profile.type.is_number and zeros):
            continue
        has_amount = (column(other) != zeros[0]).fill_null(False)
        both = sample[[name, other]]
        counts = both.group_by(value=column(name)).agg(having=has_amount.sum(), rows=pl.len()).drop_nulls()
        if counts.is_empty():  # its few values missed the sample
            return
        value, having, rows = counts.sort("having", "value").row(-1)
        total = int(counts["having"].sum())
        if having >= max(_FEWEST, _IMPLIED * total) and rows <= 0.75 * sample.height:
            cells = scene.engine.gather(scene.view.frame.filter(has_amount, column(name) != value).select(ROW))
            reason = sentence(f"{having / total:.1%} of the rows where {other} is not zero say ", quoted(pl.lit(value)))
            yield evidence(cells, kind="dependency", reason=reason, suggestion=value, confidence=0.6, witness=other)
