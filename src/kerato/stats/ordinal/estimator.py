"""The proportional-odds model as a scikit-learn classifier."""

import traceback
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, column_or_1d

from kerato.domain.errors import KeratoError
from kerato.stats.ordinal.fit import fit_ordinal
from kerato.stats.ordinal.inputs import encode, warn_of_separation


class ProportionalOdds(ClassifierMixin, BaseEstimator):
    """logit P(Y ≤ j) = thresholds_[j] − X @ coef_, the convention of R's polr and clm.

    The order of the levels comes from `levels` (lowest first), from an ordered Categorical, or from numeric labels.
    A DataFrame's columns are matched by name; its text and categorical columns become indicators such as `sex=m`.

    After `fit`: `classes_`, `columns_`, `coef_`, `thresholds_`, `standard_errors_`, `threshold_standard_errors_`,
    `covariance_` (slopes, then thresholds), `log_likelihood_` and `aic_`. Where the levels are separated, `fit` warns,
    `penalised_` is true, `separating_` names the cause, and the standard errors and covariance are NaN.
    """

    def __init__(self, levels: Sequence[Any] | None = None) -> None:
        self.levels = levels

    def fit(self, X: Any, y: Any, groups: Any = None) -> "ProportionalOdds":
        """With `groups`, such as each row's patient, the standard errors allow for clustering."""
        if y is not None and not isinstance(y, pd.Series | pd.Categorical | pd.DataFrame | list):
            y = column_or_1d(y, warn=True)
        self._encoding, design, self.classes_, codes = encode(X, y, self.levels)
        self._fit = fit = fit_ordinal(design, codes, None if groups is None else _cluster_codes(groups, len(codes)))
        self.separating_ = warn_of_separation(fit, design, codes)
        _warn_of_order(design.x @ fit.coefficients, codes, self.classes_)
        self.n_features_in_ = len(self._encoding.keys)
        if self._encoding.named:
            self.feature_names_in_ = np.array(self._encoding.keys, dtype=object)
        elif hasattr(self, "feature_names_in_"):  # from an earlier fit
            del self.feature_names_in_
        self.columns_, self.coef_, self.thresholds_ = fit.columns, fit.coefficients, fit.thresholds
        self.log_likelihood_, self.aic_, self.penalised_ = fit.log_likelihood, fit.aic, fit.penalised
        size = len(fit.coefficients) + len(fit.thresholds)
        self.covariance_ = np.full((size, size), np.nan) if fit.covariance is None else fit.covariance
        errors = np.sqrt(np.diag(self.covariance_))
        self.standard_errors_, self.threshold_standard_errors_ = np.split(errors, [len(fit.coefficients)])
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """One column for each of `classes_`, lowest level first."""
        chances = self._probabilities(X)
        if list(self.classes_) != sorted(self.classes_) and _called_by_a_scorer():
            raise KeratoError(
                f"scikit-learn's scorers would read the probabilities of {', '.join(map(str, self.classes_))} in "
                "sorted order, and so give a wrong score. Give y as the numbers 0, 1, 2, ..., lowest level first."
            )
        return chances

    def predict(self, X: Any) -> np.ndarray:
        most_probable = self._probabilities(X).argmax(axis=1)
        return self.classes_[most_probable]

    def _probabilities(self, X: Any) -> np.ndarray:
        check_is_fitted(self)
        return self._fit.probabilities(self._encoding.design(X).x)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on scikit-learn's three blobs, which lie in no order
        return tags


def _called_by_a_scorer() -> bool:
    """Scorers ignore the order of `classes_`, and give an estimator no other way to know of them."""
    callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
    return any(name.startswith("sklearn.metrics") for name in callers)


def _warn_of_order(score: np.ndarray, codes: np.ndarray, levels: np.ndarray) -> None:
    """cross_val_predict numbers labels alphabetically before any estimator sees them, so only the data can tell."""
    counts = np.bincount(codes)
    means = np.bincount(codes, score) / counts
    errors = np.sqrt((score - means[codes]).var() * (1 / counts[:-1] + 1 / counts[1:]))
    for place in np.flatnonzero(np.diff(means) < -3 * errors):
        warnings.warn(
            f"Rows of level {levels[place]} score well above those of {levels[place + 1]}, the next one up, so the "
            "order of the levels may be wrong. Give levels=[lowest, ..., highest], or number the labels in order.",
            stacklevel=3,
        )


def _cluster_codes(groups: Any, rows: int) -> np.ndarray:
    codes, distinct = pd.factorize(pd.Series(groups))
    if len(codes) != rows or (codes < 0).any() or len(distinct) < 2:
        raise KeratoError(f"groups must name a group for each of the {rows} rows, and hold at least two groups.")
    return codes
