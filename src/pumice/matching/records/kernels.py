"""The tight loops of comparing records.

Sparse rows are `starts` into `tokens`, which rise within a row. Texts are `starts` into their bytes.
"""

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import kernel

Ints = NDArray[np.int32]
Starts = NDArray[np.int64]
Weights = NDArray[np.float32]
COMPARED = 64  # bytes of a text that `edit_distances` looks at: one for each bit of a word
_SPACE = np.uint8(ord(" "))


@kernel
def holders_of(entries: Ints, starts: Starts, tokens: Ints, count: int) -> Ints:
    """The rows that have each token. A row's `entries` name its lists of tokens; -1 is none."""
    holders, last = np.zeros(count, np.int32), np.full(count, -1, np.int32)
    for row in range(len(entries)):
        for entry in entries[row]:
            for place in range(starts[entry], starts[entry + 1] if entry >= 0 else 0):
                holders[tokens[place]] += last[tokens[place]] != row
                last[tokens[place]] = row
    return holders


@kernel
def assembled(entries: Ints, starts: Starts, tokens: Ints, weights: Weights, room: int) -> tuple[Starts, Ints, Weights]:
    """Rows of length 1 from their lists. A token that comes twice has the higher of its weights."""
    ends, end = np.zeros(len(entries) + 1, np.int64), 0
    made, weighed = np.empty(room, np.int32), np.empty(room, np.float32)
    for row in range(len(entries)):
        first = end
        for entry in entries[row]:
            for place in range(starts[entry], starts[entry + 1] if entry >= 0 else 0):
                made[end], weighed[end] = tokens[place], weights[place]
                end += 1
        _sort(made[first:end], weighed[first:end])
        last, end = end, first
        for place in range(first, last):
            if end > first and made[end - 1] == made[place]:
                weighed[end - 1] = max(weighed[end - 1], weighed[place])
            else:
                made[end], weighed[end] = made[place], weighed[place]
                end += 1
        squares = 0.0
        for place in range(first, end):
            squares += weighed[place] ** 2
        for place in range(first, end):
            weighed[place] /= np.sqrt(squares)
        ends[row + 1] = end
    return ends, made[:end], weighed[:end]


@kernel
def _sort(tokens: Ints, weights: Weights) -> None:
    """Shell's sort, which allocates nothing: most rows have a few tokens."""
    for gap in 1750, 301, 57, 10, 4, 1:
        for at in range(gap, len(tokens)):
            token, weight, place = tokens[at], weights[at], at
            while place >= gap and tokens[place - gap] > token:
                tokens[place], weights[place] = tokens[place - gap], weights[place - gap]
                place -= gap
            tokens[place], weights[place] = token, weight


@kernel
def inverted(
    first: int, end: int, starts: Starts, tokens: Ints, weights: Weights, count: int
) -> tuple[Starts, Ints, Weights]:
    """For each token, where its list starts; and the rows from `first` to `end` that hold it, with its weight there."""
    lists = np.zeros(count + 1, np.int64)
    for token in tokens[starts[first] : starts[end]]:
        lists[token + 1] += 1
    lists = np.cumsum(lists)
    filled, holders, held = lists[:-1].copy(), np.empty(lists[-1], np.int32), np.empty(lists[-1], np.float32)
    for row in range(first, end):
        for place in range(starts[row], starts[row + 1]):
            holders[filled[tokens[place]]], held[filled[tokens[place]]] = row, weights[place]
            filled[tokens[place]] += 1
    return lists, holders, held


