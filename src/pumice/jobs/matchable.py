"""What `dedupe` and `link` share: their outputs, and the pairs that they scored as the user sees them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl

from pumice.jobs.outputs import Destination, check_files
from pumice.matching.fellegi_sunter import UNKNOWN, Floats
from pumice.matching.records.kernels import Ints
from pumice.matching.records.scoring import Scorer
from pumice.model.errors import InputError
from pumice.model.source import Source
from pumice.model.table import ROW, Table, cells_of

_EXPLANATION = {**dict.fromkeys(["column", "left", "right", "level"], pl.String()), "bits": pl.Float64()}


def check_outputs(
    tables: Sequence[Destination | None], others: Sequence[Destination | None], source: Source, *read: Path | None
) -> None:
    for each in filter(None, tables):
        each.check_afresh()
    check_files([*tables, *others], *source.paths, *read)


def as_table(rows: pl.DataFrame, like: Table) -> Table:
    frame = rows.lazy().select(pl.int_range(1, pl.len() + 1).alias(ROW), pl.all())
    return replace(like, frame=frame, height=rows.height, reshaped=True)


@dataclass(frozen=True)
class Records:
    """All the rows that are compared, end to end: a saved model's and then a table's, or two tables'."""

    text: pl.DataFrame
    sides: tuple[range, range]  # the rows that the user's left and right row numbers count

    def numbers(self, left: Ints, right: Ints) -> tuple[Ints, Ints]:
        """Below 1 for a saved model's rows."""
        return left - self.sides[0].start + 1, right - self.sides[1].start + 1

    def check_pair(self, rows: Sequence[int]) -> None:
        if rows and not (len(rows) == 2 and all(0 < n <= len(s) for n, s in zip(rows, self.sides, strict=True))):
            limits = " and ".join(f"{len(side):,}" for side in dict.fromkeys(self.sides))
            raise InputError(f"--explain takes two row numbers up to {limits}, such as 1,2.")


@dataclass(frozen=True)
class Scored:
    records: Records
    scorer: Scorer
    places: Ints  # of each row, among the records that the scorer compares
    left: Ints
    right: Ints
    chances: Floats
    topics: Ints  # of each row. An answer about two topics tells about their other pairs too.

    def doubtful(self, count: int) -> np.ndarray:
        """The pairs whose answers would teach most: the nearest to even odds, and no two about the same topics."""
        own = np.flatnonzero(self.left >= self.records.sides[0].start)
        nearest = own[np.argsort(abs(self.chances[own] - 0.5), kind="stable")[: 50 * count]]
        topics = np.sort([self.topics[self.left[nearest]], self.topics[self.right[nearest]]], axis=0)
        return np.asarray(nearest[np.sort(np.unique(topics, axis=1, return_index=True)[1])][:count])

    def explain(self, one: int, other: int) -> pl.DataFrame:
        """For two row numbers, each comparison's `level`, and the `bits` that it speaks for a match or against."""
        self.records.check_pair((one, other))
        rows, text = [side[n - 1] for side, n in zip(self.records.sides, (one, other), strict=True)], self.records.text
        lines = []
        for name, bits, labels, levels in self.scorer.terms(self.places[rows[:1]], self.places[rows[1:]]):
            level = "" if levels is None else "empty" if levels[0] == UNKNOWN else labels[levels[0]]
            cells = cells_of(text, name).gather(rows) if name in text.columns else (None, None)
            lines.append((name, *cells, level, float(bits[0])))
        named = {line[0] for line in lines}
        rest = [(name, *cells_of(text, name).gather(rows), "", None) for name in text.columns if name not in named]
        return pl.DataFrame([*rest, *lines], _EXPLANATION, orient="row")
