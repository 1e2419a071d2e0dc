"""Programs without conditions. The cheap kinds of piece are tried first, and bound the search for the dear ones."""

from collections.abc import Sequence
from dataclasses import dataclass

from pumice.synthesis.library import functions
from pumice.synthesis.operations import agreed
from pumice.synthesis.program import Node, Row
from pumice.synthesis.search import cuts, dates, loops, numbers
from pumice.synthesis.search.assembly import Spelling, spellings
from pumice.synthesis.search.meanings import results
from pumice.synthesis.search.pool import MARGIN, Piece, Pieces, Pool, Values, best_options
from pumice.synthesis.tokens import spans_of

_PARTS = 30  # of the inputs, to try functions on


@dataclass(frozen=True)
class Program:
    cost: float
    node: Node
    is_plain: bool = False


class _Search:
    def __init__(self, rows: Sequence[Row], outputs: Values, bound: float) -> None:
        self.pool, self.bound = Pool(rows, outputs), bound
        self.room = bound  # the most that a piece may cost
        self.found: list[Spelling] = []
        self.parts = Pieces()  # of the inputs
        self.derived: dict[str, Pieces] = {}  # by what the function gives

    def assemble(self) -> None:
        self.note(spellings(self.pool, self.pool, self.bound))

    def note(self, found: list[Spelling]) -> None:
        self.found += found
        self.bound = min([self.bound, *(each.cost + MARGIN for each in found)])
        with_inputs = (each for each in found if any(not isinstance(part[0], str) for part in each.parts))
        self.room = min([self.room, *(each.cost + MARGIN - each.constant_words for each in with_inputs)])

    @property
    def is_settled(self) -> bool:
        return bool(self.found) and min(self.found, key=lambda each: each.cost).is_plain

    def cut(self, sources: Sequence[Piece]) -> list[tuple[Pieces, cuts.Tokens]]:
        made = []
        for source in sources:
            parts = cuts.parts_of(source, tokens := cuts.tokens_for(self.pool, source))
            for part in parts:
                self.pool.offer(part)
            for optional in cuts.offer_optional_cuts(self.pool, source, tokens):
                parts.add(optional)
            made.append((parts, tokens))
        return made

    def call(self, sources: Sequence[Piece], slow: bool, inputs: Sequence[Piece] = ()) -> None:
        for source in sources:
            chosen = [f for f in functions() if f.slow == slow and source.cost + f.cost <= self.room]
            for function, piece in results(chosen, [source], inputs if source is sources[0] else ()):
                self.pool.offer(piece)
                if function.gives == "digest" or function.slow:
                    for size in range(6, 33) if function.gives == "digest" else [1]:
                        self.pool.offer(
                            piece.then(tuple(value[:size] for value in piece.values), 0.45, "head", str(size))
                        )
                self.derived.setdefault(function.gives, Pieces()).add(piece)

    def dig(self, plainest: Sequence[Piece], rewritten: Sequence[Piece]) -> None:
        """The slow functions, and then a second operation on what functions and replacements have made."""
        pool, numeric = self.pool, len(self.giving("number", _PARTS))
        self.call(pool.inputs, True, pool.inputs)
        self.assemble()
        further = [*self.giving("text to cut", 60), *rewritten[:12]]
        further = sorted(filter(self.is_promising, further), key=lambda piece: piece.cost)[:16]
        for parts, tokens in self.cut(further)[: 4 * (self.room > 4)]:
            cuts.offer_second_cuts(pool, parts, tokens, self.room)
        self.assemble()
        others = [
            *further[:8],
            *filter(self.is_promising, plainest[:12]),
            *self.giving("text", 40),
            *self.giving("number", 6),
        ]
        self.call([piece for piece in others if piece.cost + 0.5 <= self.room], False)
        self.rewrite([piece for piece in others if self.is_promising(piece)][:24], False)
        if len(self.giving("number", _PARTS)) > numeric:
            self.measure()
        self.assemble()

    def giving(self, kind: str, most: int) -> list[Piece]:
        return self.derived.get(kind, Pieces()).cheapest(most)

    def measure(self) -> None:
        """Numbers and dates."""
        plain = sorted([*self.parts.cheapest(150), *self.giving("date", 8)], key=lambda piece: piece.cost)
        moments = dates.date_sources([piece for piece in plain if piece.cost + 0.2 < self.room])
        counts = [
            source.then(tuple(str(len(spans_of(text, token))) for text in source.values), cost + 0.4, "count", token)
            for source in self.pool.inputs
            for token, cost in [("character", 0.2), *cuts.CLASSES, *cuts.literals(source.values)[:20]]
        ]
        amounts = Pieces([*self.parts, *self.giving("number", 30), *dates.spans_between(moments)])
        sources = numbers.number_sources(amounts) + Pieces(counts).cheapest(8)
        spans = [piece for piece in sources if piece.options[0][1][0] == "minus" and "seconds" in str(piece.options)]
        as_time = [f for f in functions() if f.head == ("from unix seconds",)]
        moments += dates.date_sources([piece for _, piece in results(as_time, spans[:4])])
        for count in counts:
            self.pool.keep(count)
        numbers.offer_numbers(self.pool, sources, self.room)
        self.assemble()
        for source in [*moments, *(m for each in moments[:2] for m in dates.moved_sources(each, self.pool.outputs))]:
            if fields := list(Pieces(dates.field_pieces(self.pool, source))):
                for each in spellings(self.pool, [*self.pool, *fields], self.bound - source.piece.cost):
                    self.note([dates.merged(each, source)])

    def rewrite(self, sources: Sequence[Piece], again: bool) -> list[Piece]:
        """Loops and replacements. Gives what the replacements made."""
        made = Pieces()
        for source in sources:
            if source.cost + 0.7 <= self.room:
                loops.offer_loops(self.pool, source, again and source.cost + 1.8 <= self.room)
                for piece in loops.replaced(self.pool, source):
                    self.pool.offer(piece)
                    made.add(piece)
        return [piece for piece in made.cheapest() if piece.values not in self.parts.by_values]

    def is_promising(self, piece: Piece) -> bool:
        """Whether a text is worth cutting: it has a bit of every output."""
        return piece.cost + 0.3 <= self.room and all(
            not output or any(output[at : at + 2] in text.casefold() for at in range(max(len(output) - 1, 1)))
            for text, output in zip(piece.values, self.pool.folded, strict=True)
        )


def straight_program(rows: Sequence[Row], outputs: Values, bound: float, thorough: bool = True) -> Program | None:
    search = _Search(rows, outputs, bound)
    pool = search.pool
    first_cuts = search.cut(pool.inputs)
    search.parts = Pieces(part for parts, _ in first_cuts for part in parts)
    search.call(pool.inputs, False, pool.inputs)
    search.assemble()
    plainest = search.parts.cheapest(_PARTS)[len(pool.inputs) :]
    search.call(plainest, False)
    search.assemble()
    search.measure()
    for parts, tokens in first_cuts:
        cuts.offer_second_cuts(pool, parts, tokens, min(search.room, 2.4 if search.is_settled else search.room))
    rewritten = search.rewrite(pool.inputs, True)
    for source in pool.inputs:
        loops.offer_substitutions(pool, source)
    search.assemble()
    if thorough and not search.is_settled:
        search.dig(plainest, rewritten)
    if not search.found:
        return None
    best = best_options((round(each.cost, 6), each.node) for each in search.found)
    return Program(best[0][0], agreed([node for _, node in best]), search.is_settled)
