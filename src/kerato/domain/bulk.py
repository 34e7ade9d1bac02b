"""Work that makes millions of small objects and no cycles."""

import gc
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import repeat
from typing import TypeVar

Record = TypeVar("Record")

_NEVER = 2**31 - 1
_MANY = 100_000


def from_columns(kind: type[Record], count: int, **columns: Iterable[object]) -> list[Record]:
    """Frozen dataclasses with slots, from a column for every field, in a third of the time that calling them takes."""
    records = list(map(object.__new__, repeat(kind, count)))
    for name in kind.__slots__:  # type: ignore[attr-defined]
        deque(map(getattr(kind, name).__set__, records, columns[name]), maxlen=0)
    return records


@contextmanager
def in_bulk() -> Iterator[None]:
    """Do not search for cycles. Each search visits every live object, so time would grow faster than the table."""
    usual = gc.get_threshold()[0]
    gc.set_threshold(_NEVER)
    try:
        yield
    finally:
        if usual != _NEVER:  # else an outer call, or another thread, puts it back
            if gc.get_count()[0] > _MANY and not gc.get_freeze_count():
                # Into the oldest generation, unsearched.
                gc.freeze()
                gc.unfreeze()
            gc.set_threshold(usual)
