"""The predicates on two rows, and for each combination that is true together, the number of pairs with it.

A pair's comparisons are first packed into a clue of two bits each, which is quick to make for a row against all the
others. Only the distinct clues are spelled out as predicates (Xiao, Tan, Wang and Ma, FastADC, 2022).
"""

from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.compiling import inlined, kernel
from pumice.rules.checking.scales import Scales
from pumice.rules.discovery.partitions import Small
from pumice.rules.predicates import Cell, Comparison, Operator, Side
from pumice.values.bits import Words
from pumice.values.codes import dense_codes

_SHARED = 0.3  # of their values, for two columns to be compared with each other
_LOWER, _EQUAL, _HIGHER, _NEITHER = range(4)
_TRUE_IN: dict[Operator, tuple[int, ...]] = {
    "=": (_EQUAL,),
    "!=": (_LOWER, _HIGHER, _NEITHER),
    "<": (_LOWER,),
    "<=": (_LOWER, _EQUAL),
    ">": (_HIGHER,),
    ">=": (_HIGHER, _EQUAL),
}
_MOST_CLUES = 2_000_000  # in words
_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Channel:
    """One comparison of two cells. Code 0 is in no order, and equals only itself if there is none."""

    cells: tuple[Cell, Cell]
    operators: tuple[Operator, ...]
    codes: tuple[Small, Small]

    @property
    def is_order(self) -> bool:
        return "<" in self.operators


def channels(columns: Mapping[str, pl.Series], scales: Scales, sides: tuple[Side, Side]) -> list[Channel]:
    """The comparisons of each column with itself, if the sides differ, and with the columns that share its values."""
    natural = {name: scales.natural(name) if scales.can_order(name) else "text" for name in columns}
    values = {name: scales.read(cells, name, natural[name]) for name, cells in columns.items()}
    found = []

    def add(ours: str, theirs: str, operators: tuple[Operator, ...], read: Mapping[str, pl.Series]) -> None:
        both = pl.concat([read[ours].to_frame(), read[theirs].to_frame()], how="vertical_relaxed").to_series()
        first, second = np.split(dense_codes(both, "<" in operators).astype(np.int32), 2)
        found.append(Channel((Cell(sides[0], ours), Cell(sides[1], theirs)), operators, (first, second)))

    for name, cells in columns.items() if sides[0] != sides[1] else ():
        text = scales.read(cells, name, "text")
        if natural[name] != "text" and values[name].n_unique() == text.n_unique() and not values[name].has_nulls():
            add(name, name, tuple(_TRUE_IN), values)
            continue
        add(name, name, ("=", "!="), {name: text})
        if natural[name] != "text":
            add(name, name, ("<", "<=", ">", ">="), values)
    counts = {name: cells.drop_nulls().cast(pl.String).value_counts() for name, cells in values.items()}
    for ours, theirs in combinations(columns, 2):
        if natural[ours] == natural[theirs] and _share(counts[ours], counts[theirs]) >= _SHARED:
            operators: tuple[Operator, ...] = ("=", "!=") if natural[ours] == "text" else tuple(_TRUE_IN)
            for pair in [(ours, theirs), (theirs, ours)][: 1 + (sides[0] != sides[1])]:
                add(*pair, operators, values)
    return found


def _share(ours: pl.DataFrame, theirs: pl.DataFrame) -> float:
    shared = ours.join(theirs, "value").select(pl.min_horizontal("count", "count_right").sum()).item()
    return float(shared / max(ours["count"].sum(), theirs["count"].sum(), 1))


def evidence(compared: list[Channel]) -> tuple[list[Comparison], NDArray[np.bool_], NDArray[np.int64]]:
    """The predicates, a line of their truths for each combination, and the pairs or the rows that have it."""
    left, right = (np.stack([channel.codes[side] for channel in compared]) for side in (0, 1))
    is_order = np.array([channel.is_order for channel in compared])
    if compared[0].cells[1].side == "a":
        states = np.where(is_order[:, None] & ((left == 0) | (right == 0)), _NEITHER, np.sign(left - right) + 1).T
        states = np.where(is_order, states, states == _EQUAL)
        weights = np.ones(len(states), np.int64)
    else:
        states, weights = _pair_states(left, right, is_order)
        at = {(channel.cells, channel.is_order): place for place, channel in enumerate(compared)}
        mirror = [at[(Cell("a", c.cells[1].column), Cell("b", c.cells[0].column)), c.is_order] for c in compared]
        turned = np.where(is_order & (states[:, mirror] % 2 == 0), 2 - states[:, mirror], states[:, mirror])
        states, weights = np.concatenate([states, turned]), np.concatenate([weights, weights])
    frame = pl.DataFrame(states.astype(np.uint8), orient="row").with_columns(weight=weights)
    frame = frame.group_by(pl.exclude("weight")).sum().sort("weight", *frame.columns[:-1], descending=True)
    states = frame.drop("weight").to_numpy()
    predicates, truths = [], []
    for place, channel in enumerate(compared):
        for operator in channel.operators:
            predicates.append(Comparison(channel.cells[0], operator, channel.cells[1]))
            truths.append(np.isin(states[:, place], _TRUE_IN[operator]))
    return predicates, np.stack(truths, axis=1), frame["weight"].to_numpy()


