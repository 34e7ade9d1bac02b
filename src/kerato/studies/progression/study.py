"""From a cohort to its validated risk model."""

import math
from dataclasses import replace

import numpy as np

from kerato.domain.errors import KeratoError, Note
from kerato.domain.estimate import Estimate
from kerato.models.file import Model
from kerato.models.risk import RiskParameters
from kerato.stats.confusion import confusion
from kerato.stats.groups import GroupTable, compare_groups
from kerato.stats.nested.plan import FILTERS, Plan, Rows
from kerato.stats.nested.runner import Execution
from kerato.stats.nested.validation import HeldOut, NestedRun, Validated, baseline_risk, run_nested
from kerato.stats.roc import auc, auc_difference, auc_interval, roc_curve
from kerato.studies.cohort import Cohort
from kerato.studies.evaluation import evaluate
from kerato.studies.fitted import study_model
from kerato.studies.progression.eyes import StudyEyes
from kerato.studies.progression.result import STABLE_ABOVE, Baseline, Comparison, Level, Predictor, ProgressionStudy
from kerato.studies.progression.verdict import method, with_verdict

# Beyond these, the model would not fit in a model file.
MOST_VALUES = 2_500_000
MOST_EYES_TIMES_TREES = 5_000_000

_BASELINES = {"age alone": ("age_years",), "Kmax alone": ("kmax_d",), "age and Kmax": ("age_years", "kmax_d")}
_FEWEST_TESTED = 5


def run_study(eyes: StudyEyes, plan: Plan, execution: Execution, name: str) -> ProgressionStudy:
    cohort = eyes.cohort
    _refuse_too_large(cohort, plan)
    truth = cohort.y == 1
    run = run_nested(Rows(cohort.X, truth, cohort.patients), plan, execution)
    outer, inner = run.validated.outer(), run.validated.inner()
    evaluation = evaluate(
        truth, outer.risk, cohort, event=cohort.levels[1], folds=outer.folds, called=outer.called, seed=plan.seed
    )
    patients = None if plan.paper else cohort.patients  # the paper's tests take each eye as a person
    baselines, notes = _baselines(cohort, run.validated, outer)
    stability = _stability(cohort, run)
    study = ProgressionStudy(
        eyes=eyes,
        run=run,
        model=_model(eyes, run, evaluation.auc, name),
        outer=_level(cohort, outer, evaluation.auc, patients),
        inner=_level(cohort, inner, Estimate(run.validated.auc(inner)), cohort.patients),
        evaluation=evaluation,
        baselines=baselines,
        comparison=_comparison(run.validated),
        stability=stability,
        baseline_table=eyes.baseline_table(patients, plan.seed),
        stable_by_group=_stable_by_group(cohort, stability, patients, plan),
        notes=(*cohort.notes, *notes, *_fallback_notes(run.validated)),
    )
    return with_verdict(study)


def _refuse_too_large(cohort: Cohort, plan: Plan) -> None:
    if cohort.X.size > MOST_VALUES:
        size = f"{len(cohort.y):,} eyes by {len(cohort.columns):,} columns"
        raise KeratoError(f"{size} is more than {MOST_VALUES:,} values. Name fewer predictors (--predictors).")
    if "rf" in plan.learners and len(cohort.y) * plan.trees > MOST_EYES_TIMES_TREES:
        raise KeratoError(
            f"A forest of {plan.trees:,} trees on {len(cohort.y):,} eyes would not fit in a model file. "
            f"Use at most {MOST_EYES_TIMES_TREES // len(cohort.y)} trees (--trees), "
            "or leave the random forest out of the learners (--learners)."
        )


def _level(cohort: Cohort, held_out: HeldOut, estimate: Estimate, patients: np.ndarray | None) -> Level:
    y, whose = cohort.y[held_out.rows], None if patients is None else patients[held_out.rows]
    matrix = confusion(y, held_out.called, cohort.levels, positive=cohort.levels[1], patients=whose)
    return Level(held_out, estimate, auc(y, held_out.risk), roc_curve(y, held_out.risk), matrix)


def _model(eyes: StudyEyes, run: NestedRun, estimate: Estimate, name: str) -> Model:
    cohort, plan, kept = eyes.cohort, run.validated.problem.plan, run.final.columns.tolist()
    columns, threshold = [cohort.columns[column] for column in kept], run.validated.threshold(plan.outer_folds)
    parameters = RiskParameters.fitted(columns, run.pipeline, run.final.tuned.calibration, threshold)
    terms = zip(cohort.inputs, cohort.term_columns, strict=True)
    limits = [eyes.definition]
    if plan.paper:
        # With no interval on its card, a model is never used on patients.
        estimate = Estimate(estimate.value)
        limits.append("The paper's protocol flatters the AUC, so this model is for comparison only.")
    return study_model(
        cohort,
        parameters,
        name=name,
        auc=estimate,
        method=method(plan),
        inputs=[term.name for term, places in terms if not set(places).isdisjoint(kept)],
        title=f"12-month risk of progression: {run.pair.label}",
        limits=limits,
    )


