"""The user's own functions. A recipe names one, and never carries its code."""

import re
import runpy
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any, overload

from pumice.model.errors import InputError
from pumice.model.phrases import listed

ENTRY_POINTS = "pumice.functions"


@dataclass(frozen=True)
class UserFunction:
    name: str
    call: Callable[..., object]
    domain: str | None  # a regular expression for the text that may be in the domain

    def text_of(self, *cells: str) -> str | None:
        return as_cell(self.call(*cells))


def as_cell(result: object) -> str | None:
    return None if result is None else str(result).lower() if isinstance(result, bool) else str(result)


_REGISTERED: dict[str, UserFunction] = {}


@overload
def function[F: Callable[..., Any]](name: F, /) -> F: ...
@overload
def function[F: Callable[..., Any]](name: str | None = None, /, *, domain: str | bool = False) -> Callable[[F], F]: ...
def function(name: Any = None, /, *, domain: str | bool = False) -> Any:
    """Register a function of one cell or more, as a step and a building block for the learner.

    With `domain`, it also names a part of a column's structure: the text for which it gives neither None nor False.
    `domain` is a regular expression that finds such text, or True for anything without spaces.
    """

    def register[F: Callable[..., Any]](call: F) -> F:
        known_as = name if isinstance(name, str) else call.__name__
        pattern = r"\S+" if domain is True else domain or None
        try:
            groups = re.compile(pattern or "").groups
        except re.error as error:
            raise InputError(f"The domain of {known_as} is not a regular expression: {error}.") from error
        if groups:
            raise InputError(f"The domain of {known_as} has a group. Write (?:...) for (...).")
        _REGISTERED[known_as] = UserFunction(known_as, call, pattern)
        return call

    return register(name) if callable(name) else register


def load_functions(path: Path) -> None:
    """Run a Python file that the user has named, for the functions that it registers."""
    try:
        runpy.run_path(str(path))
    except Exception as error:
        raise InputError(f"{path} could not be run: {type(error).__name__}: {error}") from error


@cache
def _load_installed() -> None:
    from importlib.metadata import entry_points

    for entry in entry_points(group=ENTRY_POINTS):
        try:
            loaded = entry.load()
        except Exception as error:
            raise InputError(f"The function {entry.name} could not be loaded from {entry.value}: {error}") from error
        if callable(loaded) and all(known.call is not loaded for known in _REGISTERED.values()):
            function(entry.name)(loaded)


def register_all(functions: list[UserFunction]) -> None:
    """Those of another process."""
    _REGISTERED.update((each.name, each) for each in functions)


def user_functions() -> list[UserFunction]:
    _load_installed()
    return [_REGISTERED[name] for name in sorted(_REGISTERED)]


def user_function(name: str) -> UserFunction:
    _load_installed()
    if name not in _REGISTERED:
        known = f" Registered: {listed(sorted(_REGISTERED), 20)}." if _REGISTERED else ""
        raise InputError(
            f"No function {name!r} is registered.{known} "
            "Decorate it with @pumice.function, and give its file as: pumice --functions FILE COMMAND ..."
        )
    return _REGISTERED[name]
