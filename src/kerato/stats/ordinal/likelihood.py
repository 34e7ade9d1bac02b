"""The proportional-odds likelihood with its exact derivatives.

The probability of level j factors as σ(θj − η) · σ(η − θj−1) · (1 − exp(θj−1 − θj)). The model is therefore a logistic
regression on one or two signed rows for each case, plus a term that depends only on the gaps between thresholds.
Parameters are ordered slopes first, then thresholds.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from kerato.stats.ordinal.newton import Point

_BLOCK_ROWS = 2048  # a block and its weighted copy stay in the processor's cache
_MAX_PRODUCTS = 4_000_000


@dataclass(frozen=True)
class Likelihood:
    """The negative log-likelihood of one data set, or of a batch of reweightings of it."""

    rows: np.ndarray  # signed so that each row's probability is σ(row · parameters)
    case_of_row: np.ndarray
    y: np.ndarray
    gap_rows: np.ndarray  # takes the parameters to the gaps between neighbouring thresholds
    gap_counts: np.ndarray  # the cases inside each gap, for each problem or for all
    weights: np.ndarray | None = None
    ridge: np.ndarray | None = None

    @classmethod
    def of(cls, x: np.ndarray, y: np.ndarray, levels: int) -> "Likelihood":
        slopes = x.shape[1]
        below, above = np.flatnonzero(y < levels - 1), np.flatnonzero(y > 0)
        case_of_row = np.concatenate([below, above])
        rows = np.zeros((len(case_of_row), slopes + levels - 1))
        for first in range(0, len(rows), _BLOCK_ROWS):
            rows[first : first + _BLOCK_ROWS, :slopes] = x[case_of_row[first : first + _BLOCK_ROWS]]
        rows[: len(below), :slopes] *= -1
        rows[np.arange(len(below)), slopes + y[below]] = 1.0
        rows[np.arange(len(below), len(rows)), slopes + y[above] - 1] = -1.0
        gap_rows = np.diff(np.eye(rows.shape[1])[slopes:], axis=0)
        return cls(rows, case_of_row, y, gap_rows, np.bincount(y, minlength=levels)[None, 1:-1].astype(float))

    @property
    def levels(self) -> int:
        return len(self.gap_rows) + 2

    @property
    def slopes(self) -> int:
        return self.rows.shape[1] - self.levels + 1

    def null_parameters(self) -> np.ndarray:
        """The exact optimum with every slope at zero."""
        cumulative = np.cumsum(np.bincount(self.y))[:-1]
        return np.concatenate([np.zeros(self.slopes), np.log(cumulative / (len(self.y) - cumulative))])

    def reweighted(self, counts: np.ndarray) -> "Likelihood":
        """One problem for each row of `counts`, which says how often each case occurs in it."""
        inside = self.y[:, None] == np.arange(1, self.levels - 1)
        counts = counts.astype(float)
        return replace(self, weights=counts[:, self.case_of_row], gap_counts=counts @ inside)

    def keeping(self, parameters: np.ndarray) -> "Likelihood":
        ridge = None if self.ridge is None else self.ridge[parameters]
        return replace(self, rows=self.rows[:, parameters], gap_rows=self.gap_rows[:, parameters], ridge=ridge)

    def only(self, problems: np.ndarray) -> "Likelihood":
        if self.weights is None or len(self.weights) == 1:
            return self
        return replace(self, weights=self.weights[problems], gap_counts=self.gap_counts[problems])

    def at(self, parameters: np.ndarray) -> Point:
        log_odds = parameters @ self.rows.T
        tail = np.exp(-np.abs(log_odds))
        losses = np.log1p(tail)
        losses -= np.minimum(log_odds, 0.0)
        loss = losses.sum(axis=1) if self.weights is None else np.vecdot(losses, self.weights)
        gaps = parameters @ self.gap_rows.T
        if gaps.size:
            loss -= (self.gap_counts * np.log(-np.expm1(-np.maximum(gaps, 1e-300)))).sum(axis=1)
            loss[gaps.min(axis=1) <= 0] = np.inf
        if self.ridge is not None:
            loss += 0.5 * parameters**2 @ self.ridge
        return Point(parameters, loss, log_odds, (tail, gaps))

    def derivatives(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        residual, variance = residual_and_variance(point)
        if self.weights is not None:
            residual *= self.weights
            variance *= self.weights
        gradient, hessian = -(residual @ self.rows), _weighted_products(self.rows, variance)
        if len(self.gap_rows):
            pull = gap_pull(point)
            gradient -= (self.gap_counts * pull) @ self.gap_rows
            hessian += (self.gap_rows.T * (self.gap_counts * pull * (1 + pull))[:, None, :]) @ self.gap_rows
        if self.ridge is not None:
            gradient += point.parameters * self.ridge
            hessian += np.diag(self.ridge)
        return gradient, hessian

    def unbounded(self, point: Point) -> np.ndarray:
        if self.ridge is not None:
            return np.zeros(len(point.loss), bool)
        right = point.log_odds > 0
        return np.asarray((right if self.weights is None else right | (self.weights == 0)).all(axis=1))

    def information(self, parameters: np.ndarray) -> np.ndarray:
        return self.derivatives(self.at(parameters))[1]

    def case_scores(self, parameters: np.ndarray) -> np.ndarray:
        """Each case's own gradient of the log-likelihood."""
        point = self.at(parameters[None])
        by_level = np.zeros((self.levels, len(parameters)))
        by_level[1:-1] = gap_pull(point)[0][:, None] * self.gap_rows
        scores = by_level[self.y]
        np.add.at(scores, self.case_of_row, residual_and_variance(point)[0][0][:, None] * self.rows)
        return scores


def gap_pull(point: Point) -> np.ndarray:
    """The derivative of log(1 − exp(−gap))."""
    gaps = point.work[1]
    return np.exp(-gaps) / -np.expm1(-gaps)


def residual_and_variance(point: Point) -> tuple[np.ndarray, np.ndarray]:
    tail = point.work[0]
    larger = 1.0 / (1.0 + tail)
    smaller = tail * larger
    return np.where(point.log_odds > 0, smaller, larger), smaller * larger


@cache
def _pairs(size: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows and columns of a triangle, and for each cell of the symmetric matrix its place among them."""
    one, other = np.triu_indices(size)
    place = np.empty((size, size), int)
    place[one, other] = place[other, one] = np.arange(len(one))
    return one, other, place


def _weighted_products(rows: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Rᵀ diag(w) R for each row w of `weights`."""
    size = rows.shape[1]
    if 2 * len(weights) > size and rows.size * size <= _MAX_PRODUCTS:
        one, other, place = _pairs(size)
        columns = np.ascontiguousarray(rows.T)
        return np.take(weights @ (columns[one] * columns[other]).T, place, axis=1)
    products = np.zeros((len(weights), size, size))
    for product, weight in zip(products, np.sqrt(weights), strict=True):
        for first in range(0, len(rows), _BLOCK_ROWS):
            block = rows[first : first + _BLOCK_ROWS] * weight[first : first + _BLOCK_ROWS, None]
            product += block.T @ block  # NumPy sees the symmetry, and does half of the work
    return products
