"""The steps of a staging study, in order."""

import math
from collections.abc import Mapping
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from kerato.domain.errors import Note
from kerato.domain.progress import Progress, no_progress
from kerato.models.file import Model
from kerato.models.score import SURE
from kerato.stats.calibration import calibration
from kerato.stats.confusion import confusion
from kerato.stats.estimate import Estimate
from kerato.stats.imputation import expected
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, describe_separation, fit_ordinal, separating_terms
from kerato.stats.ordinal.pooling import completed, fit_pooled, select_pooled, stacked
from kerato.stats.resample import share_of
from kerato.stats.roc import auc_interval, delong, score_interval
from kerato.studies.cohort import Cohort
from kerato.studies.cohort.gaps import describe_gaps, gaps_of
from kerato.studies.evaluation import evaluate
from kerato.studies.fitted import study_model
from kerato.studies.staging.bootstrap import Bootstrap
from kerato.studies.staging.checks import check_model
from kerato.studies.staging.coefficients import coefficient_table, effects, model_parameters
from kerato.studies.staging.plan import Plan, backwards, candidates, one_eye_each
from kerato.studies.staging.resampling import resample
from kerato.studies.staging.result import Classification, Correlations, StagingStudy
from kerato.studies.staging.verdict import with_verdict


def run_study(
    cohort: Cohort,
    plan: Plan,
    *,
    name: str = "staging",
    card: Mapping[str, Any] | None = None,
    jobs: int | None = None,
    progress: Progress = no_progress,
) -> StagingStudy:
    """`card` sets fields of the model's card, such as its origin."""
    about = {"name": name, **(card or {})}
    if plan.paper:
        cohort = one_eye_each(cohort, plan.seed)
    if warning := backwards(cohort):
        cohort, about["first_level_healthy"] = replace(cohort, notes=(*cohort.notes, warning)), False
    if (empty := gaps_of(cohort.inputs, cohort.X)).any():
        text = (
            f"{describe_gaps(cohort.inputs, empty, len(empty))} They were kept, by multiple imputation of "
            f"{empty.sum():,} of {empty.size:,} values. That holds unless a value is missing because of what it was."
        )
        cohort = replace(cohort, notes=(*cohort.notes, Note("imputed", text)))
    # Threaded sums round differently, and the results must not depend on the number of cores.
    with threadpool_limits(1):
        return with_verdict(_run(cohort, plan, about, jobs, progress))


def _run(cohort: Cohort, plan: Plan, about: dict[str, Any], jobs: int | None, progress: Progress) -> StagingStudy:
    full, notes = candidates(cohort)
    copies = completed(full, cohort.y, plan.seed)
    terms, path = select_pooled(copies, cohort.y) if plan.selecting else (full.terms, ())
    chosen, filled = full.with_terms(terms), [copy.with_terms(terms) for copy in copies]
    fit = fit_pooled(filled, cohort.y, cohort.patients if cohort.clustered else None)
    separated = (copy for copy in filled if fit_ordinal(copy, cohort.y).penalised)
    separating = separating_terms(next(separated), cohort.y) if fit.penalised else ()
    if separating:
        notes.append(Note("separation", describe_separation(separating)))
    if leaks := [term for term in full.terms if _tells_level(full.with_terms([term]), cohort.y)]:
        text = (
            f"The level of every eye follows from {' or '.join(leaks)} alone. If that defines the label, or was "
            "recorded after it, these results mean nothing: take it out of the predictors."
        )
        notes.append(Note("leak", text))
    if not terms:
        text = "No predictor was kept. The model falls back on each level's share of this cohort."
        notes.append(Note("empty_selection", text))

    resampled = resample(cohort, full, filled[0], fit, plan, jobs, progress)
    notes += _resampling_notes(resampled.whole_procedure)
    # Whatever other resamples found, a model with no predictors ranks no eye above another.
    area = _card_auc(resampled.whole_procedure, cohort) if terms else Estimate(0.5, 0.5, 0.5)
    model = _model(cohort, chosen, fit, area, plan, about)
    every = stacked(copies)
    # Imputed values know their eye's level, so an eye's own probabilities rest on values that do not.
    blind = replace(full, x=expected(full.x, every.x)) if chosen.has_gaps else full
    fitted = model.predict(blind.with_terms(terms).x)

    crossed = any_disease = None
    if held := resampled.cross_validated:
        crossed = _classify(cohort, held.probabilities, plan.seed, held.folds)
        risk, called = held.probabilities[:, 1:].sum(axis=1).clip(0, 1), held.probabilities.argmax(axis=1) > 0
        any_disease = evaluate(
            cohort.y > 0, risk, cohort, event=model.event, folds=held.folds, called=called, seed=plan.seed
        )
    return StagingStudy(
        plan=plan,
        cohort=cohort,
        model=model,
        auc=area,
        by_group=cohort.by_group(plan.seed),
        correlations=_correlations(cohort, every),
        candidate_columns=len(full.columns),
        imputations=len(copies) if full.has_gaps else 0,
        path=path,
        fit=fit,
        coefficient_table=coefficient_table(fit, every.with_terms(terms), cohort),
        separating=separating,
        checks=check_model(chosen, cohort, fit, plan.seed),
        effects=effects(model, chosen.x),
        fitted_probabilities=fitted,
        apparent=_classify(cohort, fitted, plan.seed),
        resampled=resampled,
        cross_validated=crossed,
        any_disease=any_disease,
        notes=(*cohort.notes, *notes),
    )


