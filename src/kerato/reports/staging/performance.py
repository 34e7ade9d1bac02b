"""The sections on how well the model does: on its own eyes, on others, and in a study of another size."""

from statistics import fmean

import numpy as np

from kerato.reports.staging import figures
from kerato.reports.study import parts
from kerato.reports.study.document import Block, Cell, Chart, Section, Sheet, Text, share
from kerato.reports.wording import percent
from kerato.stats.estimate import Estimate
from kerato.stats.roc import CROSS_VALIDATION_WIDENING
from kerato.studies.staging.bootstrap import Bootstrap
from kerato.studies.staging.resampling import Power
from kerato.studies.staging.result import StagingStudy
from kerato.studies.validation.overlap import FITTED

_ROC_CAPTION = (
    f"Cross-validated ROC curve. The AUC compares eyes within a fold. Its interval is {CROSS_VALIDATION_WIDENING} "
    "times as wide as a bootstrap of patients, since the folds share training eyes."
)


def apparent_section(study: StagingStudy) -> Section:
    cohort, apparent = study.cohort, study.apparent
    # With two levels, one probability is the other's mirror image.
    drawn = range(len(cohort.levels)) if len(cohort.levels) > 2 else [1]
    charts = [
        Chart(
            f"scores_{code + 1}",
            f"The fitted probability of '{cohort.levels[code]}'. Boxes show the median and quartiles.",
            figures.score_plot(study.fitted_probabilities[:, code], cohort.y, cohort.levels, cohort.levels[code]),
        )
        for code in drawn
    ]
    method = "a bootstrap of patients" if cohort.clustered else "DeLong's method"
    blocks: list[Block] = [
        Text(
            "These are the eyes that the model was fitted to, so the figures flatter it. Quote the validation instead. "
            f"Each eye is called by its most probable level. For {percent(apparent.unclear_share)} of them no level "
            "reaches 95%, and a score would read 'unclear'."
        ),
        *charts,
        *parts.confusion_matrix(apparent.confusion, "apparent_confusion", "Confusion matrix on the fitted eyes."),
        Sheet(
            "apparent_auc",
            "AUC of each level against the rest, on the fitted eyes",
            ("Level", "AUC (95% CI)"),
            list(apparent.auc_by_level.items()),
            f"Intervals are by {method}.",
        ),
        _predictions(study),
    ]
    return Section("Performance on the fitted eyes", blocks)


def _predictions(study: StagingStudy) -> Sheet:
    cohort, held = study.cohort, study.resampled.cross_validated
    header = [*map(str.capitalize, cohort.whereabouts), "Level", *(FITTED.format(level) for level in cohort.levels)]
    columns = [
        *map(np.array, cohort.whereabouts.values()),
        np.array(cohort.levels)[cohort.y],
        *study.fitted_probabilities.T,
    ]
    if held is not None:
        header += ["Fold", *(f"Held-out {level}" for level in cohort.levels)]
        columns += [held.folds + 1, *held.probabilities.T]
    rows = list(zip(*(column.tolist() for column in columns), strict=True))
    return Sheet("predictions", "Each eye's probabilities", header, rows, shown_rows=0)


def bootstrap_section(study: StagingStudy) -> Section:
    resampled, main, apparent = study.resampled, study.bootstrap, study.apparent
    how = "the search for predictors and the fit were" if main.selection_repeated else "the fit was"
    blocks: list[Block] = [
        Text(
            f"Patients were drawn with replacement {main.resamples} times, each with all their eyes. Each time {how} "
            "repeated on those drawn, and the model was tested on the rest, about 37%. A figure is the mean over "
            "resamples, with their 2.5th and 97.5th centiles. As each resample learns from about 63% of the patients "
            "and is tested on few, the mean errs on the low side and the range on the wide side."
        ),
        *(Text(note.text) for note in study.notes if note.code.startswith("resamples_")),
    ]
    if main is not resampled.whole_procedure:
        text = (
            "This follows the paper: the predictors stay fixed, though they were chosen on all eyes. That flatters the "
            "model. The model's card carries the figure with the search repeated."
        )
        blocks.append(Text(text, "warning"))
    ways = {
        "Out of bag, every choice repeated": resampled.whole_procedure,
        "The same, without acuity": resampled.without_acuity,
        "Out of bag, predictors fixed (optimistic)": resampled.fixed_terms,
    }
    rows: list[tuple[Cell, ...]] = [
        (way, each.accuracy, each.any_disease_auc, each.mean_auc, each.diseased_called_healthy, each.brier)
        for way, each in ways.items()
        if each is not None
    ]
    areas = [area.value for area in apparent.auc_by_level.values()]
    fitted = (apparent.confusion.accuracy.value, areas[0], fmean(areas), apparent.diseased_called_healthy.value)
    rows.append(("On the fitted eyes (optimistic)", *map(Estimate, fitted), None))
    lowest = f"'{study.cohort.levels[0]}'"
    header = ("Method", "Accuracy", f"AUC of {lowest}", "Mean AUC of levels", f"Others called {lowest}", "Brier score")
    note = "An AUC is of a level against the rest. The Brier score sums squared errors over the levels; 0 is perfect."
    blocks += [
        Sheet("bootstrap", "Overall performance", header, rows, note),
        _by_level("bootstrap_by_level", "Each level against the rest, out of bag", main),
    ]
    if resampled.without_acuity:
        blocks.append(_by_level("bootstrap_without_acuity", "The same, without acuity", resampled.without_acuity))
    return Section("Bootstrap validation", blocks)


