"""The report of a model tested on labelled eyes."""

from kerato.domain.device import device_label
from kerato.reports.study import performance
from kerato.reports.study.card import model_card, tripod
from kerato.reports.study.cohort import by_group, cohort_flow
from kerato.reports.study.document import Block, Bullets, Report, Section, Sheet
from kerato.studies.validation import Validation


def validation(result: Validation, name: str = "validation") -> list[Block]:
    """All of a validation as one section of a study's report."""
    return [
        Bullets(result.summary),
        *cohort_flow(result.cohort, name),
        *_discrimination(result, f"{name}_"),
        *_usefulness(result, f"{name}_"),
    ]


def validation_report(result: Validation, seed: int = 0) -> Report:
    cohort, model = result.cohort, result.model
    rates = result.called_healthy
    key_figures = [
        (f"AUC, {result.evaluation.event}", result.evaluation.auc.show()),
        ("Accuracy", result.confusion.accuracy.show(percent=True)),
        (f"Missed: called {model.levels[0]}", rates.show(percent=True)),
        ("Eyes", f"{len(cohort.y):,} ({cohort.patient_count:,} patients)"),
    ]
    checklist = tripod(
        cohort,
        model,
        validation=f"Nothing was fitted or tuned, and intervals are by patient. {result.independence}",
        missing="An eye with a missing input gets no score, and is counted among those left out.",
    )
    return Report(
        title=f"Validation of {model.name}",
        subtitle=f"{cohort.source} · {device_label(cohort.device)}",
        headline=result.headline,
        summary=result.summary,
        tone="poor" if not result.usable else "caution" if result.notes or cohort.simulated else "good",
        key_figures=key_figures,
        simulated=cohort.simulated,
        sections=[
            Section("The eyes", [*cohort_flow(cohort), *by_group(cohort.by_group(seed))]),
            Section("Telling eyes apart", _discrimination(result, "")),
            Section("Calibration, benefit and subgroups", _usefulness(result, "")),
            Section("The model", model_card(model)),
            Section("Checklist for a manuscript", checklist),
        ],
    )


def _discrimination(result: Validation, prefix: str) -> list[Block]:
    found, levels = result.evaluation, result.model.levels
    rule = "Calls are at the model's threshold." if result.model.is_risk else "Each eye is given its likeliest level."
    blocks = [
        *performance.roc(
            {found.event: (found.roc, found.auc)}, f"{prefix}roc", "ROC curve; the interval is by patient."
        ),
        *performance.confusion_matrix(result.confusion, f"{prefix}confusion", rule),
    ]
    if len(levels) > 2:
        areas = list(result.auc_by_level.items())
        blocks.append(Sheet(f"{prefix}auc", "AUC of each level against the rest", ("Level", "AUC"), areas))
    where = result.cohort.whereabouts
    truth = [levels[code] for code in result.cohort.y.tolist()]
    rows = list(zip(*where.values(), truth, *result.probabilities.T.tolist(), strict=True))
    header = (*where, "true", *(f"p_{level}" for level in levels))
    return [*blocks, Sheet(f"{prefix}predictions", "", header, rows, shown_rows=0)]


def _usefulness(result: Validation, prefix: str) -> list[Block]:
    return [
        *performance.calibration(result.evaluation, f"{prefix}calibration"),
        *performance.decision_curve(result.evaluation, f"{prefix}decision_curve"),
        *performance.subgroups(result.evaluation, f"{prefix}subgroups"),
    ]
