"""One selection and one fit from several completed copies of a design with gaps."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from kerato.stats.imputation import expected, imputations
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, fit_ordinal, fit_penalised
from kerato.stats.ordinal.selection import select
from kerato.stats.ordinal.walk import Step

_MOST_COPIES, _FEWEST_COPIES, _MOST_STACKED_ROWS = 20, 5, 200_000


def completed(design: Design, y: np.ndarray, seed: int) -> list[Design]:
    """A design without gaps is its own one copy."""
    if not design.has_gaps:
        return [design]
    count = min(_MOST_COPIES, max(_FEWEST_COPIES, _MOST_STACKED_ROWS // len(y)))
    return [replace(design, x=x) for x in islice(imputations(design.x, y, np.random.default_rng(seed)), count)]


def completed_for(design: Design, y: np.ndarray, drawn: np.ndarray) -> Design:
    """For one resample: its own rows are imputed from each other, and the rest from them, without their levels."""
    if not design.has_gaps:
        return design
    own = drawn > 0
    rng = np.random.default_rng(int(drawn @ np.arange(len(y))))  # so that no order of tasks can change the result
    x = design.x.copy()
    x[own] = next(imputations(x[own], y[own], rng))
    x[~own] = expected(x[~own], x[own])
    return replace(design, x=x)


def stacked(copies: Sequence[Design]) -> Design:
    return copies[0] if len(copies) == 1 else replace(copies[0], x=np.vstack([copy.x for copy in copies]))


def select_pooled(copies: Sequence[Design], y: np.ndarray) -> tuple[tuple[str, ...], tuple[Step, ...]]:
    """On the stacked copies, in which each row counts for a fraction of its case."""
    count = len(copies)
    return select(stacked(copies), np.tile(y, count), weights=np.full(count * len(y), 1 / count) if count > 1 else None)


def fit_pooled(copies: Sequence[Design], y: np.ndarray, clusters: np.ndarray | None = None) -> OrdinalFit:
    """Rubin's rules. If any copy is separated, all are penalised, since one with no finite fit has no variance."""
    fits = [fit_ordinal(copy, y, clusters) for copy in copies]
    if len(fits) == 1:
        return fits[0]
    within = [fit.covariance for fit in fits if fit.covariance is not None]
    if separated := len(within) < len(fits):
        fits = [fit_penalised(copy, y) for copy in copies]
    estimates = np.array([[*fit.coefficients, *fit.thresholds] for fit in fits])
    coefficients, thresholds = np.split(estimates.mean(axis=0), [len(copies[0].columns)])
    return replace(
        fits[0],
        coefficients=coefficients,
        thresholds=thresholds,
        covariance=None if separated else np.mean(within, axis=0) + (1 + 1 / len(fits)) * np.cov(estimates.T),
        log_likelihood=float(np.mean([fit.log_likelihood for fit in fits])),
    )
