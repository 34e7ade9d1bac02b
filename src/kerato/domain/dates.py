"""How long a year is, and how a date reads in a sentence."""

import datetime

YEAR_DAYS = 365.25

# Not strftime, whose month names follow the locale.
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")


def age_on(born: datetime.date, day: datetime.date) -> float:
    """In years, and whole on every birthday."""
    return day.year - born.year + (day.month - born.month) / 12 + (day.day - born.day) / 372


def show_date(date: datetime.date) -> str:
    """With the month as a word, which nobody can read as the day."""
    return f"{date.day} {_MONTHS[date.month - 1]} {date.year}"