@kernel
def nearest(
    rows: Ints,
    starts: Starts,
    tokens: Ints,
    weights: Weights,
    lists: Starts,
    holders: Ints,
    held: Weights,
    k: int,
    budget: int,
    least: float,
) -> Ints:
    """For each of `rows`, the k others with the highest dot product above `least`, or -1.

    Tokens are numbered from the rarest. A row reads the `holders` of one after another until its budget is spent, so a
    value that many rows share costs no more than any other.
    """
    found = np.full((len(rows), k), -1, np.int32)
    sums, touched, best = np.zeros(len(starts), np.float32), np.empty(budget, np.int32), np.empty(k, np.float32)
    for at, row in enumerate(rows):
        count = spent = 0
        for place in range(starts[row], starts[row + 1]):
            first, end = lists[tokens[place]], lists[tokens[place] + 1]
            if end - first > budget - spent:
                if spent:
                    break
                first = max(first, min(first + np.searchsorted(holders[first:end], row) - budget // 2, end - budget))
                end = first + budget
            spent += end - first - (end - first == 1 and holders[first] == row)
            for entry in range(first, end):
                other = holders[entry]
                if other != row:
                    if sums[other] == 0:
                        touched[count] = other
                        count += 1
                    sums[other] += weights[place] * held[entry] + 1e-12  # so that no touched sum is 0
        best[:] = least
        for other in touched[:count]:
            total, rank = sums[other], k
            sums[other] = 0
            while rank and total > best[rank - 1]:
                rank -= 1
                if rank + 1 < k:
                    best[rank + 1], found[at, rank + 1] = best[rank], found[at, rank]
            if rank < k:
                best[rank], found[at, rank] = total, other
    return found


@kernel
def dot_products(left: Ints, right: Ints, starts: Starts, tokens: Ints, weights: Weights) -> Weights:
    products = np.zeros(len(left), np.float32)
    for at in range(len(left)):
        ours, theirs, total = starts[left[at]], starts[right[at]], np.float32(0)
        while ours < starts[left[at] + 1] and theirs < starts[right[at] + 1]:
            one, other = tokens[ours], tokens[theirs]
            if one == other:
                total += weights[ours] * weights[theirs]
            ours += one <= other
            theirs += other <= one
        products[at] = total
    return products


@kernel
def edit_distances(left: Ints, right: Ints, starts: Starts, text: NDArray[np.uint8]) -> Ints:
    """With swaps of neighbours, over the first COMPARED bytes, by Hyyrö's bit-parallel method."""
    distances, masks, one = np.empty(len(left), np.int32), np.zeros(256, np.uint64), np.uint64(1)
    for at in range(len(left)):
        ours = text[starts[left[at]] : min(starts[left[at] + 1], starts[left[at]] + COMPARED)]
        theirs = text[starts[right[at]] : min(starts[right[at] + 1], starts[right[at]] + COMPARED)]
        if not len(ours):
            distances[at] = len(theirs)
            continue
        for place, byte in enumerate(ours):
            masks[byte] |= one << np.uint64(place)
        rising, falling, same, before = ~np.uint64(0), np.uint64(0), np.uint64(0), np.uint64(0)
        distance, last = len(ours), one << np.uint64(len(ours) - 1)
        for byte in theirs:
            mask = masks[byte]
            swapped = ((~same & mask) << one) & before
            same = (((mask & rising) + rising) ^ rising) | mask | falling | swapped
            up, down = falling | ~(same | rising), same & rising
            distance += int((up & last) != 0) - int((down & last) != 0)
            up = (up << one) | one
            rising, falling, before = (down << one) | ~(same | up), up & same, mask
        for byte in ours:
            masks[byte] = 0
        distances[at] = distance
    return distances


@kernel
def words_found(
    left: Ints, right: Ints, word_starts: Starts, words: NDArray[np.uint8], starts: Starts, text: NDArray[np.uint8]
) -> Ints:
    """For each pair, how many of the left's words the right's text lacks, and the length of the longest that it has.

    Each word ends in a space. The text may have one in parts: ab12 is in "x ab 12 y", and not in "ab123".
    """
    found = np.zeros((len(left), 2), np.int32)
    for at in range(len(left)):
        own = words[word_starts[left[at]] : word_starts[left[at] + 1]]
        theirs = text[starts[right[at]] : starts[right[at] + 1]]
        first = 0
        for end in range(len(own)):
            if own[end] != _SPACE:
                continue
            if end > first and _has_word(theirs, own[first:end]):
                found[at, 1] = max(found[at, 1], end - first)
            else:
                found[at, 0] += end > first
            first = end + 1
    return found


@kernel
def _has_word(text: NDArray[np.uint8], word: NDArray[np.uint8]) -> bool:
    for start in range(len(text)):
        if text[start] == word[0] and (start == 0 or text[start - 1] == _SPACE):
            place, matched = start, 0
            while matched < len(word) and place < len(text) and text[place] in (word[matched], _SPACE):
                matched += text[place] != _SPACE
                place += 1
            if matched == len(word) and text[place] == _SPACE:
                return True
    return False
