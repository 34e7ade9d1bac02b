"""Arrays and DataFrames, as Python callers give them, turned into a design and level codes."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from kerato.domain.errors import KeratoError
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.fit import OrdinalFit, describe_separation, separating_terms


class SeparationWarning(UserWarning):
    """Maximum likelihood had no finite answer, so the fit is penalised."""


@dataclass(frozen=True)
class Encoding:
    """How the training columns became numbers, so that new rows are treated alike."""

    keys: tuple[Any, ...]  # a DataFrame's column labels, or an array's positions
    named: bool
    categories: dict[Any, tuple[Any, ...]]  # the first is the baseline

    @classmethod
    def of(cls, X: Any) -> "Encoding":
        if not isinstance(X, pd.DataFrame):
            return cls(tuple(range(_matrix(X).shape[1])), False, {})
        if X.columns.has_duplicates:
            raise KeratoError(f"X has more than one column '{X.columns[X.columns.duplicated()][0]}'. Rename one.")
        categories = {}
        for key, dtype in X.dtypes.items():
            if pd.api.types.is_numeric_dtype(dtype):
                continue
            if not isinstance(dtype, pd.CategoricalDtype):
                numbers = pd.to_numeric(X[key], errors="coerce").notna()
                if numbers.all():
                    continue
                if numbers.mean() > 0.5:
                    text = X[key][~numbers].iloc[0]
                    raise KeratoError(f"Column '{key}' holds numbers and also '{text}'. Correct that value.")
            categories[key] = tuple(X[key].astype("category").cat.remove_unused_categories().cat.categories)
        return cls(tuple(X.columns), True, categories)

    def design(self, X: Any) -> Design:
        by_name = self.named and isinstance(X, pd.DataFrame)
        if by_name and (missing := [str(key) for key in self.keys if key not in X.columns]):
            raise KeratoError(f"X lacks the column {', '.join(missing)}, which the model was fitted with.")
        if self.categories and not by_name:
            raise KeratoError("The model was fitted with categorical columns, so X must be a DataFrame.")
        if self.categories:
            blocks = [self._block(key, X[key]) for key in self.keys]
            x = np.hstack(blocks)
        else:
            x = _matrix(X[list(self.keys)] if by_name else X)
            if x.shape[1] != len(self.keys):
                wanted = f"ProportionalOdds is expecting {len(self.keys)} features as input"
                raise KeratoError(f"X has {x.shape[1]} features, but {wanted}.")
        pairs = [pair for key in self.keys for pair in self._columns(key)]
        if not np.isfinite(x).all():
            row, column = np.argwhere(~np.isfinite(x))[0]
            raise KeratoError(
                f"Column '{pairs[column][1]}' has a missing (NaN) or infinite value at position {row}. "
                "Drop or impute such rows first."
            )
        return Design(x, tuple(column for column, _ in pairs), tuple(term for _, term in pairs))

    def _columns(self, key: Any) -> list[tuple[str, str]]:
        term = str(key) if self.named else f"x{key}"
        if key not in self.categories:
            return [(term, term)]
        return [(f"{term}={category}", term) for category in self.categories[key][1:]]

    def _block(self, key: Any, values: pd.Series) -> np.ndarray:
        if key not in self.categories:
            return _matrix(values.to_frame())
        known = self.categories[key]
        if len(known) == 1:
            raise KeratoError(f"Column '{key}' is always '{known[0]}', so it can predict nothing. Remove it.")
        codes = _codes(values, known, f"Column '{key}'")
        return (codes[:, None] == np.arange(1, len(known))).astype(float)


def encode(X: Any, y: Any, levels: Sequence[Any] | None) -> tuple[Encoding, Design, np.ndarray, np.ndarray]:
    """The encoding, the design, the levels from lowest to highest, and each row's level code."""
    encoding = Encoding.of(X)
    design = encoding.design(X)
    classes, codes = _outcome(y, levels)
    if len(codes) != len(design.x):
        raise KeratoError(f"X has {len(design.x)} rows but y has {len(codes)}.")
    if len(codes) <= len(design.columns):
        raise KeratoError(f"{len(codes)} rows are too few for {len(design.columns)} columns. Use fewer columns.")
    for column, causes in design.redundant().items():
        if causes:
            raise KeratoError(f"Column '{column}' is collinear with {', '.join(causes)}. Remove one of them.")
        value = design.x[0, design.columns.index(column)]
        raise KeratoError(f"Column '{column}' is constant (always {value:g}), so it can predict nothing. Remove it.")
    return encoding, design, classes, codes


