"""Whether the model beats no model, and whether its probabilities fit. These tests presume independent rows."""

from dataclasses import dataclass

import numpy as np

from kerato.stats.estimate import Test
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, likelihood_of, maximise

ALPHA = 0.05
NULL = "Likelihood ratio against no predictors"
HOSMER_LEMESHOW = "Ordinal Hosmer-Lemeshow"
LIPSITZ = "Lipsitz"
_PENALISED = "the levels are separated, so the fit is penalised"
_MOST_GROUPS, _FEWEST_GROUPS, _ROWS_PER_CELL = 10, 6, 5


@dataclass(frozen=True, eq=False)
class Goodness:
    hosmer_lemeshow: Test
    lipsitz: Test
    observed: np.ndarray | None = None  # groups by levels
    expected: np.ndarray | None = None


def against_null(fit: OrdinalFit) -> Test:
    if fit.penalised or not fit.columns:
        return Test.not_valid(NULL, _PENALISED if fit.penalised else "the model has no predictors")
    return Test.chi_squared(NULL, 2 * (fit.log_likelihood - fit.null_log_likelihood), len(fit.columns))


def goodness_of_fit(design: Design, y: np.ndarray, fit: OrdinalFit) -> Goodness:
    """Both tests compare near-equal groups of rows, ranked by their expected level."""
    levels = len(fit.thresholds) + 1
    wanted = min(_MOST_GROUPS, len(y) // (_ROWS_PER_CELL * levels))
    # A sum by rows gives equal rows equal scores, which a matrix product need not.
    group = _groups((design.x * fit.coefficients).sum(axis=1), wanted)
    groups = int(group.max()) + 1
    if fit.penalised or groups < _FEWEST_GROUPS:
        few_rows = f"it needs at least {_FEWEST_GROUPS * _ROWS_PER_CELL * levels} rows"
        few_scores = f"too many scores are equal to form {_FEWEST_GROUPS} groups"
        reason = _PENALISED if fit.penalised else few_rows if wanted < _FEWEST_GROUPS else few_scores
        return Goodness(Test.not_valid(HOSMER_LEMESHOW, reason), Test.not_valid(LIPSITZ, reason))
    member = (group[:, None] == np.arange(groups)).astype(float)
    observed = (member.T @ (y[:, None] == np.arange(levels))).astype(int)
    expected = member.T @ fit.probabilities(design.x)
    return Goodness(_hosmer_lemeshow(observed, expected), _lipsitz(design, y, fit, member), observed, expected)


def _groups(scores: np.ndarray, wanted: int) -> np.ndarray:
    """Equal scores stay together, so that the order of the rows cannot change the result."""
    _, place, ties = np.unique(scores, return_inverse=True, return_counts=True)
    rank = np.cumsum(ties) - (ties + 1) / 2
    group = np.maximum(np.ceil(rank * wanted / (len(scores) - 1)), 1)
    return np.unique(group, return_inverse=True)[1][place]


def _hosmer_lemeshow(observed: np.ndarray, expected: np.ndarray) -> Test:
    groups, levels = observed.shape
    df = (groups - 2) * (levels - 1) + levels - 2
    cells = (observed - expected) ** 2 / np.maximum(expected, 1e-300)
    test = Test.chi_squared(HOSMER_LEMESHOW, cells.sum(), df)
    # One row in a cell that expects almost none adds 1 / expected, far beyond what chi-squared allows for.
    sparse = (expected < 1) & (observed == 1)
    without = Test.chi_squared(HOSMER_LEMESHOW, cells[~sparse].sum(), df)
    if (test.p or 0) < ALPHA <= (without.p or 0):
        reason = "its result would rest on single rows in cells that expect fewer than one, where chi-squared fails"
        return Test.not_valid(HOSMER_LEMESHOW, reason)
    return test


def _lipsitz(design: Design, y: np.ndarray, fit: OrdinalFit, member: np.ndarray) -> Test:
    # Positions serve as names, since a user's column could be called anything.
    x = np.hstack([design.x, member[:, 1:]])
    names = tuple(map(str, range(x.shape[1])))
    extended = Design(x, names, names).informative()
    df = len(extended.columns) - len(design.columns)
    if not df:
        return Test.not_valid(LIPSITZ, "the predictors already tell the groups apart")
    # A group of one level only has no finite coefficient, but the likelihood still reaches its upper limit.
    likelihood = likelihood_of(extended, y)
    optimum = maximise(likelihood)
    if not optimum.converged[0] and likelihood.unbounded(likelihood.at(optimum.parameters))[0]:
        return Test.not_valid(LIPSITZ, "the groups and predictors together separate the levels")
    return Test.chi_squared(LIPSITZ, 2 * (-optimum.loss[0] - fit.log_likelihood), df)
