"""Columns of dates and times. One order of day and month holds for a whole column."""

import datetime
import re

import pandas as pd

from kerato.domain.errors import KeratoError
from kerato.readers.dates import (
    DAY_FIRST,
    EXCEL_DAY_NUMBER,
    MONTH_FIRST,
    UNSET_DATES,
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
_SHORT = re.compile(r"[0-9]{2}[-/][0-9]{2}[-/][0-9]{2}")
_DECADE = 10
_FEWEST_SWAPPED = 4


class DateColumn:
    def __init__(self, cells: pd.Series, header: str, name: str) -> None:
        self._name = name
        self._distinct = Distinct(cells, _NO_DATE)
        self._readings = [date_readings(text) for text in self._distinct.texts]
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

    def parse(self, option: str | None, elsewhere: set[str]) -> Parsed:
        """`elsewhere` holds the orders that the file's other dates prove."""
        order, evidence = self._order(option, elsewhere)
        self._refuse_swapped_by_excel()
        if not (option or self._stated):
            self._refuse_year_first()
        earliest_year = 1900 if self._name == "birth_date" else _FIRST_TOMOGRAPHY_YEAR
        remarks = {_ORDER_WORDS[order] + evidence} if order else set()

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
            if found is None or not earliest_year <= found.year <= 2100:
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

    def _refuse_year_first(self) -> None:
        """In 23-01-05 and 24-03-28, the first number varies as years do and the last as days do."""
        short = list(filter(_SHORT.fullmatch, self._distinct.texts))
        year_first = [date_readings(f"20{text}").dmy for text in short]
        dates = [date for date in year_first if date and date <= datetime.date.today()]
        if not dates or len(dates) < len(short):
            return
        years, days = [date.year for date in dates], [date.day for date in dates]
        if max(years) - min(years) < _DECADE < max(days) - min(days):
            remedy = "Write the years with four digits. If the year is last, give --date-order dmy or mdy."
            raise Doubt("the dates could start with the year", remedy, short[0])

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
    reading = date_readings(text.strip())
    if reading.open and order is None and not reading.dotted:
        raise KeratoError(f"'{text}' could be day first or month first. Write the date as 2025-04-30.")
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
    return bool(reading.dmy or reading.mdy)


def has_time(text: str) -> bool:
    return time_within(text) is not None


def _since_midnight(time: datetime.time) -> datetime.timedelta:
    return datetime.timedelta(hours=time.hour, minutes=time.minute, seconds=time.second)
