"""How long work reports itself."""

from collections.abc import Callable

# Called with (steps done, steps in all). A callback cancels the work by raising.
Progress = Callable[[int, int], None]


def no_progress(done: int, total: int) -> None:
    """The default for callers that show nothing."""
