"""Columns of numbers. One that the CSV parser or the workbook already typed is not looked at cell by cell."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np
import pandas as pd

from kerato.domain.catalogue import Measure
from kerato.domain.catalogue.units import UNIT_WORDS, conversion
from kerato.domain.errors import KeratoError
from kerato.domain.words import compact
from kerato.readers.tables.cells import Distinct, Doubt, Parsed

_SIGNS = str.maketrans({"−": "-", "–": "-", "\xa0": " ", "\u202f": " ", "\u2009": " ", "’": "'"})
_ACCOUNTING = re.compile(r"\(([0-9.,]+)\)|([0-9.,]+)-")  # Excel's formats for a negative number
_PLAIN = re.compile(r"[-+]?([0-9]+([.,][0-9]*)?|[.,][0-9]+)([eE][-+]?[0-9]+)?")
_TWO_WAYS = re.compile(r"[-+]?[1-9][0-9]{0,2}([.,])[0-9]{3}")  # 1,234
_GROUPED = re.compile(r"[-+]?[1-9][0-9]{0,2}([., '])[0-9]{3}(?:\1[0-9]{3})*(?:(?!\1)[.,][0-9]+)?")
_FRACTIONAL = re.compile(r"[-+]?[0-9]*([.,])[0-9]+(?:[eE][-+]?[0-9]+)?")
_WITH_UNIT = re.compile(r"(.*[0-9]) ?([^0-9., ][^0-9.,]*[23]?)\.?")
_ZERO_WORDS = {"sphere_d": ("plano", "pl", "plan"), "cylinder_d": ("plano", "pl", "ds", "sph", "sphere")}
_ENOUGH_MARKS = 1000
_NUMERIC_SHARE = 0.8  # of its filled cells, for a column that the catalogue does not know


def shown_decimal_mark(rows: Iterable[Sequence[str]]) -> str | None:
    """The mark of most numbers that can be read in one way only."""
    shown = (
        found[1]
        for row in rows
        for cell in row
        if (found := _FRACTIONAL.fullmatch(cell)) and not _TWO_WAYS.fullmatch(cell)
    )
    marks = list(islice(shown, _ENOUGH_MARKS))
    return max(".,", key=marks.count) if marks else None


def is_typed(cells: pd.Series) -> bool:
    return cells.dtype.kind in "fiu"


def parse_measure(cells: pd.Series, measure: Measure, unit: str, mark: str | None) -> Parsed:
    convert = conversion(measure.name, unit)
    parsed = _typed(cells) if is_typed(cells) else _parse_texts(Distinct(cells), mark, measure, unit)
    if convert:
        parsed.values = convert(parsed.values)
        parsed.remarks.append(convert.text)
    if measure.magnitude and (parsed.values < 0).any():
        parsed.values = parsed.values.abs()
        parsed.remarks.append("sign dropped")
    values, numbers = parsed.values, parsed.values.to_numpy()
    impossible = (numbers < measure.low) | (numbers > measure.high)
    if impossible.any():
        span = f"{measure.low:g} to {measure.high:g} {measure.unit}".strip()
        reason = f"this is impossible for {measure.label}, which runs from {span}"
        if 2 * impossible.sum() > values.count():
            reason += ". If the column has another unit or meaning, put the unit in its header or say so (--column)"
        parsed.faults |= dict.fromkeys(values.index[impossible].tolist(), reason)
        parsed.values = values.mask(impossible)
    return parsed


def parse_unknown_numbers(cells: pd.Series, mark: str | None) -> Parsed | None:
    """None for a column that holds labels, not numbers."""
    if is_typed(cells):
        return _typed(cells)
    distinct = Distinct(cells)
    counts = distinct.counts
    numeric = sum(count for count, text in zip(counts, distinct.texts, strict=True) if _is_number(_tidy(text)))
    if numeric < _NUMERIC_SHARE * sum(counts) or not counts:
        return None
    return _parse_texts(distinct, mark, None, "")


def _typed(cells: pd.Series) -> Parsed:
    values = cells.astype("float64")
    endless = np.isinf(values.to_numpy())
    if not endless.any():
        return Parsed(values)
    return Parsed(values.mask(endless), dict.fromkeys(values.index[endless].tolist(), "this is not a number"))


def _tidy(text: str) -> str:
    text = text.translate(_SIGNS).removeprefix("'").replace("- ", "-").replace("+ ", "+")
    return f"-{negative[1] or negative[2]}" if (negative := _ACCOUNTING.fullmatch(text)) else text


def _is_number(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text) or _GROUPED.fullmatch(text))


def _parse_texts(distinct: Distinct, file_mark: str | None, measure: Measure | None, unit: str) -> Parsed:
    texts = [
        cell if isinstance(cell, float) else _tidy(text)
        for cell, text in zip(distinct.cells, distinct.texts, strict=True)
    ]
    mark = shown_decimal_mark([[text for text in texts if isinstance(text, str)]]) or file_mark
    convert = conversion(measure.name, unit) if measure else None

    def possible(value: float) -> bool:
        return measure is None or measure.low <= (convert(np.float64(value)) if convert else value) <= measure.high

    remarks = {"(1.5) and 1.5- are negative"} if any(map(_ACCOUNTING.fullmatch, distinct.texts)) else set()

    def number(text: str | float) -> float:
        if isinstance(text, float):
            return text
        if two_ways := _TWO_WAYS.fullmatch(text):
            small, large = float(text.replace(",", ".")), float(text.replace(two_ways[1], ""))
            if possible(small) != possible(large):
                return small if possible(small) or two_ways[1] == mark else large
            if mark is None and two_ways[1] == ",":
                remedy = "Set the decimal mark (--decimal-mark comma or point)."
                raise Doubt("the comma could mark decimals or thousands", remedy, text)
            if two_ways[1] == (mark or "."):
                return small
            remarks.add(f"'{two_ways[1]}' marks thousands")
            return large
        if _PLAIN.fullmatch(text):
            return float(text.replace(",", "."))
        if grouped := _GROUPED.fullmatch(text):
            return float(text.replace(grouped[1], "").replace(",", "."))
        if measure and compact(text) in _ZERO_WORDS.get(measure.name, ()):
            return 0.0
        typed = _WITH_UNIT.fullmatch(text[:100])
        if measure and typed and UNIT_WORDS.get(compact(typed[2])) == (unit or measure.unit):
            return number(typed[1])
        raise KeratoError("this is not a number. Correct it, or leave the cell empty")

    parsed = distinct.parse(number, "float64", texts)
    finite = _typed(parsed.values)
    return Parsed(finite.values, parsed.faults | finite.faults, sorted(remarks))
