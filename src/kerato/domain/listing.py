"""A command's result that is a list, with further facts beside it."""

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from typing import TypeVar, overload

Item = TypeVar("Item")


class Listing(Sequence[Item]):
    """Indexes and iterates as its JSON does."""

    @abstractmethod
    def to_json(self) -> Sequence[Item]: ...

    @overload
    def __getitem__(self, place: int) -> Item: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Item]: ...
    def __getitem__(self, place: int | slice) -> Item | Sequence[Item]:
        return self.to_json()[place]

    def __iter__(self) -> Iterator[Item]:
        return iter(self.to_json())

    def __len__(self) -> int:
        return len(self.to_json())
