"""Errors whose message names the cause and what to do."""

import errno
import os
import re
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pydantic import ValidationError


class PumiceError(Exception):
    """The work could not be done."""

    exit_status = 3

    def __init__(self, message: str) -> None:
        # A URL that is given in the wrong place comes back in a message about a file.
        super().__init__(re.sub(r"(?i)(:/+[^\s:/]*:)\S*(?=@)|(password ?= ?)\S+", r"\1\2***", message))


class InputError(PumiceError):
    """The input or the call is wrong."""

    exit_status = 2


@contextmanager
def writing(path: Path | str, advice: str = "choose another place") -> Iterator[None]:
    """Explain what the operating system refuses while `path` is written."""
    try:
        yield
    except Exception as error:
        if (code := _refusal(error)) is None:
            raise
        if code in (errno.ENOSPC, errno.EDQUOT):
            raise PumiceError(f"Cannot write {path}: the disk is full. Free some space, or {advice}.") from error
        wrong_place = code in (errno.EACCES, errno.EROFS, errno.ENOTDIR, errno.EEXIST, errno.ENAMETOOLONG)
        cause = getattr(error, "strerror", None) or (os.strerror(code) if code else error)
        kind = InputError if wrong_place else PumiceError
        raise kind(f"Cannot write {path}: {cause}. {advice[0].upper()}{advice[1:]}.") from error


def _refusal(error: Exception) -> int | None:
    """The system's number for an error, if it is the system's. Libraries pass on its words without the number."""
    if isinstance(error, PumiceError | BrokenPipeError):
        return None
    told = (code for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG) if os.strerror(code) in str(error))
    return next(told, (error.errno or 0) if isinstance(error, OSError) else None)


def message_of(error: BaseException) -> tuple[str, int]:
    """What to tell the user, and the exit status."""
    if isinstance(error, PumiceError):
        return str(error), error.exit_status
    if isinstance(error, KeyboardInterrupt):
        return "Interrupted. Nothing was left half written.", 3
    if isinstance(error, BrokenPipeError):
        return "Standard output was closed before the end. For the whole result, write it to a file.", 3
    if isinstance(error, MemoryError) or (isinstance(error, OSError) and error.errno == errno.ENOMEM):
        return "Out of memory. Close other programs, or split the file.", 3
    if isinstance(error, OSError):
        status = 3 if error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EIO, errno.EMFILE) else 2
        return f"{error.filename or 'A file'}: {error.strerror or error}. Check it and run again.", status
    if os.environ.get("PUMICE_TRACEBACK"):
        traceback.print_exception(error)
    cause = f"{type(error).__name__}: {str(error).strip().partition(chr(10))[0]}"
    return f"A fault in Pumice ({cause}). For a bug report, run again with PUMICE_TRACEBACK=1.", 3


def missing_extra(extra: str, purpose: str) -> InputError:
    return InputError(f"{purpose} needs the extra '{extra}'. In Pumice's folder, run: pip install '.[{extra}]'")


def first_problem(error: ValidationError) -> str:
    """Pydantic's report as one clause."""
    problem = error.errors()[0]
    place = ".".join(map(str, problem["loc"]))
    message = problem["msg"].removeprefix("Value error, ")
    return f"{place}: {message}" if place else message
