"""Filling gaps in predictors, under a normal model whose means differ by level and whose covariance does not."""

from collections.abc import Iterator

import numpy as np

_FIRST_ROUNDS = 12  # each round shrinks the start's error by the share of information that is missing
_ROUNDS_BETWEEN = 6

Gaps = list[tuple[np.ndarray, np.ndarray]]  # rows with equally many gaps, and the columns that each lacks


def imputations(x: np.ndarray, y: np.ndarray, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Completed copies of `x` without end, by data augmentation: each is a draw from the posterior.

    The level takes part, or the filled values would know nothing of it and pull every slope toward zero.
    """
    empty = np.isnan(x)
    lowest = np.fmin.reduce(x, axis=0)
    varying = np.flatnonzero(lowest < np.fmax.reduce(x, axis=0))
    filled = np.where(empty, np.nan_to_num(lowest), x)  # a column that does not vary stays so
    centre, scale = np.nanmean(x[:, varying], axis=0), np.nanstd(x[:, varying], axis=0)
    levels = y[:, None] == np.unique(y)[1:]
    z = np.hstack([np.nan_to_num((x[:, varying] - centre) / scale), levels])
    (rows, size), gaps, rounds = z.shape, _gaps(empty[:, varying]), _FIRST_ROUNDS
    freedom = max(rows - 1, size + 2) - np.arange(size)
    while True:
        for _ in range(rounds):
            mean, scatter = _moments(z)
            # Bartlett's decomposition: root @ root.T is a Wishart draw of the precision.
            bartlett = np.tril(rng.standard_normal((size, size)), -1) + np.diag(np.sqrt(rng.chisquare(freedom)))
            root = np.linalg.solve(np.linalg.cholesky(scatter).T, bartlett)
            mean += np.linalg.solve(root.T, rng.standard_normal(size)) / np.sqrt(rows)
            _settle(z, gaps, root @ root.T, (rng.standard_normal(z.shape) - (z - mean) @ root) @ root.T)
        filled[:, varying] = np.where(empty[:, varying], centre + scale * z[:, : len(varying)], x[:, varying])
        yield filled.copy()
        rounds = _ROUNDS_BETWEEN


def expected(x: np.ndarray, complete: np.ndarray) -> np.ndarray:
    """`x` with each gap at its regression on the row's other values, as learnt from `complete`. No level is used."""
    centre, scale = complete.mean(axis=0), complete.std(axis=0)
    scale[scale <= 1e-11 * np.abs(centre)] = 1
    precision = np.linalg.inv(_moments((complete - centre) / scale)[1])
    z = np.nan_to_num((x - centre) / scale)
    _settle(z, _gaps(np.isnan(x)), precision, -z @ precision)
    return np.where(np.isnan(x), centre + scale * z, x)


def _moments(z: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The means and the scatter matrix. Its ridge matters only where the columns are nearly as many as the rows."""
    rows, size = z.shape
    mean = z.mean(axis=0)
    return mean, z.T @ z - rows * np.outer(mean, mean) + max((size / rows) ** 2, 1e-8 * rows) * np.eye(size)


def _gaps(empty: np.ndarray) -> Gaps:
    counts = empty.sum(axis=1)
    groups = (np.flatnonzero(counts == count) for count in np.unique(counts[counts > 0]))
    return [(rows[:, None], np.nonzero(empty[rows])[1].reshape(len(rows), -1)) for rows in groups]


def _settle(z: np.ndarray, gaps: Gaps, precision: np.ndarray, pull: np.ndarray) -> None:
    """Move the gaps of each row together, by the inverse of their own block of the precision times their pull."""
    for rows, columns in gaps:
        block = precision[columns[:, :, None], columns[:, None, :]]
        z[rows, columns] += np.linalg.solve(block, pull[rows, columns, None])[:, :, 0]
