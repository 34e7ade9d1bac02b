"""The keys and values beside the maps: who, when, and what the device worked out."""

import datetime
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from kerato.domain.catalogue import MEASURES
from kerato.domain.catalogue.units import FRONT_D_MM
from kerato.domain.errors import KeratoError, Note
from kerato.domain.eye import Eye, parse_eye
from kerato.domain.words import compact
from kerato.readers.dates import DAY_FIRST, MONTH_FIRST, date_readings, time_of_day
from kerato.readers.scans.export import Export, number

Value = TypeVar("Value")

_PLACEHOLDER_YEAR = 1900  # anonymisers write this year, or an earlier one, for a birth date
_key = lru_cache(maxsize=512)(compact)  # every export repeats the same keys


class Particulars:
    """A value that cannot be read becomes unknown, with a note. Only a misspelt eye refuses the scan."""

    def __init__(self, export: Export, rows: list[int]) -> None:
        self.export = export
        self.notes: list[Note] = []
        self._entries: dict[str, tuple[int, str]] = {}
        for row in rows:
            key, value, *_ = *export.cells(row), ""
            self._entries.setdefault(_key(key), (row, value))

    def __contains__(self, key: str) -> bool:
        return _key(key) in self._entries

    def text(self, key: str) -> str | None:
        """Unset text is written as '...', or as ',..' where the decimal mark is a comma."""
        _, value = self._entries.get(_key(key), (0, ""))
        return value if value.strip(".,…") else None

    def parsed(self, key: str, parse: Callable[[str], Value | None]) -> Value | None:
        if (text := self.text(key)) is None:
            return None
        try:
            value = parse(text)
        except ValueError:
            value = None
        if value is None:  # the text stays out of the note, since it may be a birth date
            self.notes.append(Note("unreadable_value", f"The export's '{key}' cannot be read, and counts as unknown."))
        return value

    def number(self, key: str) -> float | None:
        return self.parsed(key, number)

    def time(self, key: str) -> datetime.time | None:
        return self.parsed(key, time_of_day)

    def eye(self, key: str) -> Eye | None:
        if (text := self.text(key)) is None:
            return None
        try:
            return parse_eye(text)
        except KeratoError:
            raise self.export.refusal("this does not name one eye", self._entries[_key(key)][0], key, text) from None

    def date_order(self, *keys: str) -> str | None:
        """The order that these dates show, if a day above 12 shows one."""
        shown = {order for key in keys if len(ways := _readings(self.text(key) or "")) == 1 for order in ways}
        return shown.pop() if len(shown) == 1 else None

    def readings(self, key: str) -> dict[str, datetime.date]:
        return _readings(self.text(key) or "")

    def date(self, key: str, order: str | None) -> datetime.date | None:
        ways = self.parsed(key, lambda text: _readings(text) or None) or {}
        dates = {ways[order]} if order in ways else set(ways.values())
        if len(dates) > 1:
            text = f"The export's '{key}' could be day first or month first. Give --date-order dmy or mdy."
            self.notes.append(Note("ambiguous_date", text))
        return dates.pop() if len(dates) == 1 else None

    def birth_date(self, key: str, order: str | None) -> datetime.date | None:
        date = self.date(key, order)
        return date if date and date.year > _PLACEHOLDER_YEAR else None

    def possible(self, stated: Mapping[str, float | None]) -> dict[str, float]:
        kept = {}
        for name, value in stated.items():
            known = MEASURES[name]
            if value is not None and known.low <= value <= known.high:
                kept[name] = value
            elif value is not None:
                text = f"The export states {known.label} {known.show(value)}, which no eye has. It was not used."
                self.notes.append(Note("impossible_value", text))
        return kept


def stated_k(radii_mm: tuple[float | None, float | None], flat_axis_deg: float | None) -> dict[str, float | None]:
    """Devices state the two meridians as radii, in either order."""
    first, second = radii_mm
    if not first or not second:
        return {}
    flat, steep = sorted((FRONT_D_MM / first, FRONT_D_MM / second))
    return {
        "k1_d": flat,
        "k2_d": steep,
        "km_d": (flat + steep) / 2,
        "astigmatism_d": steep - flat,
        "flat_axis_deg": flat_axis_deg,
    }


def _readings(text: str) -> dict[str, datetime.date]:
    """The date under each order that makes it a date."""
    found = date_readings(text)
    return {order: date for order, date in ((DAY_FIRST, found.dmy), (MONTH_FIRST, found.mdy)) if date}
