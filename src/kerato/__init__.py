"""Keratoconus assessment, staging and follow-up. Each command is a function here, imported on first use."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

_EXPORTS = {
    "analyze": "kerato.api.analyze",
    "follow_up": "kerato.api.follow_up",
    "study_staging": "kerato.api.study_staging",
    "study_progression": "kerato.api.study_progression",
    "study_repeatability": "kerato.api.study_repeatability",
    "score": "kerato.api.score",
    "validate": "kerato.api.validate",
    "simulate_scans": "kerato.api.simulate_scans",
    "simulate_staging": "kerato.api.simulate_tables",
    "simulate_visits": "kerato.api.simulate_tables",
    "columns": "kerato.api.columns",
    "read_table": "kerato.readers.tables",
    "TableOptions": "kerato.domain.table",
    "KeratoError": "kerato.domain.errors",
    "to_plain": "kerato.domain.plain",
}
__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'kerato' has no attribute {name!r}")
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
