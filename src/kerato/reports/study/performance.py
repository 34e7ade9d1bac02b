"""Report parts that say how well a model did."""

from collections.abc import Mapping

from kerato.reports.study import charts
from kerato.reports.study.document import Block, Cell, Chart, Sheet, Text, share
from kerato.stats.confusion import Confusion
from kerato.stats.estimate import Estimate
from kerato.stats.roc import Roc
from kerato.studies.evaluation import Evaluation

_RATES = {
    "Sensitivity": "sensitivity",
    "Specificity": "specificity",
    "PPV": "ppv",
    "NPV": "npv",
    "Balanced accuracy": "balanced_accuracy",
    "Detection rate": "detection_rate",
}


def roc(curves: Mapping[str, tuple[Roc, Estimate]], name: str = "roc", caption: str = "ROC curve.") -> list[Block]:
    return [Chart(name, caption, charts.roc_picture(curves))]


def confusion_matrix(confusion: Confusion, name: str = "confusion", caption: str = "Confusion matrix.") -> list[Block]:
    """The figure comes first, so that it stands beside a ROC curve that precedes it."""
    classes = [confusion.positive] if confusion.positive else confusion.levels
    rates: list[list[Cell]] = [
        [level, *(share(getattr(confusion.by_class[level], rate)) for rate in _RATES.values())] for level in classes
    ]
    overall: list[list[Cell]] = [
        ["Accuracy", share(confusion.accuracy)],
        ["No-information rate (always naming the commonest class)", share(confusion.no_information_rate)],
        ["Accuracy above that rate: one-sided exact p", confusion.above_no_information],
        ["Cohen's kappa", confusion.kappa],
        [f"Errors lean one way: {confusion.symmetry.name} p", confusion.symmetry],
    ]
    counts = [[level, *row] for level, row in zip(confusion.levels, confusion.counts.tolist(), strict=True)]
    note = "Brackets hold exact 95% intervals"
    note += ", widened because a patient's eyes are alike." if confusion.clustered else "."
    against = f"The positive class is '{confusion.positive}'" if confusion.positive else "Each class against the rest"
    return [
        Chart(name, f"{caption} Shares are of each true class.", charts.confusion_picture(confusion)),
        Sheet(name, "", ("Predicted", *(f"True {level}" for level in confusion.levels)), counts, shown_rows=0),
        Sheet(f"{name}_by_class", against, ("Class", *_RATES), rates),
        Sheet(f"{name}_overall", "Overall", ("Statistic", "Value"), overall, note),
    ]


def calibration(evaluation: Evaluation, name: str = "calibration") -> list[Block]:
    """The figure comes last, so that it stands beside a decision curve that follows."""
    found = evaluation.calibration
    rows: list[list[Cell]] = [
        ["Slope", "1 is ideal; below 1 the probabilities are too extreme", found.slope],
        ["Intercept", "0 is ideal; above 0 the probabilities are too low", found.intercept],
        ["Brier score", "The mean squared error; lower is better", found.brier],
        ["Brier score with no model", "Every eye is given the cohort's share", found.brier_of_prevalence],
    ]
    bins: list[list[Cell]] = [[each.eyes, each.predicted, each.observed] for each in found.bins]
    caption = f"Calibration for {evaluation.event}, with 95% intervals. On the diagonal, probabilities come true."
    return [
        Sheet(name, f"Calibration for {evaluation.event}", ("Statistic", "Meaning", "Value (95% interval)"), rows),
        Sheet(f"{name}_curve", "", ("Eyes", "Predicted", "Observed"), bins, shown_rows=0),
        Chart(name, caption, charts.calibration_picture(found)),
    ]


def decision_curve(evaluation: Evaluation, name: str = "decision_curve") -> list[Block]:
    curve = evaluation.decision
    points = zip(curve.thresholds, curve.net_benefit, curve.low, curve.high, curve.treat_all, strict=True)
    rows = [[threshold, Estimate(value, low, high), every] for threshold, value, low, high, every in points]
    caption = "Decision curve, with its 95% band. The model helps where it lies above both other lines."
    return [
        Chart(name, caption, charts.decision_picture(curve)),
        Sheet(name, "", ("Threshold", "Net benefit", "Acting on every eye"), rows, shown_rows=0),
    ]


def subgroups(evaluation: Evaluation, name: str = "subgroups") -> list[Block]:
    if not evaluation.subgroups:
        return [Text("The table gives neither sex nor age, so there are no results by subgroup.")]
    rows: list[list[Cell]] = [
        [each.name, each.eyes, each.events, each.auc, share(each.sensitivity), share(each.specificity)]
        for each in evaluation.subgroups
    ]
    header = ("Group", "Eyes", "Events", "AUC", "Sensitivity", "Specificity")
    note = "Brackets hold 95% intervals by patient. A figure without one rests on too few eyes."
    return [Sheet(name, f"By sex and age group (event: {evaluation.event})", header, rows, note)]
