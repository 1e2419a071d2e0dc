"""Programs with branches, for examples that no one program explains.

Each test splits the examples, and each side gets a straight program or another split, as in a decision tree.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import combinations, pairwise

from pumice.synthesis.library import functions
from pumice.synthesis.operations import FALSE, TRUE, agreed, truth
from pumice.synthesis.program import ITEM, Node, Row, value_of
from pumice.synthesis.search.cuts import DOMAINS, literals, parts_of
from pumice.synthesis.search.meanings import results
from pumice.synthesis.search.numbers import numbers_in
from pumice.synthesis.search.pool import MARGIN, Piece, Pieces, Pool, Values, best_options
from pumice.synthesis.search.straight import Program, straight_program

_BRANCH = 1.3  # the cost of asking a question
_CHEAPEST_BRANCHING = 3.2  # under this bound, no branches are looked for
_DEAREST = 40.0  # so that long outputs do not leave the search unbounded
_MOST_BRANCHES = 5
_LONE_BRANCH = 3.0  # one example can vouch only for a plain program
_SEARCHES = 24  # for branches, in all
_CONSTANT = 0.5  # a branch that is one word, such as yes
_STRAY_LABEL = 1.3  # the same, when the row happens to have that word


def _tests(pool: Pool) -> Iterator[Piece]:
    """Conditions on the inputs, with whether each holds for each example."""
    for source in pool.inputs:
        words = dict.fromkeys(word for text in source.values for word in re.findall(r"[^\W_]+|\S", text)[:40])
        rare = [("=" + word, 0.9 if word.isalnum() else 0.3) for word in words]
        starts = [("=" + text[:size], 0.9 - 0.05 * size) for text in source.values for size in (1, 2, 3) if text]
        for token, cost in dict(rare + starts + DOMAINS + literals(source.values)[:30]).items():
            for name, extra in ("has", 0.05), ("is", 0.0), ("starts", 0.0), ("ends", 0.12):
                values = tuple(str(value_of((name, ITEM, token), [text])) for text in source.values)
                # Any example has some word that the others lack.
                if values.count(TRUE) > 1 or not (token[0] == "=" and any(map(str.isalnum, token))):
                    yield source.then(values, cost + extra, name, token)
        for text in dict.fromkeys(source.values):
            if not text or source.values.count(text) > 1:
                yield source.then(
                    tuple(truth(each == text) for each in source.values), 0.3 * bool(text), "equals", text
                )
            elif len(set(source.values)) == 2 and all(source.values):  # and a third value is neither
                other = source.then(tuple(truth(each == text) for each in source.values), 0.3, "equals", text)
                yield other.then(tuple(truth(each != text) for each in source.values), 0, "equals", FALSE)
        counted = [("character", 0.5), ("word", 0.4), ("digit", 0.35), *literals(source.values)[:6]]
        for token, cost in counted:
            counts = tuple(str(value_of(("count", ITEM, token), [text])) for text in source.values)
            yield from _thresholds(source.then(counts, cost + 0.1, "count", token))
        for part in parts_of(source, [("number", 0.3)]).cheapest(3):
            yield from _thresholds(part)
    for left, right in combinations(pool.inputs, 2):
        yield left.then(tuple(map(truth, map(str.__eq__, left.values, right.values))), 0, "equals", right.options[0][1])
        for a, b in (left, right), (right, left):
            if (xs := numbers_in(a)) and (ys := numbers_in(b)):
                yield a.then(tuple(map(truth, map(float.__ge__, xs, ys))), 0.1, "is at least", b.options[0][1])
    tests = [f for f in functions() if f.gives == "truth" or f.head[0] == "call"]
    yield from (piece for _, piece in results(tests, pool.inputs, pool.inputs))


def _thresholds(piece: Piece) -> Iterator[Piece]:
    """Any limit between two of the examples' numbers fits, so both ends of the gap are rivals."""
    numbers = numbers_in(piece) or []
    ordered = sorted(set(numbers))
    for low, high in pairwise(ordered):
        values = tuple(truth(number >= high) for number in numbers)
        just_above = low + 1 if all(number.is_integer() for number in numbers) else low + (high - low) / 1000
        for limit in [0] if low < 0 <= high else (high, just_above):
            yield piece.then(values, 0.2 if limit == 0 or piece.cost > 1.3 else 0.45, "is at least", f"{limit:.15g}")


