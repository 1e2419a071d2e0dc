"""The list of meaningful functions, built in and the user's, and what the search needs to know of each."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from pumice.model.functions import user_function, user_functions
from pumice.synthesis.operations import truth
from pumice.synthesis.program import OPERATIONS, Node, Operation
from pumice.values.domains import compiled

# How the search may use a function besides as it is: cut its result further, do sums with it, or branch on it.
Gives = Literal["text", "text to cut", "digest", "number", "date", "truth"]
USUAL, RARE = 0.7, 1.1  # costs; both lose to a plain cut that fits as well


@dataclass(frozen=True)
class Function:
    call: Callable[..., str | None]
    head: tuple[str, ...]  # of its node
    inputs: int
    cost: float
    gives: Gives
    slow: bool = False  # so it is tried late, and only on whole inputs

    def node(self, *arguments: Node) -> Node:
        return *self.head, *arguments


_BUILT_IN: list[Function] = []


def register(
    name: str,
    words: str,
    call: Callable[..., object],
    takes: str = "",
    cost: float = USUAL,
    gives: Gives = "text",
    slow: bool = False,
) -> None:
    """`takes` is a pattern that the first argument must have. A function that raises ValueError does not apply."""

    def guarded(*texts: str) -> str | None:
        if takes and not compiled(takes).search(texts[0]):
            return None
        try:
            result = call(*texts)
        except ValueError, LookupError, ArithmeticError, RecursionError:
            return None
        return None if result is None else truth(result) if gives == "truth" else str(result)

    guarded.__signature__ = signature = inspect.signature(call)  # type: ignore[attr-defined]
    inputs = sum(each.default is each.empty for each in signature.parameters.values())
    OPERATIONS[name] = Operation(words, guarded)
    _BUILT_IN.append(Function(guarded, (name,), inputs, cost, gives, slow))


def function[F: Callable[..., Any]](
    words: str, takes: str = "", cost: float = USUAL, gives: Gives = "text", slow: bool = False
) -> Callable[[F], F]:
    """Register a function under its own name, which recipes then hold."""

    def decorate(call: F) -> F:
        register(call.__name__.replace("_", " "), words, call, takes, cost, gives, slow)
        return call

    return decorate


def _call(name: str, *texts: str) -> str | None:
    own = user_function(name)
    try:
        return own.text_of(*texts)
    except Exception:  # the search hands it text that it was never meant for
        return None


OPERATIONS["call"] = Operation(lambda name, *texts: f"{name!s}({', '.join(texts)})", _call)


def functions() -> list[Function]:
    """The user's come first and cheapest: they were written for this data."""
    own = []
    for each in user_functions():
        parameters = inspect.signature(each.call).parameters.values()
        inputs = sum(p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD for p in parameters) or 1
        call = lambda *texts, name=each.name: _call(name, *texts)  # noqa: E731
        own.append(Function(call, ("call", each.name), inputs, USUAL / 4, "text to cut"))
    return own + _BUILT_IN
