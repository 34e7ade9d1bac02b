"""How numbers, dates and the caveats read in every report and page."""

import datetime
import math

from kerato.domain.catalogue import MEASURES

UNKNOWN = "–"
NOT_MEASURED = "not measured"
DISCLAIMER = (
    "Kerato is not a certified medical device. It supports a specialist's judgement, "
    "suggests when to see a patient and never recommends treatment."
)
SIMULATED = "Simulated data. These eyes were made by a program, so nothing here describes a real patient."

# Not strftime, whose month names follow the locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def number(value: float | None, decimals: int = 2, signed: bool = False) -> str:
    if value is None or not math.isfinite(value):
        return UNKNOWN
    return f"{value:{'+' if signed else ''}z,.{decimals}f}".replace("-", "−")


def percent(share: float | None, decimals: int = 0) -> str:
    return UNKNOWN if share is None or not math.isfinite(share) else f"{number(100 * share, decimals)}%"


def probability(share: float) -> str:
    """A model is never certain, so rounding must not make it look so."""
    return ">99%" if share > 0.99 else "<1%" if share < 0.01 else percent(share)


def p_value(p: float | None) -> str:
    return "<0.001" if p is not None and p < 0.001 else number(p, 3)


def day(date: datetime.date | None) -> str:
    """With the month as a word, which nobody can read as the day."""
    return UNKNOWN if date is None else f"{date.day} {_MONTHS[date.month - 1]} {date.year}"


def measure(value: float | None, name: str) -> str:
    """A value with the catalogue's decimals and unit."""
    return MEASURES[name].show(value).replace("-", "−")
