"""Work that makes millions of small objects and no cycles."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

_OBJECTS = 2_000_000


@contextmanager
def in_bulk() -> Iterator[None]:
    """Search for cycles rarely. Each search visits every live object, so time would grow faster than the table."""
    usual = gc.get_threshold()[0]
    gc.set_threshold(_OBJECTS)
    try:
        yield
    finally:
        if usual != _OBJECTS:  # else an outer call, or another thread, puts it back
            gc.set_threshold(usual)
