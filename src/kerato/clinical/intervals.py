"""When to see an eye again. No guideline fixes the intervals, so they are a clinic's settings."""

import calendar
import datetime
from dataclasses import dataclass
from functools import lru_cache

from kerato.domain.errors import KeratoError

MAX_MONTHS = 36
REPEAT_DAYS = 14  # scans this near are taken to show an unchanged eye
CHILD_YEARS = 18
YOUNG_YEARS = 25  # young and steep eyes progress faster (Ferdi 2019)
STEEP_KMAX_D = 55

INTERVAL_LABELS = {
    "review_months": "Specialist review: progressing, or under 18 with a new keratoconus pattern",
    "repeat_months": "Repeat scan: the comparison rests on a flagged scan",
    "close_months": "Close: possible progression, high predicted risk, under 18 or age unknown",
    "watch_months": "Watch: undetermined, under 25, or Kmax above 55 D",
    "routine_months": "Routine: all other eyes",
}


@dataclass(frozen=True)
class Intervals:
    review_months: int = 1
    repeat_months: int = 1
    close_months: int = 3
    watch_months: int = 6
    routine_months: int = 12

    def __post_init__(self) -> None:
        for name, months in vars(self).items():
            if not isinstance(months, int) or not 1 <= months <= MAX_MONTHS:
                kind = name.removesuffix("_months")
                raise KeratoError(f"The {kind} interval is {months}. Give whole months, from 1 to {MAX_MONTHS}.")
        if not self.review_months <= self.close_months <= self.watch_months <= self.routine_months:
            raise KeratoError(
                f"The intervals are {self.review_months} (review), {self.close_months} (close), {self.watch_months} "
                f"(watch) and {self.routine_months} (routine) months, so a more urgent eye would wait longer. "
                "Make each at least as long as the one before."
            )


DEFAULT_INTERVALS = Intervals()


@lru_cache(maxsize=1 << 16)
def add_months(date: datetime.date, months: int) -> datetime.date:
    """Calendar months: one month after 31 January is the last day of February."""
    year, month = divmod(date.year * 12 + date.month - 1 + months, 12)
    return datetime.date(year, month + 1, min(date.day, calendar.monthrange(year, month + 1)[1]))


def whole_months(start: datetime.date, end: datetime.date) -> int:
    months = (end.year - start.year) * 12 + end.month - start.month
    return months if add_months(start, months) <= end else months - 1


def years_between(start: datetime.date, end: datetime.date) -> float:
    """Counted in 365 days, so that twelve calendar months never scale a change up."""
    return (end - start).days / 365
