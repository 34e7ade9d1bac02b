"""The backward path by AIC, for a batch of reweightings of one data set at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.likelihood import Likelihood, gap_pull, residual_and_variance
from kerato.stats.ordinal.newton import Point, minimise

_SLACK = 1e-7  # of AIC: stepAIC too ignores a smaller gain
_LAST_GAIN = 5e-4  # Newton's method leaves about its square
_ROUGHNESS = 0.02  # of AIC: more than a bound can err by, when it starts from such an optimum


@dataclass(frozen=True)
class Step:
    """One model on the path."""

    dropped: Any  # the term that was removed to reach it; None for the full model
    aic: float
    penalised: bool  # the levels are separated, so the AIC is of the penalised likelihood
    aic_if_dropped: dict[str, float] | None = None


def walk(
    design: Design, likelihood: Likelihood, parameters: np.ndarray, every_candidate: bool = False
) -> list[list[Step]]:
    """Each problem's path from its optimum in `parameters`. In each round, every problem drops a term or ends."""
    paths: list[list[Step]] = [[] for _ in parameters]
    member = np.hstack([design.membership, np.zeros((len(design.terms), likelihood.levels - 1), bool)])
    running, free = np.arange(len(paths)), np.ones(parameters.shape, bool)
    left, names = np.tile(np.arange(len(member)), (len(paths), 1)), np.array(design.terms, object)
    dropped = np.full(len(paths), None)
    while True:
        aic, aics, optima = _removals(likelihood, parameters, free, member[left], every_candidate)
        for at, problem in enumerate(running.tolist()):
            table = dict(zip(names[left[at]], aics[at].tolist(), strict=True)) if every_candidate else None
            paths[problem].append(Step(dropped[at], float(aic[at]), likelihood.ridge is not None, table))
        going = np.flatnonzero(aics.min(axis=1, initial=np.inf) <= aic - _SLACK)
        if not len(going):
            return paths
        winner, left = aics[going].argmin(axis=1), left[going]
        loser = left[np.arange(len(going)), winner]
        running, dropped, free = running[going], names[loser], free[going] & ~member[loser]
        left = left[left != loser[:, None]].reshape(len(going), -1)
        needed = free.any(axis=0)
        likelihood, parameters = likelihood.only(going).keeping(needed), optima[going, winner][:, needed]
        free, member = free[:, needed], member[:, needed]


def _removals(
    likelihood: Likelihood, parameters: np.ndarray, free: np.ndarray, member: np.ndarray, every_candidate: bool
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each problem's AIC; then its AIC and optimum without each term, or infinity for a removal that cannot be best.

    `member` is problems by their terms by parameters.
    """
    point = likelihood.at(parameters)
    aic, sizes = 2 * point.loss + 2 * free.sum(axis=1), member.sum(axis=2)
    both_free = free[:, :, None] & free[:, None, :]
    covariance = np.linalg.inv(np.where(both_free, likelihood.derivatives(point)[1], np.eye(free.shape[1])))
    multipliers = member * (parameters / covariance.diagonal(axis1=1, axis2=2))[:, None]
    for problem, term in np.argwhere(sizes > 1):
        own = member[problem, term]
        multipliers[problem, term, own] = np.linalg.solve(covariance[problem][own][:, own], parameters[problem, own])
    moves = multipliers @ covariance  # to the optimum of the quadratic approximation with the term at zero
    optima, aics = (parameters[:, None] - moves) * ~member, np.full(sizes.shape, np.inf)
    costs = 2 * (free.sum(axis=1, keepdims=True) - sizes)

    # A removal whose AIC must exceed one already in hand needs no fit, so the path is exact although most candidates
    # are never fitted.
    wald = np.vecdot(multipliers, parameters[:, None])
    least = aic[:, None] + _least_rise(likelihood, point, moves, wald) - 2 * sizes - _ROUGHNESS
    in_hand = aic
    if sizes.size:
        first = np.arange(len(aic)), (wald - 2 * sizes).argmin(axis=1)
        in_hand = np.fmin(aic, 2 * likelihood.at(optima[first]).loss + costs[first])
    contenders = np.nonzero(every_candidate | (least <= in_hand[:, None]))
    if len(contenders[0]):
        starts, problems = optima[contenders], likelihood.only(contenders[0])
        # The approximation is a poor start for a strong term, and may even cross two thresholds.
        if (poor := ~(problems.at(starts).loss < point.loss[contenders[0]] + 10)).any():
            starts[poor] = likelihood.null_parameters()
        found = minimise(problems, starts, free[contenders[0]] & ~member[contenders], last_gain=_LAST_GAIN)
        optima[contenders], aics[contenders] = found.parameters, 2 * found.loss + costs[contenders]
    return aic, aics, optima


def _least_rise(likelihood: Likelihood, point: Point, moves: np.ndarray, wald: np.ndarray) -> np.ndarray:
    """A lower bound on each removal's rise in deviance, by convex duality.

    Take a fraction t of the move, short enough to keep the linearised probabilities inside (0, 1). Half the rise is
    then at least t times the Wald statistic, less their Kullback-Leibler divergence from the present probabilities.
    """
    weight = 1.0 if likelihood.weights is None else likelihood.weights[:, None]
    residual, variance = (each[:, None] for each in residual_and_variance(point))
    shift, counted = moves @ likelihood.rows.T, np.sign(weight)
    # The relative changes in each row's two probabilities.
    wrong, right = ((1 - residual) * counted) * shift, (-residual * counted) * shift
    gap_reach = (2 * np.abs(moves @ likelihood.gap_rows.T) * (1 + gap_pull(point))[:, None]).max(axis=2, initial=0.0)
    t = 0.99 / np.maximum(-np.minimum(wrong.min(axis=2, initial=-1.0), right.min(axis=2, initial=-1.0)), gap_reach)
    # The gaps and the penalty hold the rest of the Wald statistic, and a quadratic bounds their divergence.
    divergence = (wald - np.vecdot(shift * shift, weight * variance)) * t**2 * (1 + t * gap_reach) / 2
    for ratio, chance in ((wrong, residual), (right, 1 - residual)):
        ratio *= t[:, :, None]
        ratio += 1
        divergence += np.vecdot(ratio * np.log(ratio), weight * chance)
    return 2 * (t * wald - divergence)
