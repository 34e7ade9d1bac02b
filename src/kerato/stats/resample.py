"""Resampling by patient: a patient's rows are drawn together, because they are not independent."""

import math
from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import ArrayLike

from kerato.stats.estimate import Estimate, proportion, spread

_CELLS_PER_BLOCK = 100_000  # stays in the processor's cache
_USABLE_SHARE = 0.8  # of resamples, below which the rest would give a biased interval


def codes(labels: ArrayLike) -> np.ndarray:
    return np.unique(np.asarray(labels), return_inverse=True)[1]


def patient_weights(patients: ArrayLike, resamples: int, seed: int) -> Iterator[np.ndarray]:
    """Blocks of bootstrap resamples, one a row, as the number of times that each data row is drawn."""
    patient = codes(patients)
    count = int(patient.max()) + 1
    rng = np.random.default_rng(seed)
    block = max(1, _CELLS_PER_BLOCK // len(patient))
    for start in range(0, resamples, block):
        size = min(block, resamples - start)
        # Patients by resamples, since a patient's rows are then gathered as whole lines.
        drawn = rng.integers(count, size=(size, count)) * size + np.arange(size)[:, None]
        yield np.bincount(drawn.ravel(), minlength=size * count).reshape(count, size)[patient].T


def patient_bootstrap(
    statistic: Callable[[np.ndarray], np.ndarray], patients: ArrayLike, *, resamples: int = 1000, seed: int = 0
) -> list[Estimate]:
    """Percentile intervals. `statistic` maps row weights (resamples, rows) to (resamples,) or (resamples, k)."""
    with np.errstate(divide="ignore", invalid="ignore"):
        observed = np.ravel(statistic(np.ones((1, np.size(patients)))))
        blocks = [statistic(weights.astype(float)) for weights in patient_weights(patients, resamples, seed)]
    draws = np.concatenate(blocks).reshape(resamples, -1)
    estimates = []
    for value, column in zip(observed.tolist(), draws.T, strict=True):
        interval = spread(column) if np.isfinite(column).mean() >= _USABLE_SHARE else Estimate(math.nan)
        estimates.append(Estimate(value, interval.low, interval.high))
    return estimates


def one_row_per_patient(patients: ArrayLike, seed: int) -> np.ndarray:
    """The sorted places of one row chosen at random for each patient."""
    patient = codes(patients)
    order = np.random.default_rng(seed).permutation(len(patient))
    return np.sort(order[np.unique(patient[order], return_index=True)[1]])


def design_effect(hits: np.ndarray, patients: np.ndarray | None) -> float:
    """How many times the variance of a share exceeds that among independent rows; never below 1."""
    if patients is None or not len(hits):
        return 1.0
    patient = codes(patients)
    share = hits.mean()
    if share in (0, 1):  # nothing shows how alike a patient's rows are, so they count once
        return len(hits) / (int(patient.max()) + 1)
    residuals = np.bincount(patient, hits - share)
    effect = float(residuals @ residuals / (len(hits) * share * (1 - share)))
    return effect if effect > 1 + 1e-9 else 1.0


def share_of(hits: np.ndarray, patients: np.ndarray | None = None) -> Estimate:
    """The share of true rows, with the exact interval at the effective sample size."""
    effect = design_effect(hits, patients)
    return proportion(hits.sum() / effect, len(hits) / effect)
