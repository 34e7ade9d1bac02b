"""The five learners: their grids, their fits, and each one's measure of a column's importance."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata
from sklearn.linear_model import LogisticRegression
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from kerato.stats.forest.growth import grow_forest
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

Setting = dict[str, float]
Fit = tuple[Scorer, Callable[[], np.ndarray]]  # importance is worked out on request: inner fits need none

IMPORTANCE = {
    "glm": "the size of its standardised coefficient (Wald's z in the paper's protocol)",
    "knn": "its own AUC, because the learner has no measure of importance",
    "svm": "its own AUC, because the learner has no measure of importance",
    "nnet": "its share of the weights (Garson)",
    "rf": "the mean fall in Gini impurity",
}
_NETWORK_STEPS = 100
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
        sizes, decays = ((1, 3, 5), (0.1, 1e-4, 0)) if paper else ((1, 3, 5), (1, 0.1))
        return [{"units": units, "decay": decay} for units in sizes for decay in decays]
    if paper:
        tries = np.linspace(2, columns, 3) if columns < 500 else np.geomspace(2, columns, 3)
    else:
        tries = np.array([np.sqrt(columns), columns / 3])
    return [{"tries": int(count)} for count in tries.clip(1, columns)]


def imputed(rows: Rows) -> tuple[Rows, np.ndarray]:
    """The rows with each column's median for what is missing, and those medians. An empty column becomes zeros."""
    missing = np.isnan(rows.x)
    medians = np.median(rows.x, axis=0)
    for column in np.flatnonzero(missing.any(axis=0)):
        known = rows.x[~missing[:, column], column]
        medians[column] = np.median(known) if known.size else 0
    return rows._replace(x=np.where(missing, medians, rows.x)), medians


def fit(
    learner: str, setting: Setting, rows: Rows, medians: np.ndarray, plan: Plan, rng: np.random.Generator
) -> Fitted:
    """Fit to imputed rows. Trees need no scaling, and caret gives none to neighbours or networks."""
    centres, scales = rows.x.mean(axis=0), np.where(rows.varying, rows.x.std(axis=0, ddof=1), 1)
    if learner == "rf" or (plan.paper and learner == "nnet"):
        centres, scales = np.zeros_like(centres), np.ones_like(scales)
    elif plan.paper and learner == "knn":
        scales = np.ones_like(scales)
    scorer, importance = _FITS[learner](rows._replace(x=(rows.x - centres) / scales), setting, plan, rng)
    return Fitted(Pipeline(medians, centres, scales, scorer), importance)


def _logistic(rows: Rows, setting: Setting, plan: Plan, rng: np.random.Generator) -> Fit:
    penalty = setting["penalty"]
    model = LogisticRegression(C=1 / penalty if penalty else np.inf, solver="newton-cholesky", tol=1e-10, max_iter=50)
    model.fit(rows.x, rows.y)
    scorer = Linear(model.coef_[0], float(model.intercept_[0]))

    def wald() -> np.ndarray:
        risk, design = logistic(scorer.score(rows.x)), np.column_stack([rows.x, np.ones(len(rows.x))])
        variances = np.diag(np.linalg.pinv(design.T * (risk * (1 - risk)) @ design, hermitian=True))[:-1]
        return np.abs(scorer.coefficients) / np.sqrt(np.where(variances > 0, variances, np.inf))

    return scorer, (lambda: np.abs(scorer.coefficients)) if penalty else wald


def _neighbours(rows: Rows, setting: Setting, plan: Plan, rng: np.random.Generator) -> Fit:
    # There is nothing to fit, and scikit-learn would break ties in distance by the order of the rows.
    return Neighbours(rows.x, rows.y, min(int(setting["k"]), len(rows.x) - 1)), lambda: _folded_auc(rows)


def _support_vectors(rows: Rows, setting: Setting, plan: Plan, rng: np.random.Generator) -> Fit:
    some = rows.x[rng.permutation(len(rows.x))[:_ROWS_FOR_GAMMA]]
    distances = squared_distances(some, some)
    apart = distances[distances > 1e-9]
    gamma = float(np.mean(1 / np.quantile(apart, [0.1, 0.9]))) if apart.size else 1.0  # kernlab's rule
    model = SVC(C=setting["cost"], gamma=gamma, random_state=0).fit(rows.x, rows.y)
    scorer = SupportVectors(model.support_vectors_, model.dual_coef_[0], float(model.intercept_[0]), gamma)
    return scorer, lambda: _folded_auc(rows)


def _network(rows: Rows, setting: Setting, plan: Plan, rng: np.random.Generator) -> Fit:
    model = MLPClassifier(
        (int(setting["units"]),),
        activation="logistic",
        solver="lbfgs",
        alpha=2 * setting["decay"],  # nnet's decay multiplies the sum of squares, and alpha half of it
        max_iter=_NETWORK_STEPS,
        random_state=rng.integers(2**31),
    ).fit(rows.x, rows.y)
    (hidden, output), (hidden_intercepts, intercept) = model.coefs_, model.intercepts_

    def garson() -> np.ndarray:
        return np.abs(hidden) / np.abs(hidden).sum(axis=0).clip(1e-300) @ np.abs(output[:, 0])

    return Network(hidden, hidden_intercepts, output[:, 0], float(intercept[0])), garson


def _forest(rows: Rows, setting: Setting, plan: Plan, rng: np.random.Generator) -> Fit:
    forest = grow_forest(rows.x, rows.y, trees=plan.trees, tries=int(setting["tries"]), rng=rng, groups=rows.groups)
    return Votes(forest.trees), lambda: forest.gini


def _folded_auc(rows: Rows) -> np.ndarray:
    events = rows.y.sum()
    areas = (rankdata(rows.x, axis=0)[rows.y].mean(axis=0) - (events + 1) / 2) / (len(rows.y) - events)
    return np.maximum(areas, 1 - areas)


_FITS = {"glm": _logistic, "knn": _neighbours, "svm": _support_vectors, "nnet": _network, "rf": _forest}
