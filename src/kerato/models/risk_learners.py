"""The five learners of a risk model as they stand in its file. Each works on the model's scaled columns."""

from collections.abc import Sized
from typing import Annotated, Literal

import numpy as np
from pydantic import Field

from kerato.models.part import Number, Plain, Share
from kerato.stats.forest.trees import LEAF, Trees
from kerato.stats.nested.plan import LIMITS
from kerato.stats.nested.scorers import Linear, Neighbours, Network, Scorer, SupportVectors, Votes

Numbers = Annotated[tuple[Number, ...], Field(min_length=1)]
Matrix = Annotated[tuple[Numbers, ...], Field(min_length=1)]
Place = Annotated[int, Field(ge=LEAF, lt=2**31)]

_DEEPEST_TREE = 1000


def need_length(count: int, what: str, **parts: Sized) -> None:
    for name, part in parts.items():
        if len(part) != count:
            raise ValueError(f"{name} needs one entry for each of the {count} {what}, and has {len(part)}")


def _matrix(name: str, rows: Matrix, width: int, what: str) -> np.ndarray:
    if any(len(row) != width for row in rows):
        raise ValueError(f"each row of {name} needs one entry for each of the {width} {what}")
    return np.array(rows)


class StoredLinear(Plain):
    name: Literal["glm"] = "glm"
    coefficients: Numbers
    intercept: Number

    def scorer(self, columns: int) -> Scorer:
        need_length(columns, "columns", coefficients=self.coefficients)
        return Linear(np.array(self.coefficients), self.intercept)


class StoredNeighbours(Plain):
    name: Literal["knn"] = "knn"
    k: int = Field(ge=1)
    rows: Matrix
    events: tuple[bool, ...]

    def scorer(self, columns: int) -> Scorer:
        need_length(len(self.rows), "rows", events=self.events)
        if self.k > len(self.rows):
            raise ValueError(f"k is {self.k}, but there are only {len(self.rows)} rows")
        return Neighbours(_matrix("rows", self.rows, columns, "columns"), np.array(self.events), self.k)


class StoredSupportVectors(Plain):
    name: Literal["svm"] = "svm"
    gamma: Number = Field(gt=0)
    intercept: Number
    weights: Numbers
    rows: Matrix

    def scorer(self, columns: int) -> Scorer:
        need_length(len(self.rows), "rows", weights=self.weights)
        rows = _matrix("rows", self.rows, columns, "columns")
        return SupportVectors(rows, np.array(self.weights), self.intercept, self.gamma)


class StoredNetwork(Plain):
    name: Literal["nnet"] = "nnet"
    hidden_weights: Matrix
    hidden_intercepts: Numbers
    weights: Numbers
    intercept: Number

    def scorer(self, columns: int) -> Scorer:
        need_length(columns, "columns", hidden_weights=self.hidden_weights)
        need_length(len(self.weights), "units", hidden_intercepts=self.hidden_intercepts)
        hidden = _matrix("hidden_weights", self.hidden_weights, len(self.weights), "units")
        return Network(hidden, np.array(self.hidden_intercepts), np.array(self.weights), self.intercept)


class StoredForest(Plain):
    """The arrays of `Trees`, with the share of the event alone."""

    name: Literal["rf"] = "rf"
    roots: tuple[Place, ...] = Field(min_length=1, max_length=LIMITS["trees"][1])
    column: tuple[Place, ...]
    threshold: tuple[Number, ...]
    left: tuple[Place, ...]
    share: tuple[Share, ...]

    def scorer(self, columns: int) -> Scorer:
        nodes = len(self.column)
        need_length(nodes, "nodes", threshold=self.threshold, left=self.left, share=self.share)
        roots, column, left, share = map(np.array, (self.roots, self.column, self.left, self.share))
        splits = np.flatnonzero(column != LEAF)
        if roots.min() < 0 or roots.max() >= nodes or column.max() >= columns:
            raise ValueError("a tree names a node or a column that is not there")
        if (left[splits] <= splits).any() or (left[splits] + 1 >= nodes).any():
            raise ValueError("each node's children must be nodes that come after it")
        level = roots
        for _ in range(_DEEPEST_TREE):
            level = left[level[column[level] != LEAF]]
            level = np.concatenate([level, level + 1])
            if level.size == 0:
                return Votes(Trees(roots, column, np.array(self.threshold), left, np.column_stack([1 - share, share])))
            if level.size > nodes:
                break
        raise ValueError(f"the trees share nodes, or are more than {_DEEPEST_TREE} splits deep")


StoredLearner = StoredLinear | StoredNeighbours | StoredSupportVectors | StoredNetwork | StoredForest
_STORED: dict[type, type[StoredLearner]] = {
    Linear: StoredLinear,
    Neighbours: StoredNeighbours,
    SupportVectors: StoredSupportVectors,
    Network: StoredNetwork,
}


def stored(scorer: Scorer) -> StoredLearner:
    if isinstance(scorer, Votes):
        arrays = scorer.trees._asdict()
        share = arrays.pop("shares")[:, -1]
        # Only the drivers use the shares above the leaves, and their digits would be a third of the file.
        arrays["share"] = np.where(scorer.trees.column == LEAF, share, share.round(3))
        return StoredForest(**{name: array.tolist() for name, array in arrays.items()})
    return _STORED[type(scorer)](**{name: np.asarray(value).tolist() for name, value in vars(scorer).items()})
