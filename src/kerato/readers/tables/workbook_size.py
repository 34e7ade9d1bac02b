"""Workbooks that are too large are refused unopened.

The library unpacks whatever it is given, and sets memory aside for every cell up to the farthest one.
"""

import io
import re
import zipfile

from kerato.domain.errors import KeratoError, located
from kerato.readers.tables.grid import check_size

MOST_UNPACKED_BYTES = 500_000_000
MOST_WORKBOOK_CELLS = 20_000_000
MOST_PACKING = 100  # times; real workbooks pack 5 to 20 times

# Each finds a cell that is not written as usual, or lies outside a range of about the most cells allowed.
_STRAYS = [
    re.compile(rb'<c(?! r="' + places + rb'"(?: [st]="\w+")* ?/?>)[\s/>]')
    for places in (
        rb"[A-G]?[A-Z]\d{1,5}",
        rb"[AB]?[A-Z][12]?\d{1,5}",
        rb"[A-Z]\d{1,6}",
        rb"[A-Z]{1,2}[12]?\d{1,4}",
    )
]
_PREFIXED_CELL = re.compile(rb":c[\s/>]")
_TAG = re.compile(rb"[<:](c|row)(?=[\s/>])([^<>]*)>")
_PLACE = re.compile(rb"""(?<![^\s"'])r\s*=\s*["']([A-Za-z]{0,9})(\d{1,12})""")


def check_xlsx(content: bytes, source: str) -> None:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "xl/workbook.xml" not in archive.namelist():
            problem = "this is a zip archive, but not an xlsx workbook"
            raise KeratoError(located(problem, file=source, remedy="Unpack it, or save the table as xlsx or CSV."))
        unpacked = sum(part.file_size for part in archive.infolist())
        most = min(MOST_UNPACKED_BYTES, max(MOST_PACKING * len(content), 10_000_000))
        if unpacked > most:
            problem = f"it unpacks to {unpacked / 1e6:,.0f} MB, and the limit for its size is {most / 1e6:,.0f} MB"
            raise KeratoError(located(problem, file=source, remedy="Save the table as CSV."))
        for part in archive.infolist():
            xml = archive.read(part)  # which also checks the part against its stated size and checksum
            if _PREFIXED_CELL.search(xml) or all(stray.search(xml) for stray in _STRAYS):
                check_size(source, *_extent(xml), MOST_WORKBOOK_CELLS)


def _extent(xml: bytes) -> tuple[int, int]:
    """Of the filled cells. A row or a cell that states no place follows the one before."""
    rows = columns = row = column = 0
    for tag in _TAG.finditer(xml):
        row, column = (row + 1, 0) if tag[1] == b"row" else (row, column + 1)
        for letters, digits in _PLACE.findall(tag[2]):
            row = int(digits)
            column = sum(((letter & 31) * 26**power for power, letter in enumerate(letters[::-1])), 0) or column
        if tag[1] == b"c" and not tag[2].endswith(b"/"):
            rows, columns = max(rows, row), max(columns, column)
    return rows, columns
