"""A grown forest as plain arrays, which NumPy alone can score."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

LEAF = -1


class Trees(NamedTuple):
    """All trees' nodes, end to end. A row goes left unless its value is above the threshold."""

    roots: np.ndarray
    column: np.ndarray  # LEAF at a leaf
    threshold: np.ndarray
    left: np.ndarray  # always later than its parent; the right child comes next
    shares: np.ndarray  # nodes by classes

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        """Rows by classes: the mean over the trees of the class shares in each row's leaf."""
        nodes = np.tile(self.roots, len(x))
        for walks, _, children in self._steps(x):
            nodes[walks] = children
        return self.shares[nodes.reshape(len(x), len(self.roots))].mean(axis=1)

    def contributions(self, x: np.ndarray) -> np.ndarray:
        """Rows by columns: how far the splits on each column move the last class's share, on average."""
        sums = np.zeros(x.size)
        for walks, parents, children in self._steps(x):
            cells = walks // len(self.roots) * x.shape[1] + self.column[parents]
            sums += np.bincount(cells, self.shares[children, -1] - self.shares[parents, -1], x.size)
        return sums.reshape(x.shape) / len(self.roots)

    def _steps(self, x: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Walk every row down every tree, a level at a time: the walks still going, where they were, where they are."""
        nodes = np.tile(self.roots, len(x))
        walks = np.arange(nodes.size)
        while (going := self.column[nodes] != LEAF).any():
            walks, parents = walks[going], nodes[going]
            nodes = self.left[parents] + (x[walks // len(self.roots), self.column[parents]] > self.threshold[parents])
            yield walks, parents, nodes
