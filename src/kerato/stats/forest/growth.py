"""Growing a forest in batches of trees, and importances from the compiled loops' sums."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.forest.kernels import grow_trees
from kerato.stats.forest.trees import LEAF, Trees
from kerato.stats.forest.walks import add_leaf_shares, permutation_losses
from kerato.stats.forest.work import Sample, Scratch, Walks

_MOST_ROWS = 2**24  # float32 holds every rank up to here
_NODES_AT_ONCE = 100_000  # bounds the work space, and lets Ctrl-C in between batches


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
    rows, columns = x.shape
    if rows > _MOST_ROWS:
        raise ValueError(f"The forest takes at most {_MOST_ROWS:,} rows, not {rows:,}.")
    data = Sample.of(x, y, groups)
    scratch = Scratch.of(data)
    seeds = rng.integers(2**64, size=trees, dtype=np.uint64)
    gini, losses = np.zeros(columns), np.zeros((trees if permutation else 0, columns))

    batch = min(trees, max(1, _NODES_AT_ONCE // (2 * rows)))
    room = _empty_trees(batch, 2 * rows * batch, data.classes)
    batches, first = [], 0
    for start in range(0, trees, batch):
        some = slice(start, start + batch)
        nodes = grow_trees(data, scratch, room, seeds[some], tries, gini)
        if permutation:
            permutation_losses(data, scratch, room, Walks.of(data.x), seeds[some], losses[some])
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
    add_leaf_shares(Trees(*(np.require(a, None, ["C", "W"]) for a in trees)), Walks.of(x), sums)
    return sums / len(trees.roots)


def compile_loops() -> None:
    """Compile them all now, or load them from the cache."""
    x = np.eye(2)
    forest = grow_forest(x, np.arange(2), trees=1, tries=1, rng=np.random.default_rng(0), permutation=True)
    fast_probabilities(forest.trees, x)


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
