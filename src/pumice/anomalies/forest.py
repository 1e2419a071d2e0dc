"""The isolation forest (Liu, Ting and Zhou): random cuts part a strange row from the others sooner."""

import numpy as np

from pumice.anomalies.features import Floats
from pumice.anomalies.neighbours import Rows, Scorer, draws
from pumice.model.compiling import kernel
from pumice.values.hashes import scrambled

_TREES, _DEPTH = 100, 8  # as in the paper
_LEAVES = 2**_DEPTH  # and as many rows grow each tree
_BLOCK = 256  # points that descend together


def forest(sample: Floats, sample_rows: Rows) -> Scorer:
    """The score runs from 0 to 1, and is near 0.5 or lower for ordinary rows."""
    drawn = draws(_TREES, _LEAVES, len(sample_rows))
    hashes = scrambled(scrambled(np.arange(_TREES * _LEAVES * 2, dtype=np.uint64)))
    luck = (hashes >> np.uint64(11)).reshape(_TREES, _LEAVES, 2) / 2.0**53
    grown = [_tree(sample[:, rows], chances) for rows, chances in zip(drawn, luck, strict=True)]
    axes, cuts, depths = map(np.array, zip(*grown, strict=True))
    usual = _TREES * _further_depth(np.array(drawn.shape[1]))
    return lambda points, _: 2 ** -(total_depths(np.ascontiguousarray(points.T), axes, cuts, depths) / usual)


def _further_depth(sizes: Rows) -> Floats:
    """The mean number of cuts that it takes to isolate one of so many rows."""
    harmonic = np.append(0, np.cumsum(1 / np.arange(1, _LEAVES + 1)))
    return np.asarray(np.maximum(2 * (harmonic[sizes] - 1), 0))


def _tree(points: Floats, luck: Floats) -> tuple[Rows, Floats, Floats]:
    """Each node's axis and cut, and each leaf's depth. Node n has children 2n and 2n + 1; uncut, all goes left."""
    axes, cuts = np.zeros(_LEAVES, np.int64), np.full(_LEAVES, np.inf)
    depths, nodes = np.zeros(1), np.ones(points.shape[1], np.int64)
    for level in range(_DEPTH):
        order = np.argsort(nodes, kind="stable")
        held, starts = np.unique(nodes[order], return_index=True)
        low, high = (extreme.reduceat(points[:, order], starts, axis=1) for extreme in (np.minimum, np.maximum))
        varying = np.cumsum(high > low, axis=0)
        can_cut = np.flatnonzero(varying[-1])
        cut = held[can_cut]
        axes[cut] = (varying[:, can_cut] > luck[cut, 0] * varying[-1, can_cut]).argmax(axis=0)
        low, high = low[axes[cut], can_cut], high[axes[cut], can_cut]
        cuts[cut] = low + luck[cut, 1] * (high - low)
        depths[cut - 2**level] += 1
        depths = np.repeat(depths, 2)
        nodes = 2 * nodes + (points[axes[nodes], np.arange(len(nodes))] > cuts[nodes])
    return axes, cuts, depths + _further_depth(np.bincount(nodes - _LEAVES, minlength=_LEAVES))


@kernel
def total_depths(points: Floats, axes: Rows, cuts: Floats, depths: Floats) -> Floats:
    """A block of points descends together, so that the processor need not wait for each step."""
    totals, nodes = np.zeros(len(points)), np.empty(_BLOCK, np.int64)
    for start in range(0, len(points), _BLOCK):
        block = points[start : start + _BLOCK]
        for tree in range(len(axes)):
            nodes[:] = 1
            for _ in range(_DEPTH):
                for at in range(len(block)):
                    node = nodes[at]
                    nodes[at] = 2 * node + (block[at, axes[tree, node]] > cuts[tree, node])
            for at in range(len(block)):
                totals[start + at] += depths[tree, nodes[at] - _LEAVES]
    return totals
