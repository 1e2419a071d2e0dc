"""A plan's trial in parts that know nothing of each other, as on a cluster. Their tallies merge into one verdict."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import polars as pl

from pumice.model.table import cells_of
from pumice.redundancy.planning import MOST_ENTRIES, Plan, Trial, Wishes
from pumice.redundancy.removals import LOOKUP

_NO_PAIRS = LOOKUP.to_frame().with_columns(count=pl.lit(0, pl.Int64))


@dataclass(frozen=True)
class Tally:
    height: int
    witnesses: pl.DataFrame  # rows that refute what any of the rows refutes
    exceptions: dict[str, int]  # of formulas other than lookups
    pairs: dict[str, pl.DataFrame]  # for each lookup that is small enough, each `key` and `value` with its `count`

    @classmethod
    def of(cls, plan: Plan, wishes: Wishes, blocks: Iterable[pl.DataFrame]) -> Self:
        """`blocks` are text."""
        trial = Trial(plan, pl.DataFrame(schema=dict.fromkeys(plan.columns, pl.String)), wishes)
        lookups = [name for name, each in trial.formulas.items() if each.removal.formula == "lookup"]
        height, exceptions = 0, {name: 0 for name in trial.formulas if name not in lookups}
        pairs = dict.fromkeys(lookups, _NO_PAIRS)
        for block in blocks:
            height, rows = height + block.height, trial.refuted_by(block)[0]
            for name in exceptions:
                exceptions[name] += trial.formulas[name].exceptions(rows).count()
            for name in lookups:
                seen = trial.formulas[name].keys(rows).with_columns(cells_of(rows, name), count=pl.lit(1, pl.Int64))
                pairs[name] = _added_up([pairs[name], seen])
        return cls(height, trial.sample, exceptions, _small(pairs))

    @classmethod
    def merged(cls, plan: Plan, wishes: Wishes, parts: list[Self]) -> Self:
        witnesses = cls.of(plan, wishes, [pl.concat((each.witnesses for each in parts), how="diagonal")]).witnesses
        exceptions = {name: sum(each.exceptions[name] for each in parts) for name in parts[0].exceptions}
        names = [name for name in parts[0].pairs if all(name in each.pairs for each in parts)]
        pairs = _small({name: _added_up([each.pairs[name] for each in parts]) for name in names})
        return cls(sum(each.height for each in parts), witnesses, exceptions, pairs)

    def agreed(self) -> dict[str, pl.DataFrame]:
        """For each lookup, the entries of the keys with several values, which a part by itself might choose amiss."""
        return {
            name: _entries(own.filter(pl.col("key").is_duplicated())).drop("count") for name, own in self.pairs.items()
        }

    def tell(self, trial: Trial) -> None:
        """Leave a new trial as if it had seen the rows itself. A key's entry is its commonest value."""
        trial.refuted_by(self.witnesses)
        formulas = trial.formulas
        trial.height, trial.exceptions = self.height, trial.exceptions | self.exceptions
        for name, pairs in self.pairs.items():
            entries = _entries(pairs)
            formulas[name].entries = entries.drop("count")
            trial.exceptions[name] = self.height - int(entries["count"].sum())
        trial.formulas = {
            name: each for name, each in formulas.items() if name in self.pairs or name in self.exceptions
        }
        trial.holds &= all(
            each.removal.exceptions or not trial.exceptions[name] for name, each in trial.formulas.items()
        )


def _entries(pairs: pl.DataFrame) -> pl.DataFrame:
    return pairs.sort("count", descending=True, maintain_order=True).unique("key", keep="first", maintain_order=True)


def _added_up(pairs: list[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(pairs).group_by("key", "value", maintain_order=True).sum()


def _small(pairs: dict[str, pl.DataFrame]) -> dict[str, pl.DataFrame]:
    return {name: own for name, own in pairs.items() if own["key"].n_unique() <= MOST_ENTRIES}
