"""Which eyes with a missing predictor a staging study keeps, to impute it."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from kerato.domain.errors import KeratoError
from kerato.models.inputs import Input, term_columns

WAYS = ("auto", "omit", "impute")
_LARGE_SHARE = 0.1
_FEW_EYES = 5  # in a tiny table, one or two eyes are a large share, and yet too little to model


def parse_way(missing: str) -> str:
    if (way := missing.strip().casefold()) not in WAYS:
        raise KeratoError(f"The way with missing values is '{missing}'. Give {', '.join(WAYS)} (--missing).")
    return way


def gaps_of(inputs: Sequence[Input], X: np.ndarray) -> np.ndarray:
    """Eyes by inputs."""
    return np.isnan(X[:, [places[0] for places in term_columns(inputs)]])


def are_many(empty: np.ndarray) -> bool:
    return bool(empty.any(axis=1).sum() > max(_LARGE_SHARE * len(empty), _FEW_EYES))


def scarce(empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The inputs that most eyes of some level lack, where little but the imputation's model would be left."""
    return np.max([empty[y == level].mean(axis=0) for level in np.unique(y)], axis=0) > 0.5


def imputable(empty: np.ndarray, y: np.ndarray) -> np.ndarray:
    return (empty.mean(axis=1) <= 0.5) & ~empty[:, scarce(empty, y)].any(axis=1)


def describe_gaps(inputs: Sequence[Input], empty: np.ndarray, among: int) -> str:
    counts = +Counter(dict(zip((term.name for term in inputs), empty.sum(axis=0).tolist(), strict=True)))
    worst = ", ".join(f"{name} ({count:,})" for name, count in counts.most_common(5))
    return f"{empty.any(axis=1).sum():,} of {among:,} eyes lack a predictor, most often {worst}."
