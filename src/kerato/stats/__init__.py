"""Statistics that know nothing of eyes. The estimators are imported on first use."""

from importlib import import_module
from typing import Any

_EXPORTS = {
    "ProportionalOdds": "kerato.stats.ordinal.estimator",
    "backward_aic": "kerato.stats.ordinal.selection",
    "RandomForest": "kerato.stats.forest.estimator",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'kerato.stats' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)
