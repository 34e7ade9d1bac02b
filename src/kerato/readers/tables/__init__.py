"""Tables as clinics and devices save them: CSV, TSV, xlsx, xls and Pentacam summary files."""

from collections.abc import Iterable
from pathlib import Path

from kerato.domain.errors import KeratoError
from kerato.domain.phrases import some
from kerato.domain.table import Table, TableOptions
from kerato.readers.tables.layout import is_pentacam_summary, positions_of
from kerato.readers.tables.mapping import read_mapping
from kerato.readers.tables.sheet import OpenTable, Sheet
from kerato.readers.tables.sources import NamedBytes, Source, is_summary_file, is_table, open_grids
from kerato.readers.tables.summary import Summary

__all__ = ["NamedBytes", "OpenTable", "Source", "is_summary_file", "is_table", "open_table", "read_table"]


def open_table(source: Source, options: TableOptions | None = None, *, secondary: bool = False) -> OpenTable:
    """Understand a table's headers. Several files, or a folder, must be Pentacam summary files, and are joined.

    A `secondary` table shares its options with another, so it need not have every column that they name.
    """
    options = options or TableOptions()
    grids = open_grids(source, options)
    name = ", ".join(grid.source for grid in grids)
    for theirs in () if secondary else options.columns:
        if not any(positions_of(grid.headers, theirs) for grid in grids):
            headers = some([header for header in grids[0].headers if header], 30)
            problem = f"A meaning is given for '{theirs}' (--column), but {name} has no such header"
            raise KeratoError(f"{problem}. Its headers are {headers}.")
    saved = read_mapping(Path(options.mapping_file)) if options.mapping_file else {}
    sheets = [Sheet(grid, options, saved) for grid in grids]
    return Summary(sheets, name) if len(sheets) > 1 or is_pentacam_summary(grids[0].headers) else sheets[0]


def read_table(
    source: Source,
    options: TableOptions | None = None,
    use: Iterable[str] | None = None,
    optional: Iterable[str] = (),
    text: Iterable[str] = (),
) -> Table:
    """Open a table and read it; see `OpenTable.read`."""
    return open_table(source, options).read(use, optional, text)
