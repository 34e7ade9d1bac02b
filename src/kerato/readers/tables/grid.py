"""A file's cells before they mean anything: where the header is, and how large a table may be."""

import datetime
import re
import unicodedata
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise, takewhile
from typing import Any

import pandas as pd

from kerato.domain.catalogue.headers import recognise
from kerato.domain.catalogue.sides import split_side
from kerato.domain.catalogue.units import UNIT_WORDS
from kerato.domain.errors import KeratoError, Note, located
from kerato.domain.table import RowProblem, row_of
from kerato.domain.words import compact, narrow
from kerato.readers.tables.two_row_header import joined_header

MOST_BYTES = 1_000_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 5_000
MOST_CELLS = 200_000_000
SAMPLE_ROWS = 100  # the header is among these
FOOTER_ROWS = 10

_LETTER = re.compile(r"[^\W\d_]")
_NUMERIC = re.compile(r"[-+−]?[\d.,/: -]*\d[\d.,/: -]*([eE][-+]?\d+)?")
_LONGEST_NUMBER = 40
_TELLING_CELLS = 150  # of a row, to see whether it is the header
_INVISIBLE = " \u200b\u200e\u200f\ufeff"
_TOTALS = ("total", "totals", "grandtotal", "sum", "mean", "average", "median", "summe", "gesamt", "mittelwert")
_BELOW_TOTALS = ("sd", "std", "stdev", "stddev", "standarddeviation", "min", "max", "minimum", "maximum", "n", "count")


@dataclass(frozen=True)
class Grid:
    source: str
    headers: tuple[str, ...]
    sample: Sequence[Sequence[str]]  # the first data rows, as wide as the header
    # (positions wanted, those to keep as written) -> cells by position, indexed by row number. Empty cells are NaN.
    load: Callable[[Sequence[int], Collection[int]], pd.DataFrame]
    faults: tuple[RowProblem, ...] = ()  # rows whose cells cannot be matched to the columns
    notes: tuple[Note, ...] = ()
    decimal_mark: str | None = None  # where the file shows it
    # With two eyes a row: the file's own headers for the right eye and the left, where a column joins two.
    by_eye: Mapping[int, tuple[str, ...]] = field(default_factory=dict)

    def place(self, position: int, key: int) -> tuple[int, str]:
        """The file's own row and header for a cell."""
        header = self.by_eye[position][key % 2] if position in self.by_eye else self.headers[position]
        return row_of(key, bool(self.by_eye)), header

    def first_cells(self, position: int) -> list[str]:
        return [row[position] for row in self.sample if row[position]]


@dataclass(frozen=True)
class Head:
    """The top of a table."""

    index: int  # of the header among the rows
    end: int  # of the first row below it and its row of units
    headers: tuple[str, ...]
    sample: Sequence[Sequence[str]]
    recognised: int
    notes: tuple[Note, ...]


def cell_text(cell: Any) -> str:
    """A cell as its author would type it: a workbook's 7.0 is 7."""
    if isinstance(cell, str):
        return (cell if cell.isascii() else narrow(unicodedata.normalize("NFC", cell)).strip(_INVISIBLE)).strip()
    if pd.isna(cell) is True:
        return ""
    if isinstance(cell, float):
        return repr(float(cell)).removesuffix(".0")
    if isinstance(cell, datetime.timedelta):
        return str(datetime.timedelta(seconds=round(cell.total_seconds())))
    return str(cell).removesuffix(" 00:00:00")


def find_head(first_rows: Sequence[Sequence[Any]]) -> Head | None:
    """The header is the row that names the most known columns, or else the first full row of words."""
    rows = [[cell_text(cell) for cell in row] for row in first_rows]
    for index, pair in enumerate(pairwise(rows)):
        if joined := joined_header(*pair):
            rows[index : index + 2] = [], joined
            break
    filled = [[cell for cell in row if cell] for row in rows]
    widest = max(map(len, filled), default=0)
    known: dict[int, int] = {}
    for index, cells in enumerate(filled):
        wordy = [cell for cell in cells if len(cell) > _LONGEST_NUMBER or not _NUMERIC.fullmatch(cell)]
        full = len(cells) >= max(min(2, widest), 1) and 3 * len(cells) >= 2 * widest
        if full and 2 * len(wordy) > len(cells):
            known[index] = count_known(wordy[:_TELLING_CELLS])
        elif cells and (count := count_known(wordy[:20])) >= 3:
            known[index] = count
    if not known:
        return None
    index = max(known, key=known.__getitem__) if max(known.values()) >= 2 else min(known)
    headers, end = [" ".join(cell.split()) for cell in rows[index]], index + 1
    if end < len(rows) and filled[end] and _are_units(rows[end], headers):
        units = rows[end] + [""] * len(headers)
        headers = [
            f"{header} {unit}" if compact(unit) else header for header, unit in zip(headers, units, strict=False)
        ]
        end += 1
    sample = [(row + [""] * len(headers))[: len(headers)] for row in rows[end:] if any(row) and row != rows[index]]
    title = (Note("title_skipped", f"The header is row {index + 1}; the text above it is not read."),)
    return Head(index, end, tuple(headers), sample, known[index], title if any(filled[:index]) else ())


def count_known(headers: Sequence[str]) -> int:
    names = (header for header in headers if _LETTER.search(header))
    stems = (sided.stem if (sided := split_side(header)) else header for header in names)
    return len({match.name for match in map(recognise, stems) if match})


def _are_units(cells: Sequence[str], headers: Sequence[str]) -> bool:
    # The first cell of a data row is nearly always filled; that keeps an eye coded D from passing as dioptres.
    units = [key for cell in cells if (key := compact(cell))]
    known = all(unit in UNIT_WORDS or unit in ("logmar", "decimal") for unit in units)
    return known and (len(units) > 1 or not cells[0]) and len(cells) <= len(headers)


def no_header(source: str) -> KeratoError:
    problem = f"no row of column names was found in the first {SAMPLE_ROWS} rows"
    return KeratoError(located(problem, file=source, remedy="Give a table with a header above its data."))


def check_size(source: str, rows: int, columns: int, most_cells: int = MOST_CELLS) -> None:
    for count, most, what in (
        (rows, MOST_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            problem = f"the table spans {count:,} {what}, and the limit is {most:,}"
            raise KeratoError(located(problem, file=source, remedy="Split it, or delete what is not needed."))


def footer_length(last_rows: Sequence[Sequence[Any]], head: Head) -> int:
    """How many of a table's last rows are totals or remarks."""
    rows = [[cell_text(cell) for cell in row] for row in last_rows]
    first_words = [compact(row[0]) for row in head.sample]

    def is_remark(row: Sequence[str]) -> bool:
        alone = len(head.headers) > 2 and not any(row[1:])
        return alone and (len(row[0].split()) > 2 or not row[0][:1].isalnum())

    def label(row: Sequence[str]) -> str:
        word = compact(next(filter(None, row), ""))
        return word if first_words.count(word) < 2 else ""

    tail = list(takewhile(lambda row: is_remark(row) or label(row) in _TOTALS + _BELOW_TOTALS, reversed(rows)))
    while tail and label(tail[-1]) in _BELOW_TOTALS:  # above any total, Max and SD are patients
        tail.pop()
    return len(tail)


def skipped_rows(headers: Sequence[int], footer: Sequence[int]) -> Iterator[Note]:
    if headers:
        yield Note("header_repeated", f"The header stands again in {len(headers)} of the rows, from row {headers[0]}.")
    if footer:
        yield Note("footer_skipped", f"From row {footer[0]} on there are totals or remarks, which are not read.")
