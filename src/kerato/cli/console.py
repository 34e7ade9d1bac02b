"""Results go to standard output; progress and messages go to standard error."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from kerato.domain.plain import json_pieces
from kerato.domain.progress import Progress, no_progress

if TYPE_CHECKING:
    from rich.console import Console


def console(*, stderr: bool = False) -> "Console":
    from rich.console import Console

    # Markup is off because ids and headers are users' text.
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False)


def say(message: str) -> None:
    print(message, file=sys.stderr)


def print_json(result: Any) -> None:
    sys.stdout.writelines(json_pieces(result))


@contextmanager
def progress_bar(title: str) -> Iterator[Progress]:
    """A bar with the time left, shown only on a terminal."""
    if not sys.stderr.isatty():
        yield no_progress
        return
    from rich.progress import Progress as Bar

    with Bar(console=console(stderr=True), transient=True) as bar:
        task = bar.add_task(title, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total)
