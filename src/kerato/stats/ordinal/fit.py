"""One proportional-odds fit: maximum likelihood, or a penalised fit where the levels are separated."""

from dataclasses import dataclass, replace

import numpy as np

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.likelihood import Likelihood
from kerato.stats.ordinal.newton import EXACT_LOG_ODDS, ROUGH_LOG_ODDS, Optimum, minimise
from kerato.stats.ordinal.probabilities import level_probabilities

# Under separation each slope gets a normal prior with this SD, in log-odds for one SD of its column, or for the step
# between the values of a two-valued column.
PRIOR_SD = 2.5
_PILOT_ROWS = 4000


@dataclass(frozen=True, eq=False)
class OrdinalFit:
    """In raw units, for logit P(Y ≤ j) = thresholds[j] − x · coefficients."""

    columns: tuple[str, ...]
    coefficients: np.ndarray
    thresholds: np.ndarray
    covariance: np.ndarray | None  # slopes, then thresholds; a penalised fit has none that could be trusted
    log_likelihood: float
    null_log_likelihood: float

    @property
    def penalised(self) -> bool:
        return self.covariance is None

    @property
    def standard_errors(self) -> np.ndarray | None:
        return None if self.covariance is None else np.sqrt(np.diag(self.covariance))

    @property
    def aic(self) -> float:
        return -2 * self.log_likelihood + 2 * (len(self.coefficients) + len(self.thresholds))

    @property
    def mcfadden(self) -> float:
        return 1 - self.log_likelihood / self.null_log_likelihood

    def probabilities(self, x: np.ndarray) -> np.ndarray:
        return level_probabilities(x @ self.coefficients, self.thresholds)


def fit_ordinal(design: Design, y: np.ndarray, clusters: np.ndarray | None = None) -> OrdinalFit:
    """`y` counts levels from 0, each of which occurs, and no column is redundant.

    With `clusters` (codes from 0), the covariance is the sandwich estimate with the factor G / (G − 1).
    """
    likelihood = likelihood_of(design, y)
    optimum = maximise(likelihood)
    if not optimum.converged[0]:
        return fit_penalised(design, y)
    covariance = np.linalg.inv(likelihood.information(optimum.parameters)[0])
    if clusters is not None:
        influence = _cluster_sums(likelihood.case_scores(optimum.parameters[0]), clusters) @ covariance
        covariance = influence.T @ influence
    return _in_raw_units(design, likelihood, optimum.parameters[0], optimum.loss[0], covariance)


def fit_penalised(design: Design, y: np.ndarray) -> OrdinalFit:
    likelihood = likelihood_of(design, y)
    parameters = maximise(penalise(likelihood, design)).parameters
    return _in_raw_units(design, likelihood, parameters[0], likelihood.at(parameters).loss[0], None)


def _cluster_sums(scores: np.ndarray, clusters: np.ndarray) -> np.ndarray:
    """Rows whose cross-product is the middle of the sandwich."""
    _, codes = np.unique(clusters, return_inverse=True)
    sums = np.zeros((codes.max() + 1, scores.shape[1]))
    np.add.at(sums, codes, scores)
    return sums * np.sqrt(len(sums) / (len(sums) - 1))


def likelihood_of(design: Design, y: np.ndarray) -> Likelihood:
    return Likelihood.of(design.standardised[0], y, int(y.max()) + 1)


def maximise(likelihood: Likelihood, last_step: float = EXACT_LOG_ODDS) -> Optimum:
    start = likelihood.null_parameters()[None]
    stride = len(likelihood.rows) // _PILOT_ROWS
    if stride >= 5 and likelihood.weights is None:  # a fit to a sample saves half of the passes over all rows
        pilot = replace(likelihood, rows=likelihood.rows[::stride].copy(), gap_counts=likelihood.gap_counts / stride)
        rough = minimise(pilot, start, last_step=ROUGH_LOG_ODDS)
        if rough.converged[0] and likelihood.at(rough.parameters).loss[0] < -_null_log_likelihood(likelihood):
            start = rough.parameters
    return minimise(likelihood, start, last_step=last_step)


def penalise(likelihood: Likelihood, design: Design) -> Likelihood:
    z = design.standardised[0]
    low, high = z.min(axis=0), z.max(axis=0)
    unit = np.where(((z == low) | (z == high)).all(axis=0), high - low, 1.0)
    return replace(likelihood, ridge=np.concatenate([(unit / PRIOR_SD) ** 2, np.zeros(likelihood.levels - 1)]))


def _in_raw_units(
    design: Design, likelihood: Likelihood, parameters: np.ndarray, loss: float, covariance: np.ndarray | None
) -> OrdinalFit:
    _, centre, scale = design.standardised
    slopes = len(scale)
    to_raw = np.eye(len(parameters))
    to_raw[:slopes, :slopes] /= scale
    to_raw[slopes:, :slopes] = centre / scale
    raw = to_raw @ parameters
    return OrdinalFit(
        columns=design.columns,
        coefficients=raw[:slopes],
        thresholds=raw[slopes:],
        covariance=None if covariance is None else to_raw @ covariance @ to_raw.T,
        log_likelihood=-float(loss),
        null_log_likelihood=_null_log_likelihood(likelihood),
    )


def _null_log_likelihood(likelihood: Likelihood) -> float:
    counts = np.bincount(likelihood.y)
    return float(counts @ np.log(counts / counts.sum()))


def separating_terms(design: Design, y: np.ndarray) -> tuple[tuple[str, ...], ...]:
    """For separated data: each term that separates alone, or else one set of terms from which none can be spared."""

    def separated(terms: list[str]) -> bool:
        return not maximise(likelihood_of(design.with_terms(terms), y)).converged[0]

    alone = tuple((term,) for term in design.terms if separated([term]))
    if alone:
        return alone
    shrunk = maximise(penalise(likelihood_of(design, y), design)).parameters[0]
    strength = design.membership @ np.abs(shrunk[: len(design.columns)])
    needed = list(design.terms)
    for weakest in np.argsort(strength):
        rest = [term for term in needed if term != design.terms[weakest]]
        if separated(rest):
            needed = rest
    return (tuple(needed),)


def describe_causes(sets: tuple[tuple[str, ...], ...]) -> str:
    if len(sets[0]) > 1:
        return f"{', '.join(sets[0])} together separate the levels"
    return f"{'each of ' * (len(sets) > 1)}{', '.join(term for (term,) in sets)} separates the levels"


def describe_separation(sets: tuple[tuple[str, ...], ...]) -> str:
    return (
        f"Separation: {describe_causes(sets)}, wholly or for some rows, so maximum likelihood has no finite answer. "
        "The fit is penalised instead, and gives no standard errors or Wald intervals."
    )
