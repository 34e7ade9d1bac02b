"""Everything that a staging study found."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from kerato.domain.errors import Note
from kerato.models.file import Model
from kerato.stats.calibration import Calibration
from kerato.stats.confusion import Confusion
from kerato.stats.estimate import Estimate, proportion
from kerato.stats.groups import GroupTable
from kerato.stats.ordinal.fit import OrdinalFit
from kerato.stats.ordinal.walk import Step
from kerato.studies.cohort import Cohort
from kerato.studies.evaluation import Evaluation, Trust
from kerato.studies.staging.bootstrap import Bootstrap
from kerato.studies.staging.checks import Checks
from kerato.studies.staging.coefficients import Coefficient, Effect
from kerato.studies.staging.plan import Plan
from kerato.studies.staging.resampling import Resampled
from kerato.studies.validation import Validation


@dataclass(frozen=True)
class Classification:
    """How well one set of probabilities for every eye calls its level."""

    confusion: Confusion
    auc_by_level: dict[str, Estimate]
    diseased_called_healthy: Estimate
    unclear_share: float
    calibration_by_level: dict[str, Calibration]  # of held-out probabilities of three levels or more


@dataclass(frozen=True)
class Correlations:
    labels: tuple[str, ...]
    pearson: np.ndarray


@dataclass(frozen=True, repr=False)
class StagingStudy:
    plan: Plan
    cohort: Cohort
    model: Model
    auc: Estimate  # healthy against any disease, out of bag, with every choice repeated: the figure on the card
    by_group: GroupTable
    correlations: Correlations
    candidate_columns: int
    imputations: int  # 0 where no value was missing
    path: tuple[Step, ...]
    fit: OrdinalFit
    coefficient_table: tuple[Coefficient, ...]
    separating: tuple[tuple[str, ...], ...]
    checks: Checks
    effects: tuple[Effect, ...]
    fitted_probabilities: np.ndarray
    apparent: Classification
    resampled: Resampled
    cross_validated: Classification | None
    any_disease: Evaluation | None
    notes: tuple[Note, ...]
    validation: Validation | None = None
    trust: Trust = "poor"
    headline: str = ""
    summary: tuple[str, ...] = ()

    @property
    def selected(self) -> list[str]:
        return [term.name for term in self.model.inputs]

    @property
    def labels(self) -> dict[str, str]:
        return {term.name: term.label for term in self.cohort.inputs}

    @property
    def coefficients(self) -> dict[str, float]:
        return {row.column: row.estimate for row in self.coefficient_table}

    @property
    def standard_errors(self) -> dict[str, float | None]:
        return {row.column: row.standard_error for row in self.coefficient_table}

    @property
    def log_likelihood(self) -> float:
        return self.fit.log_likelihood

    @property
    def accuracy(self) -> Estimate:
        return _of_patients(self.resampled.whole_procedure.accuracy, self.cohort.patients)

    @property
    def missed(self) -> Estimate:
        """The share of the higher levels' eyes that are given the first, out of bag."""
        drawn = self.resampled.whole_procedure.diseased_called_healthy
        return _of_patients(drawn, self.cohort.patients[self.cohort.y > 0])

    @property
    def cuts(self) -> list[str]:
        levels = self.cohort.levels
        return [f"{lower}|{upper}" for lower, upper in pairwise(levels)]

    @property
    def thresholds(self) -> dict[str, float]:
        return dict(zip(self.cuts, self.fit.thresholds.tolist(), strict=True))

    @property
    def threshold_standard_errors(self) -> dict[str, float | None]:
        errors = self.fit.standard_errors
        if errors is None:
            return dict.fromkeys(self.cuts)
        return dict(zip(self.cuts, errors[len(self.fit.columns) :].tolist(), strict=True))

    @property
    def bootstrap(self) -> Bootstrap:
        """The bootstrap that the protocol asks for."""
        return (self.plan.paper and self.resampled.fixed_terms) or self.resampled.whole_procedure

    def __repr__(self) -> str:
        return f"StagingStudy(selected={self.selected}, auc={self.auc.show()})"

    def to_json(self) -> dict[str, Any]:
        checks, cohort = self.checks, self.cohort
        return {
            "format_version": 1,
            "protocol": "paper" if self.plan.paper else "default",
            "seed": self.plan.seed,
            "device": cohort.device,
            "simulated": cohort.simulated,
            "outcome": cohort.outcome,
            "levels": cohort.levels,
            "eyes": len(cohort.y),
            "patients": cohort.patient_count,
            "eyes_by_level": cohort.counts,
            "headline": self.headline,
            "summary": self.summary,
            "warnings": self.notes,
            "imputations": self.imputations,
            "candidates": [term.name for term in cohort.inputs],
            "selected": self.selected,
            "coefficients": self.coefficients,
            "standard_errors": self.standard_errors,
            "standard_error_kind": None if self.fit.penalised else "clustered" if cohort.clustered else "model",
            "odds_ratios": {row.column: row.odds_ratio for row in self.coefficient_table},
            "p_values": {row.column: row.p for row in self.coefficient_table},
            "variance_inflation": {row.column: row.variance_inflation for row in self.coefficient_table},
            "thresholds": self.thresholds,
            "threshold_standard_errors": self.threshold_standard_errors,
            "log_likelihood": self.log_likelihood,
            "null_log_likelihood": self.fit.null_log_likelihood,
            "aic": self.fit.aic,
            "mcfadden_r2": self.fit.mcfadden,
            "penalised": self.fit.penalised,
            "separating": self.separating,
            "path": [{"dropped": step.dropped, "aic": step.aic, "penalised": step.penalised} for step in self.path],
            "checks": {
                "eyes": checks.eyes,
                "likelihood_ratio": checks.likelihood_ratio,
                "brant": checks.brant.omnibus,
                "brant_by_term": checks.brant.by_term,
                "brant_by_column": checks.brant.by_column,
                "multinomial": checks.multinomial,
                "hosmer_lemeshow": checks.hosmer_lemeshow,
                "lipsitz": checks.lipsitz,
            },
            "auc": self.auc,
            "apparent": self.apparent,
            "bootstrap": self.bootstrap,
            "bootstrap_whole_procedure": self.resampled.whole_procedure,
            "bootstrap_fixed_terms": self.resampled.fixed_terms,
            "bootstrap_without_acuity": self.resampled.without_acuity,
            "cross_validated": self.cross_validated,
            "any_disease": self.any_disease,
            "power": self.resampled.power,
            "validation": self.validation,
            "by_group": self.by_group,
            "correlations": self.correlations,
            "cohort": cohort,
        }


def _of_patients(share: Estimate, patients: np.ndarray) -> Estimate:
    """Every resample may be right on every eye, so a range is never narrower than the exact interval."""
    count = len(np.unique(patients))
    return share.covering(proportion(share.value * count, count))
