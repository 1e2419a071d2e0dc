"""A search for very many texts at once: from each character, read on while some wanted text may begin so.

The hashes of all beginnings are a Bloom filter, which takes the place of a trie at two bytes a node.
"""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from pumice.model.compiling import inlined, kernel
from pumice.values.splicing import bytes_of

_Bytes = NDArray[np.uint8]
_Numbers = NDArray[np.int64]
_Hashes = NDArray[np.uint64]
_MIXER = np.uint64(0x9E3779B97F4A7C15)
_SEED = np.uint64(1)


def likely_places(cells: pl.Series, wanted: pl.Series) -> _Numbers:
    """Rows of a cell, a character in it and a wanted text. No place is missed; two hashes may be equal by chance."""
    bounds, text = bytes_of(cells)
    return _places(bounds, text, *_index(*bytes_of(wanted)))


@inlined
def _extended(digest: np.uint64, byte: np.uint8) -> np.uint64:
    mixed = (digest + np.uint64(byte)) * _MIXER
    return mixed ^ (mixed >> np.uint64(32))


@inlined
def _slot(digest: np.uint64, slots: int) -> int:
    """The number of slots is a power of two."""
    return int(np.int64(digest >> np.uint64(8)) & (slots - 1))


@inlined
def _bit(digest: np.uint64) -> np.uint8:
    return np.uint8(1 << np.int64(digest & np.uint64(7)))


@kernel
def _index(bounds: _Numbers, text: _Bytes) -> tuple[_Bytes, NDArray[np.bool_], _Hashes, _Numbers]:
    """The filter of beginnings, the lengths that occur, and an open hash table of whole texts."""
    beginnings = np.zeros(2 << int(np.log2(len(text) + 1)), np.uint8)
    is_length = np.zeros(len(text) + 1, np.bool_)
    slots = 4 << int(np.log2(len(bounds)))
    digests, owners = np.zeros(slots, np.uint64), np.full(slots, -1)
    for which in range(len(bounds) - 1):
        digest = _SEED
        for at in range(bounds[which], bounds[which + 1]):
            digest = _extended(digest, text[at])
            beginnings[_slot(digest, len(beginnings))] |= _bit(digest)
        is_length[bounds[which + 1] - bounds[which]] = True
        slot = _slot(digest, slots)
        while owners[slot] >= 0:
            slot = (slot + 1) % slots
        digests[slot], owners[slot] = digest, which
    return beginnings, is_length, digests, owners


@kernel
def _places(
    bounds: _Numbers, text: _Bytes, beginnings: _Bytes, is_length: NDArray[np.bool_], digests: _Hashes, owners: _Numbers
) -> _Numbers:
    found = []
    for cell in range(len(bounds) - 1):
        character = -1
        for start in range(bounds[cell], bounds[cell + 1]):
            if text[start] >> 6 == 2:  # it continues a character
                continue
            character, digest = character + 1, _SEED
            for at in range(start, min(bounds[cell + 1], start + len(is_length) - 1)):
                digest = _extended(digest, text[at])
                if not beginnings[_slot(digest, len(beginnings))] & _bit(digest):
                    break
                slot = _slot(digest, len(owners))
                while is_length[at + 1 - start] and owners[slot] >= 0:
                    if digests[slot] == digest:
                        found.append((cell, character, owners[slot]))
                    slot = (slot + 1) % len(owners)
    places = np.empty((len(found), 3), np.int64)
    for at, (cell, character, which) in enumerate(found):
        places[at, 0], places[at, 1], places[at, 2] = cell, character, which
    return places
