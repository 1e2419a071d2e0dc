"""The cheapest way to spell all the outputs at once from pieces and constants: a shortest path (Dijkstra).

A state is how far each output has been spelled, as in the intersection of FlashFill's graphs.
"""

import heapq
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from pumice.synthesis.operations import agreed
from pumice.synthesis.program import Node
from pumice.synthesis.search.pool import EPSILON, MARGIN, WORD, Piece, Pool

type State = tuple[int, ...]
type Edge = tuple[State, float, list[Node]]
_PATHS = 4  # equally good spellings that are kept
_STATES = 1000  # for each output; long runs of one character would make very many
_PLAIN_PIECE, _PLAIN_WHOLE = 1.9, 7  # about an input with one easy cut, and a few of those
_BREAK = 0.45  # for a joint inside a word or a number
_GAP = 0.4  # for a piece that is empty in some examples
_COPIED = 1.2  # for a constant word that every input has


@dataclass(frozen=True)
class Spelling:
    cost: float
    parts: list[list[Node]]  # the rivals for each piece
    prices: list[float]  # of each piece

    @property
    def constant_words(self) -> float:
        """The cost of the words that no input gives, which any other spelling must pay too."""
        priced = zip(self.parts, self.prices, strict=True)
        return sum(price for (node, *_), price in priced if isinstance(node, str) and any(map(str.isalpha, node)))

    @property
    def is_plain(self) -> bool:
        """Whether it is so natural that no dearer search is worth the time."""
        prices = [price for (node, *_), price in zip(self.parts, self.prices, strict=True) if not isinstance(node, str)]
        return 0 < sum(prices) <= _PLAIN_WHOLE and max(prices) <= _PLAIN_PIECE

    @property
    def node(self) -> Node:
        pieces = [agreed(rivals) for rivals in self.parts]
        return ("join", *pieces) if len(pieces) > 1 else pieces[0] if pieces else ""


def spellings(pool: Pool, pieces: Iterable[Piece], bound: float) -> list[Spelling]:
    """The cheapest and those that are as good, if they cost no more than `bound`."""
    outputs, by_start = pool.outputs, defaultdict(list)
    for piece in pieces:
        by_start[piece.values[0][:1]].append(piece)
    start, goal = (0,) * len(outputs), tuple(map(len, outputs))
    costs, queue, arrivals = {start: 0.0}, [(0.0, start)], defaultdict(list)
    while queue and len(costs) < _STATES * len(outputs):
        cost, state = heapq.heappop(queue)
        if cost > min(bound, costs.get(goal, bound)) + MARGIN:
            break
        if cost > costs[state]:
            continue
        for reached, own, rivals in _edges(pool, by_start, state):
            if cost + own <= (known := costs.get(reached, bound)) + MARGIN + EPSILON:
                arrivals[reached].append((state, own, rivals))
                if cost + own < known or reached not in costs:
                    costs[reached] = cost + own
                    heapq.heappush(queue, (cost + own, reached))
    if goal not in costs:
        return []
    found: list[Spelling] = []
    partial: list[tuple[float, int, State, list[float], list[list[Node]]]] = [(costs[goal], 0, goal, [], [])]
    pushed = 0
    while partial and len(found) < _PATHS:
        total, _, state, behind, parts = heapq.heappop(partial)
        if state == start:
            found.append(Spelling(total, parts, behind))
        for before, own, rivals in arrivals[state]:
            if (total := costs[before] + own + sum(behind)) <= costs[goal] + MARGIN + EPSILON:
                pushed -= 1  # among equals, finish a path before starting another
                heapq.heappush(partial, (round(total, 6), pushed, before, [own, *behind], [rivals, *parts]))
    return found


def _edges(pool: Pool, by_start: dict[str, list[Piece]], state: State) -> Iterator[Edge]:
    outputs = pool.outputs
    entry = _BREAK * all(_is_inside(output, at) for output, at in zip(outputs, state, strict=True))
    first = outputs[0][state[0] : state[0] + 1]
    for piece in by_start[first] + by_start[""] * bool(first):
        if all(map(str.startswith, outputs, piece.values, state)):
            reached = tuple(at + len(value) for at, value in zip(state, piece.values, strict=True))
            yield reached, piece.cost + entry + _GAP * ("" in piece.values), [node for _, node in piece.options]
    shared = os.path.commonprefix([output[at:] for output, at in zip(outputs, state, strict=True)])  # noqa: RUF071
    for size in range(1, len(shared) + 1):
        yield tuple(at + size for at in state), entry + _constant_cost(pool, shared[:size]), [shared[:size]]


def _is_inside(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1] if at else ""
    return len(pair) == 2 and (pair.isdigit() or (pair.isalpha() and not pair.istitle() and pair[1].islower()))


def _constant_cost(pool: Pool, text: str) -> float:
    words = WORD.findall(text)
    copied = sum(word in pool.shared_words for word in words)
    each = 0.15 if len(pool.outputs) > 1 else 0.45  # one example is no sign that a word is constant
    return 0.25 + 0.02 * len(text) + each * sum(map(len, words)) + _COPIED * copied
