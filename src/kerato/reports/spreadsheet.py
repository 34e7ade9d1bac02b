"""Tables that we write. Numbers stay unrounded numbers, and text can never run as a formula."""

import csv
import datetime
import io
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeAlias

from kerato.domain.errors import KeratoError
from kerato.domain.files import write_whole
from kerato.domain.formulas import guard

if TYPE_CHECKING:
    import pandas as pd

Rows: TypeAlias = "pd.DataFrame | Sequence[Mapping[str, Any]]"

_SUFFIXES = (".csv", ".tsv", ".xlsx")
_XLSX_ROWS, _XLSX_COLUMNS = 1_048_576, 16_384


def check_table_path(path: Path) -> None:
    if path.suffix.casefold() not in _SUFFIXES:
        raise KeratoError(f"{path}: a table is written as .csv, .tsv or .xlsx. Give one of these endings.")


def write_table(path: Path, rows: Rows) -> None:
    check_table_path(path)
    suffix = path.suffix.casefold()
    write_whole(path, xlsx_bytes(rows) if suffix == ".xlsx" else csv_bytes(rows, "\t" if suffix == ".tsv" else ","))


def csv_bytes(rows: Rows, separator: str = ",") -> bytes:
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator)
    writer.writerows(_lines(rows, guard))
    written = text.getvalue()
    # Excel needs the byte-order mark to read UTF-8; other programs prefer none.
    return written.encode("ascii" if written.isascii() else "utf-8-sig")


def xlsx_bytes(rows: Rows) -> bytes:
    import xlsxwriter

    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        bold = book.add_format({"bold": True})
        formats = {
            datetime.date: book.add_format({"num_format": "yyyy-mm-dd"}),
            datetime.time: book.add_format({"num_format": "hh:mm:ss"}),
            datetime.datetime: book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"}),
        }
        for row, line in enumerate(_lines(rows, str)):
            if row >= _XLSX_ROWS or len(line) > _XLSX_COLUMNS:
                raise KeratoError("The table is too large for a workbook. Write it as .csv.")
            for column, cell in enumerate(line):
                if row == 0:
                    sheet.set_column(column, column, max(len(cell) + 2, 12))
                if isinstance(cell, str):
                    sheet.write_string(row, column, cell, bold if row == 0 else None)
                elif cell is not None:
                    sheet.write(row, column, cell, formats.get(type(cell)))
        sheet.freeze_panes(1, 0)
    return content.getvalue()


def _lines(rows: Rows, as_text: Callable[[str], str]) -> Iterator[Sequence[Any]]:
    """The header, then each row, in Python's own types."""

    def written(cell: Any) -> Any:
        plain = _plain(cell)
        return as_text(plain) if isinstance(plain, str) else plain

    def column(cells: "pd.Series") -> list[Any]:
        if cells.dtype == object:
            return [written(cell) for cell in cells.where(cells.notna(), None)]
        codes, distinct = cells.factorize()
        return list(map([*map(written, distinct.tolist()), None].__getitem__, codes.tolist()))

    if isinstance(rows, Sequence):
        header = list(dict.fromkeys(key for row in rows for key in row))
        yield [as_text(str(name)) for name in header]
        yield from ([written(row.get(name)) for name in header] for row in rows)
    else:
        yield [as_text(str(name)) for name in rows.columns]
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
