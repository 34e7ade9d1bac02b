"""CSV and its relatives."""

import csv
import io
import os
import re
from codecs import BOM_UTF8
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import compress, islice, repeat

import numpy as np
import pandas as pd

from kerato.domain.errors import KeratoError, located
from kerato.domain.formulas import unguard
from kerato.domain.table import RowProblem
from kerato.readers.tables.grid import (
    FOOTER_ROWS,
    SAMPLE_ROWS,
    Grid,
    Head,
    check_size,
    find_head,
    footer_length,
    no_header,
    skipped_rows,
)
from kerato.readers.tables.layout import is_pentacam_summary
from kerato.readers.tables.numbers import shown_decimal_mark

_SEPARATORS = ";\t|,"  # the comma is last because it also stands in names and numbers
_HEAD_BYTES, _HEAD_LINES = 65_536, 10 * SAMPLE_ROWS  # a cell may have several lines
_THREADS = min(os.cpu_count() or 1, 4)
_CHUNK_CELLS = 1_000_000  # keeps the parser in cache, and a dirty cell from slowing its whole column
_KEPT_AS_TEXT = re.compile(r'="([^"]*)"')  # how exports stop Excel from dropping an id's zeros

Records = tuple[Sequence[bytes], np.ndarray]


def delimited_grid(content: bytes, source: str, decimal_mark: str | None) -> Grid:
    """`content` is UTF-8, which the parser takes. Each copy of a large file costs time."""
    content = content.removesuffix(b"\x1a")
    if b"\r\r\n" in content[:_HEAD_BYTES]:  # as Python's own csv module can write on Windows
        content = content.replace(b"\r\r\n", b"\n")
    separator, head = _dialect(content, source)
    width, between = len(head.headers), separator.encode()
    skeleton = content.translate(None, delete=bytes(set(range(256)) - set(between + b'"\r\n')))
    check_size(source, max(skeleton.count(b"\n"), skeleton.count(b"\r")) - head.end, width)
    lines = content.splitlines()
    records, widths = _plain_records(lines, skeleton) or _quoted_records(lines, separator, width, source)
    numbers = np.arange(len(records)) + 1
    header, blank = records[head.index], between + ' \t"\xa0'.encode()
    again = np.fromiter(map((header, BOM_UTF8 + header).__contains__, records), bool) & (numbers > head.end)
    kept = np.fromiter(map(bytes.lstrip, records, repeat(blank)), bool) & (numbers > head.end) & ~again
    rows, repeats, widths, body = numbers[kept], numbers[again].tolist(), widths[kept], list(compress(records, kept))
    for short in np.flatnonzero(widths < width).tolist():
        body[short] += between * (width - widths[short])
    end = len(rows) - footer_length([_cells(record, separator) for record in body[-FOOTER_ROWS:]], head)
    footer, rows, body, widths = rows[end:].tolist(), rows[:end], body[:end], widths[:end]
    ends_whole = bool(footer) or content.endswith((b"\n", b"\r")) or not lines[-1].strip()
    fits = (widths == width).all()
    faults = () if fits else tuple(_misfits(rows.tolist(), body, widths.tolist(), head, separator, ends_whole))
    mark = decimal_mark or shown_decimal_mark(head.sample)
    guarded = b"'" in content or b"=" in content
    chunk_rows = _CHUNK_CELLS // width + 1

    def load(positions: Sequence[int], as_text: Collection[int]) -> pd.DataFrame:
        def chunk(start: int) -> pd.DataFrame:
            return _parsed(body[start : start + chunk_rows], separator, width, mark or ".", positions, as_text)

        with ThreadPoolExecutor(_THREADS) as pool:  # the parser lets go of Python's lock
            frame = pd.concat(pool.map(chunk, range(0, len(body) or 1, chunk_rows))).set_axis(rows)
        if guarded:
            for position in frame.select_dtypes(exclude=["number", "bool"]):
                frame[position] = frame[position].map({cell: _as_typed(cell) for cell in frame[position].unique()})
        return frame

    headers = tuple(map(unguard, head.headers))
    return Grid(source, headers, head.sample, load, faults, (*head.notes, *skipped_rows(repeats, footer)), mark)


