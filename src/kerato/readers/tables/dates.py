"""Dates and times in any common spelling. One order of day and month holds for a whole column."""

import datetime
import re
from dataclasses import dataclass
from typing import Any

import pandas as pd

from kerato.domain.errors import KeratoError
from kerato.domain.words import compact, vocabulary
from kerato.readers.tables.cells import MISSING_MARKS, Distinct, Doubt, Parsed

DAY_FIRST, MONTH_FIRST = "dmy", "mdy"
_ORDER_WORDS = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}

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
_PARTS = re.compile(r"[0-9]{1,9}|[^\W\d_]+")
_SERIAL = re.compile(r"([1-6][0-9]{4})([.,][0-9]+)?")
_EXCEL_DAY_ZERO = datetime.date(1899, 12, 30)
# What databases and devices store for a date that nobody typed.
_UNSET = (_EXCEL_DAY_ZERO, datetime.date(1900, 1, 1))
_NO_DATE = MISSING_MARKS | {"no", "never", "0000-00-00", "00/00/0000", "00.00.0000"}
_FEWEST_SWAPPED = 4


@dataclass(frozen=True)
class _Readings:
    """The date that a text gives in each order. The two are the same unless the order matters."""

    dmy: datetime.date | None = None
    mdy: datetime.date | None = None
    dotted: bool = False

    @property
    def proves(self) -> str | None:
        return None if (self.dmy is None) == (self.mdy is None) else DAY_FIRST if self.dmy else MONTH_FIRST

    @property
    def open(self) -> bool:
        return self.dmy != self.mdy and not self.proves


class DateColumn:
    def __init__(self, cells: pd.Series, header: str = "") -> None:
        self._distinct = Distinct(cells, _NO_DATE)
        self._readings = [_read(text) for text in self._distinct.texts]
        self._examples = {
            reading.proves: text
            for reading, text in zip(self._readings, self._distinct.texts, strict=True)
            if reading.proves
        }
        hint = re.search(r"(dd|tt|jj)\W?mm\W?(yy|jj|aa)|(mm)\W?dd\W?yy", header, re.IGNORECASE)
        self._stated = None if hint is None else MONTH_FIRST if hint[3] else DAY_FIRST

    @property
    def proven_orders(self) -> set[str]:
        return set(self._examples)

    def parse(self, option: str | None, elsewhere: set[str], earliest_year: int = 1900) -> Parsed:
        """`elsewhere` holds the orders that the file's other dates prove."""
        order, evidence = self._order(option, elsewhere)
        self._refuse_swapped_by_excel()

        def date(reading: _Readings) -> datetime.date | None:
            found = reading.mdy if order == MONTH_FIRST else reading.dmy
            if found is None and reading.proves:
                raise KeratoError(f"this date is not {_ORDER_WORDS[order or DAY_FIRST]}, as the column is")
            if found in _UNSET:
                return None
            if found is None or not earliest_year <= found.year <= 2100:
                raise KeratoError("this is not a possible date. Write it as 2025-04-30")
            return found

        parsed = self._distinct.parse(date, "datetime64[s]", self._readings)
        if order:
            parsed.remarks.append(_ORDER_WORDS[order] + evidence)
        if any(map(_SERIAL.fullmatch, self._distinct.texts)):
            parsed.remarks.append("Excel's day numbers to dates")
        return parsed

    def times(self) -> Parsed:
        return self._distinct.parse(_clock, "timedelta64[s]")

    def _order(self, option: str | None, elsewhere: set[str]) -> tuple[str | None, str]:
        open_ones = [index for index, reading in enumerate(self._readings) if reading.open]
        if not open_ones and not self._examples:
            return None, ""
        if given := option or self._stated:
            if self._examples and given not in self._examples:
                source = f"--date-order {given}" if option else "the header"
                problem = f"{source} says {_ORDER_WORDS[given]}, but this date is not, and none is"
                raise Doubt(problem, "Give the right --date-order.", next(iter(self._examples.values())))
            return given, ""
        if len(self._examples) == 2:
            raise Doubt(
                f"this date is day first, but '{self._examples[MONTH_FIRST]}' is month first",
                "Correct the column, or give --date-order dmy or mdy to leave out the rows that do not fit.",
                self._examples[DAY_FIRST],
            )
        if self._examples:
            return next(iter(self._examples)), ""
        if len(elsewhere) == 1:
            return next(iter(elsewhere)), ", as the other dates are"
        if not elsewhere and all(self._readings[index].dotted for index in open_ones):
            return DAY_FIRST, ", as dates with dots are"
        raise Doubt(
            "the dates could be day first or month first",
            "Give --date-order dmy or mdy.",
            self._distinct.texts[open_ones[0]],
        )

    def _refuse_swapped_by_excel(self) -> None:
        """Excel set to the other order swaps the dates that it can, and leaves the rest as text."""
        typed = [cell for cell in self._distinct.cells if isinstance(cell, datetime.date)]
        swappable = sum(cell.day != cell.month for cell in typed) >= _FEWEST_SWAPPED and all(
            cell.day <= 12 for cell in typed
        )
        if swappable and self._examples and not any(reading.open for reading in self._readings):
            raise Doubt(
                "only dates with a day above 12 are text, so Excel has probably swapped day and month in the others",
                "Check them against the source, and put the whole column in one form.",
                next(iter(self._examples.values())),
            )


def parse_date(text: str, order: str | None = None) -> datetime.date:
    """One typed date."""
    reading = _read(text.strip())
    if reading.open and order is None and not reading.dotted:
        raise KeratoError(f"'{text}' could be day first or month first. Write the date as 2025-04-30.")
    found = {DAY_FIRST: reading.dmy, MONTH_FIRST: reading.mdy, None: reading.dmy or reading.mdy}[order]
    if found is None:
        raise KeratoError(f"'{text}' is not a date. Write it as 2025-04-30.")
    return found


def parse_times(cells: pd.Series) -> Parsed:
    def time(text: str) -> datetime.timedelta:
        if re.fullmatch(r"0[.,][0-9]+", text):  # a workbook's fraction of a day
            return datetime.timedelta(seconds=round(float(text.replace(",", ".")) * 86400) % 86400)
        if (found := _clock(text)) is None:
            raise KeratoError("this is not a time of day. Write it as 14:05")
        return found

    return Distinct(cells).parse(time, "timedelta64[s]")


def looks_like_date(text: str) -> bool:
    reading = _read(text)
    return bool(reading.dmy or reading.mdy)


def has_time(text: str) -> bool:
    return _clock(text) is not None


def _clock(text: str) -> datetime.timedelta | None:
    if (found := _TIME.search(text[-40:])) is None:
        return None
    hour, minute, second = int(found[1]), int(found[2]), int(found[3] or 0)
    if found[4]:
        hour = hour % 12 + (12 if found[4] in "pP" else 0)
    return (
        datetime.timedelta(hours=hour, minutes=minute, seconds=second)
        if hour < 24 and max(minute, second) < 60
        else None
    )


def _read(text: str) -> _Readings:
    if len(text) > 60:
        return _Readings()
    if serial := _SERIAL.fullmatch(text):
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
        return _Readings()
    first, second, last = numbers
    if len(first) == 4:
        return _certain(_date(first, second, last))
    return _Readings(_date(last, second, first), _date(last, first, second), dotted="." in text)


def _certain(date: datetime.date | None) -> _Readings:
    return _Readings(date, date)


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
