"""The five learners: their grids, their fits, and each one's measure of a column's importance.

Numba is imported by the forest alone: it costs every process a second and over 100 MB.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from itertools import product
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from kerato.stats.gaps import column_medians, filled
from kerato.stats.nested.plan import Plan, Rows
from kerato.stats.nested.scorers import (
    Linear,
    Neighbours,
    Network,
    Pipeline,
    Scorer,
    SupportVectors,
    Votes,
    squared_distances,
)
from kerato.stats.ordinal.probabilities import logistic
from kerato.stats.roc import auc

Setting = dict[str, float]
Fit = tuple[Scorer, Callable[[], np.ndarray]]  # importance is worked out on request: inner fits need none
Learner = Callable[[Setting], Fit]  # it holds what its settings share

IMPORTANCE = {
    "glm": "the size of its standardised coefficient (Wald's z in the paper's protocol)",
    "knn": "its own AUC, because the learner has no measure of importance",
    "svm": "its own AUC, because the learner has no measure of importance",
    "nnet": "its share of the weights (Garson)",
    "rf": "the mean fall in Gini impurity",
}
_NETWORK_STEPS = 100
MOST_KEPT_ROWS = 2000  # by neighbours and the SVM, whose time grows with the square of their number
_ROWS_FOR_GAMMA = 300


class Fitted(NamedTuple):
    pipeline: Pipeline
    importance: Callable[[], np.ndarray]


def grid(learner: str, columns: int, paper: bool) -> list[Setting]:
    """The settings to try, simplest first. Their number does not depend on `columns`, so folds can be compared."""
    if learner == "glm":
        return [{"penalty": penalty} for penalty in ((0,) if paper else (100, 10, 1))]
    if learner == "knn":
        return [{"k": k} for k in ((9, 7, 5) if paper else (25, 15, 9, 5))]
    if learner == "svm":
        return [{"cost": cost} for cost in ((0.25, 0.5, 1) if paper else (0.25, 1, 4))]
    if learner == "nnet":
        # With much decay, more units give the same fit; with little, one unit gains nothing.
        pairs = product((1, 3, 5), (0.1, 1e-4, 0)) if paper else ((1, 1), (3, 1), (5, 0.1))
        return [{"units": units, "decay": decay} for units, decay in pairs]
    if paper:
        tries = np.linspace(2, columns, 3) if columns < 500 else np.geomspace(2, columns, 3)
    else:
        tries = np.array([np.sqrt(columns), columns / 3])
    return [{"tries": int(count)} for count in tries.clip(1, columns)]


def imputed(rows: Rows) -> tuple[Rows, np.ndarray]:
    """The rows with each column's median for what is missing, and those medians.

    A category's columns take their means. Their medians can all be 0, which would stand for the first category.
    """
    medians, missing = column_medians(rows.x), np.isnan(rows.x)
    ones, known = (rows.x == 1).sum(axis=0), (~missing).sum(axis=0)
    category = missing.any(axis=0) & (ones + (rows.x == 0).sum(axis=0) == known)
    medians[category] = (ones / known.clip(1))[category]
    return rows._replace(x=filled(rows.x, medians)), medians


def fit(
    learner: str, settings: Sequence[Setting], rows: Rows, medians: np.ndarray, plan: Plan, seed: int
) -> Iterator[Fitted]:
    """At each setting in turn, on imputed rows. Trees need no scaling; caret gives none to neighbours or networks."""
    centres, scales = rows.x.mean(axis=0), np.where(rows.varying, rows.x.std(axis=0, ddof=1), 1)
    if learner == "rf" or (plan.paper and learner == "nnet"):
        centres, scales = np.zeros_like(centres), np.ones_like(scales)
    elif plan.paper and learner == "knn":
        scales = np.ones_like(scales)
    at_setting = _LEARNERS[learner](rows._replace(x=(rows.x - centres) / scales), plan, seed)
    for scorer, importance in map(at_setting, settings):
        yield Fitted(Pipeline(medians, centres, scales, scorer), importance)


def _logistic(rows: Rows, plan: Plan, seed: int) -> Learner:
    # The coefficients lie in the span of the rows, so a table that is wider than long is fitted in that smaller space.
    span = np.linalg.qr(rows.x.T)[0] if rows.x.shape[1] > 2 * len(rows.x) else None
    x = rows.x if span is None else rows.x @ span
    model = LogisticRegression(solver="newton-cholesky", tol=1e-10, max_iter=50, warm_start=True)

    def at(setting: Setting) -> Fit:
        model.C = 1 / setting["penalty"] if setting["penalty"] else np.inf
        slopes = model.fit(x, rows.y).coef_[0]
        scorer = Linear(slopes.copy() if span is None else span @ slopes, float(model.intercept_[0]))
        return scorer, lambda: np.abs(scorer.coefficients) if setting["penalty"] else _wald(scorer, rows.x)

    return at


def _wald(fitted: Linear, x: np.ndarray) -> np.ndarray:
    risk, design = logistic(fitted.score(x)), np.column_stack([x, np.ones(len(x))])
    variances = np.diag(np.linalg.pinv(design.T * (risk * (1 - risk)) @ design, hermitian=True))[:-1]
    return np.abs(fitted.coefficients) / np.sqrt(np.where(variances > 0, variances, np.inf))


def _neighbours(rows: Rows, plan: Plan, seed: int) -> Learner:
    # There is nothing to fit, and scikit-learn would break ties in distance by the order of the rows.
    x, y, _ = _thinned(rows, plan, seed)
    return lambda setting: (Neighbours(x, y, min(int(setting["k"]), len(x) - 1)), lambda: _own_aucs(rows))


def _support_vectors(rows: Rows, plan: Plan, seed: int) -> Learner:
    x, y, _ = _thinned(rows, plan, seed)
    some = x[np.random.default_rng(seed).permutation(len(x))[:_ROWS_FOR_GAMMA]]
    distances = squared_distances(some, some)
    apart = distances[np.triu(distances > 1e-9)]
    gamma = float(np.mean(1 / np.quantile(apart, [0.1, 0.9]))) if apart.size else 1.0  # kernlab's rule

    def at(setting: Setting) -> Fit:
        model = SVC(C=setting["cost"], gamma=gamma, random_state=0).fit(x, y)
        scorer = SupportVectors(model.support_vectors_, model.dual_coef_[0], float(model.intercept_[0]), gamma)
        return scorer, lambda: _own_aucs(rows)

    return at


def _network(rows: Rows, plan: Plan, seed: int) -> Learner:
    def at(setting: Setting) -> Fit:
        model = MLPClassifier(
            (int(setting["units"]),),
            activation="logistic",
            solver="lbfgs",
            alpha=2 * setting["decay"],  # nnet's decay multiplies the sum of squares, and alpha half of it
            max_iter=_NETWORK_STEPS,
            random_state=seed,
        ).fit(rows.x, rows.y)
        (hidden, output), (hidden_intercepts, intercept) = model.coefs_, model.intercepts_
        network = Network(hidden, hidden_intercepts, output[:, 0], float(intercept[0]))
        sizes = np.abs(network.hidden_weights)
        return network, lambda: sizes / sizes.sum(axis=0).clip(1e-300) @ np.abs(network.weights)  # Garson's

    return at


class _CompiledVotes(Votes):
    def score(self, x: np.ndarray) -> np.ndarray:
        from kerato.stats.forest.growth import fast_probabilities

        return fast_probabilities(self.trees, x)[:, -1]


def _forest(rows: Rows, plan: Plan, seed: int) -> Learner:
    from kerato.stats.forest.growth import grow_forest

    @cache  # with few columns, two settings are the same
    def grown(tries: int) -> Fit:
        rng = np.random.default_rng(seed)
        forest = grow_forest(rows.x, rows.y, trees=plan.trees, tries=tries, rng=rng, groups=rows.groups)
        return _CompiledVotes(forest.trees), lambda: forest.gini

    return lambda setting: grown(int(setting["tries"]))


def _thinned(rows: Rows, plan: Plan, seed: int) -> Rows:
    """At most MOST_KEPT_ROWS at random, with each outcome in its share, however rare."""
    if plan.paper or len(rows.y) <= MOST_KEPT_ROWS:
        return rows
    by_outcome = np.lexsort((np.random.default_rng(seed).random(len(rows.y)), rows.y))
    return rows.take(by_outcome[np.linspace(0, len(rows.y) - 1, MOST_KEPT_ROWS).astype(int)])


def _own_aucs(rows: Rows) -> np.ndarray:
    areas = np.array([auc(rows.y, column) for column in rows.x.T])
    return np.maximum(areas, 1 - areas)


_LEARNERS = {"glm": _logistic, "knn": _neighbours, "svm": _support_vectors, "nnet": _network, "rf": _forest}
