"""Fitted learners as plain arrays. Validation and model files both score through these, with NumPy alone."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.forest.trees import Trees
from kerato.stats.gaps import filled
from kerato.stats.ordinal.probabilities import logistic

_ROWS_AT_ONCE = 256  # bounds the tables of rows by trees and rows by training rows
_SAME_DISTANCE = 1e-4  # relative, on squared distances, as in R


def squared_distances(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.maximum((a * a).sum(axis=1)[:, None] + (b * b).sum(axis=1) - 2 * a @ b.T, 0)


class Scorer:
    """Gives each row a score that rises with the chance of the event: a share of votes, or else a margin."""

    def score(self, x: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def contributions(self, x: np.ndarray, typical: np.ndarray) -> np.ndarray:
        """Rows by columns: how much lower the score would be with that one value typical."""
        lowered = [self.score(np.where(this, typical, x)) for this in np.eye(x.shape[1], dtype=bool)]
        return self.score(x)[:, None] - np.column_stack(lowered)


@dataclass(frozen=True)
class Linear(Scorer):
    coefficients: np.ndarray
    intercept: float

    def score(self, x: np.ndarray) -> np.ndarray:
        return x @ self.coefficients + self.intercept


@dataclass(frozen=True)
class Neighbours(Scorer):
    """All rows that tie with the k-th nearest vote too."""

    rows: np.ndarray
    events: np.ndarray
    k: int

    def score(self, x: np.ndarray) -> np.ndarray:
        distances = squared_distances(x, self.rows)
        reach = np.partition(distances, self.k - 1, axis=1)[:, [self.k - 1]]
        near = distances <= reach * (1 + _SAME_DISTANCE) + 1e-9
        return (near & self.events).sum(axis=1) / near.sum(axis=1)


@dataclass(frozen=True)
class SupportVectors(Scorer):
    rows: np.ndarray
    weights: np.ndarray
    intercept: float
    gamma: float

    def score(self, x: np.ndarray) -> np.ndarray:
        return np.exp(-self.gamma * squared_distances(x, self.rows)) @ self.weights + self.intercept


@dataclass(frozen=True)
class Network(Scorer):
    hidden_weights: np.ndarray  # columns by units
    hidden_intercepts: np.ndarray
    weights: np.ndarray
    intercept: float

    def score(self, x: np.ndarray) -> np.ndarray:
        return logistic(x @ self.hidden_weights + self.hidden_intercepts) @ self.weights + self.intercept


@dataclass(frozen=True)
class Votes(Scorer):
    trees: Trees

    def score(self, x: np.ndarray) -> np.ndarray:
        return self.trees.probabilities(x)[:, -1]

    def contributions(self, x: np.ndarray, typical: np.ndarray) -> np.ndarray:
        return self.trees.contributions(x)


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Imputation, scaling and a learner, all from the same training rows."""

    medians: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    scorer: Scorer

    def score(self, x: np.ndarray) -> np.ndarray:
        return np.concatenate([self.scorer.score(rows) for rows in self._prepared(x)])

    def contributions(self, x: np.ndarray) -> np.ndarray:
        typical = (self.medians - self.centres) / self.scales
        return np.concatenate([self.scorer.contributions(rows, typical) for rows in self._prepared(x)])

    def _prepared(self, x: np.ndarray) -> list[np.ndarray]:
        ready = (filled(x, self.medians) - self.centres) / self.scales
        return np.array_split(ready, 1 + len(x) // _ROWS_AT_ONCE)


@dataclass(frozen=True)
class Platt:
    """Turns a score into a risk. With no slope, the score is a risk already."""

    intercept: float = 0.0
    slope: float | None = None

    def risk(self, score: np.ndarray) -> np.ndarray:
        return score if self.slope is None else logistic(self.intercept + self.slope * score)
