"""The shared parts of a study's report. Each is a list of blocks."""

from kerato.reports.study.card import model_card, tripod
from kerato.reports.study.cohort import by_group, cohort_flow
from kerato.reports.study.performance import calibration, confusion_matrix, decision_curve, roc, subgroups
from kerato.reports.study.validation import validation

__all__ = [
    "by_group",
    "calibration",
    "cohort_flow",
    "confusion_matrix",
    "decision_curve",
    "model_card",
    "roc",
    "subgroups",
    "tripod",
    "validation",
]
