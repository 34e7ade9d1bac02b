"""What Kerato tells a user when it refuses, warns or explains."""

from dataclasses import dataclass
from os import PathLike


class KeratoError(ValueError):
    """A refusal whose text is fit to show a user as it stands."""


@dataclass(frozen=True)
class Note:
    """A sign, warning or reason: a stable code for programs and a sentence for people."""

    code: str
    text: str


def located(
    problem: str,
    *,
    file: str | PathLike[str] | None = None,
    row: int | None = None,
    column: str | None = None,
    value: object = None,
    remedy: str = "",
) -> str:
    """Word a fault in input the same way everywhere: place, value, problem, remedy."""
    place = [
        str(file) if file is not None else "",
        f"row {row}" if row is not None else "",
        f"column '{column}'" if column is not None else "",
        f"value '{str(value)[:60]}'" if value is not None else "",
    ]
    where = ", ".join(part for part in place if part)
    return f"{where + ': ' if where else ''}{problem.rstrip('.')}. {remedy}".strip()