def _by_level(name: str, caption: str, bootstrap: Bootstrap) -> Sheet:
    rows = [
        (level, each.sensitivity, each.specificity, each.balanced_accuracy, each.auc)
        for level, each in bootstrap.by_level.items()
    ]
    return Sheet(name, caption, ("Level", "Sensitivity", "Specificity", "Balanced accuracy", "AUC"), rows)


def cross_validation_section(study: StagingStudy) -> Section:
    title = "Calibration and clinical use"
    crossed, evaluation, held = study.cross_validated, study.any_disease, study.resampled.cross_validated
    if crossed is None or evaluation is None or held is None:
        return Section(title, [Text("There are too few patients at some level to cross-validate.", "warning")])
    healthy = study.cohort.levels[0]
    blocks: list[Block] = [
        Text(
            f"These analyses need one held-out prediction for each eye, so they come from {held.folds.max() + 1}-fold "
            "cross-validation by patient, with every choice repeated in each fold. A fold's model learns from more "
            "patients than a resample's, so its figures are often a little higher. The risk of "
            f"{evaluation.event} is the sum of the probabilities of the levels above '{healthy}'. Of the eyes at those "
            f"levels, {crossed.diseased_called_healthy.show(percent=True)} were called '{healthy}'."
        ),
        *parts.roc({evaluation.event: (evaluation.roc, evaluation.auc)}, "roc", _ROC_CAPTION),
        *parts.confusion_matrix(crossed.confusion, "cross_validated_confusion", "Cross-validated confusion matrix."),
        *parts.calibration(evaluation, "calibration"),
        *parts.decision_curve(evaluation, "decision_curve"),
    ]
    if by_level := crossed.calibration_by_level:
        rows = [(level, each.slope, each.intercept, each.brier) for level, each in by_level.items()]
        note = "A slope of 1 and an intercept of 0 are ideal."
        blocks += [
            Chart("calibration_by_level", "Calibration of each level.", figures.level_calibration_plot(by_level)),
            Sheet(
                "calibration_by_level",
                "Calibration of each level",
                ("Level", "Slope", "Intercept", "Brier"),
                rows,
                note,
            ),
        ]
    return Section(title, [*blocks, *parts.subgroups(evaluation, "subgroups")])


def power_section(study: StagingStudy) -> Section:
    power = study.resampled.power
    if power is None:
        return Section("Power", [Text("Power needs a model with predictors and Wald tests, which this one lacks.")])
    chosen = " Selection favours effects that came out large, so the true power is lower." if study.path else ""
    header = ("Predictor", *map(str, power.patients), "First size with 80%")
    rows = [
        (study.labels[name], *map(share, shares.tolist()), _enough(power, shares))
        for name, shares in power.by_term.items()
    ]
    blocks: list[Block] = [
        Text(
            f"At each size, {power.simulations} studies were simulated in which this model is true, with predictors "
            "drawn from this cohort. Power is the share in which a predictor's Wald test gave p < 0.05; a study that "
            "could not be fitted counts as a miss. Use it to plan the next study: it adds no evidence to this one."
            + chosen
        ),
        Chart("power", "Power by simulation. The line marks 80%.", figures.power_plot(power, study.labels)),
        Sheet("power", "Power by number of patients", header, rows, folded=True),
    ]
    return Section("Power", blocks)


def _enough(power: Power, shares: np.ndarray) -> int | None:
    return next((size for size, found in zip(power.patients, shares, strict=True) if found >= 0.8), None)