def _tells_level(term: Design, y: np.ndarray) -> bool:
    """Whether one term's values for different levels never meet."""
    x, y = term.complete().x, y[term.complete_rows]
    values = x @ np.arange(1, x.shape[1] + 1)  # a number itself, or a category's code
    if x.shape[1] > 1:
        return len(set(zip(values, y, strict=True))) == len(set(values))
    spans = sorted((values[y == code].min(), values[y == code].max()) for code in np.unique(y))
    return all(below[1] < above[0] for below, above in pairwise(spans))


def _model(cohort: Cohort, chosen: Design, fit: OrdinalFit, area: Estimate, plan: Plan, about: dict[str, Any]) -> Model:
    repeated = ", with the selection of predictors repeated in each" if plan.selecting else ""
    method = f"Out of bag in {plan.resamples} bootstrap resamples of patients{repeated}."
    return study_model(cohort, model_parameters(fit), auc=area, method=method, inputs=chosen.terms, **about)


def _card_auc(bootstrap: Bootstrap, cohort: Cohort) -> Estimate:
    """In a small cohort every resample may score 1, so the interval is never narrower than the cohort's size allows."""
    drawn = bootstrap.any_disease_auc
    if math.isnan(drawn.value):
        return drawn
    healthy, diseased = (len(np.unique(cohort.patients[side])) for side in (cohort.y == 0, cohort.y > 0))
    return drawn.covering(score_interval(drawn.value, diseased, healthy))


def _resampling_notes(bootstrap: Bootstrap) -> list[Note]:
    notes = []
    if lost := bootstrap.resamples - bootstrap.usable:
        text = f"{lost} of {bootstrap.resamples} resamples were not used: they lacked a level, or left no patient out."
        notes.append(Note("resamples_lost", text))
    if bootstrap.penalised:
        text = f"In {bootstrap.penalised} of {bootstrap.usable} resamples, separation called for a penalised fit."
        notes.append(Note("resamples_penalised", text))
    return notes


def _classify(cohort: Cohort, chances: np.ndarray, seed: int, folds: np.ndarray | None = None) -> Classification:
    y, levels, called = cohort.y, cohort.levels, chances.argmax(axis=1)

    def area(code: int) -> Estimate:
        if folds is None and not cohort.clustered:
            return delong(y == code, chances[:, code])
        return auc_interval(y == code, chances[:, code], cohort.patients, folds=folds, seed=seed)

    calibrated = {}
    if folds is not None and len(levels) > 2:
        calibrated = {
            level: calibration(y == code, chances[:, code], cohort.patients, seed=seed)
            for code, level in enumerate(levels)
        }
    return Classification(
        confusion(y, called, levels, positive=levels[1] if len(levels) == 2 else None, patients=cohort.patients),
        {level: area(code) for code, level in enumerate(levels)},
        share_of(called[y > 0] == 0, cohort.patients[y > 0]),
        float((chances.max(axis=1) < SURE).mean()),
        calibrated,
    )


def _correlations(cohort: Cohort, complete: Design) -> Correlations:
    numeric = [
        (term.label, own[0]) for term, own in zip(cohort.inputs, cohort.term_columns, strict=True) if not term.levels
    ]
    labels = tuple(label for label, _ in numeric)
    z = Design(complete.x[:, [place for _, place in numeric]], labels, labels).standardised[0]
    return Correlations(labels, (z.T @ z / len(z)).clip(-1, 1))
