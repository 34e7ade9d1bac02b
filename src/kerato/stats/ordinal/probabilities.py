"""From a linear predictor to the probability of each level."""

import numpy as np


def logistic(value: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(np.minimum(-value, 709.0)))


def level_probabilities(linear_predictor: np.ndarray, thresholds: np.ndarray) -> np.ndarray:
    """One more axis than `linear_predictor`, lowest level first."""
    cuts = np.concatenate([[-np.inf], thresholds, [np.inf]])
    distance = cuts - np.asarray(linear_predictor)[..., None]
    # A product keeps its precision in the tails, where a difference of two cumulative probabilities would cancel.
    return logistic(distance[..., 1:]) * logistic(-distance[..., :-1]) * -np.expm1(-np.diff(cuts))
