"""The proportional-odds kind: logit P(Y ≤ j) = thresholds[j] − x · coefficients."""

from collections.abc import Sequence
from typing import Literal

import numpy as np

from kerato.domain.estimate import Z95
from kerato.models.inputs import Input, column_names, typical_row
from kerato.models.parameters import Parameters
from kerato.models.part import Number
from kerato.stats.ordinal.probabilities import level_probabilities, logistic


class OrdinalParameters(Parameters):
    kind: Literal["proportional_odds"] = "proportional_odds"
    thresholds: tuple[Number, ...]
    coefficients: dict[str, Number]
    covariance: tuple[tuple[Number, ...], ...] | None = None  # the thresholds, then the columns in the inputs' order

    def check(self, inputs: Sequence[Input], levels: int) -> None:
        if len(self.thresholds) != levels - 1 or (np.diff(self.thresholds) <= 0).any():
            raise ValueError(f"{levels} levels need {levels - 1} thresholds, each above the last")
        columns = column_names(inputs)
        if unpaired := sorted(set(columns) ^ set(self.coefficients)):
            raise ValueError(f"the inputs and the coefficients differ in {', '.join(unpaired[:10])}")
        if self.covariance is None:
            return
        size = levels - 1 + len(columns)
        if len(self.covariance) != size or any(len(row) != size for row in self.covariance):
            raise ValueError(f"the covariance must be {size} by {size}: the thresholds, then the coefficients")
        matrix = np.array(self.covariance)
        scale = np.sqrt(matrix.diagonal().clip(1e-100))
        correlation = matrix / np.outer(scale, scale)
        if np.abs(correlation - correlation.T).max() > 1e-3 or np.linalg.eigvalsh(correlation)[0] < -1e-3:
            raise ValueError("the covariance is not symmetric and positive semi-definite")

    def probabilities(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        return level_probabilities(X @ self._beta(inputs), np.array(self.thresholds))

    def contributions(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray:
        return (X - typical_row(inputs)) * self._beta(inputs)

    def intervals(self, X: np.ndarray, inputs: Sequence[Input]) -> np.ndarray | None:
        """The delta method on each probability's logit, which keeps the bounds within 0 and 1."""
        if self.covariance is None:
            return None
        cuts, matrix = len(self.thresholds), np.array(self.covariance)
        logits = np.array(self.thresholds) - (X @ self._beta(inputs))[:, None]
        cross = X @ matrix[cuts:, :cuts]
        shared = ((X @ matrix[cuts:, cuts:]) * X).sum(axis=1)
        covariance = matrix[:cuts, :cuts] - cross[:, :, None] - cross[:, None, :] + shared[:, None, None]

        # Each level's logit, and its gradient in the cumulative logits. The outer levels' logits are those themselves.
        centre, gradient = np.empty((len(X), cuts + 2)), np.zeros((len(X), cuts + 2, cuts))
        for level, cut, sign in ((0, 0, 1), (cuts, cuts - 1, -1), (cuts + 1, 0, -1)):
            centre[:, level], gradient[:, level, cut] = sign * logits[:, cut], sign
        chances = self.probabilities(X, inputs).clip(1e-300, 1 - 1e-15)
        density = logistic(logits) * logistic(-logits)
        for level in range(1, cuts):
            chance = chances[:, level]
            centre[:, level] = np.log(chance) - np.log1p(-chance)
            gradient[:, level, level] = density[:, level] / (chance * (1 - chance))
            gradient[:, level, level - 1] = -density[:, level - 1] / (chance * (1 - chance))
        margin = Z95 * np.sqrt(((gradient @ covariance) * gradient).sum(axis=2).clip(0))
        return logistic(np.stack([centre - margin, centre + margin], axis=2))

    def _beta(self, inputs: Sequence[Input]) -> np.ndarray:
        return np.array([self.coefficients[column] for column in column_names(inputs)])
