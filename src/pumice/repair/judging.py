"""From a table to a verdict on each suspect cell: detect, learn from labels, weigh, and look again."""

from collections.abc import Callable, Sequence

import polars as pl

from pumice.engines.engine import Engine
from pumice.engines.threads import each_in_threads
from pumice.model.table import ROW, Table, column
from pumice.profiling.table import profile_table
from pumice.repair.detectors import by_column, detect
from pumice.repair.detectors.sources import Reports
from pumice.repair.detectors.votes import votes
from pumice.repair.given_rules import breaches, with_given
from pumice.repair.lessons import Lessons
from pumice.repair.scene import Scene, TidyView
from pumice.repair.teaching import learned_repairs, recalibrated
from pumice.repair.weighing import cross_examine, followed_through, weigh
from pumice.rules.discovery.dependencies import discover_dependencies
from pumice.rules.language import Rule

Cells = dict[str, pl.DataFrame]
_MORE_ROUNDS = 2
_SURE = 0.8  # from this, a suggestion counts as made in the next round
_MUCH = 0.03  # of the cells must have been newly mended for another round


def scene_of(
    engine: Engine,
    table: Table,
    lessons: Lessons,
    rules: Sequence[Rule] = (),
    other: Callable[[str], Table] | None = None,
) -> Scene:
    """`other` opens the tables that the user's rules name."""
    view = TidyView.of(engine, table, profile := profile_table(engine, table))
    dependencies = with_given(engine, view, discover_dependencies(engine, view.frame, view.sample), rules)
    broken = list(breaches(engine, table, rules, other)) if other else []
    return Scene(engine, profile, view, dependencies, list(rules), broken, lessons)


def weighed_cells(scene: Scene) -> Cells:
    """For each column with any, its suspect cells: the best claim, and the `value` as read."""
    found = detect(scene)
    cells, count = _weighed(scene, found), 0
    # Damage hides rules and splits groups. Once much of it is mended, more can be seen.
    for _ in range(_MORE_ROUNDS):
        mended = {name: own.filter(pl.col("suggestion_confidence") >= _SURE) for name, own in cells.items()}
        before, count = count, sum(own.filter(~pl.col("surface")).height for own in mended.values())
        if count - before < _MUCH * scene.profile.rows * len(scene.view.columns) or Reports.find(scene):
            break
        for name, claims in by_column(scene, votes(scene.with_repairs(mended))).items():
            _add(found, name, [claims.join(mended[name], ROW, "anti") if name in mended else claims])
        cells = _weighed(scene, found)
    if scene.lessons.cells.is_empty():
        return cells
    for name in scene.lessons.cells["column"].unique(maintain_order=True):
        if name in found:
            found[name] = recalibrated(found[name], scene.lessons.about(name))
        _add(found, name, list(learned_repairs(scene, name, cells.get(name))))
    return _weighed(scene, found)


def _add(found: Cells, name: str, more: list[pl.DataFrame]) -> None:
    if more:
        found[name] = pl.concat([found[name], *more] if name in found else more)


def _weighed(scene: Scene, found: Cells) -> Cells:
    names = [name for name in scene.view.columns if name in found]
    first = dict(zip(names, each_in_threads(weigh, [found[name] for name in names]), strict=True))

    def examined(name: str) -> pl.DataFrame:
        best = first[name] if (claims := cross_examine(found[name], first)) is found[name] else weigh(claims)
        own = scene.engine.join(scene.view.text.select(ROW, value=column(name)), best, [ROW])
        return followed_through(own, scene.profile.columns[name].counts)

    return dict(zip(names, each_in_threads(examined, names), strict=True))
