"""Deciding what to remove. A plan is made on the first rows, and mended wherever later ones refute it."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import polars as pl

from pumice.model.table import cells_of, column, unused
from pumice.redundancy.deep import FEW, REPEATS, Deep
from pumice.redundancy.graph import Graph
from pumice.redundancy.removals import DEEP, KINDS, Formula, Kind, Removal
from pumice.redundancy.spellings import Spelling, spelling_of
from pumice.redundancy.superficial import Superficial, first_true, refuting_rows

_TOO_MANY = 2.5 * FEW  # exceptions in the whole table
MOST_ENTRIES = 2_000_000  # of a lookup, which is held in memory


@dataclass(frozen=True)
class Wishes:
    kinds: Sequence[Kind] = KINDS
    is_chosen: Callable[[str], bool] = lambda _: False  # to leave the table, though not redundant
    protected: Collection[str] = ()
    grouping: Callable[[Sequence[str]], Graph] = Graph.by_delimiter
    earlier: Sequence[Removal] | None = None  # a recipe's: nothing else is removed
    typed: bool = False  # whether the output has types


@dataclass(frozen=True)
class Plan:
    columns: tuple[str, ...]
    removals: tuple[Removal, ...]  # in order: each one's inputs are still there
    spellings: dict[str, Spelling] = field(default_factory=dict)  # of the columns that are stored with a type

    @property
    def kept(self) -> list[str]:
        """The columns of the slimmed table."""
        return self.after(len(self.removals))

    def after(self, count: int) -> list[str]:
        """The columns after so many removals. A column of exceptions takes its column's place."""
        stand_ins = {each.column: each.exceptions for each in self.removals[:count]}
        return [shown for name in self.columns if (shown := stand_ins.get(name, name)) is not None]

    def with_removals(self, removals: Sequence[Removal]) -> Self:
        return replace(self, removals=tuple(removals))


def decide(rows: pl.DataFrame, wishes: Wishes, deep: Sequence[Removal] | None = None) -> Plan:
    """The plan for some rows of text. Given `deep` removals, it looks for no others."""
    deep = wishes.earlier if deep is None else deep
    allowed = None if wishes.earlier is None else {each.column for each in wishes.earlier}
    removals = [
        Removal(column=name, kind="chosen", formula="stored") for name in rows.columns if wishes.is_chosen(name)
    ]
    left = [name for name in rows.columns if not wishes.is_chosen(name)]
    superficial, spellings = Superficial(rows, wishes.grouping(rows.columns)), dict[str, Spelling | None]()

    def spelled() -> dict[str, Spelling]:
        spellings.update({name: spelling_of(cells_of(rows, name)) for name in left if name not in spellings})
        return {name: found for name in left if (found := spellings[name])}

    search = None
    for kind in wishes.kinds:
        if kind not in DEEP:
            found = [each for each in superficial.of(kind, left) if allowed is None or each.column in allowed]
        elif deep is not None:
            found = [each for each in deep if each.kind == kind and {each.column, *each.inputs} <= set(left)]
        else:
            search = search or Deep(rows, spelled())
            found = list(search.of(kind, left, wishes.protected))
        found = [each for each in found if each.column not in wishes.protected]
        found = found[1:] if len(found) == len(left) else found  # without a column, there would be no rows
        removals += found
        gone = {each.column for each in found}
        left = [name for name in left if name not in gone]
    stored = {name: each for name, each in spelled().items() if each.type != "hex"} if wishes.typed else {}
    return Plan(tuple(rows.columns), tuple(removals), stored)


