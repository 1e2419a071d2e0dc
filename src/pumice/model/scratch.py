"""Room on disk for what does not fit in memory, or must be read twice."""

import re
import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pumice.model.errors import PumiceError, writing
from pumice.model.held_folders import clear_abandoned, held_folder

_PREFIX = "pumice-scratch-"
_ADVICE = "set TMPDIR to another folder"


def clear_scratch() -> None:
    """Remove what killed runs have left."""
    with suppress(PumiceError):
        clear_abandoned(_temporary(), re.compile(_PREFIX + "[0-9a-f]{8}"))


def _temporary() -> Path:
    try:
        return Path(tempfile.gettempdir())
    except FileNotFoundError as error:
        raise PumiceError(f"No temporary folder can be written to. Free some space, or {_ADVICE}.") from error


class _Root:
    """Holds the scratch folders of a process, so that thousands of them take one lock."""

    def __init__(self, parent: Path) -> None:
        clear_scratch()
        self.path = (stack := ExitStack()).enter_context(held_folder(parent, _PREFIX))
        weakref.finalize(self, stack.close)


_ROOTS = weakref.WeakValueDictionary[Path, _Root]()


class Scratch:
    """A folder that only the user can read. It is removed with this object."""

    def __init__(self) -> None:
        with writing(parent := _temporary(), _ADVICE):
            root = _ROOTS.get(parent)
            # The system may clear old temporary files under a process that runs for weeks.
            self._root = _ROOTS[parent] = root if root and root.path.exists() else _Root(parent)
            self._folder, self._numbers = Path(tempfile.mkdtemp(dir=self._root.path)), count()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    @contextmanager
    def file(self) -> Iterator[tuple[Path, BinaryIO]]:
        path = self._folder / str(next(self._numbers))
        with writing(self._root.path.parent, _ADVICE), path.open("wb") as file:
            yield path, file


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """For files whose names matter. It is removed when the block ends."""
    scratch = Scratch()
    with tempfile.TemporaryDirectory(dir=scratch._folder) as folder:
        yield Path(folder)
