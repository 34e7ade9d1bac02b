"""How well one predicted risk did on eyes that its model had not seen."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from kerato.stats.calibration import Calibration, DecisionCurve, calibration, decision_curve
from kerato.stats.confusion import class_rates
from kerato.stats.estimate import Estimate
from kerato.stats.roc import Roc, auc_interval, roc_curve
from kerato.studies.cohort import Cohort

Trust = Literal["good", "caution", "poor"]

_AGE_GROUPS = (("Under 25 years", 0, 25), ("25 to 39 years", 25, 40), ("40 years or more", 40, np.inf))


@dataclass(frozen=True)
class Subgroup:
    name: str
    eyes: int
    events: int
    auc: Estimate
    sensitivity: Estimate
    specificity: Estimate


@dataclass(frozen=True)
class Evaluation:
    event: str
    auc: Estimate
    roc: Roc
    calibration: Calibration
    decision: DecisionCurve
    subgroups: tuple[Subgroup, ...]


def evaluate(
    truth: np.ndarray,
    risk: np.ndarray,
    cohort: Cohort,
    *,
    event: str,
    folds: np.ndarray | None = None,
    called: np.ndarray | None = None,
    seed: int = 0,
) -> Evaluation:
    """One entry for each row of the cohort; a row whose risk is NaN was never held out, and does not count."""
    truth, called = np.asarray(truth, dtype=bool), np.asarray(risk >= 0.5 if called is None else called, dtype=bool)
    known = ~np.isnan(risk)

    def area(rows: np.ndarray) -> Estimate:
        within = None if folds is None else folds[rows]
        return auc_interval(truth[rows], risk[rows], cohort.patients[rows], folds=within, seed=seed)

    subgroups = []
    for name, members in _subgroups(cohort).items():
        if (rows := members & known).any():
            rates = class_rates(truth[rows], called[rows], cohort.patients[rows])
            counts = int(rows.sum()), int(truth[rows].sum())
            subgroups.append(Subgroup(name, *counts, area(rows), rates.sensitivity, rates.specificity))
    held_out = truth[known], risk[known], cohort.patients[known]
    return Evaluation(
        event,
        area(known),
        roc_curve(truth[known], risk[known]),
        calibration(*held_out, seed=seed),
        decision_curve(*held_out, seed=seed),
        tuple(subgroups),
    )


def _subgroups(cohort: Cohort) -> dict[str, np.ndarray]:
    groups = {}
    if (sex := cohort.sex) is not None:
        groups.update({"Female": sex == "f", "Male": sex == "m"})
    if (age := cohort.age_years) is not None:
        groups.update({name: (low <= age) & (age < high) for name, low, high in _AGE_GROUPS})
    return groups