class Trial:
    """One pass of a plan over all the rows. If they refute it, `mended` is the plan for the next pass."""

    def __init__(self, plan: Plan, sample: pl.DataFrame, wishes: Wishes) -> None:
        self.plan, self.sample, self.wishes = plan, sample, wishes
        self.holds, self.height = True, 0
        self.formulas = {each.column: Formula(each) for each in plan.removals if each.is_deep}
        self.exceptions = dict.fromkeys(self.formulas, 0)

    def slimmed(self, cells: pl.DataFrame) -> pl.DataFrame | None:
        """A block of text as it is to be stored. None once the plan has failed."""
        self.height += cells.height
        rows, typed = self.refuted_by(cells)
        for name, formula in self.formulas.items():
            odd = formula.exceptions(rows)
            self.exceptions[name] += odd.count()
            if shown := formula.removal.exceptions:
                typed[shown] = odd
            self.holds &= bool(shown) or not odd.count()
        self.formulas = {name: each for name, each in self.formulas.items() if each.entries.height <= MOST_ENTRIES}
        if not self.holds:
            return None
        return pl.DataFrame({name: typed[name] if name in typed else rows[name] for name in self.plan.kept})

    def refuted_by(self, cells: pl.DataFrame) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
        """Mend the plan until no row refutes it. Gives the rows with all its columns, and those that have types."""
        if not set(cells.columns) <= set(self.plan.columns):
            self._mend(cells.head(1))
        rows = widened(cells, self.plan.columns)
        while places := refuting_rows(self.plan.removals, rows):
            self._mend(rows[places])
        typed, places = self._typed(rows)
        while places:
            self._mend(rows[places])
            typed, places = self._typed(rows)
        return rows, typed

    def _typed(self, rows: pl.DataFrame) -> tuple[dict[str, pl.Series], list[int]]:
        """The columns that have a spelling with their types, and rows whose text that would not give back."""
        if not (spellings := self.plan.spellings):
            return {}, []
        typed = rows.select(each.read(column(name)).alias(name) for name, each in spellings.items())
        misfits = [each.write(column(name)).ne_missing(pl.lit(rows[name])) for name, each in spellings.items()]
        return typed.to_dict(), first_true(typed, misfits)

    def _mend(self, witnesses: pl.DataFrame) -> None:
        self.holds, self.sample = False, pl.concat([self.sample, witnesses], how="diagonal")
        self.plan = decide(self.sample, self.wishes, self.plan.removals)

    def _still_pays(self, name: str) -> bool:
        repeats = name in self.formulas and self.formulas[name].entries.height * REPEATS <= self.height
        return repeats and self.exceptions[name] <= _TOO_MANY * self.height

    def mended(self) -> Plan:
        removals, taken = [], set(self.plan.columns)
        for each in self.plan.removals:
            if not each.is_deep:
                removals.append(each)
            elif self._still_pays(each.column):
                count, name = self.exceptions[each.column], unused(f"{each.column}_exceptions", taken)
                removals.append(each.model_copy(update={"exceptions": name if count else None}))
                taken.add(name)
        if len(removals) < len(self.plan.removals):  # what comes back may have a twin, or a type
            return decide(self.sample, self.wishes, removals)
        return self.plan.with_removals(removals)


def widened(cells: pl.DataFrame, names: Sequence[str]) -> pl.DataFrame:
    if cells.columns == list(names):
        return cells
    nothing, own = pl.Series(dtype=pl.String).clear(cells.height), cells.to_dict()
    return pl.DataFrame({name: own.get(name, nothing) for name in names})


def tried(sample: pl.DataFrame, wishes: Wishes, attempt: Callable[[Trial], None]) -> Trial:
    """Make passes over all the rows until the plan holds in one. A mended plan seldom fails again."""
    (trial := Trial(decide(sample, wishes), sample, wishes)).slimmed(sample)  # for the columns of exceptions
    plan = trial.mended()
    while True:
        attempt(trial := Trial(plan, trial.sample, wishes))
        if (mended := trial.mended()) == plan and trial.holds:
            return trial
        plan = mended


def rebuilt(plan: Plan, formulas: dict[str, Formula], stored: pl.DataFrame, down_to: int = 0) -> pl.DataFrame:
    """The stored rows as text, with the removed columns given back, but for the first `down_to`."""
    texts = (each.write(column(name)).alias(name) for name, each in plan.spellings.items())
    rows, waiting = stored.with_columns(texts), list[Removal]()
    for removal in [*reversed(plan.removals[down_to:]), None]:
        is_simple = removal is not None and removal.formula in ("constant", "copy")
        if waiting and not (removal and is_simple and removal.kind == waiting[0].kind):  # a kind at a time
            rows, waiting = rows.with_columns(each.expression.alias(each.column) for each in waiting), []
        if removal and is_simple:
            waiting.append(removal)
        elif removal and removal.is_deep:
            rows = rows.with_columns(formulas[removal.column].rebuilt(rows).alias(removal.column))
    return rows