def _parsed(
    records: Sequence[bytes], separator: str, width: int, mark: str, positions: Sequence[int], as_text: Collection[int]
) -> pd.DataFrame:
    text = b"\n".join([separator.join(map(str, range(width))).encode(), *records, b""])
    spaced = b" " in text and (f"{separator} ".encode() in text or b"\n " in text)
    frame = pd.read_csv(
        io.BytesIO(text),
        sep=separator,
        decimal=mark,
        usecols=list(positions) or [0],
        dtype={str(position): object for position in as_text},
        index_col=False,
        skipinitialspace=spaced,  # which slows the parser by a quarter
        skip_blank_lines=False,
        keep_default_na=False,
        na_values=["", "NA"],
        low_memory=False,
    )
    return frame.set_axis(list(map(int, frame.columns)), axis="columns")


def delimited_headers(text: str, source: str) -> tuple[str, ...]:
    return _dialect(text.encode(), source)[1].headers


def _cells(record: bytes, separator: str) -> list[str]:
    if b'"' not in record:
        return record.decode().split(separator)
    return next(csv.reader([record.decode().replace("\n", " ")], delimiter=separator, skipinitialspace=True))


def _as_typed(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return kept[1] if (kept := _KEPT_AS_TEXT.fullmatch(cell)) else unguard(cell)


def _dialect(content: bytes, source: str) -> tuple[str, Head]:
    """The separator under which the header names the most known columns and the most rows are as wide as it."""
    lines = list(islice(io.TextIOWrapper(io.BytesIO(content), "utf-8"), _HEAD_LINES)) or [""]
    readings = []
    for separator in _SEPARATORS:
        check_size(source, 1, max(line.count(separator) for line in lines[:SAMPLE_ROWS]) // 2)  # quoted commas count
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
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


def _plain_records(lines: Sequence[bytes], skeleton: bytes) -> Records | None:
    """Each line and its number of cells, unless a quoted cell holds a separator or a line break.

    `skeleton` is the file's separators, quotes and line ends.
    """
    if b'"' in skeleton and b'"' in (skeleton := skeleton.replace(b'""', b"")):
        return None
    widths = np.fromiter(map(len, skeleton.splitlines()), int) + 1
    return (lines, widths) if len(widths) == len(lines) else None


def _quoted_records(lines: Sequence[bytes], separator: str, width: int, source: str) -> Records:
    """Each record's text and its number of cells. A quoted cell may hold separators and line breaks."""
    # A record that takes in the extra line has a quote that never closes.
    reader = csv.reader(map(bytes.decode, [*lines, b""]), delimiter=separator, skipinitialspace=True)
    start, records, widths = 0, [], []
    try:
        for cells in reader:
            spanned = lines[start : reader.line_num]
            if len(spanned) != 1 and start < len(lines):
                whole_rows = sum(line.count(separator.encode()) >= width - 1 for line in spanned)
                if width > 2 and whole_rows > 1:
                    raise csv.Error
            if start < len(lines) < reader.line_num:
                raise csv.Error
            records.append(b"\n".join(spanned))
            widths.append(max(len(cells), 1))
            start = reader.line_num
    except csv.Error:
        problem = 'a cell opens with a quotation mark (") and runs on over the rows below, or is far too long'
        remedy = "Close the mark or delete it."
        raise KeratoError(located(problem, file=source, row=len(records) + 1, remedy=remedy)) from None
    return records, np.array(widths)


def _misfits(
    rows: Sequence[int], body: Sequence[bytes], widths: Sequence[int], head: Head, separator: str, ends_whole: bool
) -> Iterator[RowProblem]:
    """Rows whose cells may have slid into the wrong columns."""
    width = len(head.headers)
    counts = Counter(widths)
    usual = counts.most_common(1)[0][0]
    from_device = width in counts and is_pentacam_summary(head.headers)
    no_points = shown_decimal_mark(head.sample) is None
    remedy = (
        "a decimal comma in a comma-separated file must be in quotes"
        if separator == ","
        else f"look for a '{separator}' within a cell"
    )
    for row, record, cells in zip(rows, body, widths, strict=True):
        if cells > width:
            beyond = _cells(record, separator)[width:]
            # An empty last cell can hide a split number, unless all rows end that way and use decimal points.
            split_number = separator == "," and (cells > usual or no_points) and re.search(rb"(^|,)-?\d+,\d+,", record)
            # A device ends every line alike, so one more cell is a separator typed into a comment.
            if any(map(str.strip, beyond)) or split_number or from_device:
                yield RowProblem(row, "", "", f"it has {cells} cells under {width} headers; {remedy}")
    if not ends_whole and widths[-1] < width and counts[widths[-1]] == 1 < len(rows) and usual >= width:
        yield RowProblem(
            rows[-1], "", "", f"the file ends after {widths[-1]} of this row's {width} cells; it may be cut"
        )
