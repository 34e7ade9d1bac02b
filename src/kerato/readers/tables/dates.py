"""Columns of dates and times. One order of day and month holds for a whole column."""

import datetime
import re
from functools import cached_property

import pandas as pd

from kerato.domain.dates import YEAR_DAYS
from kerato.domain.errors import KeratoError
from kerato.domain.words import narrow
from kerato.readers.dates import (
    DAY_FIRST,
    EXCEL_DAY_NUMBER,
    MONTH_FIRST,
    UNSET_DATES,
    YEAR_FIRST,
    Readings,
    date_readings,
    month_end,
    time_of_day,
    time_within,
)
from kerato.readers.tables.cells import MISSING_MARKS, Distinct, Doubt, Parsed
from kerato.readers.tables.treatments import not_done

_ORDER_WORDS = {DAY_FIRST: "day first", MONTH_FIRST: "month first"}

_NO_DATE = MISSING_MARKS | {"no", "never", "0", "0000-00-00", "00/00/0000", "00.00.0000", "00/01/1900", "1/0/1900"}
_TREATMENT_DATES = ("cxl_date", "surgery_date")
_FIRST_TOMOGRAPHY_YEAR = 1970
_HINTS = {
    DAY_FIRST: re.compile(r"(dd|tt|jj)\W?mm\W?(yy|jj|aa)", re.IGNORECASE),
    MONTH_FIRST: re.compile(r"mm\W?dd\W?yy", re.IGNORECASE),
    YEAR_FIRST: re.compile(r"(yy|jj|aa)\W?mm\W?(dd|tt|jj)", re.IGNORECASE),
}
_DECADE, _HALF_MONTH = 10, 15
_FEWEST_SWAPPED = 4


