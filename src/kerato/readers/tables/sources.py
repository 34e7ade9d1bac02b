"""From a path, an upload or a DataFrame to cells. The kind of file is told by its content."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TypeAlias

import pandas as pd

from kerato.domain.errors import KeratoError, located
from kerato.domain.files import as_text
from kerato.domain.table import TableOptions
from kerato.domain.text import decode, read_capped, too_large
from kerato.readers.tables.delimited import delimited_grid, delimited_headers
from kerato.readers.tables.grid import MOST_BYTES, Grid, count_known
from kerato.readers.tables.layout import is_pentacam_summary
from kerato.readers.tables.workbook import XLS_START, XLSX_START, frame_grid, workbook_grid

_HEAD_BYTES = 65_536


@dataclass(frozen=True)
class NamedBytes:
    name: str
    content: bytes


File = str | PathLike[str] | NamedBytes
Source: TypeAlias = File | pd.DataFrame | Sequence[File]


def open_grids(source: Source, options: TableOptions) -> list[Grid]:
    mark = {"point": ".", "comma": ",", None: None}[options.decimal_mark]
    if isinstance(source, pd.DataFrame):
        return [frame_grid(source, mark)]
    grids = []
    for given in [source] if isinstance(source, str | PathLike | NamedBytes) else source:
        for file in _files_within(given):
            name, content = _name(file), _content(file)
            if content.startswith((XLSX_START, XLS_START)):
                grids.append(workbook_grid(content, name, options.sheet, mark))
            else:
                grids.append(delimited_grid(decode(content, name).encode(), name, mark))
    if not grids:
        raise KeratoError("No table was given.")
    return grids


def is_table(file: File) -> bool:
    """A workbook, or text whose header names at least two known columns."""
    return _start(file).startswith((XLSX_START, XLS_START)) or count_known(_headers(file)) >= 2


def is_summary_file(file: File) -> bool:
    return is_pentacam_summary(_headers(file))


def _headers(file: File) -> tuple[str, ...]:
    # Only the start is read, which may end within a letter; one byte a letter always decodes.
    start = _start(file).replace(b"\0", b"").decode("ascii", errors="ignore")
    try:
        return delimited_headers(start, _name(file))
    except KeratoError:
        return ()


def _files_within(file: File) -> Sequence[File]:
    if isinstance(file, NamedBytes) or not Path(file).is_dir():
        return [file]
    texts = (path for path in sorted(Path(file).iterdir()) if path.suffix.casefold() == ".csv" and path.is_file())
    if found := list(filter(is_summary_file, texts)):
        return found
    raise KeratoError(located("this folder holds no Pentacam summary files", file=file, remedy="Name a table's file."))


def _name(file: File) -> str:
    return file.name if isinstance(file, NamedBytes) else as_text(Path(file))


def _start(file: File) -> bytes:
    """Empty for a file that cannot be opened, which reading it then explains."""
    if isinstance(file, NamedBytes):
        return file.content[:_HEAD_BYTES]
    with suppress(OSError), Path(file).open("rb") as stream:
        return stream.read(_HEAD_BYTES)
    return b""


def _content(file: File) -> bytes:
    if not isinstance(file, NamedBytes):
        return read_capped(Path(file), MOST_BYTES, "a table")
    if len(file.content) > MOST_BYTES:
        raise too_large(file.name, MOST_BYTES, "a table")
    return file.content
