"""`map` as a sequence."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar, overload

Item = TypeVar("Item")


class Mapped(Sequence[Item]):
    """Each item is made when it is asked for, and is not kept."""

    def __init__(self, make: Callable[[Any], Item], sources: Sequence[Any]) -> None:
        self._make, self._sources = make, sources

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Item]: ...
    def __getitem__(self, place: int | slice) -> Item | Sequence[Item]:
        if isinstance(place, slice):
            return Mapped(self._make, self._sources[place])
        return self._make(self._sources[place])

    def __iter__(self) -> Iterator[Item]:
        return map(self._make, self._sources)

    def __len__(self) -> int:
        return len(self._sources)

    def tolist(self) -> list[Item]:
        """As an array's, which is how `to_plain` opens it."""
        return list(self)
