import io

import openpyxl

from kerato.domain.table import TableOptions
from kerato.readers.tables import NamedBytes, read_table


def file(text, name="eyes.csv", encoding="utf-8"):
    return NamedBytes(name, text.encode(encoding))


def read(text, use=None, **options):
    return read_table(file(text), TableOptions(**options), use)


def column(header, *cells, **options):
    """A table with this one column beside an id."""
    return read(f"patient;{header}\n" + "".join(f"P{row};{cell}\n" for row, cell in enumerate(cells)), **options)


def workbook(*sheets, change=None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    if change:
        change(book)
    content = io.BytesIO()
    book.save(content)
    return NamedBytes("eyes.xlsx", content.getvalue())


def days(series):
    return [None if day is None or day != day else day.date().isoformat() for day in series]
