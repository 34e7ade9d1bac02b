"""One date or time in any common spelling, for every reader."""

import calendar
import datetime
import re
from dataclasses import dataclass
from typing import Any

from kerato.domain.words import compact, vocabulary

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "dmy", "mdy", "ymd"

_MONTHS = vocabulary(
    {
        "1": "jan, january, januar, jän, jänner, ene, enero, janv, janvier, gen, gennaio, janeiro, januari",
        "2": "feb, february, februar, febrero, fév, févr, février, febbraio, fevereiro, februari",
        "3": "mar, march, märz, mrz, marzo, mars, março, mrt, maart",
        "4": "apr, april, abr, abril, avr, avril, aprile",
        "5": "may, mai, mayo, mag, maggio, maio, mei",
        "6": "jun, june, juni, junio, juin, giu, giugno, junho",
        "7": "jul, july, juli, julio, juil, juillet, lug, luglio, julho",
        "8": "aug, august, ago, agosto, août, augustus",
        "9": "sep, sept, september, septiembre, septembre, set, settembre, setembro",
        "10": "oct, october, okt, oktober, octubre, octobre, ott, ottobre, out, outubro",
        "11": "nov, november, noviembre, novembre, novembro",
        "12": "dec, december, dez, dezember, dic, diciembre, décembre, dicembre, dezembro",
    }
)
_FILLERS = re.compile(r"st|nd|rd|th|of|de|at|(mon|tue|tues|wed|wednes|thu|thur|thurs|fri|sat|satur|sun)(day)?")
_TIME = re.compile(
    r"(?:^|[T ,]+)([0-9]{1,2}):([0-9]{2})(?::([0-9]{2})(?:[.,][0-9]+)?)?"
    r" ?(?:([ap])\.? ?m\.?)? ?(?:Z|UTC|[+-][0-9:]{2,5})?$",
    re.IGNORECASE,
)
_ISO = re.compile(r"([0-9]{4})-([0-9]{2})-([0-9]{2})")  # the usual case, spared the rest
_PARTS = re.compile(r"[0-9]{1,9}|[^\W\d_]+")
EXCEL_DAY_NUMBER = re.compile(r"([1-6][0-9]{4})([.,][0-9]+)?")
_EXCEL_DAY_ZERO = datetime.date(1899, 12, 30)
# What databases and devices store for a date that nobody typed.
UNSET_DATES = (_EXCEL_DAY_ZERO, datetime.date(1900, 1, 1))


@dataclass(frozen=True)
class Readings:
    """The date that a text gives in each order. The two are the same unless the order matters."""

    dmy: datetime.date | None = None
    mdy: datetime.date | None = None
    dotted: bool = False
    short: tuple[int, int] | None = None  # the first and last numbers of 23-01-05, either of which may be the year
    ymd: datetime.date | None = None  # of such a date

    @property
    def proves(self) -> str | None:
        return None if (self.dmy is None) == (self.mdy is None) else DAY_FIRST if self.dmy else MONTH_FIRST

    @property
    def open(self) -> bool:
        return self.dmy != self.mdy and not self.proves

    def year_first(self) -> "Readings":
        return _certain(self.ymd) if self.short else self


def time_of_day(text: str) -> datetime.time | None:
    """A text that is known to be a time, so that 15.27 is one too."""
    return time_within(text) or time_within(re.sub(r"(?<=[0-9])[.h](?=[0-9])", ":", text, count=2))


def time_within(text: str) -> datetime.time | None:
    """The time that ends a text, as after a date."""
    if (found := _TIME.search(text[-40:])) is None:
        return None
    hour, minute, second = int(found[1]), int(found[2]), int(found[3] or 0)
    if found[4]:
        hour = hour % 12 + (12 if found[4] in "pP" else 0)
    return datetime.time(hour, minute, second) if hour < 24 and max(minute, second) < 60 else None


def date_readings(text: str) -> Readings:
    if len(text) > 60:
        return Readings()
    if iso := _ISO.fullmatch(text):
        return _certain(_date(*iso.groups()))
    if serial := EXCEL_DAY_NUMBER.fullmatch(text):
        return _certain(_EXCEL_DAY_ZERO + datetime.timedelta(days=int(serial[1])))
    text = _TIME.sub("", text.replace("\u202f", " ").replace("\xa0", " "))
    if re.fullmatch(r"[0-9]{8}", text):
        return _certain(_date(text[:4], text[4:6], text[6:]))
    parts: list[Any] = _PARTS.findall(text)
    numbers = [part for part in parts if part.isascii() and part.isdigit()]
    named = [compact(part) for part in parts if part not in numbers and not _FILLERS.fullmatch(part.casefold())]
    if len(named) == 1 and named[0] in _MONTHS and len(numbers) == 2:
        year, day = numbers if len(numbers[0]) == 4 else reversed(numbers)
        return _certain(_date(year, _MONTHS[named[0]], day))
    if named or len(numbers) != 3:
        return Readings()
    first, second, last = numbers
    if len(first) == 4:
        return _certain(_date(first, second, last))
    year_last = _date(last, second, first), _date(last, first, second)
    if len(first) == 2 and len(last) <= 2:
        return Readings(*year_last, "." in text, (int(first), int(last)), _date(first, second, last))
    return Readings(*year_last, "." in text)


def month_end(text: str) -> datetime.date | None:
    """The last day of a month that is written without one: March 2023, Mar-23, 03/2023 or 2023-03."""
    parts = sorted(_PARTS.findall(text[:60]), key=lambda part: (part.isdigit(), len(part)))
    if len(parts) != 2 or not parts[1].isdecimal() or (parts[0].isdigit() and len(parts[1]) != 4):
        return None
    first = _date(parts[1], _MONTHS.get(compact(parts[0]), parts[0]), "1")
    return first and first.replace(day=calendar.monthrange(first.year, first.month)[1])


def _certain(date: datetime.date | None) -> Readings:
    return Readings(date, date)


def _date(year: str, month: str, day: str) -> datetime.date | None:
    number = int(year)
    if len(year) == 2:  # the latest such year that is not far in the future
        number += 2000 if 2000 + number <= datetime.date.today().year + 5 else 1900
    elif len(year) != 4:
        return None
    try:
        return datetime.date(number, int(month), int(day))
    except ValueError:
        return None
