"""Deduplicating one table: scored pairs, and the clusters that they make."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from pumice.matching.fellegi_sunter import Floats
from pumice.matching.records.columns import Column
from pumice.matching.records.kernels import Ints, average_linkage
from pumice.matching.records.scoring import Answers, Scorer, candidates, fitted, record_vectors
from pumice.values.codes import dense_codes

# A missed pair and a false one cost alike, and the model counts no evidence that goes through a third record.
THRESHOLD = 0.4
_BINDING = 1e9  # as an answer's chance, it outweighs any other pairs between two clusters


@dataclass(frozen=True)
class Duplicates:
    scorer: Scorer
    left: Ints  # of each pair that was scored, and not answered
    right: Ints
    chances: Floats
    clusters: Ints  # of each row: from 1, in the order of their first rows

    def doubtful(self, count: int) -> np.ndarray:
        """The pairs whose answers would teach most: the nearest to even odds, and no two about the same clusters."""
        pairs = pl.DataFrame(
            {"a": self.clusters[self.left], "b": self.clusters[self.right], "doubt": abs(self.chances - 0.5)}
        )
        ranked = pairs.with_row_index().sort("doubt", maintain_order=True).head(50 * count)
        distinct = ranked.filter(
            pl.struct(pl.min_horizontal("a", "b"), pl.max_horizontal("b", "a")).is_first_distinct()
        )
        return distinct["index"].head(count).to_numpy()


def find_duplicates(
    columns: Sequence[Column], answers: Answers, threshold: float, blocks: np.ndarray | None
) -> Duplicates:
    """Only rows with the same code in `blocks` are compared."""
    sides = [range(height := len(columns[0].text))]
    left, right = candidates(record_vectors(columns), sides)
    is_open = ~np.isin(left.astype(np.int64) * height + right, answers.left.astype(np.int64) * height + answers.right)
    is_open &= blocks is None or blocks[left] == blocks[right]
    scorer = fitted(columns, sides, left := left[is_open], right := right[is_open], answers)
    chances = (odds := scorer.odds(left, right)) / (1 + odds)
    bound = np.append(np.where(answers.is_match, _BINDING, -(_BINDING**2)), chances).astype(np.float32)
    order = np.argsort(-np.append(bound[: len(answers.left)] * np.inf, odds), kind="stable")
    ends = (np.append(given, found)[order] for given, found in ((answers.left, left), (answers.right, right)))
    named = average_linkage(height, next(ends), next(ends), bound[order], threshold)
    firsts = np.full(height, height)
    np.minimum.at(firsts, named, np.arange(height))
    return Duplicates(scorer, left, right, chances, dense_codes(pl.Series(firsts[named])).astype(np.int32))
