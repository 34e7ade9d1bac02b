"""CSV and its relatives."""

import csv
import io
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

import pandas as pd

from kerato.domain.errors import KeratoError, located
from kerato.domain.formulas import unguard
from kerato.domain.table import RowProblem
from kerato.readers.tables.grid import (
    FOOTER_ROWS,
    MOST_ROWS,
    SAMPLE_ROWS,
    Grid,
    Head,
    check_size,
    find_head,
    footer_length,
    no_header,
    skipped_rows,
)
from kerato.readers.tables.numbers import shown_decimal_mark

_SEPARATORS = ";\t|,"  # the comma is last because it also stands in names and numbers
_CHUNK_CELLS = 500_000  # keeps the parser in cache, and a dirty cell from slowing its whole column
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping an id's zeros


def delimited_grid(text: str, source: str, decimal_mark: str | None) -> Grid:
    text = _with_plain_line_ends(text)
    lines = text.split("\n", MOST_ROWS + SAMPLE_ROWS)  # more than this is refused below
    separator, head = _dialect(lines, source)
    width = len(head.headers)
    check_size(source, len(lines) + lines[-1].count("\n") - head.end - 1, width)
    records = _plain_records(text, lines, separator) or _quoted_records(lines, separator, width, source)
    header = list(islice(records, head.end))[head.index][0]

    blank = separator + ' \t"\xa0'
    rows, body, widths, repeats = [], [], [], []
    for row, (record, cells) in enumerate(records, head.end + 1):
        if record.lstrip("\ufeff") == header:
            repeats.append(row)
        elif record.strip(blank):
            rows.append(row)
            widths.append(cells)
            body.append(record if cells >= width else record + separator * (width - cells))
    end = len(rows) - footer_length([_cells(record, separator) for record in body[-FOOTER_ROWS:]], head)
    footer, rows, body, widths = rows[end:], rows[:end], body[:end], widths[:end]
    ends_whole = bool(footer) or not lines[-1].strip()
    faults = tuple(_misfits(rows, body, widths, head, separator, ends_whole=ends_whole))
    mark = decimal_mark or shown_decimal_mark(head.sample)
    content = b"\n".join(map(str.encode, [separator.join(map(str, range(width))), *body, ""]))
    guarded = "'" in text or "=" in text

    def load(positions: Sequence[int], as_text: Collection[int]) -> pd.DataFrame:
        chunks = pd.read_csv(
            io.BytesIO(content),
            sep=separator,
            decimal=mark or ".",
            usecols=list(positions) or [0],
            dtype={str(position): object for position in as_text},
            index_col=False,
            skipinitialspace=True,
            skip_blank_lines=False,
            keep_default_na=False,
            na_values=["", "NA"],
            low_memory=False,
            chunksize=_CHUNK_CELLS // width + 1,
        )
        frame = pd.concat(chunks).set_axis(rows).rename(columns=int)
        if guarded:
            for position in frame.select_dtypes(exclude=["number", "bool"]):
                frame[position] = frame[position].map({cell: _as_typed(cell) for cell in frame[position].unique()})
        return frame

    headers = tuple(map(unguard, head.headers))
    return Grid(source, headers, head.sample, load, faults, (*head.notes, *skipped_rows(repeats, footer)), mark)


def delimited_headers(text: str, source: str) -> tuple[str, ...]:
    return _dialect(_with_plain_line_ends(text).split("\n"), source)[1].headers


def _with_plain_line_ends(text: str) -> str:
    for line_end in ("\r\n", "\r\n", "\r"):  # twice, for programs that write \r\r\n
        if "\r" in text:
            text = text.replace(line_end, "\n")
    return text.removesuffix("\x1a")


def _cells(record: str, separator: str) -> list[str]:
    if '"' not in record:
        return record.split(separator)
    return next(csv.reader([record.replace("\n", " ")], delimiter=separator, skipinitialspace=True))


