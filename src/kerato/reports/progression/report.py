"""The progression study's report, section by section."""

from dataclasses import replace

import numpy as np

from kerato.domain.device import device_label
from kerato.domain.phrases import counted
from kerato.reports import wording
from kerato.reports.progression import choices
from kerato.reports.study import parts
from kerato.reports.study.document import Block, Cell, Equation, Report, Section, Sheet, Text, significant
from kerato.stats.nested.scorers import Linear
from kerato.studies.progression.result import ProgressionStudy
from kerato.studies.progression.verdict import method

_UNFOLDED_TERMS = 15


def progression_report(study: ProgressionStudy) -> Report:
    cohort, outer = study.cohort, study.outer
    rates = outer.confusion.of_positive
    best_baseline = sorted(study.baselines, key=lambda each: each.auc.value)[-1:]
    checklist = parts.tripod(cohort, study.model, validation=_how(study), missing=_missing(study))
    return Report(
        title="Progression study",
        subtitle=f"{cohort.source}, {device_label(cohort.device)}, seed {study.plan.seed}",
        headline=study.headline,
        summary=study.summary,
        tone=study.trust,
        key_figures=[
            ("Outer AUC", outer.estimate.show()),
            *((f"AUC of {each.name}", each.auc.show()) for each in best_baseline),
            ("Sensitivity", rates.sensitivity.show(percent=True)),
            ("Specificity", rates.specificity.show(percent=True)),
        ],
        simulated=cohort.simulated,
        sections=[
            Section("The eyes", _eyes(study)),
            Section("Held-out performance", _outer(study)),
            Section("Calibration and usefulness", _usefulness(study)),
            Section("Learners and filters", choices.comparison(study)),
            Section("Inner folds", _inner(study)),
            Section("Stability of predictors", choices.stability(study)),
            Section("The final model", _final(study)),
            Section("Reporting checklist", [*checklist, *choices.by_eye(study)]),
        ],
    )


def _eyes(study: ProgressionStudy) -> list[Block]:
    cohort, labelling = study.cohort, study.eyes.labelling
    blocks: list[Block] = [Text(study.eyes.definition)]
    if labelling:
        flow = [
            (f"Eyes with readable visits in {cohort.source}", labelling.eyes_given),
            *((f"Left out: {each.reason.text}", each.eyes) for each in labelling.left_out),
            ("Baseline rows, one for each eye", len(labelling.table.frame)),
        ]
        unread = [(problem.row, problem.text) for problem in cohort.reading.problems]
        blocks += [
            Text(cohort.reading.summary),
            Sheet("unreadable_visits", "Visits that could not be read", ("Row", "Reason"), unread, folded=True),
            Sheet("visits", "From visits to baseline rows", ("Step", "Eyes"), flow),
        ]
    blocks += parts.cohort_flow(replace(cohort, source="the baseline table") if labelling else cohort)
    blocks.append(Text(_missing(study)))
    if study.baseline_table.rows:
        blocks += parts.by_group(study.baseline_table, "baseline")
    if (rate := study.eyes.follow_up("kmax_rate_d_per_year")) is not None:
        changes = [
            f"{wording.number(group.mean())} ± {wording.number(group.std(ddof=1))} D in {level} eyes"
            for place, level in enumerate(cohort.levels)
            for group in [rate[cohort.y == place]]
        ]
        text = f"Kmax changed in a year by {' and '.join(changes)}. That defines the groups, so it is not tested."
        blocks.append(Text(text))
    return blocks


def _outer(study: ProgressionStudy) -> list[Block]:
    outer = study.outer
    text = f"These figures are from {method(study.plan)}. Each eye was predicted once, by a model not fitted to it. "
    if study.plan.paper:
        text += "The AUC pools all folds' predictions, as the paper's does."
    else:
        text += (
            "The AUC compares eyes within a fold only, because different models scored the other folds; pooled across "
            f"folds, it would be {outer.pooled_auc:.2f}. Intervals come from resampling patients with "
            "their predictions held fixed, widened for the variation from fitting again. The threshold weighs "
            "sensitivity and specificity equally, so accuracy can be below the no-information rate in a useful model."
        )
    curves = {"The model": (outer.roc, outer.estimate)}
    curves |= {each.name[0].upper() + each.name[1:]: (each.roc, each.auc) for each in study.baselines}
    rows: list[list[Cell]] = [
        [each.name, "yes" if each.beaten else "no" if each.gain.high < 0 else "not shown", each.auc, each.gain]
        for each in study.baselines
    ]
    note = "Each is a logistic regression in the same folds. It is beaten if the whole interval is above 0."
    header = ("Baseline", "Beaten", "AUC", "The model's AUC minus it")
    return [
        Text(text),
        *parts.roc(curves, "outer_roc", f"ROC curves of the outer folds. {_pooling(study)}"),
        *parts.confusion_matrix(outer.confusion, "outer_confusion", "Outer folds, each at its own model's threshold."),
        *([Sheet("baselines", "Against simple baselines", header, rows, note)] if rows else []),
    ]


