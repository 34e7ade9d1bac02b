"""The compiled loops that grow trees, permute their columns and score rows."""

import numpy as np
from numba import uint64

from kerato.stats.forest.compiler import helper, kernel
from kerato.stats.forest.splits import LOW_HALF, Sample, Scratch, best_split, draw
from kerato.stats.forest.trees import LEAF, Trees

_CACHED_ROWS = 1024  # a subtree of up to this many rows is finished while their ranks are in the cache


@helper
def _partition(data: Sample, s: Scratch, start: int, end: int, column: int, cut: int) -> tuple[int, float]:
    """Move the left child's rows to the front. The threshold is midway between the two sides."""
    rank, middle, last_left, first_right = data.ranks[column], start, 0, 1 << 62
    for place in range(uint64(start), uint64(end)):
        row = s.rows[place]
        goes_left = rank[row] <= cut
        ranked_row = np.int64(rank[row]) << 32 | row  # reading each row's value instead would miss the cache
        last_left = max(last_left, ranked_row if goes_left else 0)
        first_right = min(first_right, first_right if goes_left else ranked_row)
        s.rows[place] = s.rows[uint64(middle)]
        s.rows[uint64(middle)] = row
        middle += goes_left
    lower, upper = data.x[last_left & LOW_HALF, column], data.x[first_right & LOW_HALF, column]
    midpoint = lower / 2 + upper / 2
    return middle, midpoint if lower <= midpoint < upper else lower


@helper
def _bootstrap(data: Sample, s: Scratch) -> int:
    """Weight the rows, put those in the bag first, and count them."""
    for group in range(s.draws.size):
        s.draws[group] = 0
    for _ in range(s.draws.size):
        s.draws[draw(s.state, s.draws.size)] += 1
    inside, outside = 0, data.y.size - 1
    for row in range(data.y.size):
        weight = s.draws[data.groups[row]]
        s.weights[row] = weight + (weight * data.y[row] << 32 if s.total.size == 2 else 0)
        s.rows[inside] = s.rows[outside] = row
        inside += weight > 0
        outside -= weight == 0
    return inside


@kernel
def grow_trees(
    data: Sample,
    s: Scratch,
    trees: Trees,
    seeds: np.ndarray,
    tries: int,
    gini: np.ndarray,
    losses: np.ndarray,
) -> int:
    """Grow a tree for each seed into `trees` and count the nodes. `losses` has a row a tree, or none to skip it."""
    nodes, spans = 0, s.spans
    for tree in range(seeds.size):
        s.state[0] = seeds[tree]
        inside = _bootstrap(data, s)
        trees.roots[tree] = root = queued = nodes
        spans[0, 0], spans[0, 1] = 0, inside
        nodes, postponed = nodes + 1, 0
        while queued < nodes or postponed:
            if queued < nodes:
                node, queued = queued, queued + 1
            else:
                node, postponed = s.postponed[postponed - 1], postponed - 1
            start, end = spans[node - root, 0], spans[node - root, 1]
            size, pure = _count(data, s, start, end, trees.shares[node])
            column, cut, gain = (-1, -1, 0.0) if pure else best_split(data, s, start, end, size, tries)
            trees.column[node], trees.threshold[node], trees.left[node] = LEAF, 0.0, 0
            if column >= 0:
                middle, trees.threshold[node] = _partition(data, s, start, end, column, cut)
                trees.column[node], trees.left[node] = column, nodes
                spans[nodes - root, 0], spans[nodes - root, 1] = start, middle
                spans[nodes - root + 1, 0], spans[nodes - root + 1, 1] = middle, end
                nodes += 2
                gini[column] += 2 * gain / size
                if end - start > _CACHED_ROWS:
                    s.postponed[postponed], s.postponed[postponed + 1] = nodes - 1, nodes - 2
                    queued, postponed = nodes, postponed + 2
        if losses.shape[0]:
            _permutation_losses(data, s, trees, root, inside, losses[tree])
    return nodes


@helper
def _count(data: Sample, s: Scratch, start: int, end: int, shares: np.ndarray) -> tuple[int, bool]:
    """Fill in the node's weight and share by class. Gives its whole weight, and whether it holds one class only."""
    size, pure = 0, False
    for kind in range(s.total.size):
        s.total[kind] = 0
    for place in range(uint64(start), uint64(end)):
        row = s.rows[place]
        s.total[data.y[row]] += s.weights[row] & LOW_HALF
        size += s.weights[row] & LOW_HALF
    for kind in range(s.total.size):
        shares[kind] = s.total[kind] / size
        pure |= s.total[kind] == size
    return size, pure


@helper
def _leaf(trees: Trees, node: int, row: np.ndarray, swapped: int, value: float) -> int:
    """Where `row` ends up from `node` when it has `value` in the column `swapped`."""
    while trees.column[uint64(node)] != LEAF:
        column = trees.column[uint64(node)]
        own = row[uint64(column)]
        node = trees.left[uint64(node)] + ((value if column == swapped else own) > trees.threshold[uint64(node)])
    return node


@helper
def _permutation_losses(data: Sample, s: Scratch, trees: Trees, root: int, inside: int, losses: np.ndarray) -> None:
    """The fall in the tree's out-of-bag accuracy when each column in turn is permuted.

    The rows are shuffled once, and each column is turned by its own random offset. Only the columns on a row's path
    can change its leaf, and only from the first node where the permuted value turns the other way.
    """
    spare = s.rows[inside:]
    for place in range(1, spare.size):
        other = draw(s.state, place + 1)
        spare[place], spare[other] = spare[other], spare[place]
    for column in range(losses.size):
        s.offsets[column], s.seen[column] = 1 + draw(s.state, max(spare.size - 1, 0)), -1
    for place in range(uint64(spare.size)):
        row, truth = data.x[spare[place]], data.y[spare[place]]
        right = trees.shares[_leaf(trees, root, row, LEAF, 0.0), truth]
        node = uint64(root)
        while trees.column[node] != LEAF:
            column = uint64(trees.column[node])
            donor = np.int64(place) + s.offsets[column]
            value = data.x[spare[uint64(donor - spare.size if donor >= spare.size else donor)], column]
            left, threshold = trees.left[node], trees.threshold[node]
            if (value > threshold) != (row[column] > threshold) and s.seen[column] != np.int64(place):
                s.seen[column] = place
                leaf = _leaf(trees, left + (value > threshold), row, trees.column[node], value)
                losses[column] += (right - trees.shares[leaf, truth]) / spare.size
            node = uint64(left + (row[column] > threshold))


@kernel
def add_leaf_shares(trees: Trees, x: np.ndarray, sums: np.ndarray) -> None:
    for root in trees.roots:
        for row in range(x.shape[0]):
            leaf = _leaf(trees, root, x[row], LEAF, 0.0)
            for kind in range(sums.shape[1]):
                sums[row, kind] += trees.shares[leaf, kind]
