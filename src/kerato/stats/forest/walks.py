"""The compiled loops that send rows down grown trees: to score them, and to see what permuting a column costs."""

import numpy as np

from kerato.stats.forest.compiler import bare, helper, kernel
from kerato.stats.forest.draws import bootstrap, draw
from kerato.stats.forest.trees import LEAF, Trees
from kerato.stats.forest.work import Sample, Scratch, Walks

_CACHED_VALUES = 262_144  # a block of rows stays in the cache while it goes down every tree


@helper
def _finish(trees: Trees, w: Walks, count: int) -> None:
    """Take the first walks to their leaves, in step. One at a time would wait for each load, and misguess its end."""
    for place in range(count):
        w.going[place] = place
    while count:
        before, count = count, 0
        for place in range(before):
            w.going[count] = walk = w.going[place]
            count += trees.column[w.node[walk]] != LEAF
        for place in range(count):
            walk = w.going[place]
            node = w.node[walk]
            column, threshold = trees.column[node], trees.threshold[node]
            own, swapped = w.x[w.row[walk] * w.width + column], column == w.swapped[walk]
            w.node[walk] = trees.left[node] + (swapped & (w.value[walk] > threshold) | ~swapped & (own > threshold))


@kernel
def add_leaf_shares(grown: Trees, walks: Walks, sums: np.ndarray) -> None:
    trees, w, (rows, classes) = bare(grown), bare(walks), sums.shape
    block = min(w.room, max(32, _CACHED_VALUES // w.width))
    for first in range(0, rows, block):
        count = min(block, rows - first)
        for tree in range(grown.roots.size):
            for walk in range(count):
                w.row[walk], w.node[walk], w.swapped[walk] = first + walk, trees.roots[tree], LEAF
            _finish(trees, w, count)
            for kind in range(classes):
                for walk in range(count):
                    sums[first + walk, kind] += trees.shares[w.node[walk] * classes + kind]


@kernel
def permutation_losses(
    sample: Sample, scratch: Scratch, grown: Trees, walks: Walks, seeds: np.ndarray, losses: np.ndarray
) -> None:
    """Trees by columns: the fall in out-of-bag accuracy when the column is permuted.

    The rows are shuffled once, and each column is turned by its own random offset. Only the columns on a row's path
    can change its leaf, and only from the first node where the permuted value turns the other way.
    """
    data, s, trees, w = bare(sample), bare(scratch), bare(grown), bare(walks)
    for tree in range(seeds.size):
        spares, count = bootstrap(data, s, seeds[tree], np.bool_(False)), np.int64(0)
        s.state[0] = ~seeds[tree]  # growing the tree used what follows its bootstrap
        for place in range(1, spares):
            other = draw(s, place + 1)
            s.rows[place], s.rows[other] = s.rows[other], s.rows[place]
        for column in range(data.columns):
            s.offsets[column], s.seen[column] = 1 + draw(s, max(spares - 1, 0)), -1
        for place in range(spares):
            row, node = s.rows[place], trees.roots[tree]
            while trees.column[node] != LEAF:
                column, left, threshold = trees.column[node], trees.left[node], trees.threshold[node]
                donor = place + s.offsets[column]
                value = data.x[s.rows[donor - spares * (donor >= spares)] * data.columns + column]
                right = data.x[row * data.columns + column] > threshold
                w.row[count], w.node[count], w.swapped[count], w.value[count] = row, left + 1 - right, column, value
                turns = ((value > threshold) != right) & (s.seen[column] != place)
                s.seen[column] += turns * (place - s.seen[column])
                count, node = count + turns, left + right
            s.hits[row] = trees.shares[node * data.classes + data.y[row]]
            if count + data.columns >= w.room or place == spares - 1:
                _finish(trees, w, count)
                for walk in range(count):
                    hit = trees.shares[w.node[walk] * data.classes + data.y[w.row[walk]]]
                    losses[tree, w.swapped[walk]] += (s.hits[w.row[walk]] - hit) / spares
                count = np.int64(0)
