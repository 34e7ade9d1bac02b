"""Whether predicted risks mean what they say, and whether acting on them does more good than harm."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from kerato.stats.estimate import Z95, Estimate
from kerato.stats.resample import codes, patient_bootstrap, share_of

_ROWS_PER_BIN = 20
_SUREST = 1e-9  # keeps the logit of a risk of 0 or 1 finite


@dataclass(frozen=True)
class Bin:
    eyes: int
    predicted: float
    observed: Estimate


@dataclass(frozen=True)
class Calibration:
    bins: tuple[Bin, ...]
    slope: Estimate  # 1 is ideal; below 1 the risks are too extreme
    intercept: Estimate  # with the slope held at 1: 0 is ideal; above 0 the risks are too low
    brier: Estimate
    brier_of_prevalence: float  # what giving every row the same risk would score


@dataclass(frozen=True)
class DecisionCurve:
    thresholds: np.ndarray
    net_benefit: np.ndarray
    low: np.ndarray
    high: np.ndarray
    treat_all: np.ndarray


def calibration(truth: ArrayLike, risk: ArrayLike, patients: ArrayLike, *, seed: int = 0) -> Calibration:
    event, predicted, patient = np.asarray(truth, dtype=bool), np.asarray(risk, dtype=float), codes(patients)
    logit = special.logit(predicted.clip(_SUREST, 1 - _SUREST))
    ones = np.ones((len(logit), 1))
    slope = intercept = Estimate(math.nan)
    if event.any() and not event.all():
        intercept = _last_coefficient(ones, logit, event, patient)
        # Where the risks split the classes perfectly, or do not vary, no finite slope exists.
        if logit[event].min() < logit[~event].max() and logit[~event].min() < logit[event].max():
            slope = _last_coefficient(np.column_stack([ones, logit]), np.zeros(len(logit)), event, patient)
    squared = (predicted - event) ** 2
    (brier,) = patient_bootstrap(lambda weights: weights @ squared / weights.sum(axis=1), patient, seed=seed)
    return Calibration(_bins(event, predicted, patient), slope, intercept, brier, float(event.var()))


def decision_curve(truth: ArrayLike, risk: ArrayLike, patients: ArrayLike, *, seed: int = 0) -> DecisionCurve:
    """Net benefit: true positives, less false ones weighted by the odds of the threshold, for each row."""
    event, predicted = np.asarray(truth, dtype=bool), np.asarray(risk, dtype=float)
    thresholds = np.arange(2, 92, 2) / 100
    worth = np.where(event[:, None], 1, -thresholds / (1 - thresholds))
    gained = worth * (predicted[:, None] >= thresholds)
    benefits = patient_bootstrap(lambda weights: weights @ gained / weights.sum(axis=1)[:, None], patients, seed=seed)
    value, low, high = np.array([(each.value, each.low, each.high) for each in benefits]).T
    return DecisionCurve(thresholds, value, low, high, worth.mean(axis=0))


def _bins(event: np.ndarray, predicted: np.ndarray, patient: np.ndarray) -> tuple[Bin, ...]:
    """Up to ten groups of about equal size. Equal risks stay together, so the order of rows does not matter."""
    count = int(np.clip(len(event) // _ROWS_PER_BIN, 3, 10))
    place = np.searchsorted(np.quantile(predicted, np.arange(1, count) / count), predicted)
    members = (place == each for each in np.unique(place))
    return tuple(
        Bin(int(rows.sum()), float(predicted[rows].mean()), share_of(event[rows], patient[rows])) for rows in members
    )


def _last_coefficient(X: np.ndarray, offset: np.ndarray, event: np.ndarray, patient: np.ndarray) -> Estimate:
    """A logistic fit, with the wider of its ordinary and its patient-clustered Wald interval."""

    def deviance(beta: np.ndarray) -> float:
        return float(np.logaddexp(0, np.where(event, -1, 1) * (offset + X @ beta)).sum())

    beta = np.zeros(X.shape[1])
    for _ in range(100):
        fitted = special.expit(offset + X @ beta)
        covariance = np.linalg.pinv(X.T * (fitted * (1 - fitted)) @ X)
        step = covariance @ (X.T @ (event - fitted))
        while deviance(beta + step) > deviance(beta) + 1e-9:
            step /= 2
        beta += step
        if np.abs(step).max() < 1e-8:
            influence = np.bincount(patient, (event - fitted) * (X @ covariance[-1]))
            margin = Z95 * math.sqrt(max(influence @ influence, covariance[-1, -1]))
            return Estimate(float(beta[-1]), float(beta[-1] - margin), float(beta[-1] + margin))
    return Estimate(math.nan)
