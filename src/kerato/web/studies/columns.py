"""How an uploaded table's columns are understood, shown before the study starts so that a person can correct it."""

from collections.abc import Mapping
from typing import Any

from django.http import QueryDict

from kerato.domain.errors import KeratoError
from kerato.domain.hints import without_hints
from kerato.readers.tables import NamedBytes, open_table
from kerato.readers.tables.layout import IGNORE
from kerato.readers.tables.sources import open_grids
from kerato.web.answers import MEANINGS, table_options

_LISTED = 300  # each is a list of every meaning, so more would make the page heavy
_CHOICES = sorted(MEANINGS.items(), key=lambda pair: (pair[0] != IGNORE, pair[1].casefold()))


def corrections(posted: QueryDict) -> dict[str, str]:
    """Their header to our name, for the columns whose meaning was changed."""
    pairs = zip(posted.getlist("header"), posted.getlist("meaning"), strict=False)
    return {header: meaning for header, meaning in pairs if meaning}


def columns_context(table: NamedBytes, answers: Mapping[str, Any]) -> dict[str, Any]:
    """For studies/columns.html. The headers are listed even if the reader cannot settle what they mean."""
    options, chosen = table_options({**answers, "columns": {}}), answers.get("columns", {})
    headers: list[str] = []
    read = {}
    try:
        headers = [header for header in open_grids(table, options)[0].headers if header]
        sheet = open_table(table, options)
        read = {header: column.meaning for column in sheet.columns if column.known for header in column.headers}
        remarks = [note.text for note in sheet.read((), optional=sheet.measures).notes]
    except KeratoError as error:
        remarks = [str(error)]
    rows = [(header, read.get(header, "Not recognised"), chosen.get(header)) for header in headers[:_LISTED]]
    return {"columns": rows, "meanings": _CHOICES, "column_remarks": list(map(without_hints, remarks))}
