"""Trying the library's functions on the inputs and their parts."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import permutations

from pumice.synthesis.library import Function
from pumice.synthesis.search.pool import Piece


def applied(function: Function, arguments: Sequence[Piece]) -> Piece | None:
    """What a function gives, if it applies to every example and changes something."""
    values = []
    for texts in zip(*(argument.values for argument in arguments), strict=True):
        if (value := function.call(*texts)) is None:
            return None
        values.append(value)
    first, *others = arguments
    if tuple(values) == first.values:
        return None
    cost, nodes = function.cost + sum(other.cost - 0.8 for other in others), [other.options[0][1] for other in others]
    return Piece(tuple(values), [(own + cost, function.node(node, *nodes)) for own, node in first.options])


def results(
    functions: Iterable[Function], sources: Sequence[Piece], inputs: Sequence[Piece] = ()
) -> Iterator[tuple[Function, Piece]]:
    """Functions of one argument are tried on `sources`, and the others on `inputs`."""
    for function in functions:
        for arguments in zip(sources) if function.inputs == 1 else permutations(inputs, function.inputs):
            if piece := applied(function, arguments):
                yield function, piece
