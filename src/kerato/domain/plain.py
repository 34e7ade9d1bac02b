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
_MOST_INDENTED = 100  # indenting is several times slower, so a longer list gets one item a line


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
    """ASCII, so that it is valid whatever the console's code page is."""
    plain = to_plain(value)
    if isinstance(plain, list) and len(plain) > _MOST_INDENTED:
        return "[\n" + ",\n".join(map(json.dumps, plain)) + "\n]\n"
    return json.dumps(plain, indent=2) + "\n"