def _baselines(cohort: Cohort, validated: Validated, outer: HeldOut) -> tuple[tuple[Baseline, ...], list[Note]]:
    known, notes = {}, []
    for name in ("age_years", "kmax_d"):
        values = cohort.numbers(name)
        if values is not None and np.isnan(values).mean() <= 0.5 and np.nanstd(values) > 0:
            known[name] = values
        else:
            text = f"The table has no usable {name}, so the model was not compared with that simple baseline."
            remedy = f"If a column holds it, give that column the meaning {name} (--column THEIRS={name})."
            notes.append(Note("no_baseline", f"{text} {remedy}"))
    truth, seed, baselines = cohort.y == 1, validated.problem.plan.seed, []
    for label, names in _BASELINES.items():
        if set(names) <= set(known):
            risk = baseline_risk(validated.problem, np.column_stack([known[name] for name in names]))
            own = auc_interval(truth, risk, cohort.patients, folds=outer.folds, seed=seed)
            gain = auc_difference(truth, outer.risk, risk, cohort.patients, folds=outer.folds, seed=seed)
            baselines.append(Baseline(label, own, gain, roc_curve(truth, risk)))
    return tuple(baselines), notes


def _comparison(validated: Validated) -> tuple[Comparison, ...]:
    rows, choices = [], validated.choices()[:-1]
    for pair in validated.problem.plan.pairs:
        candidates = [part[pair] for part in validated.candidates[:-1]]
        rows.append(
            Comparison(
                learner=pair.learner,
                filter=pair.filter,
                columns=float(np.median([len(each.columns) for each in candidates])),
                inner_log_loss=float(np.mean([each.tuned.loss for each in candidates])),
                inner_auc=validated.auc(validated.inner(pair)),
                outer_auc=validated.auc(validated.outer(pair)),
                chosen=choices.count(pair),
                fell_back=sum(each.fell_back for each in candidates),
            )
        )
    return tuple(rows)


def _stability(cohort: Cohort, run: NestedRun) -> tuple[Predictor, ...]:
    stability, columns, labels = run.stability, cohort.columns, cohort.column_labels
    mean, sd, frequency, reference = stability.mean, stability.sd, stability.frequency, stability.reference
    stable, progressive = (np.ma.masked_invalid(cohort.X[cohort.y == level]).mean(axis=0) for level in (0, 1))
    signs = np.sign((progressive - stable).filled(0))
    return tuple(
        Predictor(
            column=columns[place],
            label=labels[place],
            stability=mean[place],
            sd=sd[place],
            sem=sd[place] / math.sqrt(len(stability.kept)),
            frequency=int(frequency[place]),
            kept=int(stability.kept[:, place].sum()),
            final=bool(stability.kept[-1, place]),
            higher_in=cohort.levels[int(signs[place] > 0)] if signs[place] else None,
            shuffled=reference[1, rank],
            shuffled_high=reference[2, rank],
        )
        for rank, place in enumerate(stability.order)
    )


def _stable_by_group(
    cohort: Cohort, stability: tuple[Predictor, ...], patients: np.ndarray | None, plan: Plan
) -> GroupTable:
    """The predictors were picked for differing, so Holm's correction counts all candidates; the paper's does not."""
    count = max(_FEWEST_TESTED, sum(each.stability > STABLE_ABOVE for each in stability))
    variables = cohort.variables()
    owner = {column: label for term, label in zip(cohort.inputs, variables, strict=True) for column in term.columns}
    shown = list(dict.fromkeys(owner[each.column] for each in stability[:count]))
    tested = {label: variables[label] for label in shown} if plan.paper else variables
    table = compare_groups(tested, cohort.y, cohort.levels, patients=patients, seed=plan.seed)
    rows = {row.name: row for row in table.rows}
    note = (
        "" if plan.paper else f"These were picked from {len(tested)} predictors; Holm's p counts all that have a test."
    )
    return replace(table, rows=tuple(rows[label] for label in shown), note=f"{note} {table.note}".strip())


def _fallback_notes(validated: Validated) -> list[Note]:
    plan, notes = validated.problem.plan, []
    for pair in plan.pairs[: len(plan.filters)]:
        if count := sum(part[pair].fell_back for part in validated.candidates):
            text = f"The filter '{FILTERS[pair.filter]}' passed no predictor in {count} of {plan.outer_folds + 1} fits"
            notes.append(Note("empty_selection", f"{text}, and kept its best-ranked one instead."))
    return notes
