"""Results as JSON: unrounded numbers, ISO dates, and null for what is not known."""

import dataclasses
import datetime
import json
import math
from collections.abc import Iterator, Mapping
from enum import Enum
from itertools import chain, islice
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
    if isinstance(value, dict):
        return {str(key): to_plain(item) for key, item in value.items()}
    return to_plain(_opened(value))


def json_pieces(value: Any) -> Iterator[str]:
    """ASCII, which is valid in any code page. An iterator is written as a list, and is never held whole."""
    value = _opened(value) if dataclasses.is_dataclass(value) else value
    if isinstance(value, list | tuple | Iterator):
        items = iter(value)
        value = list(islice(items, _MOST_INDENTED + 1))
        if len(value) > _MOST_INDENTED:
            for place, item in enumerate(chain(value, items)):
                yield (",\n" if place else "[\n") + _line(item)
            yield "\n]\n"
            return
    yield json.dumps(to_plain(value), indent=2) + "\n"


def to_json_text(value: Any) -> str:
    return "".join(json_pieces(value))


def _opened(value: Any) -> Any:
    """One step toward JSON's own types."""
    if hasattr(value, "__dataclass_fields__"):
        if hasattr(value, "to_json"):
            return value.to_json()
        return {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Enum):
        return value.value
    if isinstance(value, str | PurePath):
        return str(value)
    return value.tolist()  # NumPy arrays and scalars


_encode = json.JSONEncoder(default=_opened, allow_nan=False, check_circular=False).encode


def _line(item: Any) -> str:
    try:
        return _encode(item)
    except ValueError:  # the encoder that is written in C cannot turn NaN into null
        return _encode(to_plain(item))