def _pooling(study: ProgressionStudy) -> str:
    return "The folds are pooled." if study.plan.paper else "Curves pool the folds; AUCs compare within them."


def _usefulness(study: ProgressionStudy) -> list[Block]:
    return [
        Text("All of these use the outer folds' risks. To act means to see the patient sooner."),
        *parts.calibration(study.evaluation),
        *parts.decision_curve(study.evaluation),
        *parts.subgroups(study.evaluation),
    ]


def _inner(study: ProgressionStudy) -> list[Block]:
    inner, times = study.inner, counted(study.plan.outer_folds - 1, "time")
    text = (
        f"These predictions chose the settings, so they flatter the model. Each eye counts {times}, "
        "once for each outer fold that trained on it. They are shown because the paper's headline is this AUC."
    )
    return [
        Text(text, "warning"),
        *parts.roc(
            {"Inner folds": (inner.roc, inner.estimate)},
            "inner_roc",
            f"ROC curve of the inner folds. {_pooling(study)}",
        ),
        *parts.confusion_matrix(inner.confusion, "inner_confusion", "Inner folds."),
    ]


def _final(study: ProgressionStudy) -> list[Block]:
    run = study.run
    text = (
        f"The same procedure, run on all eyes, gave {run.pair.label}. The outer folds had no part in it. "
        f"A risk above {study.threshold:.1%} counts as high"
    )
    text += "." if study.trust == "poor" else ", and shortens the time to the next visit."
    blocks: list[Block] = [Text(text)]
    scorer, platt = run.pipeline.scorer, run.final.tuned.calibration
    if isinstance(scorer, Linear) and platt.slope is not None:
        slopes = platt.slope * scorer.coefficients / run.pipeline.scales
        intercept = platt.intercept + platt.slope * scorer.intercept - slopes @ run.pipeline.centres
        names = [study.cohort.columns[column] for column in run.final.columns]
        rows: list[list[Cell]] = [["intercept", intercept, None]]
        rows += map(list, zip(names, slopes.tolist(), (slopes * run.pipeline.scales).tolist(), strict=True))
        note = "Calibrated, and shrunk unless the protocol is the paper's, so they have no standard errors."
        header = ("Term", "Coefficient, in raw units", "For one SD")
        blocks += [
            Equation(f"logit(risk) = {significant(intercept)} + Σ coefficient × value"),
            Sheet("coefficients", "Coefficients", header, rows, note, folded=len(rows) > _UNFOLDED_TERMS),
        ]
    return [*blocks, *parts.model_card(study.model)]


def _how(study: ProgressionStudy) -> str:
    plan = study.plan
    opening = f"Stratified {method(plan)}; learners {', '.join(plan.learners)}; filters {', '.join(plan.filters)}."
    if plan.paper:
        return f"{opening} Filters were fitted once for each outer fold, settings chosen by log loss; threshold 0.4."
    return (
        f"{opening} Imputation, scaling and filters were refitted in every inner fold. The inner predictions gave "
        "Platt's calibration, and their log loss chose the model. The threshold is the training eyes' event rate."
    )


def _missing(study: ProgressionStudy) -> str:
    missing = np.isnan(study.cohort.X)
    if not missing.any():
        return "No predictor had a missing value."
    worst = missing.sum(axis=0).argmax()
    return (
        f"In {counted(int(missing.any(axis=1).sum()), 'eye')} a predictor is missing, most often "
        f"{study.cohort.column_labels[worst]} ({missing[:, worst].sum():,}). Inside each fold, gaps were filled with "
        "the training eyes' median, or their shares of each category. The finished model does not score an eye that "
        "lacks one of its inputs."
    )
