"""Excel workbooks, and DataFrames: cells that already have a type."""

import io
import re
import zipfile
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from python_calamine import CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from kerato.domain.errors import KeratoError, Note, located
from kerato.readers.tables.grid import (
    FOOTER_ROWS,
    SAMPLE_ROWS,
    Grid,
    Head,
    cell_text,
    check_size,
    find_head,
    footer_length,
    no_header,
    skipped_rows,
)
from kerato.readers.tables.numbers import shown_decimal_mark

XLSX_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
MOST_UNPACKED_BYTES = 500_000_000
MOST_WORKBOOK_CELLS = 20_000_000
MOST_PACKING = 100  # times; real workbooks pack 5 to 20 times

_FILLED_CELL = re.compile(rb"""[<:]c\s(?:[^<>]*?\s)?r=["']([A-Za-z]+)(\d{1,12})["'][^<>]*(?<!/)>""")


def workbook_grid(content: bytes, source: str, wanted: str | None, decimal_mark: str | None) -> Grid:
    try:
        if content.startswith(XLSX_START):
            _check_unpacked_size(content, source)
        sheet, head, notes = _choose_sheet(CalamineWorkbook.from_filelike(io.BytesIO(content)), source, wanted)
        rows = sheet.to_python(skip_empty_area=False)
        merged = sheet.merged_cell_ranges or ()
    except (KeratoError, KeyboardInterrupt):
        raise
    except BaseException as error:  # a damaged file can make the library panic, which is not an Exception
        problem = "this is not a workbook that can be opened; it may be damaged or have a password"
        raise KeratoError(located(problem, file=source, remedy="Save it again as xlsx or CSV.")) from error

    cells = np.array(rows, dtype=object)
    for (top, left), (bottom, _) in merged:  # an id merged down over a patient's rows belongs to each
        if head.end <= top < len(cells) and left < cells.shape[1]:
            cells[top : bottom + 1, left] = cells[top, left]
    header, body = cells[head.index], cells[head.end :]
    numbers = np.arange(head.end + 1, len(cells) + 1)
    repeated = (body == header).all(axis=1)
    kept = np.array([any(map(cell_text, row)) for row in body], dtype=bool) & ~repeated
    last = np.flatnonzero(kept)[-FOOTER_ROWS:]
    footer = last[len(last) - footer_length(body[last].tolist(), head) :]
    kept[footer] = False
    frame = pd.DataFrame(np.where(body == "", np.nan, body)[kept], index=numbers[kept]).infer_objects()
    typed = [[cell for cell in row if isinstance(cell, str)] for row in rows[head.end : SAMPLE_ROWS]]
    has_numbers = any(dtype.kind in "fi" for dtype in frame.dtypes)
    mark = decimal_mark or shown_decimal_mark(typed) or ("." if has_numbers else None)
    notes = (*notes, *head.notes, *skipped_rows(numbers[repeated].tolist(), numbers[footer].tolist()))
    return replace(_typed_grid(frame, head.headers, source), notes=notes, decimal_mark=mark)


def frame_grid(frame: pd.DataFrame, decimal_mark: str | None) -> Grid:
    """Rows are numbered from 2, as they would be under a header in a spreadsheet."""
    if any(name is not None for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    levels = (label if isinstance(label, tuple) else (label,) for label in frame.columns)
    headers = tuple(" ".join(map(cell_text, label)).strip() for label in levels)
    cells = frame.set_axis(range(len(headers)), axis="columns").set_axis(range(2, len(frame) + 2))
    grid = _typed_grid(cells, headers, "the table")
    return replace(grid, decimal_mark=decimal_mark or shown_decimal_mark(grid.sample))


def _typed_grid(frame: pd.DataFrame, headers: tuple[str, ...], source: str) -> Grid:
    def load(positions: Sequence[int], as_text: Collection[int]) -> pd.DataFrame:
        return frame[list(positions)]

    first: Any = frame.head(SAMPLE_ROWS).to_numpy(dtype=object)
    return Grid(source, headers, [[cell_text(cell) for cell in row] for row in first], load)


def _choose_sheet(
    book: CalamineWorkbook, source: str, wanted: str | None
) -> tuple[CalamineSheet, Head, tuple[Note, ...]]:
    worksheets = [entry for entry in book.sheets_metadata if entry.typ == SheetTypeEnum.WorkSheet]
    if wanted is None:
        names = [entry.name for entry in worksheets if entry.visible == SheetVisibleEnum.Visible]
    else:
        names = [entry.name for entry in worksheets if entry.name.strip().casefold() == wanted.strip().casefold()]
        if not names:
            listed = ", ".join(entry.name for entry in worksheets)
            raise KeratoError(f"{source} has no sheet '{wanted}'. Its sheets are {listed}.")
    tables = []
    for name in names:
        sheet = book.get_sheet_by_name(name, load_merged_cells=True)
        if sheet.end is not None:
            check_size(source, sheet.end[0] + 1, sheet.end[1] + 1, MOST_WORKBOOK_CELLS)
            if head := find_head(sheet.to_python(skip_empty_area=False, nrows=SAMPLE_ROWS)):
                tables.append((sheet, head))
    if not tables:
        raise no_header(source)
    likely = (
        [table for table in tables if table[1].recognised >= 2]
        or [table for table in tables if len(table[1].headers) > 1 and table[1].sample]
        or tables
    )
    if len(likely) > 1:
        problem = f"several sheets hold a table: {', '.join(sheet.name for sheet, _ in likely)}"
        raise KeratoError(located(problem, file=source, remedy="Choose one with --sheet NAME."))
    sheet, head = likely[0]
    chosen = Note("sheet_chosen", f"Sheet '{sheet.name}' was read. Choose another with --sheet NAME.")
    return sheet, head, (chosen,) if len(tables) > 1 else ()


def _check_unpacked_size(content: bytes, source: str) -> None:
    """The library unpacks whatever it is given, and sets memory aside for every cell up to the farthest one."""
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
            # Reading also checks each part against its stated size and checksum.
            if places := _FILLED_CELL.findall(archive.read(part)):
                letters = max({column.upper() for column, _ in places}, key=lambda column: (len(column), column))
                columns = sum((letter - 64) * 26**power for power, letter in enumerate(reversed(letters[:4])))
                check_size(source, max(map(int, {row for _, row in places})), columns, MOST_WORKBOOK_CELLS)
