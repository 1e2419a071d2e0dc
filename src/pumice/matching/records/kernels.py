"""The tight loops of record matching, over sparse rows: `starts` into `tokens`, which rise within a row."""

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import kernel

Ints = NDArray[np.int32]
Starts = NDArray[np.int64]
Weights = NDArray[np.float32]
_SPACE = np.uint8(ord(" "))
_LENIENCE = 0.85  # below 1, since many pairs of two large clusters have too little in common to tell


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
    ends, made, weighed, end = (
        np.zeros(len(entries) + 1, np.int64),
        np.empty(room, np.int32),
        np.empty(room, np.float32),
        0,
    )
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
                    sums[other] += weights[place] * held[entry] + 1e-12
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
    """With swaps of neighbours, over the first 64 bytes, by Hyyrö's bit-parallel method."""
    distances, masks, one = np.empty(len(left), np.int32), np.zeros(256, np.uint64), np.uint64(1)
    for at in range(len(left)):
        ours = text[starts[left[at]] : min(starts[left[at] + 1], starts[left[at]] + 64)]
        theirs = text[starts[right[at]] : min(starts[right[at] + 1], starts[right[at]] + 64)]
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
        own, theirs = (
            words[word_starts[left[at]] : word_starts[left[at] + 1]],
            text[starts[right[at]] : starts[right[at] + 1]],
        )
        first = 0
        for end in np.flatnonzero(own == _SPACE):
            if end > first and _has_word(theirs, own[first:end]):
                found[at, 1] = max(found[at, 1], end - first)
            else:
                found[at, 0] += end > first
            first = int(end) + 1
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


@kernel
def average_linkage(
    count: int, left: Ints, right: Ints, chances: Weights, least: float, known: Ints | None = None, wary: bool = False
) -> Ints:
    """Each row's cluster, named by one of its rows. Pairs come likeliest first.

    A pair joins two clusters if their scored pairs are a match on average, so one link does not make a chain. The
    first rows may be in `known` clusters, which can grow but never join each other. If `wary`, two clusters need
    about a pair for each row of the smaller.
    """
    starts = np.zeros(count + 1, np.int64)
    for at in range(len(left)):
        starts[left[at] + 1] += 1
        starts[right[at] + 1] += 1
    starts = np.cumsum(starts)
    filled, pairs = starts[:-1].copy(), np.empty(2 * len(left), np.int32)
    for at in range(len(left)):
        for row in left[at], right[at]:
            pairs[filled[row]] = at
            filled[row] += 1
    clusters, following, sizes = np.arange(count).astype(np.int32), np.arange(count), np.ones(count, np.int32)
    is_known = np.zeros(count, np.bool_)
    if known is not None:
        order = np.argsort(known, kind="mergesort")
        for at, row in enumerate(order):
            if at and known[order[at - 1]] == known[row]:
                _absorb(clusters[order[at - 1]], row, clusters, following, sizes)
            is_known[row] = True
    for at in range(len(left)):
        if chances[at] < least:
            break
        small, large = clusters[left[at]], clusters[right[at]]
        if small == large or (is_known[small] and is_known[large]):
            continue
        if sizes[small] > sizes[large]:
            small, large = large, small
        total, seen, row = 0.0, 0, small
        for _ in range(sizes[small]):
            for pair in pairs[starts[row] : starts[row + 1]]:
                if clusters[left[pair] + right[pair] - row] == large:
                    total, seen = total + chances[pair], seen + 1
            row = following[row]
        if total >= least * max(seen, wary * sizes[small]) ** _LENIENCE:
            _absorb(large, small, clusters, following, sizes)
            is_known[large] |= is_known[small]
    return clusters


@kernel
def _absorb(large: int, small: int, clusters: Ints, following: Starts, sizes: Ints) -> None:
    """A cluster's rows follow each other in a ring."""
    row = small
    for _ in range(sizes[small]):
        clusters[row], row = large, following[row]
    following[small], following[large] = following[large], following[small]
    sizes[large] += sizes[small]


@kernel
def one_to_one(count: int, left: Ints, right: Ints) -> NDArray[np.bool_]:
    """Which pairs are taken if each, in turn, is taken while both its rows are free."""
    is_taken, is_used = np.zeros(len(left), np.bool_), np.zeros(count, np.bool_)
    for at in range(len(left)):
        if not is_used[left[at]] and not is_used[right[at]]:
            is_taken[at] = is_used[left[at]] = is_used[right[at]] = True
    return is_taken
