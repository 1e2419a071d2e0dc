"""Sets as bits in 64-bit words, for compiled kernels."""

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import inlined

Words = NDArray[np.uint64]
ONE = np.uint64(1)


def packed(flags: NDArray[np.bool_]) -> Words:
    """Each line of flags as a line of words."""
    padded = np.zeros((len(flags), -(-flags.shape[1] // 64) * 64), np.bool_)
    padded[:, : flags.shape[1]] = flags
    return np.packbits(padded, axis=1, bitorder="little").view("<u8")


@inlined
def bit(at: int) -> np.uint64:
    return ONE << np.uint64(at & 63)


@inlined
def ones(word: np.uint64) -> int:
    """The compiler knows this idiom, and makes it one instruction."""
    word = word - ((word >> ONE) & np.uint64(0x5555555555555555))
    word = (word & np.uint64(0x3333333333333333)) + ((word >> np.uint64(2)) & np.uint64(0x3333333333333333))
    word = (word + (word >> np.uint64(4))) & np.uint64(0x0F0F0F0F0F0F0F0F)
    return np.int64((word * np.uint64(0x0101010101010101)) >> np.uint64(56))  # type: ignore[return-value]


@inlined
def lowest(word: np.uint64) -> int:
    return ones(~word & (word - ONE))