class DateColumn:
    def __init__(self, cells: pd.Series, header: str, name: str, option: str | None) -> None:
        self._name, self._option = name, option
        self._earliest_year = 1900 if name == "birth_date" else _FIRST_TOMOGRAPHY_YEAR
        self._distinct = Distinct(cells, _NO_DATE)
        self._readings = [date_readings(text) for text in self._distinct.texts]
        self._stated = next((order for order, hint in _HINTS.items() if hint.search(header)), None)
        self._year_first = (option or self._stated) == YEAR_FIRST and any(each.short for each in self._readings)
        if self._year_first:
            self._readings = [reading.year_first() for reading in self._readings]
        self._examples = {
            reading.proves: text
            for reading, text in zip(self._readings, self._distinct.texts, strict=True)
            if reading.proves
        }

    @property
    def proven_orders(self) -> set[str]:
        return set(self._examples)

    @cached_property
    def shows_year_last(self) -> bool:
        """By a year in four digits, by dates that make sense only so, or by first numbers that vary as days do."""
        if any(not reading.short and reading.dmy != reading.mdy for reading in self._readings):
            return True
        short = [reading for reading in self._readings if reading.short]
        year_last = sum(self._plausible(each.dmy) or self._plausible(each.mdy) for each in short)
        if year_last > sum(self._plausible(each.ymd) for each in short):
            return True
        first, last = self._spreads()
        return self._name != "birth_date" and first > _HALF_MONTH and last < _DECADE

    def parse(self, elsewhere: set[str], year_last: bool) -> Parsed:
        """`elsewhere` holds the orders that the file's dates prove, and `year_last` is whether any column shows it."""
        if not (self._option or self._stated):
            self._refuse_year_first(year_last)
        order, evidence = self._order(elsewhere)
        self._refuse_swapped_by_excel()
        remarks = {_ORDER_WORDS[order] + evidence} if order else {"year first"} if self._year_first else set()

        def date(item: tuple[str, Readings]) -> datetime.date | None:
            text, reading = item
            found = reading.mdy if order == MONTH_FIRST else reading.dmy
            if found is None and self._name in _TREATMENT_DATES:
                if not_done(text):
                    return None
                if found := month_end(text):
                    remarks.add("a month alone counts as its last day")
                elif not reading.proves:
                    raise KeratoError(
                        "a treatment needs at least its month and year. Write it as 2025-04 or 2025-04-30"
                    )
            if found is None and reading.proves:
                raise KeratoError(f"this date is not {_ORDER_WORDS[order or DAY_FIRST]}, as the column is")
            if found in UNSET_DATES:
                return None
            if found is None or not self._earliest_year <= found.year <= 2100:
                raise KeratoError("this is not a possible date. Write it as 2025-04-30")
            return found

        parsed = self._distinct.parse(
            date, "datetime64[s]", list(zip(self._distinct.texts, self._readings, strict=True))
        )
        parsed.remarks += sorted(remarks)
        if any(map(EXCEL_DAY_NUMBER.fullmatch, self._distinct.texts)):
            parsed.remarks.append("Excel's day numbers to dates")
        return parsed

    def times(self) -> Parsed:
        return self._distinct.parse(
            lambda text: (found := time_within(text)) and _since_midnight(found), "timedelta64[s]"
        )

    def _order(self, elsewhere: set[str]) -> tuple[str | None, str]:
        open_ones = [index for index, reading in enumerate(self._readings) if reading.open]
        if not open_ones and not self._examples:
            return None, ""
        if given := next((order for order in (self._option, self._stated) if order in _ORDER_WORDS), None):
            if self._examples and given not in self._examples:
                source = "the date order" if given == self._option else "the header"
                problem = f"{source} says {_ORDER_WORDS[given]}, but this date is not, and none is"
                raise Doubt(problem, "Set the right date order (--date-order).", next(iter(self._examples.values())))
            return given, ""
        if len(self._examples) == 2:
            raise Doubt(
                f"this date is day first, but '{self._examples[MONTH_FIRST]}' is month first",
                "Correct the column, or set the date order (--date-order dmy or mdy) and lose the other rows.",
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
            "Set the date order (--date-order dmy or mdy).",
            self._distinct.texts[open_ones[0]],
        )

    def _plausible(self, date: datetime.date | None) -> bool:
        """A treatment or a visit may be planned, but not for years ahead."""
        return date is not None and self._earliest_year <= date.year and (date - date.today()).days < YEAR_DAYS

    def _spreads(self) -> list[int]:
        ends = [reading.short for reading in self._readings if reading.short]
        return [max(numbers) - min(numbers) for numbers in zip(*ends or [(0, 0)], strict=True)]

    def _refuse_year_first(self, year_last: bool) -> None:
        """23-01-05 is a day in 2005 or in 2023."""
        doubtful = [
            (text, reading)
            for text, reading in zip(self._distinct.texts, self._readings, strict=True)
            if self._plausible(reading.ymd) and reading.ymd != reading.dmy
        ]
        if not doubtful or self.shows_year_last:
            return
        first, last = self._spreads()
        varies_as_years = first < _DECADE and last > _HALF_MONTH and self._name != "birth_date"
        # After dots the year is last by custom. After slashes it mostly is, unless that makes the dates older.
        latest_first = max(reading.ymd for _, reading in doubtful if reading.ymd)
        latest_last = max(reading.dmy or reading.mdy or datetime.date.min for _, reading in doubtful)
        slashed = all("/" in text for text, _ in doubtful) and latest_last > latest_first
        dotted = all(reading.dotted and reading.dmy for _, reading in doubtful)
        if varies_as_years or not (year_last or slashed or dotted):
            remedy = "Set the date order (--date-order dmy, mdy or ymd), or write the years in four digits."
            raise Doubt("the dates could start with the year or end with it", remedy, doubtful[0][0])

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
    reading = date_readings(narrow(text).strip())
    if order == YEAR_FIRST:
        reading, order = reading.year_first(), None
    if order is None and not reading.dotted and (reading.open or reading.ymd not in (None, reading.dmy)):
        choice = "day first or month first" if reading.open else "day first or year first"
        raise KeratoError(f"'{text}' could be {choice}. Write the date as 2025-04-30.")
    found = {DAY_FIRST: reading.dmy, MONTH_FIRST: reading.mdy, None: reading.dmy or reading.mdy}[order]
    if found is None:
        raise KeratoError(f"'{text}' is not a date. Write it as 2025-04-30.")
    return found


def parse_times(cells: pd.Series) -> Parsed:
    def time(text: str) -> datetime.timedelta:
        if re.fullmatch(r"0[.,](5|[0-9]{3,})", text):  # a workbook's fraction of a day
            return datetime.timedelta(seconds=round(float(text.replace(",", ".")) * 86400) % 86400)
        if (found := time_of_day(text)) is None:
            raise KeratoError("this is not a time of day. Write it as 14:05")
        return _since_midnight(found)

    return Distinct(cells).parse(time, "timedelta64[s]")


def looks_like_date(text: str) -> bool:
    reading = date_readings(text)
    return bool(reading.dmy or reading.mdy or reading.ymd)


def has_time(text: str) -> bool:
    return time_within(text) is not None


def _since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.timedelta(hours=time.hour, minutes=time.minute, seconds=time.second)
