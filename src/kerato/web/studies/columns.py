"""How an uploaded table's columns are understood, shown before the study starts so that a person can correct it."""

import re
from collections.abc import Mapping
from typing import Any

from django.http import QueryDict

from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.errors import KeratoError
from kerato.readers.tables import NamedBytes, open_table
from kerato.readers.tables.sources import open_grids
from kerato.web.answers import in_form_words, table_options
from kerato.web.clinic.fields import labelled

_LISTED = 300  # each column is two fields of a form, and Django takes 1,000
_MEANINGS = {name: field.label for name, field in FIELDS.items()} | {
    name: labelled(measure.label, measure.unit) for name, measure in MEASURES.items()
}
_CHOICES = [("ignore", "Leave it out"), *sorted(_MEANINGS.items(), key=lambda pair: pair[1].casefold())]
_COLUMN_OPTION = re.compile(r'--column\b(?: (?:"[^"]*|[A-Z]+)=(\w+)"?)?')
_PLACEHOLDER = re.compile(r" (?:COL|LABEL|A,B,\.\.\.)(?=[ ,.])")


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
        read = {column.header: column.meaning for column in sheet.columns if column.known}
        remarks = [note.text for note in sheet.read((), optional=sheet.measures).notes]
    except KeratoError as error:
        remarks = [str(error)]
    rows = [(header, read.get(header, "Not recognised"), chosen.get(header)) for header in headers[:_LISTED]]
    return {"columns": rows, "meanings": _CHOICES, "column_remarks": list(map(in_page_words, remarks))}


def in_page_words(message: str) -> str:
    """As `in_form_words`, where a column's meaning is chosen from a list."""

    def listed(option: re.Match[str]) -> str:
        meaning = dict(_CHOICES).get(option[1])
        return f"the meaning “{meaning}” under “Columns”" if meaning else "“Columns”"

    return in_form_words(_PLACEHOLDER.sub("", _COLUMN_OPTION.sub(listed, message)))
