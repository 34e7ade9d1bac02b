"""The compiled loop that grows trees."""

import numpy as np
from numba import uint64

from kerato.stats.forest.compiler import bare, helper, kernel
from kerato.stats.forest.draws import bootstrap
from kerato.stats.forest.splits import LOW_HALF, Node, best_split, gather
from kerato.stats.forest.trees import LEAF, Trees
from kerato.stats.forest.work import Sample, Scratch

_CACHED_ROWS = 1024  # a subtree of up to this many rows is finished while their ranks are in the cache


@kernel
def grow_trees(sample: Sample, scratch: Scratch, room: Trees, seeds: np.ndarray, tries: int, gini: np.ndarray) -> int:
    """Grow a tree for each seed into `room`, and count the nodes."""
    data, s, trees, nodes = bare(sample), bare(scratch), bare(room), 0
    for tree in range(seeds.size):
        trees.roots[tree] = root = queued = nodes
        s.starts[0], s.counts[0] = 0, bootstrap(data, s, seeds[tree], np.bool_(True))
        nodes, postponed = nodes + 1, 0
        while queued < nodes or postponed:
            if queued < nodes:
                at, queued = queued, queued + 1
            else:
                at, postponed = s.postponed[postponed - 1], postponed - 1
            node = _weigh(data, s, s.starts[at - root], s.counts[at - root])
            for kind in range(data.classes):
                trees.shares[at * data.classes + kind] = s.total[kind] / node.size
            column, cut, gain = best_split(data, s, node, tries) if node.pivots else (LEAF, -1, 0.0)
            trees.column[at], trees.threshold[at], trees.left[at] = column, 0.0, 0
            if column != LEAF:
                lefts, trees.threshold[at] = _partition(data, s, node, column, cut)
                trees.left[at], child = nodes, nodes - root
                s.starts[child], s.starts[child + 1] = node.start, node.start + lefts
                s.counts[child], s.counts[child + 1] = lefts, node.rows - lefts
                nodes += 2
                gini[column] += 2 * gain / node.size
                if node.rows > _CACHED_ROWS:
                    s.postponed[postponed], s.postponed[postponed + 1] = nodes - 1, nodes - 2
                    queued, postponed = nodes, postponed + 2
    return nodes


@helper
def _weigh(data: Sample, s: Scratch, start: int, rows: int) -> Node:
    """Fill in the node's weights, by row and by class, and its pivots."""
    size = commonest = pivots = 0
    for place in range(rows):
        s.own_weights[place] = weight = s.weights[s.rows[start + place]]
        size += weight
    if data.classes == 2:
        size, positives = size & LOW_HALF, size >> 32
        s.total[0], s.total[1], commonest = size - positives, positives, int(2 * positives > size)
    else:
        for kind in range(data.classes):
            s.total[kind] = 0
        for place in range(rows):
            kind = data.y[s.rows[start + place]]
            s.total[kind] += s.own_weights[place]
            commonest = kind if s.total[kind] > s.total[commonest] else commonest
    for place in range(rows if s.total[commonest] < size else 0):
        s.pivots[pivots] = place
        pivots += data.y[s.rows[start + place]] != commonest
    return Node(start, rows, size, pivots)


@helper
def _partition(data: Sample, s: Scratch, node: Node, column: int, cut: int) -> tuple[int, float]:
    """Move the left child's rows to the front and count them. The threshold is midway between the two sides.

    Both sides stay in order, so that the processor can read ahead in a column.
    """
    gather(data, s, node, column, s.own_ranks, np.int64(0), np.int64(1))
    lefts, rights, last_left, first_right = 0, s.pivots, uint64(0), ~uint64(0)
    for place in range(node.rows):
        row, past = s.rows[node.start + place], s.own_ranks[place] - cut - 1
        ranked_row = uint64(past << 32 | row)  # the left side's ranks wrap round to the top
        last_left, first_right = max(last_left, ranked_row), min(first_right, ranked_row)
        s.rows[node.start + lefts] = rights[place - lefts] = row
        lefts += past < 0
    for place in range(lefts, node.rows):
        s.rows[node.start + place] = rights[place - lefts]
    lower = data.x[np.int32(last_left) * data.columns + column]
    upper = data.x[np.int32(first_right) * data.columns + column]
    midpoint = lower / 2 + upper / 2
    return lefts, midpoint if lower <= midpoint < upper else lower
