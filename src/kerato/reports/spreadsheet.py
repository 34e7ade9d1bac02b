"""Tables that we write. Numbers stay unrounded numbers, and text can never run as a formula."""

import csv
import datetime
import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, BinaryIO, TypeAlias

from kerato.domain.errors import KeratoError
from kerato.domain.files import written_whole
from kerato.domain.formulas import guard

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | Sequence[Mapping[str, Any]]"

_SUFFIXES = (".csv", ".tsv", ".xlsx")
_XLSX_ROWS, _XLSX_COLUMNS = 1_048_576, 16_384
_BLOCK_ROWS = 2000


def check_table_path(path: Path) -> None:
    if path.suffix.casefold() not in _SUFFIXES:
        raise KeratoError(f"{path}: a table is written as .csv, .tsv or .xlsx. Give one of these endings.")


def write_table(path: Path, rows: Rows) -> None:
    """A sequence of rows is gone through more than once, but never held whole."""
    check_table_path(path)
    suffix = path.suffix.casefold()
    with written_whole(path) as draft, draft.open("wb") as stream:
        if suffix == ".xlsx":
            _write_xlsx(stream, rows, {"constant_memory": True, "tmpdir": draft.parent})
        else:
            _write_csv(stream, rows, "\t" if suffix == ".tsv" else ",")


def csv_bytes(rows: Rows, separator: str = ",") -> bytes:
    _write_csv(content := io.BytesIO(), rows, separator)
    return content.getvalue()


def xlsx_bytes(rows: Rows) -> bytes:
    _write_xlsx(content := io.BytesIO(), rows, {"in_memory": True})
    return content.getvalue()


def _write_csv(stream: BinaryIO, rows: Rows, separator: str) -> None:
    def field(cell: Any) -> str:
        return guard(cell) if isinstance(cell, str) else "" if cell is None else str(cell)

    def write(encoding: str) -> None:
        text = io.TextIOWrapper(stream, encoding, newline="")
        try:
            csv.writer(text, delimiter=separator).writerows(_lines(rows, field))
        finally:
            text.detach()

    try:
        write("ascii")
    except UnicodeEncodeError:  # Excel needs the byte-order mark to read UTF-8; other programs prefer none
        stream.seek(0)
        write("utf-8-sig")


def _write_xlsx(stream: BinaryIO, rows: Rows, options: dict[str, Any]) -> None:
    import xlsxwriter

    book = xlsxwriter.Workbook(stream, options)
    sheet = book.add_worksheet()
    bold = book.add_format({"bold": True})
    formats = {
        datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
        datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
        datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
    }
    sheet.freeze_panes(1, 0)
    try:
        with book:
            for row, line in enumerate(_lines(rows, lambda cell: cell)):
                if row >= _XLSX_ROWS or len(line) > _XLSX_COLUMNS:
                    raise KeratoError("The table is too large for a workbook. Write it as .csv.")
                for column, cell in enumerate(line):
                    if row == 0:
                        sheet.set_column(column, column, max(len(cell) + 2, 12))
                    if isinstance(cell, str):
                        sheet.write_string(row, column, cell, bold if row == 0 else None)
                    elif cell is not None:
                        sheet.write(row, column, cell, formats.get(type(cell)))
    except xlsxwriter.exceptions.FileCreateError as error:
        raise error.args[0] from None  # the OSError that it wraps


def _lines(rows: Rows, written: Callable[[Any], Any]) -> Iterator[Sequence[Any]]:
    """The header, then each row. `written` gets each cell in Python's own types."""

    def column(cells: "pd.Series") -> Iterator[Any]:
        if cells.dtype == object:
            return map(written, map(_plain, cells.where(cells.notna(), None)))
        import numpy as np

        codes, distinct = cells.factorize()
        values = np.array([written(_plain(cell)) for cell in (*distinct.tolist(), None)], dtype=object)
        blocks = (values[codes[start : start + _BLOCK_ROWS]].tolist() for start in range(0, len(codes), _BLOCK_ROWS))
        return chain.from_iterable(blocks)

    if isinstance(rows, Sequence):
        header = list(dict.fromkeys(key for row in rows for key in row))
        yield [written(str(name)) for name in header]
        yield from ([written(_plain(row.get(name))) for name in header] for row in rows)
    else:
        yield [written(str(name)) for name in rows.columns]
        yield from zip(*(column(cells) for _, cells in rows.items()), strict=True)


def _plain(cell: Any) -> Any:
    if isinstance(cell, float):
        return float(cell) if math.isfinite(cell) else None
    if isinstance(cell, datetime.datetime):
        return cell.date() if cell.time() == datetime.time() else datetime.datetime.combine(cell.date(), cell.time())
    if isinstance(cell, datetime.timedelta):
        return (datetime.datetime.min + datetime.timedelta(seconds=cell.total_seconds())).time()
    if cell is None or isinstance(cell, int | datetime.date | datetime.time):
        return cell
    return _plain(cell.item()) if hasattr(cell, "item") else str(cell)