class _Branching:
    def __init__(self, rows: Sequence[Row], outputs: Values) -> None:
        self.rows, self.outputs, self.searches = rows, outputs, 0
        self.tests = Pieces(test for test in _tests(Pool(rows, outputs)) if set(test.values) == {TRUE, FALSE})
        self.straight: dict[tuple[int, ...], Program | None] = {}

    def leaf(self, examples: tuple[int, ...]) -> Program | None:
        if examples not in self.straight:
            outputs = tuple(self.outputs[at] for at in examples)
            rows = [self.rows[at] for at in examples]
            copied = all(any(outputs[0].casefold() in cell.casefold() for cell in row) for row in rows)
            if len(set(outputs)) == 1 and (
                not outputs[0] or (not copied and (len(rows) > 1 or _is_label(outputs[0], rows[0])))
            ):
                self.straight[examples] = Program(_CONSTANT, outputs[0])
            elif self.searches < _SEARCHES:
                self.searches += 1
                self.straight[examples] = straight_program(
                    rows, outputs, _LONE_BRANCH if len(examples) == 1 else 1.5 + 3 * len(examples), thorough=False
                )
                found = self.straight[examples]
                if len(rows) == 1 and outputs[0].isalpha() and (not found or found.cost > _STRAY_LABEL):
                    self.straight[examples] = Program(_STRAY_LABEL, outputs[0])
        return self.straight.get(examples)

    def _is_far_fetched(self, test: Node, sides: list[tuple[int, ...]], programs: list[Program]) -> bool:
        """A limit on a number can set any one example apart, so that is believed only of a choice among labels.

        For those, the length of a text is what differs by chance.
        """
        labels = all(isinstance(program.node, str) or program.node[0] == "if" for program in programs)
        if test[0] != "is at least" or min(map(len, sides)) > 1:
            return False
        return test[1][2] == "character" and labels if test[1][0] == "count" else not labels

    def split(self, examples: tuple[int, ...], branches: int, bound: float) -> Program | None:
        """The best program that asks one question, and has at most so many branches."""
        ways: dict[tuple[int, ...], list[tuple[float, Node]]] = {}
        for test in self.tests.cheapest():
            if 0 < len(holding := tuple(at for at in examples if test.values[at] == TRUE)) < len(examples):
                ways.setdefault(holding, []).extend(test.options)
        found: list[tuple[float, Node]] = []
        for holding, options in ways.items():
            tests = best_options(options)
            cost = _BRANCH + tests[0][0] - 1
            if cost + 2 * _CONSTANT > bound:
                continue
            sides = [holding, tuple(at for at in examples if at not in holding)]
            if not self.leaf(min(sides, key=len)) and (branches < 3 or min(map(len, sides)) == 1):
                continue
            programs = [self.leaf(side) for side in sides]
            if programs.count(None) == 1 and branches > 2:
                programs[programs.index(None)] = self.split(sides[programs.index(None)], branches - 1, bound - cost)
            then, otherwise = programs
            if then and otherwise and not self._is_far_fetched(tests[0][1], sides, [then, otherwise]):
                node = "if", agreed([test for _, test in tests]), then.node, otherwise.node
                found.append((cost + then.cost + otherwise.cost, node))
                bound = min(bound, found[-1][0] + MARGIN)
        best = best_options(option for option in found if option[0] <= bound)
        return Program(best[0][0], agreed([node for _, node in best])) if best else None


def _is_label(output: str, row: Row) -> bool:
    """Whether a single example's output is a word of its own, and nothing made from the row."""
    words = re.findall(r"[^\W_]+", output.casefold())
    made = any(word in cell.casefold() for word in words if len(word) > 1 for cell in row)
    return output in ("0", "1") or not (made or re.search("[0-9]", output))


def best_program(rows: Sequence[Row], outputs: Values) -> Program | None:
    # A program that is longer to state than the outputs are has explained nothing.
    most = 2.6 + 0.4 * sum(map(len, set(outputs)))
    plain = straight_program(rows, outputs, min(most, _DEAREST))
    bound = plain.cost - 2 * MARGIN if plain else most + _BRANCH
    if bound < _CHEAPEST_BRANCHING or (plain and plain.is_plain):
        return plain
    # With a branch for every example, nothing would have been learnt.
    branches = min(len(rows) - 1, _MOST_BRANCHES) if len(set(outputs)) > 2 else 2
    branching = _Branching(rows, outputs).split(tuple(range(len(rows))), branches, bound) if branches > 1 else None
    return branching or plain
