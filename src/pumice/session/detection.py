"""The findings of `clean` for the table as it stands, with the user's decisions as labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count
from typing import Self

import polars as pl

from pumice.engines.local import LocalEngine
from pumice.model.errors import InputError
from pumice.model.findings import SCHEMA
from pumice.model.table import ROW, Table, cells_of, column
from pumice.repair.asking import rows_to_ask
from pumice.repair.judging import Cells, scene_of, weighed_cells
from pumice.repair.lessons import CELLS, Lessons
from pumice.repair.scene import Scene
from pumice.rules.discovery.dependencies import JOINT
from pumice.rules.language import FoundIn, Rule
from pumice.rules.parsing import parse
from pumice.session.history import Work
from pumice.steps.row_names import hashed_rows
from pumice.values.cells import text_view

# `at` is the row's place in the table, from 0. An empty cell's `value` is "".
FOUND = pl.Schema(
    {
        "at": pl.Int64(),
        **{name: dtype for name, dtype in SCHEMA.items() if name not in ("row", "status")},
        "witness": pl.String(),
        "damage": pl.Boolean(),
    }
)
_FIRST_ROWS = 20_000  # examined by themselves, for marks on the first screens within a second
_ASKED = 10  # rows that are offered for labelling
_DECISION = ["hash", "column", "value"]
_editions = count(1)


@dataclass(frozen=True, eq=False)
class Detected:
    found: pl.DataFrame  # FOUND, by place
    log_signs: str | None = None
    scene: Scene | None = None  # only if the whole table, as it stands, was examined
    claims: Cells = field(default_factory=dict)
    edition: int = field(default_factory=lambda: next(_editions))

    @cached_property
    def to_ask(self) -> list[int]:
        """The places of the rows whose labels would teach most."""
        if not self.scene:
            return []
        cells = self.scene.lessons.cells
        labelled = cells.filter(pl.len().over(ROW) == len(self.scene.view.columns))[ROW].unique()
        return [row - 1 for row in rows_to_ask(self.scene, self.claims, labelled, _ASKED)]

    def carried(self, engine: LocalEngine, before: Table, after: Table, work: Work) -> Self:
        """What still holds after an action, until the table has been examined again."""
        if not before.frame.select(ROW).collect().equals(after.frame.select(ROW).collect()):
            return type(self)(FOUND.to_frame(), self.log_signs)
        found = self.found.filter(pl.col("column").is_in(after.columns))
        found = with_cells(after, found).filter(pl.col("value") == pl.col("cell")).drop("cell")
        # A postcode and a town accuse each other. Once one is mended, mending the other would only swap the fault.
        for witness in found["witness"].drop_nulls().unique():
            places, names = found.filter(witness=witness)["at"], witness.split(JOINT)
            if set(names) <= before.types.keys() & after.types.keys():
                old, new = (rows_at(each, places, names).to_struct() for each in (before, after))
                is_moot = pl.col("at").is_in(places.filter(old.ne_missing(new)).implode())
                found = found.filter(~(is_moot & pl.col("witness").eq_missing(witness)))
        return type(self)(_undecided(found, _standing(engine, after, work.decisions)), self.log_signs)


NOTHING = Detected(FOUND.to_frame())


def rows_at(table: Table, places: Sequence[int] | pl.Series, names: Sequence[str] | None = None) -> pl.DataFrame:
    """ROW and the cells as text."""
    places, names = pl.Series(places, dtype=pl.Int64), table.columns if names is None else names
    if not places.is_between(0, table.height - 1).all():
        raise InputError("The table has no such row any more. Look again.")
    rows = table.frame.select(ROW, *map(column, names)).collect(engine="in-memory")[places]
    return text_view(rows.lazy(), {name: table.types[name] for name in names}).collect()


def with_cells(table: Table, places: pl.DataFrame) -> pl.DataFrame:
    """Add the `cell` that each `at` and `column` has now."""
    parts = (
        own.with_columns(cell=cells_of(rows_at(table, own["at"], [name]), name).fill_null(""))
        for (name,), own in places.partition_by("column", as_dict=True).items()
    )
    return pl.concat([places.clear().with_columns(cell=pl.lit("")), *parts]).sort("at", maintain_order=True)


def rules_of(lines: Sequence[str], columns: Sequence[str] | None = None) -> list[Rule]:
    rules = parse("\n".join(lines), "The rule", columns)
    if any(isinstance(rule, FoundIn) for rule in rules):
        raise InputError("That rule needs another file, and the workbench opens none. Use pumice check.")
    return rules


def detections(engine: LocalEngine, table: Table, work: Work, starts_small: bool) -> Iterator[Detected]:
    """Each takes the place of the one before."""
    if not table.height:
        yield Detected(FOUND.to_frame())
        return
    decided, rules = _standing(engine, table, work.decisions), list(_fitting(work.rules, table))
    text = table.succeeded_by(text_view(table.frame, table.types).drop(ROW))
    if starts_small and table.height > 5 * _FIRST_ROWS:
        start = replace(text.with_frame(text.frame.head(_FIRST_ROWS)), height=_FIRST_ROWS)
        yield replace(_examined(engine, start, decided.filter(pl.col("at") < _FIRST_ROWS), rules), scene=None)
    yield _examined(engine, text, decided, rules)


def _fitting(lines: Sequence[str], table: Table) -> Iterator[Rule]:
    """A rule on a column that has gone says so where it is listed."""
    for line in lines:
        try:
            yield from rules_of([line], table.columns)
        except InputError:
            continue


def _placed(engine: LocalEngine, table: Table, decisions: pl.DataFrame) -> pl.DataFrame:
    """The last decision on each value of each cell that the table still has, with its `at` and the `cell` as it is."""
    own = decisions.filter(pl.col("column").is_in(table.columns)).unique(_DECISION, keep="last", maintain_order=True)
    if own.is_empty():
        return own.with_columns(at=pl.lit(0, pl.Int64), cell=pl.lit(""))
    named = engine.join(hashed_rows(engine, table), own, ["hash"])
    return with_cells(table, engine.join(table.frame.select(ROW, at=pl.int_range(pl.len())), named, [ROW]))


def _standing(engine: LocalEngine, table: Table, decisions: pl.DataFrame) -> pl.DataFrame:
    """The decisions whose cells are as the user left them, with their `at` and `truth`."""
    truth = pl.when("is_accepted").then("suggestion").otherwise("value")
    return _placed(engine, table, decisions).with_columns(truth=truth).filter(pl.col("cell") == pl.col("truth"))


def without_taken_back(engine: LocalEngine, table: Table, decisions: pl.DataFrame) -> pl.DataFrame:
    """A correction whose step has gone is forgotten, or `clean --previous` would make it again."""
    accepted = _placed(engine, table, decisions).filter("is_accepted")
    gone = accepted.filter((pl.col("cell") == pl.col("value")).all().over(_DECISION))
    return decisions.join(gone, _DECISION, "anti", maintain_order="left") if gone.height else decisions


def _undecided(found: pl.DataFrame, decided: pl.DataFrame) -> pl.DataFrame:
    return found.join(decided, ["at", "column"], "anti", maintain_order="left")


def _examined(engine: LocalEngine, text: Table, decided: pl.DataFrame, rules: Sequence[Rule]) -> Detected:
    labels = decided.filter("teaches").unique(["at", "column"], keep="last", maintain_order=True)
    labels = labels.with_columns((pl.col("at") + 1).alias(ROW))
    frame = text.frame
    # A correction teaches by what it replaced, so the detectors see those few cells as they were.
    for (name,), own in labels.filter("is_accepted").partition_by("column", as_dict=True).items():
        old = pl.col(ROW).replace_strict(own[ROW], own["value"].replace("", None), default=column(name))
        frame = frame.with_columns(old.alias(name))
    text = replace(text, frame=(frame := engine.settle(frame)), original=frame)
    scene = scene_of(engine, text, Lessons(labels.select(CELLS.names())), rules, (lambda _: text) if rules else None)
    claims = weighed_cells(scene)
    parts = (
        own.with_columns(pl.col("value").fill_null(""), at=pl.col(ROW) - 1, column=pl.lit(name)).select(FOUND.names())
        for name, own in claims.items()
    )
    found = pl.concat([FOUND.to_frame(), *parts], how="vertical_relaxed").sort("at", maintain_order=True)
    found = found.with_columns(
        pl.col("confidence", "suggestion_confidence").clip(0, 0.999).round(3),
        damage=pl.col("damage") & pl.col("suggestion").is_not_null() & (scene.profile.log_signs is None),
    )
    return Detected(_undecided(found, decided), scene.profile.log_signs, scene, claims)
