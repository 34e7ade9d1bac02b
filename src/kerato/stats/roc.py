"""Discrimination. A higher score always means the positive class: an AUC below 0.5 is never flipped."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kerato.stats.estimate import Z95, Estimate
from kerato.stats.resample import codes, patient_bootstrap

# Resampling held-out predictions ignores that each fold's rows trained the other folds' models. This factor restores
# about 95% coverage on simulated noise, where the shortfall is worst and a false finding costs most.
CROSS_VALIDATION_WIDENING = 1.25


@dataclass(frozen=True)
class Roc:
    """A row is called positive when its score is at least the threshold."""

    false_positive_rate: np.ndarray
    sensitivity: np.ndarray
    thresholds: np.ndarray


def auc(truth: ArrayLike, score: ArrayLike, folds: ArrayLike | None = None) -> float:
    """The share of positive-negative pairs in the right order, ties counting half; NaN when there is no pair.

    With `folds`, only rows of the same fold are compared, since different models scored the others.
    """
    if folds is not None:
        with np.errstate(invalid="ignore"):
            return float(_weighted_auc(truth, score, folds)(np.ones((1, np.size(truth))))[0])
    positive, values = _checked(truth, score)
    cases, controls = np.sort(values[positive]), np.sort(values[~positive])
    return float(_placements(cases, controls).sum() / len(cases)) if len(cases) and len(controls) else math.nan


def _placements(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """For each of `own`, the share of the sorted `other` that lie below it."""
    return (other.searchsorted(own, "left") + other.searchsorted(own, "right")) / (2 * len(other))


def delong(truth: ArrayLike, score: ArrayLike) -> Estimate:
    """DeLong's interval, for independent rows."""
    positive, values = _checked(truth, score)
    cases, controls = np.sort(values[positive]), np.sort(values[~positive])
    area = auc(positive, values)
    if min(len(cases), len(controls)) < 2:
        return Estimate(area)
    variance = 0.0
    for own, other in ((cases, controls), (controls, cases)):
        variance += _placements(own, other).var(ddof=1) / len(own)
    margin = Z95 * math.sqrt(variance)
    return Estimate(area, max(0.0, area - margin), min(1.0, area + margin))


def auc_interval(
    truth: ArrayLike, score: ArrayLike, patients: ArrayLike, *, folds: ArrayLike | None = None, seed: int = 0
) -> Estimate:
    """A bootstrap over patients, widened to the score interval where that is wider.

    On its own the bootstrap is too narrow in small samples, and shrinks to a point at an AUC of 1.
    """
    (drawn,) = patient_bootstrap(_weighted_auc(truth, score, folds), patients, seed=seed)
    if math.isnan(drawn.low):
        return drawn
    positive, patient = np.asarray(truth, dtype=bool), codes(patients)
    bounds = score_interval(drawn.value, len(np.unique(patient[positive])), len(np.unique(patient[~positive])))
    widest = drawn.covering(bounds)
    return widest if folds is None else _widened(widest, 0)


def score_interval(area: float, positives: int, negatives: int) -> Estimate:
    """The true AUCs within 1.96 of their own standard errors of `area` (Hanley-McNeil variance, made symmetric)."""
    theta = np.linspace(0, 1, 10_001)
    others = (positives + negatives) / 2 - 1
    variance = theta * (1 - theta) * (1 + others * ((1 - theta) / (2 - theta) + theta / (1 + theta)))
    inside = np.append(theta[(area - theta) ** 2 <= Z95**2 * variance / (positives * negatives)], area)
    return Estimate(area, float(inside.min()), float(inside.max()))


def auc_difference(
    truth: ArrayLike,
    score: ArrayLike,
    other: ArrayLike,
    patients: ArrayLike,
    *,
    folds: ArrayLike | None = None,
    seed: int = 0,
) -> Estimate:
    """The AUC of `score` minus that of `other`, both on the same resamples of patients."""
    first, second = _weighted_auc(truth, score, folds), _weighted_auc(truth, other, folds)
    (drawn,) = patient_bootstrap(lambda weights: first(weights) - second(weights), patients, seed=seed)
    return drawn if folds is None else _widened(drawn, -1)


def roc_curve(truth: ArrayLike, score: ArrayLike) -> Roc:
    positive, values = _checked(truth, score)
    distinct, place = np.unique(-values, return_inverse=True)
    false, true = (np.append(0, np.bincount(place, side).cumsum()) for side in (~positive, positive))
    with np.errstate(invalid="ignore"):
        return Roc(false / false[-1], true / true[-1], np.append(np.inf, -distinct))


def _widened(found: Estimate, lowest: float) -> Estimate:
    ends = found.value + CROSS_VALIDATION_WIDENING * (np.array([found.low, found.high]) - found.value)
    return Estimate(found.value, *ends.clip(lowest, 1).tolist())


def _checked(truth: ArrayLike, score: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    positive, values = np.asarray(truth, dtype=bool), np.asarray(score, dtype=float)
    if positive.shape != values.shape or np.isnan(values).any():
        raise ValueError("An AUC needs one known score for each row.")
    return positive, values


def _weighted_auc(truth: ArrayLike, score: ArrayLike, folds: ArrayLike | None) -> Callable[[np.ndarray], np.ndarray]:
    """Sort once, so that each resample's AUC costs one running sum of its row weights."""
    positive, values = _checked(truth, score)
    fold = np.zeros(len(values), dtype=int) if folds is None else codes(folds)
    fold_start = fold * len(values)
    key = fold_start + codes(values)
    controls = np.flatnonzero(~positive)
    controls = controls[np.argsort(key[controls])]
    edges = [
        np.searchsorted(key[controls], at[positive]) for at in (fold_start, key, key + 1, fold_start + len(values))
    ]

    def area(weights: np.ndarray) -> np.ndarray:
        by_row = weights.T
        running = np.zeros((len(controls) + 1, len(weights)))
        np.cumsum(by_row[controls], axis=0, out=running[1:])
        cases = by_row[positive]
        before, lower, upper, after = (np.einsum("ij,ij->j", cases, running[edge]) for edge in edges)
        return ((lower + upper) / 2 - before) / (after - before)

    return area
