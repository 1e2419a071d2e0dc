"""Pieces: what a program gives for each example, with the cheapest programs that give it.

A cost is how unlikely a person is to mean a program, on a scale where copying a whole input costs 1.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from pumice.synthesis.operations import BLANKS
from pumice.synthesis.program import OPERATIONS, Node, Row, input_at

MARGIN = 0.1  # programs this close in cost are equally good
EPSILON = 1e-9  # costs are sums of decimals, so one exactly at the margin may come out a hair over it
_RIVALS = 4  # programs kept for one piece; each is run on every row
WORD = re.compile(r"[^\W\d_]+|[0-9]+")
_CASES = {"upper": 0.3, "lower": 0.3, "title": 0.35, "sentence": 0.5}
type Values = tuple[str, ...]
type Option = tuple[float, Node]


@dataclass(frozen=True, slots=True)
class Piece:
    values: Values
    options: Sequence[Option]  # cheapest first

    @property
    def cost(self) -> float:
        return self.options[0][0]

    def then(self, values: Values, cost: float, name: str, *constants: Node) -> Piece:
        """The piece that one more operation makes of this one."""
        return Piece(values, [(own + cost, (name, node, *constants)) for own, node in self.options])


def best_options(options: Iterable[Option]) -> list[Option]:
    ranked = sorted(dict.fromkeys(options), key=lambda option: option[0])
    return [option for option in ranked[:_RIVALS] if option[0] <= ranked[0][0] + MARGIN + EPSILON]


class Pieces:
    """Programs that the examples cannot tell apart are kept as one piece."""

    def __init__(self, pieces: Iterable[Piece] = ()) -> None:
        self.by_values: dict[Values, Piece] = {}
        for piece in pieces:
            self.add(piece)

    def add(self, piece: Piece) -> None:
        known = self.by_values.get(piece.values)
        if known is None or piece.cost < known.cost - MARGIN:
            self.by_values[piece.values] = piece
        elif piece.cost <= known.cost + MARGIN + EPSILON:
            self.by_values[piece.values] = Piece(piece.values, best_options([*known.options, *piece.options]))

    def is_beaten(self, values: Values, cost: float) -> bool:
        return values in self.by_values and self.by_values[values].cost + MARGIN + EPSILON < cost

    def cheapest(self, most: int | None = None) -> list[Piece]:
        return sorted(self.by_values.values(), key=lambda piece: piece.cost)[:most]

    def __iter__(self) -> Iterator[Piece]:
        return iter(list(self.by_values.values()))


class Pool(Pieces):
    """The pieces that are part of every example's output."""

    def __init__(self, rows: Sequence[Row], outputs: Values) -> None:
        super().__init__()
        self.rows, self.outputs = rows, outputs
        self.folded = tuple(output.casefold() for output in outputs)
        self.shared_words = set.intersection(*(set(WORD.findall(" ".join(row))) for row in rows))
        self.inputs = [Piece(cells, [(1.0, input_at(at))]) for at, cells in enumerate(zip(*rows, strict=True))]

    def may_use(self, values: Iterable[str]) -> bool:
        """Whether the values are in the outputs but for case and padding."""
        return all(value.strip(BLANKS).casefold() in output for value, output in zip(values, self.folded, strict=True))

    def offer(self, piece: Piece) -> None:
        """Keep a piece if the outputs have it, as it is or trimmed, padded or in another case."""
        if not any(piece.values) or not self.may_use(piece.values):
            return
        for base in piece, *_changed(piece, "trim", 0.15):
            cased = (each for name, cost in _CASES.items() for each in _changed(base, name, cost))
            for styled in base, *cased:
                if self.keep(styled):
                    for padded in self._padded(styled):
                        self.keep(padded)

    def keep(self, piece: Piece) -> bool:
        # Among so many programs, a dear one gives a character or two by chance.
        explains = piece.cost <= 1.6 + 0.3 * max(sum(map(len, piece.values)), 3)
        if fits := explains and any(piece.values) and all(map(str.__contains__, self.outputs, piece.values)):
            self.add(piece)
        return fits

    def _padded(self, piece: Piece) -> Iterator[Piece]:
        lengths = list(map(len, piece.values))
        if min(lengths) == max(lengths) and len(lengths) > 1 and not piece.values[0].isdigit():
            return
        shortest, output = piece.values[at := lengths.index(min(lengths))], self.outputs[at]
        for filler in "0 *._-X#" if shortest else "":
            for name, grown in ("pad start", filler + shortest), ("pad end", shortest + filler):
                while grown in output:
                    pad, width = OPERATIONS[name].one, str(len(grown))
                    assert pad is not None
                    cost = 0.3 if name == "pad start" and filler == "0" else 0.7
                    yield piece.then(tuple(str(pad(v, width, filler)) for v in piece.values), cost, name, width, filler)
                    grown = filler + grown if name == "pad start" else grown + filler


def _changed(piece: Piece, name: str, cost: float) -> Iterator[Piece]:
    values: Values = tuple(map(OPERATIONS[name].one, piece.values))  # type: ignore[arg-type]
    if values != piece.values:
        yield piece.then(values, cost, name)
