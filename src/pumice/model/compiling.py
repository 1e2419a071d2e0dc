"""Compiled kernels. Numba compiles each on its first use and keeps it; the user is told why that run is slow."""

import logging
from collections.abc import Callable
from functools import cache
from typing import Any, cast

from numba import njit
from numba.core import event


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Numba keeps it beside the source or, if that is read-only, in the user's cache. With neither, it is not kept."""
    try:
        return cast(Function, njit(cache=True, nogil=True)(function))
    except RuntimeError:
        return cast(Function, njit(nogil=True)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A part of kernels."""
    return cast(Function, njit(inline="always")(function))


@cache
def _tell() -> None:
    logging.getLogger("pumice").info("Compiling for this machine. That takes some seconds, and only the first time.")


class _Listener(event.Listener):
    def on_start(self, started: Any) -> None:
        if started.data["dispatcher"].py_func.__module__.startswith("pumice."):
            _tell()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:compile", _Listener())  # type: ignore[no-untyped-call]
