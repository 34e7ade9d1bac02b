"""The forest as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_consistent_length, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kerato.stats.forest.growth import fast_probabilities, grow_forest


class RandomForest(ClassifierMixin, BaseEstimator):
    """Breiman's random forest: Gini splits at midpoints, on bootstrap samples, grown to purity.

    `max_features` is the number of columns tried at each split: a count, a fraction, "sqrt", "log2", or None for all.
    Fitting sets `classes_`, `trees_` (plain arrays) and `feature_importances_` (Gini, summing to 1). With
    `permutation_importance`, it also sets `permutation_importances_`: the fall in out-of-bag accuracy over its
    standard error.
    """

    def __init__(
        self,
        n_estimators: int = 500,
        max_features: int | float | str | None = "sqrt",
        random_state: Any = None,
        *,
        permutation_importance: bool = False,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_features = max_features
        self.random_state = random_state
        self.permutation_importance = permutation_importance

    def fit(self, X: ArrayLike, y: ArrayLike, *, groups: ArrayLike | None = None) -> Self:
        """With `groups`, such as patients, each bootstrap sample holds whole groups."""
        x, labels = validate_data(self, X, y, dtype=np.float64, order="C")
        check_classification_targets(labels)
        check_consistent_length(x, groups)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        forest = grow_forest(
            x,
            numbers,
            trees=check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1),
            tries=self._tries(x.shape[1]),
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1)),
            groups=None if groups is None else np.asarray(groups),
            permutation=self.permutation_importance,
        )
        self.trees_ = forest.trees
        self.feature_importances_ = forest.gini / (forest.gini.sum() or 1)
        if self.permutation_importance:
            self.permutation_importances_ = forest.permutation
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, X, dtype=np.float64, order="C", reset=False)
        return fast_probabilities(self.trees_, x)[:, : len(self.classes_)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def _tries(self, columns: int) -> int:
        asked: Any = self.max_features
        named = {"sqrt": np.sqrt(columns), "log2": np.log2(columns), None: columns}
        if isinstance(asked, Integral) and int(asked) >= 1:
            return min(int(asked), columns)
        if isinstance(asked, Real) and 0 < float(asked) <= 1:
            return max(1, int(float(asked) * columns))
        if asked in named:
            return max(1, int(named[asked]))
        raise ValueError(f"max_features must be a count, a fraction, 'sqrt', 'log2' or None, not {asked!r}.")
