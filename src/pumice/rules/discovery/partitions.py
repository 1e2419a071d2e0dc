"""Stripped partitions: the groups of rows that agree on some columns, without the groups of one.

A search keeps one for each depth of its path: `rows[depth]` lists the groups' rows, `starts[depth]` where each begins,
and `sizes[depth]` how many groups there are.
"""

import numpy as np
from numpy.typing import NDArray

from pumice.model.compiling import kernel

Small = NDArray[np.int32]


@kernel
def whole_partition(height: int, depths: int, highest_code: int) -> tuple[Small, Small, Small, Small]:
    """Room for a path's partitions, the first being all rows together, and a zeroed tally for `refine`."""
    rows, starts = np.empty((depths + 1, height), np.int32), np.empty((depths + 1, height // 2 + 2), np.int32)
    sizes = np.zeros(depths + 1, np.int32)
    for row in range(height):
        rows[0, row] = row
    starts[0, 0], starts[0, 1], sizes[0] = 0, height, height > 1
    return rows, starts, sizes, np.zeros((2, highest_code + 1), np.int32)


@kernel
def refine(rows: Small, starts: Small, sizes: Small, depth: int, codes: Small, tally: Small) -> None:
    """Split the partition at `depth` by a column, into the next depth."""
    old, new, counts, places = rows[depth], rows[depth + 1], tally[0], tally[1]
    filled = made = starts[depth + 1, 0] = 0
    for group in range(sizes[depth]):
        first, end = starts[depth, group], starts[depth, group + 1]
        for at in range(first, end):
            counts[codes[old[at]]] += 1
        for at in range(first, end):
            code = codes[old[at]]
            count = counts[code]
            if count == 1:
                counts[code] = 0
                continue
            if count > 1:  # its first row; from here the count climbs back to zero
                places[code], count = filled, -count
                filled, made = filled - count, made + 1
                starts[depth + 1, made] = filled
            new[places[code]] = old[at]
            places[code] += 1
            counts[code] = count + 1
    sizes[depth + 1] = made


@kernel
def dissenters(rows: Small, starts: Small, groups: int, codes: Small, counts: Small, enough: int) -> int:
    """The rows that differ from their group's commonest value. Counting stops past `enough`."""
    total = 0
    for group in range(groups):
        first, end, votes = starts[group], starts[group + 1], 0
        stop = end
        for at in range(first, end):
            counts[codes[rows[at]]] += 1
            votes = max(votes, counts[codes[rows[at]]])
            if total + at + 1 - first - votes > enough:  # later rows cannot lower this
                stop = at + 1
                break
        for at in range(first, stop):
            counts[codes[rows[at]]] = 0
        total += stop - first - votes
        if total > enough:
            break
    return total
