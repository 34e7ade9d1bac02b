"""Statistics of a confusion matrix. Rows are predicted and columns true, and the positive class is always named."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from kerato.stats.estimate import Estimate, Test
from kerato.stats.resample import codes, design_effect, share_of


@dataclass(frozen=True)
class ClassRates:
    """One class against the rest."""

    sensitivity: Estimate
    specificity: Estimate
    ppv: Estimate
    npv: Estimate
    balanced_accuracy: float
    prevalence: float
    detection_rate: float
    detection_prevalence: float


@dataclass(frozen=True)
class Confusion:
    levels: tuple[str, ...]
    counts: np.ndarray
    positive: str | None
    accuracy: Estimate
    kappa: float
    balanced_accuracy: float  # the mean sensitivity of the classes that occur
    no_information_rate: float
    above_no_information: Test
    symmetry: Test
    by_class: dict[str, ClassRates]
    clustered: bool  # whether intervals and tests allow for several rows from one patient

    @property
    def of_positive(self) -> ClassRates:
        if self.positive is None:
            raise ValueError("No class was named as positive.")
        return self.by_class[self.positive]


def confusion(
    y: ArrayLike,
    predicted: ArrayLike,
    levels: Sequence[str],
    *,
    positive: str | None = None,
    patients: ArrayLike | None = None,
) -> Confusion:
    """`y` and `predicted` are places in `levels`. Intervals are exact, at the effective size if patients repeat."""
    if positive not in tuple(levels) and (positive is not None or len(levels) == 2):
        raise ValueError(f"Name the positive class: one of {', '.join(levels)}.")
    true, called = np.asarray(y, dtype=int), np.asarray(predicted, dtype=int)
    patient = None if patients is None else codes(patients)
    if patient is not None and patient.max() + 1 == len(patient):
        patient = None
    size = len(levels)
    counts = np.bincount(called * size + true, minlength=size * size).reshape(size, size)
    by_class = {level: class_rates(true == code, called == code, patient) for code, level in enumerate(levels)}
    accuracy = share_of(true == called, patient)
    chance = float(counts.sum(axis=0) @ counts.sum(axis=1)) / len(true) ** 2
    commonest = float(counts.sum(axis=0).max() / len(true))
    return Confusion(
        levels=tuple(levels),
        counts=counts,
        positive=positive,
        accuracy=accuracy,
        kappa=(accuracy.value - chance) / (1 - chance) if chance < 1 else math.nan,
        balanced_accuracy=float(np.nanmean([rates.sensitivity.value for rates in by_class.values()])),
        no_information_rate=commonest,
        above_no_information=_above(commonest, true == called, patient),
        symmetry=_symmetry(counts, true, called, patient),
        by_class=by_class,
        clustered=patient is not None,
    )


def class_rates(truth: np.ndarray, called: np.ndarray, patients: np.ndarray | None = None) -> ClassRates:
    right = truth == called
    sensitivity, specificity, ppv, npv = (
        share_of(right[among], None if patients is None else patients[among])
        for among in (truth, ~truth, called, ~called)
    )
    return ClassRates(
        sensitivity,
        specificity,
        ppv,
        npv,
        balanced_accuracy=(sensitivity.value + specificity.value) / 2,
        prevalence=float(truth.mean()),
        detection_rate=float((truth & called).mean()),
        detection_prevalence=float(called.mean()),
    )


def _above(rate: float, right: np.ndarray, patients: np.ndarray | None) -> Test:
    effect = design_effect(right, patients)
    hits, total = right.sum() / effect, len(right) / effect
    p = float(special.betainc(hits, total - hits + 1, rate)) if hits else 1.0
    return Test("One-sided exact binomial", p=p)


def _symmetry(counts: np.ndarray, true: np.ndarray, called: np.ndarray, patients: np.ndarray | None) -> Test:
    """Whether errors go one way more than the other. Two classes get the continuity correction, as in R."""
    name = "McNemar" if len(counts) == 2 else "McNemar-Bowker"
    statistic = 0.0
    # Distant stages are seldom confused. Such a pair says nothing either way, and costs its degree of freedom.
    pairs = np.argwhere(np.triu(counts + counts.T, 1))
    if not len(pairs):
        return Test.not_valid(name, "there are no errors")
    for lower, upper in pairs:
        net = ((true == lower) & (called == upper)).astype(float) - ((true == upper) & (called == lower))
        errors = np.abs(net).sum()
        variance = errors if patients is None else max(errors, (np.bincount(patients, net) ** 2).sum())
        statistic += max(abs(net.sum()) - (len(counts) == 2), 0) ** 2 / variance
    return Test.chi_squared(name, statistic, len(pairs))
