"""Counts and lists, as messages word them and as options give them."""

from collections.abc import Iterable, Sequence


def counted(count: int, noun: str) -> str:
    """'1 row' and '1,200 rows'."""
    return f"{count:,} {noun}{'s' * (count != 1)}"


def some(items: Sequence[object], most: int, between: str = ", ") -> str:
    """'a, b and 7 more'."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return between.join(map(str, items[:most])) + rest


def split_names(names: str | Iterable[object]) -> list[str]:
    """'a, b' as the command line gives it, or a list as Python does."""
    parts = names.split(",") if isinstance(names, str) else names
    return [text for part in parts if (text := str(part).strip())]
