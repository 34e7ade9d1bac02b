"""Imputation beside complete cases, where the slopes are known: python -m benchmarks.gaps_staging"""

import numpy as np

from kerato.stats.estimate import Z95
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import fit_ordinal
from kerato.stats.ordinal.pooling import completed, fit_pooled

COHORTS = 300
SLOPES = np.array([1.0, -0.7, 0.5, 0.8, 0.6])  # of three normal predictors, a skewed one and a two-valued one
PATTERNS = ("at random", "by another predictor", "by level", "by its own value")


def cohort(rng: np.random.Generator, pattern: str, columns: int = 27) -> tuple[Design, np.ndarray, np.ndarray]:
    """178 eyes of 89 patients, with correlated predictors and 5% gaps. Also each eye's level and patient."""
    patients = np.arange(178) // 2
    own = (rng.normal(size=(178, columns + 1)) + rng.normal(size=(89, columns + 1))[patients]) / np.sqrt(2)
    x = 0.8 * own[:, 1:] + 0.6 * own[:, :1]
    x[:, 3], x[:, 4] = np.exp(0.6 * x[:, 3]), x[:, 4] > 0
    y = np.digitize(x[:, :5] @ SLOPES + rng.logistic(size=178), [0.7, 2.7])
    prone = dict(zip(PATTERNS, (None, x[:, :1] > 0, y[:, None] == 0, x > np.median(x, axis=0)), strict=True))[pattern]
    empty = rng.random(x.shape) < (0.05 if prone is None else np.where(prone, 0.08, 0.02))
    empty[:, 0] &= pattern != "by another predictor"
    names = tuple(map(str, range(columns)))
    return Design(np.where(empty, np.nan, x), names, names), y, patients


def compare(pattern: str, cohorts: int, columns: int = 27) -> dict[str, np.ndarray]:
    """For each way: the slopes' mean relative bias, their relative root mean squared error, and coverage."""
    found: dict[str, list[np.ndarray]] = {"complete cases": [], "imputation": []}
    for seed in range(cohorts):
        design, y, patients = cohort(np.random.default_rng(seed), pattern, columns)
        terms, whole = design.terms[:5], design.complete_rows
        fits = (
            fit_ordinal(design.complete().with_terms(terms), y[whole], patients[whole]),
            fit_pooled([copy.with_terms(terms) for copy in completed(design, y, seed)], y, patients),
        )
        for results, fit in zip(found.values(), fits, strict=True):
            if fit.standard_errors is not None:
                covered = np.abs(fit.coefficients - SLOPES) < Z95 * fit.standard_errors[:5]
                results.append(np.array([fit.coefficients / SLOPES - 1, covered]))
    summaries = {}
    for way, results in found.items():
        errors, covered = np.transpose(results, (1, 0, 2))
        summaries[way] = np.array([errors.mean(), np.sqrt((errors**2).mean()), covered.mean()])
    return summaries


if __name__ == "__main__":
    for pattern in PATTERNS:
        for way, (bias, error, coverage) in compare(pattern, COHORTS).items():
            print(f"gaps {pattern}, {way}: bias {bias:+.0%}, error {error:.0%}, coverage {coverage:.1%}", flush=True)
