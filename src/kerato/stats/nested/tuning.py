"""Calibrating and choosing among settings, from their scores on the inner folds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from kerato.stats.nested.plan import Pair
from kerato.stats.nested.scorers import Platt
from kerato.stats.ordinal.probabilities import logistic

_LEAST_SLOPE = 0.01  # log-odds for each SD of the score: calibration may flatten a ranking but never reverse it
_LEAST_PROBABILITY = 1e-15  # caret's floor
_NEWTON_STEPS = 25


@dataclass(frozen=True)
class Tuned:
    setting: int  # the winner's place in the grid
    calibration: Platt
    losses: np.ndarray  # settings by folds
    risk: np.ndarray  # the winner's, for each row when it was held out of the inner folds

    @property
    def loss(self) -> float:
        return float(self.losses[self.setting].mean())


def tune(scores: np.ndarray, y: np.ndarray, folds: np.ndarray, learner: str, paper: bool) -> Tuned:
    """Choose the row of `scores` (settings by rows) with the least mean log loss over the folds."""
    if paper and learner != "svm":
        calibrations = [Platt() if learner in ("knn", "rf") else Platt(0, 1)] * len(scores)
    else:
        calibrations = fit_platt(scores, y)
    risks = np.array([calibration.risk(score) for calibration, score in zip(calibrations, scores, strict=True)])
    surprise = -np.log(np.where(y, risks, 1 - risks).clip(_LEAST_PROBABILITY))
    losses = np.column_stack([surprise[:, folds == fold].mean(axis=1) for fold in np.unique(folds)])
    best = int(losses.mean(axis=1).round(12).argmin())
    return Tuned(best, calibrations[best], losses, risks[best])


def choose(tuned: Mapping[Pair, Tuned]) -> Pair:
    """The pair with the least log loss, unless the best logistic regression is within one standard error of it.

    The best of a hundred noisy losses is partly luck, and a logistic regression can be read and holds no patient's row.
    """
    ranked = sorted(tuned, key=lambda pair: tuned[pair].loss)
    best = ranked[0]
    plain = next((pair for pair in ranked if pair.learner == "glm"), best)
    gaps = tuned[plain].losses[tuned[plain].setting] - tuned[best].losses[tuned[best].setting]
    return plain if gaps.mean() <= gaps.std(ddof=1) / np.sqrt(len(gaps)) else best


def fit_platt(scores: np.ndarray, y: np.ndarray) -> list[Platt]:
    """Platt's logistic fit to each row of `scores` at once. His softened labels keep it finite under separation."""
    events, others = y.sum(), (~y).sum()
    target = np.where(y, (events + 1) / (events + 2), 1 / (others + 2))
    centres = scores.mean(axis=1, keepdims=True)
    spreads = scores.std(axis=1, keepdims=True)
    spreads[spreads < 1e-9] = np.inf  # a constant score gets no slope
    z = (scores - centres) / spreads
    base = np.log(target.mean() / (1 - target.mean()))
    intercepts, slopes = np.full_like(centres, base), np.zeros_like(centres)
    for _ in range(_NEWTON_STEPS):
        risk = logistic(intercepts + slopes * z)
        weight, residual = risk * (1 - risk) + 1e-12, target - risk
        total = weight.sum(axis=1, keepdims=True)
        middle = (weight * z).sum(axis=1, keepdims=True) / total
        curvature = (weight * (z - middle) ** 2).sum(axis=1, keepdims=True) + 1e-12
        slope_step = (residual * (z - middle)).sum(axis=1, keepdims=True) / curvature
        step = residual.sum(axis=1, keepdims=True) / total - middle * slope_step
        size = np.hypot(step, slope_step)
        # Full steps overshoot where events are rare.
        intercepts, slopes = intercepts + step / size.clip(1), slopes + slope_step / size.clip(1)
        if size.max() < 1e-9:
            break
    intercepts = np.where(slopes < _LEAST_SLOPE, base, intercepts)
    slopes = slopes.clip(_LEAST_SLOPE) / spreads
    return [Platt(a.item(), b.item()) for a, b in zip(intercepts - slopes * centres, slopes, strict=True)]
