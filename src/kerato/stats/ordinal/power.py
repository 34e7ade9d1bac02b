"""The power of each term's Wald test, by simulating studies in which the fitted model is true."""

import numpy as np
from scipy import special

from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, likelihood_of
from kerato.stats.ordinal.goodness import ALPHA
from kerato.stats.ordinal.newton import ROUGH_LOG_ODDS, minimise
from kerato.stats.ordinal.refits import identified

_ROWS_PER_BATCH = 1500
_STEPS = 12  # from the truth, a fit that needs more is as good as separated, and its Wald tests find nothing


def simulated_power(design: Design, fit: OrdinalFit, size: int, simulations: int, seed: int) -> np.ndarray:
    """For each term, the share of studies of `size` independent rows in which its test has p < 0.05.

    A study draws its predictors from the design's rows and its levels from the model. One that cannot be fitted,
    through separation or an absent level, finds nothing.
    """
    rng = np.random.default_rng([seed, size])
    levels = len(fit.thresholds) + 1
    rows = rng.integers(len(design.x), size=(simulations, size))
    cumulative = fit.probabilities(design.x).cumsum(axis=1)[:, :-1]
    chance = rng.random((simulations, size))
    drawn = np.sum([chance > below[rows] for below in cumulative.T], axis=0)
    complete = np.all([(drawn == level).any(axis=1) for level in range(levels)], axis=0)
    cases = (rows * levels + drawn)[complete]
    # The studies of a batch are reweightings of the cases that occur in any of them, which a small cohort keeps few.
    batch = 100 if len(design.x) * levels <= _ROWS_PER_BATCH else max(1, _ROWS_PER_BATCH // size)
    found = np.zeros(len(design.terms))
    for first in range(0, len(cases), batch):
        found += _significant(design, fit, cases[first : first + batch])
    return found / simulations


def _significant(design: Design, truth: OrdinalFit, cases: np.ndarray) -> np.ndarray:
    occurs = np.bincount(cases.ravel()) > 0
    distinct, place = np.flatnonzero(occurs), occurs.cumsum() - 1
    counts = np.array([np.bincount(study, minlength=len(distinct)) for study in place[cases]])
    rows, y = np.divmod(distinct, len(truth.thresholds) + 1)
    pool = design.with_rows(rows)
    _, centre, scale = pool.standardised
    slopes = truth.coefficients * np.where(np.isfinite(scale), scale, 0.0)
    start = np.concatenate([slopes, truth.thresholds - centre @ truth.coefficients])
    batch = likelihood_of(pool, y).reweighted(counts)
    optima = minimise(batch, np.tile(start, (len(cases), 1)), last_step=ROUGH_LOG_ODDS, steps=_STEPS)
    information = batch.information(optima.parameters)
    fitted = optima.converged & identified(information)
    estimates, covariance = optima.parameters[fitted], np.linalg.inv(information[fitted])
    found = []
    for own in map(np.flatnonzero, design.membership):
        solved = np.linalg.solve(covariance[:, own[:, None], own], estimates[:, own, None])[:, :, 0]
        found.append((special.chdtrc(len(own), (solved * estimates[:, own]).sum(axis=1)) < ALPHA).sum())
    return np.array(found)
