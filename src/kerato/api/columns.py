"""`kerato columns`."""

from pathlib import Path

from kerato.domain.files import check_places, write_whole
from kerato.domain.table import TableAccount, TableOptions
from kerato.readers.tables import Source, open_table
from kerato.readers.tables.mapping import mapping_text


def columns(
    table: Source,
    *,
    save_mapping: str | Path | None = None,
    force: bool = False,
    table_options: TableOptions | None = None,
) -> TableAccount:
    """How a table is understood. A column that can be read in two ways is reported, not refused."""
    mapping_file = None if save_mapping is None else Path(save_mapping)
    check_places(mapping_file, force=force)
    sheet = open_table(table, table_options)
    account = sheet.read(unambiguous=()).account
    if mapping_file:
        write_whole(mapping_file, mapping_text(sheet.mapping()))
    return account
