"""Results as JSON: unrounded numbers, ISO dates, and null for what is not known."""

import dataclasses
import datetime
import json
import math
from collections.abc import Mapping
from enum import Enum
from pathlib import PurePath
from typing import Any

_AS_THEY_ARE = frozenset({str, int, bool, type(None)})


def to_plain(value: Any) -> Any:
    """A result chooses its own keys by defining `to_json()`; any other dataclass gives its fields."""
    if type(value) in _AS_THEY_ARE:
        return value
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if isinstance(value, list | tuple):
        return [to_plain(item) for item in value]
    if hasattr(value, "__dataclass_fields__"):
        if hasattr(value, "to_json"):
            return to_plain(value.to_json())
        return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {str(key): to_plain(item) for key, item in value.items()}
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, str | PurePath):
        return str(value)
    return to_plain(value.tolist())  # NumPy arrays and scalars


def to_json_text(value: Any) -> str:
    # ASCII escapes keep the output valid whatever the console's code page is, and carry file names that are not UTF-8.
    return json.dumps(to_plain(value), indent=2, allow_nan=False) + "\n"
