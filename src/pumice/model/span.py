"""A run of a file's bytes, read only when it is used and never all at once."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass

from pumice.model.source import Source

_BLOCK = 1 << 24


@dataclass(frozen=True)
class Span:
    """
    >>> span = Span(Source("", b"one, two, one"), 1, 13)[4:]
    >>> bytes(span), list(span.places_of(b"o"))
    (b'two, one', [2, 5])
    """

    source: Source  # not compressed
    start: int
    end: int

    def __len__(self) -> int:
        return self.end - self.start

    def __getitem__(self, part: slice) -> Span:
        start, end, _ = part.indices(len(self))
        return Span(self.source, self.start + start, self.start + max(start, end))

    def __bytes__(self) -> bytes:
        with self.source.open_stored() as file:
            file.seek(self.start)
            return file.read(len(self))

    def blocks(self, overlap: int = 0) -> Iterator[tuple[int, bytes]]:
        """Each with its offset."""
        return ((at, bytes(self[at : at + _BLOCK + overlap])) for at in range(0, len(self), _BLOCK))

    def places_of(self, wanted: bytes, in_any_case: bool = False) -> Iterator[int]:
        for offset, block in self.blocks(len(wanted) - 1):
            at, block = -1, block.lower() if in_any_case else block
            while (at := block.find(wanted, at + 1)) >= 0:
                yield offset + at

    @property
    def sha256(self) -> str:
        digest = hashlib.sha256()
        for _, block in self.blocks():
            digest.update(block)
        return digest.hexdigest()
