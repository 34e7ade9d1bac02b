"""Excel workbooks, and DataFrames: cells that already have a type."""

import io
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
from kerato.readers.tables.workbook_size import MOST_WORKBOOK_CELLS, check_xlsx

XLSX_START, XLS_START = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"


def workbook_grid(content: bytes, source: str, wanted: str | None, decimal_mark: str | None) -> Grid:
    try:
        if content.startswith(XLSX_START):
            check_xlsx(content, source)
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
    repeated = body[:, 0] == header[0]
    repeated[repeated] = (body[repeated] == header).all(axis=1)
    kept = np.array([any(map(cell_text, row)) for row in body], dtype=bool) & ~repeated
    last = np.flatnonzero(kept)[-FOOTER_ROWS:]
    footer = last[len(last) - footer_length(body[last].tolist(), head) :]
    kept[footer] = False
    frame = pd.DataFrame(dict(enumerate(map(_typed_column, body[kept].T))), index=numbers[kept], copy=False)
    typed = [[cell for cell in row if isinstance(cell, str)] for row in rows[head.end : SAMPLE_ROWS]]
    has_numbers = any(dtype.kind in "fi" for dtype in frame.dtypes)
    mark = decimal_mark or shown_decimal_mark(typed) or ("." if has_numbers else None)
    notes = (*notes, *head.notes, *skipped_rows(numbers[repeated].tolist(), numbers[footer].tolist()))
    return replace(_typed_grid(frame, head.headers, source), notes=notes, decimal_mark=mark)


def _typed_column(cells: np.ndarray) -> Any:
    if pd.api.types.infer_dtype(cells) in ("floating", "mixed-integer-float"):
        return cells.astype(float)
    return pd.Series(np.where(cells == "", np.nan, cells), dtype=object).infer_objects().array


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
        raise KeratoError(located(problem, file=source, remedy="Name the sheet (--sheet NAME)."))
    sheet, head = likely[0]
    chosen = Note("sheet_chosen", f"Sheet '{sheet.name}' was read. You can name another (--sheet NAME).")
    return sheet, head, (chosen,) if len(tables) > 1 else ()
