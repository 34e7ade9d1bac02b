"""Simulated tables for checking and timing the progression study. Tests use them too."""

import numpy as np
import pandas as pd

from kerato.stats.nested.plan import Rows


def wide(rng: np.random.Generator, rows: int = 102, columns: int = 100) -> Rows:
    """Ten families of correlated columns, of which two bear on an outcome that a third of the rows have."""
    families = rng.normal(size=(rows, 10))
    x = 0.7 * families[:, np.arange(columns) % 10] + 0.7 * rng.normal(size=(rows, columns))
    y = 1.4 * families[:, 0] - 0.9 * families[:, 1] + rng.logistic(size=rows) > 1.1
    return Rows(x, y, np.arange(rows))


def tied(rng: np.random.Generator, rows: int = 300) -> Rows:
    """Columns of two to four values, so that many whole rows repeat with different outcomes."""
    x = rng.integers(0, [2, 2, 3, 3, 4, 2], size=(rows, 6)).astype(float)
    y = 1.5 * x[:, 0] * x[:, 1] + 0.8 * x[:, 2] - 0.6 * x[:, 4] + rng.logistic(size=rows) > 0.5
    return Rows(x, y, np.arange(rows))


def checkerboard(rng: np.random.Generator, rows: int = 1500) -> Rows:
    """Six by six squares beside one useless column. No shallow tree does better than chance."""
    x = rng.random((rows, 3))
    return Rows(x, (6 * x[:, :2]).astype(int).sum(axis=1) % 2 == 1, np.arange(rows))


def twin_noise(rng: np.random.Generator, patients: int = 51, columns: int = 20) -> Rows:
    """Fellow eyes share their values and their label, and the label has nothing to do with the values."""
    y = rng.permutation(np.arange(patients) < patients // 3)
    return Rows(rng.normal(size=(patients, columns)), y, np.arange(patients)).take(np.arange(patients).repeat(2))


def as_table(rows: Rows) -> pd.DataFrame:
    table = pd.DataFrame(rows.x, columns=[f"v{column + 1:03}" for column in range(rows.x.shape[1])])
    who = {"patient": [f"P{group}" for group in rows.groups], "outcome": np.where(rows.y, "progressive", "stable")}
    return pd.concat([pd.DataFrame(who), table], axis="columns")
