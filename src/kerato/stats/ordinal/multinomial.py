"""The multinomial logit model: the alternative that gives each level its own slopes."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.newton import Point, minimise


@dataclass(frozen=True, eq=False)
class MultinomialFit:
    """log P(Y = j) / P(Y = lowest) = intercepts[j − 1] + x · coefficients[j − 1], in raw units."""

    intercepts: np.ndarray
    coefficients: np.ndarray
    log_likelihood: float


@dataclass(frozen=True)
class _Likelihood:
    """A batch of one."""

    x: np.ndarray  # with a column of ones first
    observed: np.ndarray  # cases by levels

    def at(self, parameters: np.ndarray) -> Point:
        scores = np.zeros(self.observed.shape)
        scores[:, 1:] = self.x @ parameters.reshape(-1, self.x.shape[1]).T
        log_probabilities = scores - np.logaddexp.reduce(scores, axis=1, keepdims=True)
        loss = -log_probabilities[self.observed].sum()
        return Point(parameters, np.array([loss]), scores.reshape(1, -1), (np.exp(log_probabilities)[None],))

    def derivatives(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        p = point.work[0][0, :, 1:]
        gradient = (p - self.observed[:, 1:]).T @ self.x
        others = range(p.shape[1])
        blocks = [[(self.x.T * (p[:, j] * ((j == k) - p[:, k]))) @ self.x for k in others] for j in others]
        return gradient.reshape(1, -1), np.block(blocks)[None]

    def unbounded(self, point: Point) -> np.ndarray:
        return point.loss < np.log(2)  # then every case's own level is its most probable one

    def only(self, problems: np.ndarray) -> "_Likelihood":
        return self


def fit_multinomial(design: Design, y: np.ndarray) -> MultinomialFit | None:
    """None where the levels are separated."""
    z, centre, scale = design.standardised
    likelihood = _Likelihood(np.column_stack([np.ones(len(z)), z]), y[:, None] == np.arange(y.max() + 1))
    optimum = minimise(likelihood, np.zeros((1, y.max() * (z.shape[1] + 1))))
    if not optimum.converged[0]:
        return None
    parameters = optimum.parameters.reshape(y.max(), -1)
    coefficients = parameters[:, 1:] / scale
    return MultinomialFit(parameters[:, 0] - coefficients @ centre, coefficients, -float(optimum.loss[0]))
