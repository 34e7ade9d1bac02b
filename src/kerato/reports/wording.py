"""How numbers, dates and the caveats read in every report and page."""

import datetime
import math

from kerato.domain.catalogue import MEASURES
from kerato.domain.dates import show_date
from kerato.models.score import level_name as level_name
from kerato.models.score import probability as probability

UNKNOWN = "–"
NOT_MEASURED = "not measured"
DISCLAIMER = (
    "Kerato is not a certified medical device. It supports a specialist's judgement, "
    "suggests when to see a patient and never recommends treatment."
)
SIMULATED = "Simulated data. These eyes were made by a program, so nothing here describes a real patient."


def number(value: float | None, decimals: int = 2, signed: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    return UNKNOWN if share is None or not math.isfinite(share) else f"{number(100 * share, decimals)}%"


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def day(date: datetime.date | None) -> str:
    return UNKNOWN if date is None else show_date(date)


def measure(value: float | None, name: str) -> str:
    """A value with the catalogue's decimals and unit."""
    return MEASURES[name].show(value).replace("-", "−")
