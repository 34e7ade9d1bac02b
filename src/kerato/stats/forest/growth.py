"""Growing a forest: ranks and work space for the compiled loops, and importances from their sums."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.forest.kernels import add_leaf_shares, grow_trees
from kerato.stats.forest.lanes import WIDTH
from kerato.stats.forest.splits import SMALL_NODE, Sample, Scratch
from kerato.stats.forest.trees import LEAF, Trees

_MOST_ROWS = 2**24  # float32 holds every rank up to here
_NODES_AT_ONCE = 500_000  # bounds the work space, and lets Ctrl-C in between batches


@dataclass(frozen=True)
class Forest:
    trees: Trees
    gini: np.ndarray  # by column, the mean fall in Gini impurity times rows
    permutation: np.ndarray | None  # by column, the mean fall in out-of-bag accuracy over its standard error


def grow_forest(
    x: np.ndarray,
    y: np.ndarray,
    *,
    trees: int,
    tries: int,
    rng: np.random.Generator,
    groups: np.ndarray | None = None,
    permutation: bool = False,
) -> Forest:
    """Grow trees to purity on bootstrap samples, trying `tries` columns at each split.

    `x` is finite and `y` holds class numbers. With `groups`, the bootstrap draws whole groups, so that a row is never
    out of bag while its twin is in.
    """
    x = np.require(x, np.float64, ["C", "W"])
    rows, columns = x.shape
    if rows > _MOST_ROWS:
        raise ValueError(f"The forest takes at most {_MOST_ROWS:,} rows, not {rows:,}.")
    classes = max(int(y.max()) + 1, 2)
    members = np.arange(rows) if groups is None else np.unique(groups, return_inverse=True)[1]
    ranks = _dense_ranks(x)
    data = Sample(x, ranks, ranks.T.copy(), y.astype(np.uint32), members.astype(np.uint32))
    scratch = _scratch(rows, columns, classes, groups=members.max() + 1, levels=int(ranks.max()) + 1)
    seeds = rng.integers(2**64, size=trees, dtype=np.uint64)
    gini, losses = np.zeros(columns), np.zeros((trees if permutation else 0, columns))

    batch = min(trees, max(1, _NODES_AT_ONCE // (2 * rows)))
    room = _empty_trees(batch, 2 * rows * batch, classes)
    batches, first = [], 0
    for start in range(0, trees, batch):
        some = slice(start, start + batch)
        nodes = grow_trees(data, scratch, room, seeds[some], tries, gini, losses[some])
        column, threshold, left, shares = (array[:nodes].copy() for array in room[1:])
        left[column != LEAF] += first
        batches.append((room.roots[: len(seeds[some])] + first, column, threshold, left, shares))
        first += nodes
    grown = Trees(*map(np.concatenate, zip(*batches, strict=True)))
    return Forest(grown, gini / trees, _over_standard_error(losses) if permutation else None)


def fast_probabilities(trees: Trees, x: np.ndarray) -> np.ndarray:
    """`Trees.probabilities`, compiled."""
    sums = np.zeros((len(x), trees.shares.shape[1]))
    # Copying is for read-only arrays only, for which Numba would compile again.
    add_leaf_shares(Trees(*(np.require(a, None, "W") for a in trees)), np.require(x, np.float64, ["C", "W"]), sums)
    return sums / len(trees.roots)


def _dense_ranks(x: np.ndarray) -> np.ndarray:
    columns = np.ascontiguousarray(x.T)
    order = columns.argsort(axis=1)
    ordered = np.take_along_axis(columns, order, axis=1)
    ranks = np.zeros(columns.shape, np.uint16 if len(x) <= 2**16 else np.uint32)  # so that more stay in the cache
    steps = np.cumsum(ordered[:, 1:] != ordered[:, :-1], axis=1, dtype=np.uint32)
    np.put_along_axis(ranks, order[:, 1:], steps, axis=1)
    return ranks


def _scratch(rows: int, columns: int, classes: int, groups: int, levels: int) -> Scratch:
    words = -(-levels // 64)
    return Scratch(
        state=np.zeros(1, np.uint64),
        draws=np.zeros(groups, np.int64),
        spans=np.zeros((2 * rows, 2), np.int64),
        postponed=np.zeros(rows, np.int64),
        columns=np.arange(columns, dtype=np.int64),
        rows=np.zeros(rows, np.uint32),
        weights=np.zeros(rows, np.int64),
        cells=np.zeros(levels * classes, np.int64),
        words=np.zeros(words, np.uint64),
        summary=np.zeros(-(-words // 64), np.uint64),
        total=np.zeros(classes, np.int64),
        below=np.zeros(classes, np.int64),
        block=np.zeros((SMALL_NODE, WIDTH), np.int32),
        terms=np.zeros((SMALL_NODE, 2), np.float32),
        pivots=np.zeros(SMALL_NODE, np.int64),
        offsets=np.zeros(columns, np.int64),
        seen=np.zeros(columns, np.int64),
    )


def _empty_trees(trees: int, nodes: int, classes: int) -> Trees:
    return Trees(
        roots=np.empty(trees, np.int64),
        column=np.empty(nodes, np.int32),
        threshold=np.empty(nodes),
        left=np.empty(nodes, np.int64),
        shares=np.empty((nodes, classes)),
    )


def _over_standard_error(losses: np.ndarray) -> np.ndarray:
    error = losses.std(axis=0) / np.sqrt(len(losses))
    return losses.mean(axis=0) / np.where(error > 0, error, 1)
