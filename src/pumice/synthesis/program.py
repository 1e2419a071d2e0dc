"""A program is plain data: a constant text, or a tuple of an operation's name and the programs for its arguments.

`("head", ("input", "1"), "3")` is the first three characters of the first input. None is "does not apply".
"""

import inspect
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import polars as pl

type Node = str | tuple[Any, ...]
type Row = Sequence[str]
DOUBT = "\uffff"  # a noncharacter, for where equally good programs disagree
_PYTHON = threading.RLock()  # two threads that take turns at the interpreter are slower than one
ITEM: Node = ("input", "1")  # in the body of a loop


@dataclass(frozen=True)
class Operation:
    """It needs `one` or `many`. With both, `many` is a fast twin for when only the first argument varies."""

    words: str | Callable[..., str]  # {0} is the first argument in words, {1!s} the second
    one: Callable[..., str | None] | None = None
    many: Callable[..., Any] | None = None  # of a Series, then constants; or with `combines`, of expressions
    combines: bool = False  # it sees None and DOUBT among its arguments
    loops: bool = False  # its last argument is a program for each item


OPERATIONS: dict[str, Operation] = {}


def input_at(position: int) -> Node:
    return "input", str(position + 1)


def value_of(node: Node, row: Row) -> str | None:
    if isinstance(node, str):
        return node
    name, *arguments = node
    if name == "input":
        return row[int(arguments[0]) - 1]
    operation = OPERATIONS[name]
    body = [arguments.pop()] if operation.loops else []
    values = [value_of(argument, row) for argument in arguments]
    if None in values and not operation.combines:
        return None
    if operation.one:
        return operation.one(*values, *body)
    assert operation.many is not None
    return operation.many(pl.Series(values[:1]), *values[1:]).item()  # type: ignore[no-any-return]


def values_of(node: Node, inputs: Sequence[pl.Series], known: dict[Node, pl.Series] | None = None) -> pl.Series:
    """`value_of` for whole columns. What rival programs share is worked out once."""
    known = {} if known is None else known
    if isinstance(node, str):
        return pl.repeat(node, len(inputs[0]), dtype=pl.String, eager=True)
    if node[0] == "input":
        return inputs[int(node[1]) - 1]
    if node not in known:
        known[node] = _computed(node, inputs, known).cast(pl.String).alias("value")
    return known[node]


def _computed(node: tuple[Any, ...], inputs: Sequence[pl.Series], known: dict[Node, pl.Series]) -> pl.Series:
    operation, arguments = OPERATIONS[node[0]], node[1:]
    if operation.many and operation.combines:
        given = (pl.lit(each if isinstance(each, str) else values_of(each, inputs, known)) for each in arguments)
        frame = pl.DataFrame({"rows": inputs[0]}).with_columns(value=operation.many(*given))
        return frame["value"]
    if operation.many and (operation.loops or all(isinstance(each, str) for each in arguments[1:])):
        return operation.many(values_of(arguments[0], inputs, known), *arguments[1:])  # type: ignore[no-any-return]
    assert operation.one is not None
    return on_distinct_rows(operation.one, [values_of(each, inputs, known) for each in arguments])


def on_distinct_rows(function: Callable[..., str | None], columns: Sequence[pl.Series]) -> pl.Series:
    """Call a Python function once for each distinct row that has no null."""
    rows = pl.DataFrame({str(at): cells for at, cells in enumerate(columns)})
    distinct = rows.drop_nulls().unique(maintain_order=True)
    with _PYTHON:
        results = pl.Series("value", list(map(function, *(cells.to_list() for cells in distinct))), pl.String)
    if distinct.height == rows.height:
        return results
    return rows.join(distinct.with_columns(results), rows.columns, "left", maintain_order="left")["value"]


class _Argument(str):
    """An argument in words. Through `!s`, a constant is shown bare."""

    bare: str

    def __str__(self) -> str:
        return self.bare

    def __format__(self, _: str) -> str:
        return self[:]


def in_words(node: Node, names: Sequence[str]) -> str:
    """What a program does, with the inputs called by their names."""
    if isinstance(node, str):
        return repr(node)
    if node[0] == "input":
        return names[int(node[1]) - 1]
    operation, arguments = OPERATIONS[node[0]], []
    for at, each in enumerate(node[1:], 2):
        argument = _Argument(in_words(each, ["it"] if operation.loops and at == len(node) else names))
        argument.bare = each if isinstance(each, str) else argument[:]
        arguments.append(argument)
    return operation.words.format(*arguments) if isinstance(operation.words, str) else operation.words(*arguments)


def checked(data: object, inputs: int) -> Node:
    """A program from a recipe's lists. Raises ValueError if it is none."""
    if isinstance(data, str):
        return data
    if not isinstance(data, list | tuple) or not data or not isinstance(name := data[0], str):
        raise ValueError("each part must be a text, or a list that starts with an operation")
    if name == "input":
        if len(data) != 2 or data[1] not in map(str, range(1, inputs + 1)):
            raise ValueError(f"an input must be a number from 1 to {inputs}")
        return tuple(data)
    if name not in OPERATIONS:
        raise ValueError(f"there is no operation {name!r}")
    operation = OPERATIONS[name]
    try:
        inspect.signature(operation.one or operation.many).bind(*data[1:])  # type: ignore[arg-type]
    except TypeError as error:
        raise ValueError(f"{name}: {error}") from None
    if not operation.one and not all(isinstance(each, str) for each in data[2:]):
        raise ValueError(f"only the first argument of {name} may be a list")
    last = 1 if operation.loops else inputs
    return name, *(checked(each, last if at == len(data) else inputs) for at, each in enumerate(data[1:], 2))
