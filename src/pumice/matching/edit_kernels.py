"""The tight loops of matching by edit distance. Texts are runs of code points: `starts` into `letters`."""

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import inlined, kernel
from pumice.values.bits import Words, bit, ones

Ints = NDArray[np.int32]
Starts = NDArray[np.int64]
Letters = NDArray[np.uint32]
_FAR = 1 << 29  # beyond any distance, with room to add to it in 32 bits
_BASE = np.uint64(0x9E3779B97F4A7C15)  # Fibonacci hashing: 2**64 over the golden ratio


@kernel
def _distance(ours: Letters, theirs: Letters, most: int, work: Ints) -> int:
    """The Damerau-Levenshtein distance, or more than `most`. A swapped pair may have edits between its letters.

    This is the linear-space recurrence of Zhao and Sahni, within `most` of the diagonal. Column j is kept at j + 2.
    """
    first, height, width = 0, len(ours), len(theirs)
    if abs(height - width) > most:
        return most + 1
    while height and width and ours[height - 1] == theirs[width - 1]:
        height, width = height - 1, width - 1
    while height and width and ours[first] == theirs[first]:
        first, height, width = first + 1, height - 1, width - 1
    if not height or not width:
        return height + width
    older, above, row, swap_from = 0, 1, 2, 3
    work[:, : width + 5] = _FAR
    for j in range(min(width, most) + 1):
        work[above, j + 2] = j
    for i in range(1, height + 1):
        low, high, letter = max(1, i - most), min(width, i + most), ours[first + i - 1]
        work[row, low] = _FAR
        work[row, low + 1] = best = i if low == 1 else _FAR
        swap_along = _FAR
        for j in range(low, high + 1):
            if letter == theirs[first + j - 1]:
                cost = work[above, j + 1]
                work[swap_from, j + 2], swap_along = work[above, j] - i, work[older, j + 1] - j
            else:
                cost = min(work[above, j + 1], work[above, j + 2], work[row, j + 1]) + 1
                if j > 1 and letter == theirs[first + j - 2]:
                    cost = min(cost, work[swap_from, j + 2] + i)
                if i > 1 and ours[first + i - 2] == theirs[first + j - 1]:
                    cost = min(cost, swap_along + j)
            work[row, j + 2], best = cost, min(best, cost)
        if best > most:
            return most + 1
        older, above, row = above, row, older
    return int(work[above, width + 2])


@kernel
def distances(left: Ints, right: Ints, most: Ints, starts: Starts, letters: Letters, longest: int) -> Ints:
    """For each pair, its distance, or more than its `most`."""
    found, work = np.empty(len(left), np.int32), np.empty((4, longest + 5), np.int32)
    for at in range(len(left)):
        ours = letters[starts[left[at]] : starts[left[at] + 1]]
        theirs = letters[starts[right[at]] : starts[right[at] + 1]]
        found[at] = _distance(ours, theirs, int(most[at]), work)
    return found


@kernel
def bags(starts: Starts, letters: Letters) -> Words:
    """Each text's letters, repeats included, as bits. One edit clears at most one bit, and sets at most one."""
    made, seen = np.zeros(len(starts) - 1, np.uint64), np.zeros(64, np.int64)
    for at in range(len(made)):
        seen[:] = 0
        for letter in letters[starts[at] : starts[at + 1]]:
            made[at] |= bit(letter + 27 * seen[letter & 63])
            seen[letter & 63] += 1
    return made


@inlined
def _slot(piece: Letters, segment: int, group: int, mask: int) -> int:
    mixed = (np.uint64(segment) * _BASE + np.uint64(group)) * _BASE
    for letter in piece:
        mixed = (mixed ^ np.uint64(letter)) * _BASE
    return int(np.int64(mixed >> np.uint64(32)) & mask)


@kernel
def segment_index(starts: Starts, letters: Letters, groups: Starts, plans: Starts, cuts: Starts) -> tuple[Starts, Ints]:
    """A hash table of the texts by each of their segments: where each slot's list starts, and the lists.

    A text of length n has the segments `cuts[plans[n] : plans[n + 1]]`. Each list falls, so it has long texts first.
    """
    lengths = starts[1:] - starts[:-1]
    total, size = (plans[lengths + 1] - plans[lengths]).sum(), 1
    while size < total:
        size *= 2
    lists, slots, entry = np.zeros(size + 1, np.int64), np.empty(total, np.int64), 0
    for text, length in enumerate(lengths):
        for segment in range(plans[length], plans[length + 1]):
            piece = letters[starts[text] + cuts[segment, 0] : starts[text] + cuts[segment, 1]]
            slots[entry] = _slot(piece, segment, groups[text], size - 1)
            lists[slots[entry]] += 1
            entry += 1
    lists, holders, entry = np.cumsum(lists), np.empty(total, np.int32), 0
    for text, length in enumerate(lengths):
        for _ in range(plans[length], plans[length + 1]):
            lists[slots[entry]] -= 1
            holders[lists[slots[entry]]] = text
            entry += 1
    return lists, holders


@kernel
def neighbours(
    asked: Ints,
    texts: tuple[Starts, Letters, Words],
    sides: tuple[Starts, Starts],
    segments: tuple[Ints, Starts, Starts],
    index: tuple[Starts, Ints, Words],
    room: int,
) -> Ints:
    """Rows of a text, a later one within reach, and their distance. It stops at `room` rows.

    Texts come shortest first. Each is in a group, and seeks one. `reach[n]` edits are allowed where the longer has n.
    """
    (starts, letters, own_bags), (groups, sought) = texts, sides
    (reach, plans, cuts), (lists, holders, held_bags) = segments, index
    found, count = np.empty((room, 3), np.int32), 0
    tried_for, work = np.full(len(groups), -1, np.int32), np.empty((4, len(reach) + 5), np.int32)
    for text in asked:
        ours, bag = letters[starts[text] : starts[text + 1]], own_bags[text]
        for length in range(len(ours), len(reach)):
            most, longer = int(reach[length]), length - len(ours)
            if longer > most:
                break
            for before, segment in enumerate(range(plans[length], plans[length + 1])):
                # Some segment is whole, with no more edits on either side of it than there are segments there.
                start, end, after = cuts[segment, 0], cuts[segment, 1], most - before
                for shift in range(max(-before, -longer - after, -start), min(before, after - longer) + 1):
                    if start < end and end + shift > len(ours):
                        break
                    slot = _slot(ours[start + shift : end + shift], segment, sought[text], len(lists) - 2)
                    for entry in range(lists[slot], lists[slot + 1]):
                        other, theirs = holders[entry], held_bags[entry]
                        if other <= text:
                            break
                        if max(ones(bag & ~theirs), ones(theirs & ~bag)) > most or tried_for[other] == text:
                            continue
                        if groups[other] != sought[text] or starts[other + 1] - starts[other] != length:
                            continue
                        tried_for[other] = text
                        distance = _distance(ours, letters[starts[other] : starts[other + 1]], most, work)
                        if distance <= most:
                            if count == room:
                                return found
                            found[count, 0], found[count, 1], found[count, 2] = text, other, distance
                            count += 1
    return found[:count].copy()


@kernel
def centres(count: int, leaders: Ints, followers: Ints) -> Ints:
    """Each value follows the first leader that follows no other. Pairs come in the order of their followers."""
    chosen = np.arange(count).astype(np.int32)
    for at in range(len(leaders)):
        if chosen[followers[at]] == followers[at] and chosen[leaders[at]] == leaders[at]:
            chosen[followers[at]] = leaders[at]
    return chosen
