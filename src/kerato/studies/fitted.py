"""From a study's fit to its model file."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from kerato import __version__
from kerato.clinical.grades import retics_grade
from kerato.domain.hints import without_hints
from kerato.models.card import Card, Performance
from kerato.models.file import Model, new_model
from kerato.models.ordinal import OrdinalParameters
from kerato.models.parameters import Parameters
from kerato.stats.estimate import Estimate
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.outcome import is_healthy

_EMKLAS_FLOOR = 0.6
# The cohort's notes that must travel with a model.
_LIMITS = ("further_level", "level_order", "patients_ignored", "not_mirrored", "imputed")


def study_model(
    cohort: Cohort,
    parameters: Parameters,
    *,
    name: str,
    auc: Estimate,
    method: str,
    inputs: Sequence[str] | None = None,
    **card: Any,
) -> Model:
    """`auc` is the validated one, and `method` says how it was got. Other keywords set fields of the card."""
    limits = [without_hints(note.text) for note in cohort.notes if note.code in _LIMITS]
    fields = {
        "origin": f"Fitted by Kerato {__version__} on {cohort.source}.",
        "cohort": describe(cohort),
        "min_cdva_decimal": _acuity_floor(cohort),
        "first_level_healthy": not isinstance(parameters, OrdinalParameters) or is_healthy(cohort.levels[0]),
        **card,
        "simulated": cohort.simulated,
        "holds_patient_data": parameters.holds_patient_data,
        "performance": (performance(cohort, auc, method),),
        "limits": (*card.get("limits", ()), *limits[:20]),
    }
    used = cohort.inputs if inputs is None else cohort.with_inputs(inputs).inputs
    return new_model(name, Card(**fields), cohort.levels, used, parameters)


def performance(cohort: Cohort, auc: Estimate, method: str) -> Performance:
    value, low, high = (None if math.isnan(each) else float(each) for each in (auc.value, auc.low, auc.high))
    if any(note.code == "patients_ignored" for note in cohort.notes):
        low = high = None  # fellow eyes leaked, and with no interval the model is never used on patients
    if value is not None and low is not None and high is not None:
        low, high = min(low, value), max(high, value)  # a percentile interval can miss its own estimate
    return Performance(
        device=cohort.device,
        auc=value,
        auc_low=low,
        auc_high=high,
        eyes=len(cohort.y),
        patients=cohort.patient_count,
        method=method,
        simulated=cohort.simulated,
    )


def describe(cohort: Cohort) -> str:
    counts = ", ".join(f"{count:,} '{level}'" for level, count in cohort.counts.items())
    kind = "simulated eyes" if cohort.simulated else "eyes"
    return f"{len(cohort.y):,} {kind} of {cohort.patient_count:,} patients: {counts}."


def _acuity_floor(cohort: Cohort) -> float | None:
    """Where the last stage ends: the edge of the lowest RETICS grade that holds more than a stray 5% of its eyes."""
    acuity = cohort.numbers("cdva_decimal")
    if len(cohort.levels) < 3 or acuity is None:
        return None
    last = acuity[(cohort.y == len(cohort.levels) - 1) & ~np.isnan(acuity)]
    grade = retics_grade(float(np.percentile(last, 5, method="lower")) if len(last) else 0)
    floor = next(cdva for hundredths in range(101) if retics_grade(cdva := hundredths / 100) == grade)
    return min(floor, _EMKLAS_FLOOR) or None
