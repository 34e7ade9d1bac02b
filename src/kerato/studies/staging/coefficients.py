"""A fit as people read it: coefficients, odds ratios, and each input's effect on the probabilities."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from kerato.models.file import Model
from kerato.models.inputs import term_columns
from kerato.models.ordinal import OrdinalParameters
from kerato.stats.estimate import Z95, Estimate
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit
from kerato.studies.cohort import Cohort

_EFFECT_POINTS = 41


@dataclass(frozen=True)
class Coefficient:
    """Odds ratios are of a higher level. A penalised fit has no standard error, p-value or interval."""

    column: str
    label: str
    estimate: float
    standard_error: float | None
    p: float | None
    odds_ratio: Estimate  # for one unit
    step: float  # one SD of a measure, or 1 for a category
    odds_ratio_per_step: Estimate
    variance_inflation: float  # 1 / (1 − R²) of this column on the model's others


@dataclass(frozen=True)
class Effect:
    """The probabilities along one input, with the others at their means."""

    name: str
    label: str
    values: np.ndarray | tuple[str, ...]
    probabilities: np.ndarray  # values by levels
    intervals: np.ndarray | None  # values by levels by (low, high)


def coefficient_table(fit: OrdinalFit, design: Design, cohort: Cohort) -> tuple[Coefficient, ...]:
    errors = np.full(len(fit.columns), math.nan) if fit.standard_errors is None else fit.standard_errors
    z = design.standardised[0]
    inflation = dict(zip(fit.columns, np.diag(np.linalg.inv(z.T @ z / len(z))).tolist(), strict=True))
    rows = []
    for column, estimate, error in zip(fit.columns, fit.coefficients.tolist(), errors.tolist(), strict=False):
        place = cohort.columns.index(column)
        values = cohort.X[~np.isnan(cohort.X[:, place]), place]
        step = 1.0 if np.isin(values, (0, 1)).all() else float(values.std(ddof=1))
        bounds = np.array([estimate, estimate - Z95 * error, estimate + Z95 * error])
        with np.errstate(over="ignore"):
            per_unit, per_step = (Estimate(*np.exp(bounds * size).tolist()) for size in (1, step))
        p = None if fit.penalised else float(2 * special.ndtr(-abs(estimate / error)))
        label = cohort.column_labels[place]
        known = None if fit.penalised else error
        rows.append(Coefficient(column, label, estimate, known, p, per_unit, step, per_step, inflation[column]))
    return tuple(rows)


def model_parameters(fit: OrdinalFit) -> OrdinalParameters:
    covariance = None
    if fit.covariance is not None:  # a model file has the thresholds first
        covariance = np.roll((fit.covariance + fit.covariance.T) / 2, len(fit.thresholds), axis=(0, 1)).tolist()
    coefficients = dict(zip(fit.columns, fit.coefficients.tolist(), strict=True))
    return OrdinalParameters(thresholds=fit.thresholds.tolist(), coefficients=coefficients, covariance=covariance)


def effects(model: Model, x: np.ndarray) -> tuple[Effect, ...]:
    found = []
    for term, own in zip(model.inputs, term_columns(model.inputs), strict=True):
        grid = np.unique(x[~np.isnan(x[:, own[0]]), own[0]])
        if len(grid) > 2:
            grid = np.linspace(grid[0], grid[-1], _EFFECT_POINTS)
        settings = np.eye(len(term.levels))[:, 1:] if term.levels else grid[:, None]
        rows = np.tile(np.nanmean(x, axis=0), (len(settings), 1))
        rows[:, own] = settings
        bounds = model.parameters.intervals(rows, model.inputs)
        intervals = None if bounds is None else bounds[:, : len(model.levels)]
        found.append(Effect(term.name, term.heading, term.levels or grid, model.predict(rows), intervals))
    return tuple(found)