def _as_typed(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else unguard(cell)


def _dialect(lines: Sequence[str], source: str) -> tuple[str, Head]:
    """The separator under which the header names the most known columns and the most rows are as wide as it."""
    readings = []
    for separator in _SEPARATORS:
        check_size(source, 1, max(line.count(separator) for line in lines[:SAMPLE_ROWS]) // 2)  # quoted commas count
        reader = csv.reader((line + "\n" for line in lines), delimiter=separator, skipinitialspace=True)
        try:
            rows = list(islice(reader, SAMPLE_ROWS))
        except csv.Error:
            continue
        if head := find_head(rows):
            width = len(head.headers)
            fitting = sum(len(row) == width for row in rows)
            readings.append(((width > 1, head.recognised, fitting), separator, head))
    if not readings:
        raise no_header(source)
    _, separator, head = max(readings, key=lambda reading: reading[0])
    if len(head.headers) == 1 and any(mark in head.headers[0] for mark in _SEPARATORS) and '"' not in lines[head.index]:
        raise no_header(source)
    return separator, head


def _plain_records(text: str, lines: Sequence[str], separator: str) -> Iterator[tuple[str, int]] | None:
    """Each line and its number of cells, unless a quoted cell holds a separator or a line break."""
    content = bytes(set(range(256)) - set(f'{separator}"\n'.encode()))
    skeleton = text.encode().translate(None, delete=content)
    if b'"' in skeleton and b'"' in (skeleton := skeleton.replace(b'""', b"")):
        return None
    return zip(lines, (len(separators) + 1 for separators in skeleton.split(b"\n")), strict=True)


def _quoted_records(lines: Sequence[str], separator: str, width: int, source: str) -> Iterator[tuple[str, int]]:
    """Each record's text and its number of cells. A quoted cell may hold separators and line breaks."""
    # A record that takes in the extra line has a quote that never closes.
    reader = csv.reader([*lines, ""], delimiter=separator, skipinitialspace=True)
    start, row = 0, 1
    try:
        for cells in reader:
            spanned = lines[start : reader.line_num]
            if len(spanned) != 1 and start < len(lines):
                whole_rows = sum(line.count(separator) >= width - 1 for line in spanned)
                if width > 2 and whole_rows > 1:
                    raise csv.Error
            if start < len(lines) < reader.line_num:
                raise csv.Error
            yield "\n".join(spanned), max(len(cells), 1)
            start, row = reader.line_num, row + 1
    except csv.Error:
        problem = 'a cell opens with a quotation mark (") and runs on over the rows below, or is far too long'
        raise KeratoError(located(problem, file=source, row=row, remedy="Close the mark or delete it.")) from None


def _misfits(
    rows: Sequence[int], body: Sequence[str], widths: Sequence[int], head: Head, separator: str, *, ends_whole: bool
) -> Iterator[RowProblem]:
    """Rows whose cells may have slid into the wrong columns."""
    width = len(head.headers)
    counts = Counter(widths)
    if set(counts) <= {width}:
        return
    usual = counts.most_common(1)[0][0]
    no_points = shown_decimal_mark(head.sample) is None
    remedy = "a decimal comma in a comma-separated file must be in quotes" if separator == "," else "check it"
    for row, record, cells in zip(rows, body, widths, strict=True):
        if cells > width:
            beyond = _cells(record, separator)[width:]
            # An empty last cell can hide a split number, unless all rows end that way and use decimal points.
            split_number = separator == "," and (cells > usual or no_points) and re.search(r"(^|,)-?\d+,\d+,", record)
            if any(map(str.strip, beyond)) or split_number:
                yield RowProblem(row, "", "", f"it has {cells} cells under {width} headers; {remedy}")
    if not ends_whole and widths[-1] < width and counts[widths[-1]] == 1 < len(rows) and usual >= width:
        yield RowProblem(
            rows[-1], "", "", f"the file ends after {widths[-1]} of this row's {width} cells; it may be cut"
        )
