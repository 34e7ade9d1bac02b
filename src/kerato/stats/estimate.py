"""Estimates with their 95% intervals, and tests that may decline to give a p-value."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from kerato.domain.estimate import Z95, Estimate

__all__ = ["Z95", "Estimate", "Test", "holm", "proportion", "spread"]


@dataclass(frozen=True)
class Test:
    """A test that is not valid for the data has no p-value, and a reason."""

    __test__ = False  # pytest would collect the class by its name

    name: str
    statistic: float | None = None
    df: float | None = None
    p: float | None = None
    reason: str = ""

    @classmethod
    def chi_squared(cls, name: str, statistic: float, df: int) -> "Test":
        return cls(name, float(statistic), df, float(special.chdtrc(df, max(statistic, 0))))

    @classmethod
    def not_valid(cls, name: str, reason: str) -> "Test":
        return cls(name, reason=reason)


def proportion(hits: float, total: float) -> Estimate:
    """The Clopper-Pearson interval. Counts may be fractions, as effective sample sizes are."""
    if total <= 0:
        return Estimate(math.nan)
    low = special.betaincinv(hits, total - hits + 1, 0.025) if hits > 0 else 0
    high = special.betaincinv(hits + 1, total - hits, 0.975) if hits < total else 1
    return Estimate(float(hits / total), float(low), float(high))


def spread(values: ArrayLike) -> Estimate:
    """The mean and the central 95% of the values that are known."""
    known = np.asarray(values, dtype=float)
    known = known[np.isfinite(known)]
    if not known.size:
        return Estimate(math.nan)
    return Estimate(float(known.mean()), *np.percentile(known, [2.5, 97.5]).tolist())


def holm(p_values: Sequence[float | None]) -> list[float | None]:
    """Holm's correction over the tests that have a p-value."""
    ranked = sorted((p, place) for place, p in enumerate(p_values) if p is not None)
    adjusted: list[float | None] = [None] * len(p_values)
    largest = 0.0
    for rank, (p, place) in enumerate(ranked):
        largest = max(largest, min(1.0, (len(ranked) - rank) * p))
        adjusted[place] = largest
    return adjusted
