"""Mapping files: what the columns of one kind of table hold, saved for the next time."""

import json
from collections.abc import Mapping
from pathlib import Path

from kerato.domain.errors import KeratoError, located
from kerato.domain.text import decode, read_capped

_FORMAT, _VERSION = "kerato-column-mapping", 1
_MOST_BYTES = 1_000_000
_REMEDY = "Write one with `kerato columns TABLE --save-mapping FILE`."


def mapping_text(columns: Mapping[str, str]) -> str:
    saved = {"format": _FORMAT, "format_version": _VERSION, "columns": dict(columns)}
    return json.dumps(saved, indent=2, ensure_ascii=False) + "\n"


def read_mapping(path: Path) -> dict[str, str]:
    def refusal(problem: str, remedy: str = _REMEDY) -> KeratoError:
        return KeratoError(located(problem, file=path, remedy=remedy))

    text = decode(read_capped(path, _MOST_BYTES, "a mapping file", _REMEDY), path)
    try:
        saved = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise refusal(f"this is not a mapping file, for it is not valid JSON ({error})") from error
    if not isinstance(saved, dict) or saved.get("format") != _FORMAT:
        raise refusal("this is not a mapping file")
    if saved.get("format_version") != _VERSION:
        raise refusal(f"its format version is {saved.get('format_version')}, not {_VERSION}", "Update Kerato.")
    columns = saved.get("columns")
    if not isinstance(columns, dict) or not all(isinstance(name, str) and name.strip() for name in columns.values()):
        raise refusal("'columns' must pair each header with a name")
    return columns
