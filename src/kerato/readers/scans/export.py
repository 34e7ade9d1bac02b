"""An export as lines of cells, and the numbers in them."""

import csv
import math
import re
from collections.abc import Iterable, Sequence
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from kerato.domain.errors import KeratoError, located
from kerato.domain.scan import SIMULATED_MARK, Identity, ScanFile
from kerato.domain.text import decode
from kerato.readers.scans.names import nameless_path

File = str | Path | ScanFile  # a large batch keeps its paths as text, in a fifth of the memory

MAX_FILE_BYTES = 16 * 2**20  # the largest real export is about 1.5 MB
MAX_LINES = 20_000
MAX_LINE_LENGTH = 30_000
EXPORT_AGAIN = "Export the scan again."

_HEAD_BYTES = 16_384
_MARK = SIMULATED_MARK.lower()
_PACKED = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")  # zip and xlsx; xls
_LARGEST = 1e6  # no map holds such a number, in any unit
_NUMBER = re.compile(r"[-−+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)


def name_of(file: File) -> str:
    return file.name if isinstance(file, ScanFile) else str(file)


@lru_cache(maxsize=4096)  # every map repeats the same axes
def number(text: str) -> float | None:
    return float(text.replace(",", ".").replace("−", "-")) if len(text) < 40 and _NUMBER.fullmatch(text) else None


class Export:
    """Lines are split only when asked for, because most blocks of a file are never needed."""

    def __init__(self, file: File, *, head_only: bool = False, folder: Path = Path()) -> None:
        self.name = name_of(file)
        self._content = content = _content(file, folder, _HEAD_BYTES if head_only else MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise self.refusal(f"the file is over {MAX_FILE_BYTES >> 20} MB, which no scan export is", remedy="")
        if content.startswith(_PACKED):
            raise self.refusal("this is a workbook or an archive", remedy="Save the sheet as CSV, or unpack the files.")
        text = decode(content, self.name)
        # Decimal commas can outnumber the semicolons between them, so the order decides and not the count.
        self.separator = next((mark for mark in ";\t|" if text.count(mark, 0, _HEAD_BYTES) > 25), ",")
        self._lines, self._unterminated = text.splitlines(), text[-1] not in "\r\n"
        if len(self._lines) > MAX_LINES or max(map(len, self._lines)) > MAX_LINE_LENGTH:
            raise self.refusal("the file has more lines, or longer ones, than any scan export", remedy="")
        blank = f'{self.separator}" \t\xa0'
        self.rows = [row for row, line in enumerate(self._lines, start=1) if line.lstrip(blank)]

    def worded(self, rows: Iterable[int]) -> list[int]:
        """Those that do not start with a number."""
        numeric = re.compile(rf'[\s"]*(?:{_NUMBER.pattern})[ "\xa0]*(?:[{self.separator}]|$)', re.IGNORECASE).match
        return [row for row in rows if not numeric(self._lines[row - 1])]

    def holding(self, letter: str) -> list[int]:
        return [row for row, line in enumerate(self._lines, start=1) if letter in line]

    @cached_property
    def simulated(self) -> bool:
        return _MARK in "".join(line for line in self._lines if line[:1] not in "-0123456789").lower()

    def nameless(self, identity: Identity, patient: str | None) -> str | None:
        return nameless_path(self.name, identity, patient, self._content)

    def ends_in_a_cell(self) -> bool:
        """Whether the last line lacks the separator that closes the line before it."""
        before, last = (self._lines[row - 1].rstrip().endswith(self.separator) for row in self.rows[-2:])
        return before and not last and self._unterminated

    def first_cell(self, row: int) -> str:
        line = self._lines[row - 1]
        return self.cells(row)[0] if '"' in line[:2] else line.partition(self.separator)[0].strip()

    def cells(self, row: int) -> list[str]:
        """Trimmed, and without the empty cells at the end."""
        return [cell.strip() for cell in self._split(row)] or [""]

    def width(self, row: int) -> int:
        """As len(cells(row)), but quick."""
        line = self._lines[row - 1]
        return len(self._split(row)) if '"' in line else line.rstrip(f"{self.separator} ").count(self.separator) + 1

    def numbers(self, rows: Sequence[int], columns: int) -> np.ndarray:
        """The first `columns` cells of each row, with NaN for the empty ones."""
        values = np.full((len(rows), columns), np.nan)
        for line, row in zip(values, rows, strict=True):
            cells = self._split(row, decimal_point=True)[:columns]
            try:
                line[: len(cells)] = [float(cell) if cell else math.nan for cell in cells]
            except ValueError:
                line[: len(cells)] = [self._cell(cell.strip(), row, place) for place, cell in enumerate(cells, 1)]
        if (wild := abs(values) > _LARGEST).any():
            at, column = np.argwhere(wild)[0].tolist()
            raise self.refusal("no map holds such a value", rows[at], str(column + 1), values[at, column])
        return values

    def refusal(
        self,
        problem: str,
        row: int | None = None,
        column: str | None = None,
        value: object = None,
        remedy: str = EXPORT_AGAIN,
    ) -> KeratoError:
        return KeratoError(located(problem, file=self.name, row=row, column=column, value=value, remedy=remedy))

    def _cell(self, text: str, row: int, column: int) -> float:
        value = number(text) if text else math.nan
        if value is None:
            raise self.refusal("this is not a number", row, str(column), text)
        return value

    def _split(self, row: int, decimal_point: bool = False) -> list[str]:
        line = self._lines[row - 1].rstrip(f"{self.separator} ")
        if '"' not in line:
            return (line.replace(",", ".") if decimal_point and self.separator != "," else line).split(self.separator)
        cells = next(csv.reader([line], delimiter=self.separator, skipinitialspace=True))
        while cells and not cells[-1].strip():
            cells.pop()
        return cells


def _content(file: File, folder: Path, most_bytes: int) -> bytes:
    if isinstance(file, ScanFile):
        return file.content[:most_bytes]
    path = folder / file
    try:
        if path.exists() and not path.is_file():
            raise KeratoError(located("this is not an ordinary file", file=file))
        with path.open("rb") as stream:
            return stream.read(min(most_bytes, path.stat().st_size))
    except OSError as error:
        raise KeratoError(located(f"the file cannot be read ({error.strerror})", file=file)) from None
