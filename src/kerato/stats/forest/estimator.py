"""The forest as a scikit-learn classifier."""

from numbers import Integral, Real
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags, check_random_state, check_scalar
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from kerato.stats.forest.growth import fast_probabilities, grow_forest
from kerato.stats.gaps import column_medians, filled

_VALUES = {"dtype": np.float64, "order": "C", "ensure_all_finite": "allow-nan"}


class RandomForest(ClassifierMixin, BaseEstimator):
    """Breiman's random forest: Gini splits at midpoints, on bootstrap samples, grown to purity.

    `max_features` is the number of columns tried at each split: a count, a fraction, "sqrt", "log2", or None for all.
    A missing value takes its column's median among the training rows.

    Fitting sets `classes_`, `medians_`, `trees_` (plain arrays) and `feature_importances_` (Gini, summing to 1). With
    `permutation_importance`, `permutation_importances_` is the fall in out-of-bag accuracy over its standard error.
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
        x, labels = validate_data(self, X, y, **_VALUES)
        check_classification_targets(labels)
        if groups is not None and (np.shape(groups) != (len(x),) or pd.isna(np.asarray(groups)).any()):
            raise ValueError(f"groups needs one value for each of the {len(x):,} rows, and none may be missing.")
        self.medians_ = column_medians(x)
        self.classes_, numbers = np.unique(labels, return_inverse=True)
        forest = grow_forest(
            filled(x, self.medians_),
            numbers,
            trees=check_scalar(self.n_estimators, "n_estimators", Integral, min_val=1),
            tries=self._tries(x.shape[1]),
            rng=np.random.default_rng(check_random_state(self.random_state).randint(2**31 - 1)),
            groups=None if groups is None else np.asarray(groups),
            permutation=self.permutation_importance,
        )
        self.trees_ = forest.trees
        self.feature_importances_ = forest.gini / (forest.gini.sum() or 1)
        self.permutation_importances_ = forest.permutation
        return self

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, X, reset=False, **_VALUES)
        return fast_probabilities(self.trees_, filled(x, self.medians_))[:, : len(self.classes_)]

    def predict(self, X: ArrayLike) -> np.ndarray:
        likeliest = self.predict_proba(X).argmax(axis=1)
        return self.classes_[likeliest]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def _tries(self, columns: int) -> int:
        asked: Any = self.max_features
        named = {"sqrt": np.sqrt(columns), "log2": np.log2(columns), None: columns}
        if isinstance(asked, Integral) and int(asked) >= 1:
            return min(int(asked), columns)
        if isinstance(asked, Real) and 0 < float(asked) <= 1:
            return max(1, int(float(asked) * columns))
        if isinstance(asked, str | None) and asked in named:
            return max(1, int(named[asked]))
        raise ValueError(f"max_features must be a count, a fraction, 'sqrt', 'log2' or None, not {asked!r}.")
