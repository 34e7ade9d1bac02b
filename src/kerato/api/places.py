"""Every function here takes a file as text or as a path, and one as readily as several."""

from collections.abc import Iterable
from os import PathLike
from pathlib import Path

Place = str | PathLike[str]


def as_paths(given: Place | Iterable[Place]) -> list[Path]:
    return [Path(given)] if isinstance(given, str | PathLike) else [Path(path) for path in given]
