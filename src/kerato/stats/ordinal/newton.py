"""Damped Newton minimisation of a batch of convex likelihoods."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

# Where no finite optimum exists, every Newton step moves some row's log-odds by about 1. A far smaller step therefore
# proves that there is one, and taking it leaves an error of about its square.
EXACT_LOG_ODDS = 1e-4
ROUGH_LOG_ODDS = 2e-2  # enough to compare two losses, whose error is the square again
_MAX_STEPS = 45
_MAX_HALVINGS = 40


@dataclass(frozen=True)
class Point:
    """Each array has one row for each problem of the batch."""

    parameters: np.ndarray
    loss: np.ndarray
    log_odds: np.ndarray
    work: tuple[np.ndarray, ...]  # what the derivatives can reuse from the loss


class Objective(Protocol):
    def at(self, parameters: np.ndarray) -> Point: ...

    def derivatives(self, point: Point) -> tuple[np.ndarray, np.ndarray]:
        """The gradients and Hessians of the loss."""

    def unbounded(self, point: Point) -> np.ndarray:
        """Whether the point already shows that there is no finite optimum."""

    def only(self, problems: np.ndarray) -> "Objective": ...


@dataclass(frozen=True)
class Optimum:
    parameters: np.ndarray
    loss: np.ndarray
    converged: np.ndarray


def minimise(
    objective: Objective,
    start: np.ndarray,
    free: np.ndarray | None = None,
    *,
    last_step: float = EXACT_LOG_ODDS,
    last_gain: float = 0.0,
    steps: int = _MAX_STEPS,
) -> Optimum:
    """Parameters that are not `free` keep their starting values.

    Where a finite optimum is known to exist, a step that promises under `last_gain` of deviance may be the last.
    """
    best = Optimum(start.copy(), np.empty(len(start)), np.zeros(len(start), bool))
    running = np.arange(len(start))
    point = objective.at(start)
    identity = np.eye(start.shape[1])
    for _ in range(steps):
        gradient, hessian = objective.derivatives(point)
        if free is not None:
            gradient = gradient * free
            hessian = hessian * (free[:, :, None] & free[:, None, :])
        # A trace of curvature keeps the solve alive while a separated fit runs off to infinity.
        floor = 1e-14 * hessian.max(axis=(1, 2), keepdims=True, initial=1e-100)
        step = np.linalg.solve(hessian + floor * identity, gradient[:, :, None])[:, :, 0]
        trial = objective.at(point.parameters - step)
        converged = np.abs(trial.log_odds - point.log_odds).max(axis=1) < last_step
        if last_gain:
            converged |= (step * gradient).sum(axis=1) < last_gain
        point = _descend(objective, point, trial, step)
        best.parameters[running], best.loss[running], best.converged[running] = point.parameters, point.loss, converged
        going = ~converged if converged.all() else ~(converged | objective.unbounded(point))
        if not going.any():
            break
        if not going.all():
            running, objective = running[going], objective.only(going)
            free = None if free is None else free[going]
            work = tuple(part[going] for part in point.work)
            point = Point(point.parameters[going], point.loss[going], point.log_odds[going], work)
    return best


def _descend(objective: Objective, point: Point, trial: Point, step: np.ndarray) -> Point:
    allowed = point.loss * (1 + 1e-9) + 1e-9  # nearly collinear columns leave this much rounding in a loss
    for halving in range(_MAX_HALVINGS):
        worse = ~(trial.loss <= allowed)
        if not worse.any():
            break
        step[worse] *= 0.5 if halving < _MAX_HALVINGS - 1 else 0.0
        trial = objective.at(point.parameters - step)
    return trial
