"""Room on disk for what does not fit in memory, or must be read twice."""

import shutil
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import BinaryIO

from pumice.model.errors import writing


class Scratch:
    """A folder that only the user can read. It is removed with this object."""

    def __init__(self) -> None:
        with writing(Path(tempfile.gettempdir())):
            self._folder, self._numbers = Path(tempfile.mkdtemp(prefix="pumice-")), count()
        weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)

    @contextmanager
    def file(self) -> Iterator[tuple[Path, BinaryIO]]:
        path = self._folder / str(next(self._numbers))
        with writing(self._folder.parent), path.open("wb") as file:
            yield path, file
