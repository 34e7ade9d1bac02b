"""Backward selection of whole terms by AIC, along the same path as R's stepAIC."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, fit_ordinal, likelihood_of, maximise, penalise
from kerato.stats.ordinal.inputs import encode, warn_of_separation
from kerato.stats.ordinal.likelihood import Likelihood, gap_pull, residual_and_variance
from kerato.stats.ordinal.newton import ROUGH_LOG_ODDS, Point, minimise

_SLACK = 1e-7  # of AIC: stepAIC too ignores a smaller gain
_LAST_GAIN = 5e-4  # Newton's method leaves about its square
_ROUGHNESS = 0.02  # of AIC: more than a bound can err by, when it starts from a rough optimum


@dataclass(frozen=True)
class Step:
    """One model on the path."""

    dropped: Any  # the term that was removed to reach it; None for the full model
    aic: float
    penalised: bool  # the levels are separated, so the AIC is of the penalised likelihood
    aic_if_dropped: dict[str, float] | None = None


@dataclass(frozen=True)
class Selection:
    selected: list[Any]  # column names of a DataFrame, or column positions of an array
    path: tuple[Step, ...]
    fit: OrdinalFit

    @property
    def dropped(self) -> list[Any]:
        return [step.dropped for step in self.path[1:]]

    @property
    def aic(self) -> float:
        return self.path[-1].aic


def backward_aic(X: Any, y: Any, *, levels: Sequence[Any] | None = None, every_candidate: bool = False) -> Selection:
    """Drop the term whose removal lowers the AIC most, until none does. Takes what `ProportionalOdds.fit` takes.

    With `every_candidate`, which is slower, each step also records the AIC of every removal that was open to it.
    """
    encoding, design, _, codes = encode(X, y, levels)
    terms, path = select(design, codes, every_candidate=every_candidate)
    chosen = design.with_terms(terms)
    fit = fit_ordinal(chosen, codes)
    warn_of_separation(fit, chosen, codes)
    key = dict(zip(design.terms, encoding.keys, strict=True))
    steps = tuple(replace(step, dropped=key.get(step.dropped)) for step in path)
    return Selection([key[term] for term in terms], steps, fit)


def select(
    design: Design, y: np.ndarray, *, every_candidate: bool = False, weights: np.ndarray | None = None
) -> tuple[tuple[str, ...], tuple[Step, ...]]:
    """The terms kept and the path to them. `every_candidate` also fits and records the removals that cannot win.

    With `weights`, each row counts for that many cases.
    """
    likelihood = likelihood_of(design, y)
    if weights is not None:
        likelihood = likelihood.reweighted(weights[None])
    optimum = maximise(likelihood, ROUGH_LOG_ODDS)
    if optimum.converged[0]:
        return _walk(design, likelihood, optimum.parameters[0], every_candidate)
    # Separated models all fit perfectly, so their likelihoods cannot rank them. Penalised ones can.
    likelihood = penalise(likelihood, design)
    terms, path = _walk(design, likelihood, maximise(likelihood).parameters[0], every_candidate)
    if len(path) == 1:
        return terms, path
    terms, (reached, *rest) = select(design.with_terms(terms), y, every_candidate=every_candidate, weights=weights)
    return terms, (*path[:-1], replace(reached, dropped=path[-1].dropped), *rest)


def _walk(
    design: Design, likelihood: Likelihood, parameters: np.ndarray, every_candidate: bool
) -> tuple[tuple[str, ...], tuple[Step, ...]]:
    terms, dropped, path = list(design.terms), None, []
    member = np.hstack([design.membership, np.zeros((len(terms), likelihood.levels - 1), bool)])
    while True:
        aic, contenders, optima, aics = _removals(likelihood, parameters, member, every_candidate)
        table = dict(zip(terms, aics.tolist(), strict=True)) if every_candidate else None
        path.append(Step(dropped, aic, likelihood.ridge is not None, table))
        if not len(aics) or aics.min() > aic - _SLACK:
            return tuple(terms), tuple(path)
        winner = int(aics.argmin())
        loser = contenders[winner]
        dropped, keep = terms.pop(loser), ~member[loser]
        likelihood, parameters = likelihood.keeping(keep), optima[winner, keep]
        member = np.delete(member, loser, axis=0)[:, keep]


def _removals(
    likelihood: Likelihood, parameters: np.ndarray, member: np.ndarray, every_candidate: bool
) -> tuple[float, np.ndarray, np.ndarray, np.ndarray]:
    """The current AIC; then the terms whose removal could be best, with the optimum and AIC without each."""
    point = likelihood.at(parameters[None])
    aic = 2 * float(point.loss[0]) + 2 * len(parameters)
    covariance = np.linalg.inv(likelihood.derivatives(point)[1][0])
    sizes = member.sum(axis=1)
    multipliers = member * (parameters / np.diag(covariance))
    for term in np.flatnonzero(sizes > 1):
        own = member[term]
        multipliers[term, own] = np.linalg.solve(covariance[np.ix_(own, own)], parameters[own])
    moves = multipliers @ covariance  # to the optimum of the quadratic approximation with the term at zero
    starts = (parameters - moves) * ~member
    wald, costs = multipliers @ parameters, 2 * (len(parameters) - sizes)

    # A removal whose AIC must exceed one already in hand needs no fit, so the path is exact although most candidates
    # are never fitted.
    least_aics = aic + _least_rise(likelihood, point, moves, wald) - 2 * sizes - _ROUGHNESS
    contenders = np.flatnonzero(every_candidate | (least_aics <= aic))
    start_aics = 2 * likelihood.at(starts[contenders]).loss + costs[contenders]
    hopeful = every_candidate | (least_aics[contenders] <= start_aics.min(initial=aic))
    contenders, start_aics = contenders[hopeful], start_aics[hopeful]
    if not len(contenders):
        return aic, contenders, starts[:0], start_aics

    # The approximation is a poor start for a strong term, and may even cross two thresholds.
    if (poor := ~(start_aics < aic + 20)).any():
        starts[contenders[poor]] = likelihood.null_parameters()
    optima = minimise(likelihood, starts[contenders], ~member[contenders], last_gain=_LAST_GAIN)
    return aic, contenders, optima.parameters, 2 * optima.loss + costs[contenders]


def _least_rise(likelihood: Likelihood, point: Point, moves: np.ndarray, wald: np.ndarray) -> np.ndarray:
    """A lower bound on each removal's rise in deviance, by convex duality.

    Take a fraction t of the move, short enough to keep the linearised probabilities inside (0, 1). Half the rise is
    then at least t times the Wald statistic, less their Kullback-Leibler divergence from the present probabilities.
    """
    residual, variance = residual_and_variance(point)
    shift = moves @ likelihood.rows.T
    wrong, right = (1 - residual) * shift, -residual * shift  # the relative changes in each row's two probabilities
    gap_reach = (2 * np.abs(moves @ likelihood.gap_rows.T) * (1 + gap_pull(point))).max(axis=1, initial=0.0)
    t = 0.99 / np.maximum(-np.minimum(wrong, right).min(axis=1, initial=-1.0), gap_reach)
    wrong, right = 1 + t[:, None] * wrong, 1 + t[:, None] * right
    weight = 1.0 if likelihood.weights is None else likelihood.weights[0]
    divergence = (wrong * np.log(wrong)) @ (weight * residual[0]) + (right * np.log(right)) @ (
        weight * (1 - residual[0])
    )
    # The gaps and the penalty hold the rest of the Wald statistic, and a quadratic bounds their divergence.
    divergence += (wald - shift**2 @ (weight * variance[0])) * t**2 * (1 + t * gap_reach) / 2
    return 2 * (t * wald - divergence)