def warn_of_separation(fit: OrdinalFit, design: Design, y: np.ndarray) -> tuple[str, ...]:
    """The terms to blame for a penalised fit."""
    if not fit.penalised:
        return ()
    sets = separating_terms(design, y)
    warnings.warn(describe_separation(sets), SeparationWarning, stacklevel=3)
    return tuple(term for terms in sets for term in terms)


def _outcome(y: Any, levels: Sequence[Any] | None) -> tuple[np.ndarray, np.ndarray]:
    if y is None:
        raise KeratoError("The fit requires y to be passed, but the target y is None.")
    if not isinstance(y, pd.DataFrame | pd.Series | pd.Categorical):
        y = np.asarray(y, dtype=object if isinstance(y, list) else None)
    if np.ndim(y) == 2 and np.shape(y)[1] == 1:
        y = y.iloc[:, 0] if isinstance(y, pd.DataFrame) else np.ravel(y)
    if np.ndim(y) != 1:
        raise KeratoError("y must hold one level for each row.")
    values = pd.Series(y).infer_objects()
    if levels is None:
        levels = _own_order(values)
    if len(set(levels)) != len(levels):
        raise KeratoError("levels names one level twice.")
    if pd.api.types.is_integer_dtype(values) and all(isinstance(level, str) for level in levels):
        raise KeratoError(
            "y holds numbers, but levels holds text. If cross_val_predict numbered the labels, it did so "
            "alphabetically. Number them yourself, 0 for the lowest level, and leave levels out."
        )
    codes = _codes(values, levels, "y")
    counts = np.bincount(codes, minlength=len(levels))
    if np.count_nonzero(counts) < 2:
        raise KeratoError("y has only one class, or none. At least two levels must occur.")
    if not counts.all():
        raise KeratoError(f"No row has the level '{levels[int(counts.argmin())]}'. Take it out of levels.")
    return np.asarray(levels), codes


def _own_order(values: pd.Series) -> list[Any]:
    if isinstance(values.dtype, pd.CategoricalDtype) and values.cat.ordered:
        return list(values.cat.remove_unused_categories().cat.categories)
    found = pd.Series(np.asarray(values.dropna().unique()))
    numbers = pd.to_numeric(found, errors="coerce")
    if numbers.isna().any():
        raise KeratoError(
            f"The labels {', '.join(map(str, found[:8]))} have no order of their own, and alphabetical order is rarely "
            "right. Give levels=[lowest, ..., highest], or make y an ordered Categorical."
        )
    if len(found) > 20 and (numbers % 1 != 0).any():
        raise KeratoError(f"y looks continuous: it has {len(found)} different values. Give ordered levels.")
    return list(found.iloc[np.argsort(numbers.to_numpy())])


def _codes(values: pd.Series, known: Sequence[Any], name: str) -> np.ndarray:
    codes = pd.Index(known).get_indexer(values)
    if (codes < 0).any():
        position = int(codes.argmin())
        value = values.iloc[position]
        found = "a missing value (NaN)" if pd.isna(value) else f"'{value}'"
        raise KeratoError(f"{name} has {found} at position {position}. Expected {', '.join(map(str, known))}.")
    return codes


def _matrix(X: Any) -> np.ndarray:
    if hasattr(X, "toarray") or getattr(getattr(X, "dtype", None), "kind", "") == "c":
        raise KeratoError("Complex data not supported, nor sparse input. Give X as a dense array of real numbers.")
    try:
        x = X.to_numpy(float, na_value=np.nan) if isinstance(X, pd.DataFrame) else np.asarray(X, float)
    except (TypeError, ValueError) as error:
        raise KeratoError(f"X must hold numbers ({error}). Give categories as columns of a DataFrame.") from error
    if x.ndim != 2:
        raise KeratoError("X must have rows and columns. Reshape your data with X.reshape(-1, 1) for one predictor.")
    return x
