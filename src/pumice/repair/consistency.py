"""Repairs are chosen together: none is made that would break a rule which the input kept."""

from collections.abc import Callable, Iterator, Mapping

import polars as pl

from pumice.model.table import ROW, Table, column
from pumice.repair.evidence import DECIDED
from pumice.repair.given_rules import breaches
from pumice.repair.scene import Scene
from pumice.rules.discovery.dependencies import key_of
from pumice.values.cells import text_view

_FEWEST = 20  # rows that must have put a rule to the test
Verdicts = dict[str, pl.DataFrame]


def withheld(scene: Scene, repaired: Table, verdicts: Verdicts, other: Callable[[str], Table]) -> Verdicts | None:
    """The verdicts with the repairs that break a rule only suggested, or None if there are none."""
    is_open = (pl.col("status") == "applied") & (pl.col("kind") != DECIDED)
    changed = {name: rows for name, own in verdicts.items() if len(rows := own.filter(is_open)[ROW])}
    found, is_changed = dict(verdicts), False
    for rule, names, rows in _broken(scene, repaired, changed, other) if changed else ():
        for name in (each for each in names if each in changed and changed[each].is_in(rows.implode()).any()):
            breaks = is_open & pl.col(ROW).is_in(rows.implode())
            why = pl.col("reason") + f"; not applied, since it would break {rule}"
            found[name] = found[name].with_columns(
                status=pl.when(breaks).then(pl.lit("suggested")).otherwise("status"),
                reason=pl.when(breaks).then(why).otherwise("reason"),
            )
            is_changed = True
    return found if is_changed else None


def _broken(
    scene: Scene, repaired: Table, changed: Mapping[str, pl.Series], other: Callable[[str], Table]
) -> Iterator[tuple[str, tuple[str, ...], pl.Series]]:
    """Each rule that held and no longer does, with its columns and the rows that now conflict."""
    shown = [ROW, *(tidy.shown(column(name)).alias(name) for name, tidy in scene.view.columns.items())]
    text = text_view(repaired.frame, repaired.types)
    for found in scene.dependencies:
        names = (*found.determinants, found.dependent)
        if not changed.keys().isdisjoint(names) and not found.violations and found.rows >= _FEWEST:
            keyed = text.select(shown).select(ROW, key=key_of(found.left), value=column(found.dependent)).drop_nulls()
            divided = scene.engine.count(keyed.drop(ROW)).filter(pl.col("key").is_duplicated())
            yield str(found.rule), names, _sharing(scene, keyed, divided)
    for name in changed:
        profile = scene.profile.columns[name]
        if profile.type.name in ("code", "integer") and profile.distinct == profile.present >= _FEWEST:
            keyed = text.select(ROW, key=column(name)).drop_nulls()
            repeated = scene.engine.count(keyed.drop(ROW)).filter(pl.col("count") > 1)
            yield f"unique {name}", (name,), _sharing(scene, keyed, repeated)
    kept = [
        rule
        for rule in scene.rules
        if all(each.rule != rule for each in scene.breaches) and not changed.keys().isdisjoint(rule.columns)
    ]
    for breach in breaches(scene.engine, repaired, kept, other):
        rows = pl.concat([breach.rows[ROW], breach.rows["partners"].explode().drop_nulls().cast(pl.Int64)])
        yield str(breach.rule), tuple(breach.rule.columns), rows


def _sharing(scene: Scene, keyed: pl.LazyFrame, keys: pl.DataFrame) -> pl.Series:
    if keys.is_empty():
        return pl.Series([], dtype=pl.Int64)
    return scene.engine.join(keyed.select(ROW, "key"), keys.select("key").unique(), ["key"])[ROW]
