"""Rows that hold the same eye, whatever their ids say. Tested on its own copy, any model looks good."""

import numpy as np
import pandas as pd

_CHANCE = 0.05  # of any two eyes in the table agreeing as closely by luck


def originals(values: pd.DataFrame) -> np.ndarray:
    """For each row, the place of the first one that it copies, or else its own. Coarse values agree by luck."""
    rows = np.arange(len(values))
    if not values.duplicated().any():
        return rows
    codes = np.column_stack([pd.factorize(column)[0] + 1 for _, column in values.items()])  # 0 is missing
    luck = np.prod([np.where(code > 0, np.bincount(code)[code] / len(rows), 1) for code in codes.T], axis=0)
    _, first, kind = np.unique(codes, axis=0, return_index=True, return_inverse=True)
    return np.where(luck * len(rows) ** 2 < _CHANCE, first[kind], rows)


def joined(patients: np.ndarray, original: np.ndarray) -> np.ndarray:
    """Patient codes in which those who share an eye are one."""
    from scipy.sparse import coo_array, csgraph

    links = coo_array((np.ones(len(patients)), (patients, patients[original])), shape=(patients.max() + 1,) * 2)
    return csgraph.connected_components(links, directed=False)[1][patients]
