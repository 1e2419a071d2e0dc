"""Deduplicating one table: scored pairs, and the clusters that they make."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from pumice.engines.threads import each_in_threads
from pumice.matching.fellegi_sunter import Floats
from pumice.matching.records.candidates import Pairs, across, distinct_pairs, learned_keys, retrieved, sharing, without
from pumice.matching.records.columns import Column, coded
from pumice.matching.records.kernels import Ints
from pumice.matching.records.kinds import Kind
from pumice.matching.records.linkage import average_linkage
from pumice.matching.records.overlaps import find_swaps
from pumice.matching.records.scoring import Answers, Scorer, chance_of
from pumice.matching.records.siblings import without_siblings
from pumice.matching.records.training import fitted
from pumice.matching.records.whole import record_vectors
from pumice.model.table import cells_of
from pumice.values.codes import dense_codes, joint_codes

# Below a half, since the model counts no evidence that goes through a third record.
THRESHOLD = 0.3
_WORTH_A_LOOK = -3  # bits
_NO_ROWS = np.zeros(0, np.int32)
_RARE = 3  # records with a value
_HEAD = 1000  # rows that tell a log
_BINDING = 1e9  # as an answer's chance, it outweighs any other pairs between two clusters


@dataclass(frozen=True)
class Duplicates:
    left: Ints  # the rows of each pair that was scored, and not answered
    right: Ints
    bits: Floats
    clusters: Ints  # of each row: from 1, in the order of their first rows


class Deduper:
    """Equal rows are one record here, so that they crowd no one's nearest. It can be asked again with more answers."""

    def __init__(
        self,
        text: pl.DataFrame,
        kinds: Mapping[str, Kind],
        blocks: list[str],
        apart: Ints = _NO_ROWS,
        known: Ints = _NO_ROWS,
    ) -> None:
        """Rows in `apart` stay records of their own. `known` has the saved clusters of the first rows."""
        self.known, self._head = known, text.head(_HEAD)
        made = each_in_threads(lambda name: coded(cells_of(text, name), kinds[name]), list(kinds))
        blocked = joint_codes([coded(cells_of(text, name), "text")[1] + np.int64(1) for name in blocks], text.height)
        keys = pl.DataFrame({str(at): each for at, each in enumerate([*(codes for _, codes in made), blocked])})
        firsts = keys.with_row_index().select(pl.first("index").over(keys.columns)).to_series().to_numpy().copy()
        firsts[apart], firsts[: len(self.known)] = apart, np.arange(len(self.known))
        self.rows = np.flatnonzero(firsts == np.arange(text.height)).astype(np.int32)
        self.places, self.blocks = np.searchsorted(self.rows, firsts).astype(np.int32), blocked[self.rows]
        self.columns = [
            Column(*named, values, codes[self.rows]) for named, (values, codes) in zip(kinds.items(), made, strict=True)
        ]
        self.vectors = record_vectors(self.columns)

    @cached_property
    def _retrieved(self) -> Pairs:
        count = len(self.rows)
        return retrieved(self.vectors.within(self.blocks), [(range(len(self.known), count), range(count))])

    def fit(self, answers: Answers) -> Scorer:
        find_swaps(self.columns, *self._retrieved)
        said = self.placed(answers)
        pairs = without(self._retrieved, said[:2])
        scorer = fitted(self.columns, self.vectors, [range(len(self.rows))], pairs, said)
        return without_siblings(scorer, self.columns, pairs, said, self._head)

    def placed(self, answers: Answers) -> Answers:
        return Answers(self.places[answers.left], self.places[answers.right], answers.is_match)

    def cluster(self, scorer: Scorer, answers: Answers, threshold: float) -> Duplicates:
        keys = learned_keys(self.columns, scorer.model) if scorer.by_rarity else []
        said = self.placed(answers)
        left, right = self._open(distinct_pairs(self._retrieved, *map(sharing, keys)), said)
        bits = scorer.bits(left, right)
        # Few of the pairs between two large clusters were proposed, and those the likeliest. More are needed to judge.
        cores, is_likely = self._linked(left, right, bits, said, threshold, True), bits > _WORTH_A_LOOK
        more = self._open(without(across(cores, left[is_likely], right[is_likely]), (left, right)), said)
        left, right, bits = np.append(left, more[0]), np.append(right, more[1]), np.append(bits, scorer.bits(*more))
        named = self._linked(left, right, bits, said, threshold, False)
        return Duplicates(self.rows[left], self.rows[right], bits, self._numbered(named))

    def _open(self, pairs: Pairs, said: Answers) -> Pairs:
        left, right = without(pairs, said[:2])
        is_open = (self.blocks[left] == self.blocks[right]) & (right >= len(self.known))
        return left[is_open], right[is_open]

    def _linked(self, left: Ints, right: Ints, bits: Floats, said: Answers, threshold: float, wary: bool) -> Ints:
        chances = np.append(np.where(said.is_match, _BINDING, -(_BINDING**2)), chance_of(bits)).astype(np.float32)
        ranks = np.append(np.where(said.is_match, np.inf, -np.inf), bits)
        likely = np.flatnonzero(chances >= threshold)  # the order of the rest does not matter
        order = np.append(likely[np.argsort(-ranks[likely], kind="stable")], np.flatnonzero(chances < threshold))
        ends = (np.append(given, found)[order] for given, found in ((said.left, left), (said.right, right)))
        return average_linkage(len(self.rows), next(ends), next(ends), chances[order], threshold, self.known, wary)

    def _says_enough(self) -> np.ndarray:
        """For each record, whether an equal row is a copy. In a survey, or with most cells empty, it is chance."""
        bits, has_rare = np.zeros(len(self.rows)), np.zeros(len(self.rows), np.bool_)
        for each in self.columns:
            counts = np.append(each.counts, len(self.rows))[each.codes]
            bits += np.log2(len(self.rows) / counts)
            has_rare |= (counts <= _RARE) & (each.codes >= 0)
        return np.asarray(has_rare | (bits >= np.log2(len(self.places))))

    def _numbered(self, named: Ints) -> Ints:
        """Known clusters keep their numbers, and new ones follow them."""
        height = len(self.places)
        is_copy = self._says_enough()[self.places] | (self.rows[self.places] == np.arange(height))
        labels = np.where(is_copy, named[self.places], height + np.arange(height))
        firsts = np.full(2 * height, height)
        np.minimum.at(firsts, labels, np.arange(height))
        is_new = (firsts := firsts[labels]) >= len(self.known)
        clusters = np.append(self.known, 0)[np.minimum(firsts, len(self.known))]
        clusters[is_new] = self.known.max(initial=0) + dense_codes(pl.Series(firsts[is_new]))
        return np.asarray(clusters, np.int32)
