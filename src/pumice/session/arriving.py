"""A file that comes as a stream, as one does that is dropped on the workbench."""

import threading
from collections.abc import Callable, Iterator
from itertools import chain

from pumice.model.errors import InputError
from pumice.model.scratch import Scratch
from pumice.model.source import Source

_START = 1 << 20  # bytes, to show rows from


class Arriving:
    def __init__(self, name: str, blocks: Iterator[bytes]) -> None:
        self.name, self._blocks = name.replace("\\", "/").rpartition("/")[2] or "table", blocks
        self.ended = threading.Event()

    def source(self, show_start: Callable[[bytes], None]) -> Source:
        """A private copy. The first lines of a long text are shown before the rest is here."""
        if self.ended.is_set():
            raise InputError(f"{self.name} did not arrive. Open it again.")
        try:
            start = b""
            while len(start) < _START and (block := next(self._blocks, b"")):
                start += block
            if not start:
                raise InputError(f"{self.name} is empty. Check the export that made it.")
            if len(start) >= _START and b"\n" in start and b"\0" not in start:
                show_start(start[: start.rfind(b"\n") + 1])
            with (scratch := Scratch()).file() as (path, file):
                file.writelines(chain([start], self._blocks))
            return Source(self.name, path, scratch=scratch)
        finally:
            self.ended.set()
