"""Whether one set of slopes serves every cut between levels. Both tests presume independent rows."""

from dataclasses import dataclass, field

import numpy as np

from kerato.stats.estimate import Test
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, describe_causes, fit_ordinal, separating_terms
from kerato.stats.ordinal.multinomial import MultinomialFit, fit_multinomial

BRANT = "Brant"
MULTINOMIAL = "Against the multinomial model"


@dataclass(frozen=True)
class Brant:
    omnibus: Test
    by_term: dict[str, Test] = field(default_factory=dict)
    by_column: dict[str, Test] = field(default_factory=dict)
    cuts: tuple[OrdinalFit, ...] = ()  # the logistic fit at each cut, lowest first


def brant(design: Design, y: np.ndarray, levels: tuple[str, ...]) -> Brant:
    """Brant's (1990) Wald tests that the logistic fits at the cuts share their slopes."""
    if reason := _not_applicable(design, y):
        return Brant(Test.not_valid(BRANT, reason))
    above = [(y > cut).astype(int) for cut in range(y.max())]
    cuts = tuple(fit_ordinal(design, side) for side in above)
    for cut, fit in enumerate(cuts):
        if fit.penalised:
            causes = describe_causes(separating_terms(design, above[cut]))
            reason = f"there is no finite fit at the cut between {levels[cut]} and {levels[cut + 1]}, where {causes}"
            return Brant(Test.not_valid(BRANT, reason), cuts=cuts)

    z, _, scale = design.standardised
    shares = [fit.probabilities(design.x) for fit in cuts]
    contrast = np.kron(np.diff(np.eye(len(cuts)), axis=0), np.eye(len(scale)))
    differences = contrast @ np.concatenate([fit.coefficients * scale for fit in cuts])
    covariance = contrast @ _slope_covariance(z, shares) @ contrast.T
    if np.linalg.eigvalsh(covariance)[0] <= 0:
        crossing = int((np.diff([share[:, 1] for share in shares], axis=0) > 0).any(axis=0).sum())
        reason = f"the fits at the cuts cross in {crossing} rows, which makes the test's variance negative"
        return Brant(Test.not_valid(BRANT, reason), cuts=cuts)

    def wald(columns: np.ndarray) -> Test:
        own = np.tile(columns, len(cuts) - 1)
        statistic = differences[own] @ np.linalg.solve(covariance[np.ix_(own, own)], differences[own])
        return Test.chi_squared(BRANT, statistic, int(own.sum()))

    return Brant(
        wald(np.ones(len(scale), bool)),
        dict(zip(design.terms, map(wald, design.membership), strict=True)),
        dict(zip(design.columns, map(wald, np.eye(len(scale), dtype=bool)), strict=True)),
        cuts,
    )


def against_multinomial(design: Design, y: np.ndarray, fit: OrdinalFit) -> tuple[Test, MultinomialFit | None]:
    """Venables and Ripley's likelihood-ratio comparison. It is approximate, as the two models are not nested."""
    if reason := _not_applicable(design, y):
        return Test.not_valid(MULTINOMIAL, reason), None
    rival = None if fit.penalised else fit_multinomial(design, y)
    if rival is None:
        return Test.not_valid(MULTINOMIAL, "the levels are separated, so the multinomial model has no finite fit"), None
    statistic = 2 * (rival.log_likelihood - fit.log_likelihood)
    return Test.chi_squared(MULTINOMIAL, statistic, len(design.columns) * (int(y.max()) - 1)), rival


def _not_applicable(design: Design, y: np.ndarray) -> str:
    if y.max() == 1:
        return "not applicable to two levels, which have only one cut"
    return "" if design.columns else "not applicable to a model with no predictors"


def _slope_covariance(z: np.ndarray, shares: list[np.ndarray]) -> np.ndarray:
    """The joint covariance of every cut's slopes. Each of `shares` holds P(at or below the cut) and P(above it)."""
    x = np.column_stack([np.ones(len(z)), z])
    inverses = [np.linalg.inv((x.T * share.prod(axis=1)) @ x) for share in shares]

    def block(j: int, k: int) -> np.ndarray:
        joint = shares[min(j, k)][:, 0] * shares[max(j, k)][:, 1]
        return (inverses[j] @ ((x.T * joint) @ x) @ inverses[k])[1:, 1:]

    return np.block([[block(j, k) for k in range(len(shares))] for j in range(len(shares))])
