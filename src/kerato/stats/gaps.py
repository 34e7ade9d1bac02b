"""What stands in for a missing value."""

import numpy as np


def column_medians(x: np.ndarray) -> np.ndarray:
    """Of each column's known values, and zero where it has none."""
    medians = np.zeros(x.shape[1])
    for start in range(0, x.shape[1], 32):  # a few at a time, so that a large table is not copied
        ordered = np.sort(x[:, start : start + 32].T.copy())  # NaN sorts last
        known = np.count_nonzero(~np.isnan(ordered), axis=1)
        middle = np.take_along_axis(ordered, np.column_stack([(known - 1) // 2, known // 2]), axis=1)
        medians[start : start + 32] = np.where(known, (middle / 2).sum(axis=1), 0)
    return medians


def filled(x: np.ndarray, medians: np.ndarray) -> np.ndarray:
    missing = np.isnan(x)
    return np.where(missing, medians, x) if missing.any() else x