def _pair_states(left: Small, right: Small, is_order: NDArray[np.bool_]) -> tuple[NDArray[Any], NDArray[np.int64]]:
    """Each distinct clue of a row and a later row as a line of states, with its count."""
    ours, theirs = left.astype(np.int16), right.astype(np.int16)
    threads = pl.thread_pool_size()
    with ThreadPoolExecutor(threads) as pool:
        parts = list(pool.map(lambda turn: _count_clues(ours, theirs, is_order, turn, threads), range(threads)))
    table = np.concatenate(parts)
    table = table[table[:, -1] > 0]
    place = np.arange(len(left))
    states = table[:, place // 32] >> (2 * (place % 32)).astype(np.uint64) & np.uint64(3)
    return states.astype(np.int8), table[:, -1].astype(np.int64)


@inlined
def _mixed(mixed: np.uint64, word: np.uint64) -> np.uint64:
    return (mixed ^ word ^ (word >> np.uint64(31))) * _MIXER


@kernel
def _add_all(table: Words, clues: Words) -> int:
    new, one_word = 0, clues.shape[1] == 1
    for at in range(len(clues)):
        slot = (_mixed(np.uint64(0), clues[at, 0]) >> np.uint64(36)) & np.uint64(len(table) - 1)
        if one_word and table[slot, 0] == clues[at, 0] and table[slot, 1]:  # nearly always
            table[slot, 1] += np.uint64(1)
        else:
            new += _add(table, clues, at, np.uint64(1))
    return new


@kernel
def _add(table: Words, clues: Words, at: int, count: np.uint64) -> bool:
    """Count a clue in an open hash table. Gives whether it is new."""
    words, mixed = table.shape[1] - 1, np.uint64(0)
    for word in range(words):
        mixed = _mixed(mixed, clues[at, word])
    slot = np.int64(mixed >> np.uint64(36)) & (len(table) - 1)
    while table[slot, words]:
        for word in range(words):
            if table[slot, word] != clues[at, word]:
                break
        else:
            table[slot, words] += count
            return False
        slot = (slot + 1) & (len(table) - 1)
    for word in range(words):
        table[slot, word] = clues[at, word]
    table[slot, words] = count
    return True


@kernel
def _count_clues(
    left: NDArray[np.int16], right: NDArray[np.int16], is_order: NDArray[np.bool_], first: int, step: int
) -> Words:
    count, height = left.shape
    words = (count + 31) // 32
    lanes, clues = np.zeros((4 * words, height), np.uint16), np.zeros((height, words), np.uint64)
    table, distinct = np.zeros((1 << 16, words + 1), np.uint64), 0
    for row in range(first, height - 1, step):
        later = height - row - 1
        for channel in range(count):  # eight to a lane of 16 bits, so that the compiler takes many rows at once
            lane, theirs, ours = lanes[channel // 8], right[channel, row + 1 :], left[channel, row]
            unit, keep = np.uint16(1 << 2 * (channel % 8)), np.uint16(0xFFFF if channel % 8 else 0)
            zero, twice, neither = np.uint16(0), np.uint16(2 * unit), np.uint16(3 * unit)
            if not is_order[channel]:
                for at in range(later):
                    lane[at] = lane[at] & keep | (unit if theirs[at] == ours else zero)
                continue
            for at in range(later):
                state = twice if ours > theirs[at] else unit if ours == theirs[at] else zero
                lane[at] = lane[at] & keep | (neither if ours == 0 or theirs[at] == 0 else state)
        for word in range(words):
            a, b, c, d = lanes[4 * word], lanes[4 * word + 1], lanes[4 * word + 2], lanes[4 * word + 3]
            for at in range(later):
                low, high = np.uint64(a[at] | np.uint32(b[at]) << 16), np.uint64(c[at] | np.uint32(d[at]) << 16)
                clues[at, word] = low | high << np.uint64(32)
        if 2 * (distinct + later) > len(table):
            old, table = table, np.zeros((4 * len(table), words + 1), np.uint64)
            for slot in range(len(old)):
                if old[slot, words]:
                    _add(table, old, slot, old[slot, words])
        distinct += _add_all(table, clues[:later])
        if distinct * words > _MOST_CLUES:
            raise OverflowError
    return table
