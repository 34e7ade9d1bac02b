"""Score each row of a table with a model."""

from pathlib import Path

from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError
from kerato.domain.files import check_places, written_whole
from kerato.domain.plain import json_pieces
from kerato.domain.table import TableOptions
from kerato.models.file import Model, load_model
from kerato.models.rules import Use, source_refusal
from kerato.models.scores import Scores
from kerato.models.tables import read_for_model
from kerato.readers.tables import Source, open_table
from kerato.reports.spreadsheet import check_table_path, write_table


def score(
    table: Source,
    *,
    model: str | Path | Model,
    device: str,
    out: str | Path | None = None,
    force: bool = False,
    table_options: TableOptions | None = None,
) -> Scores:
    """`out` is a .csv, .xlsx or .json file. A device that the model's card does not list is refused."""
    path = None if out is None else Path(out)
    as_json = path is not None and path.suffix.casefold() == ".json"
    if path and not as_json:
        check_table_path(path)
    check_places(path, force=force)
    loaded, device = load_model(model), parse_device(device)
    if refusal := source_refusal(loaded, device, True, use=Use.RESEARCH):
        raise KeratoError(refusal.text)

    read = read_for_model(open_table(table, table_options), loaded)
    result = Scores(loaded, read, device)
    if path and as_json:
        with written_whole(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
            stream.writelines(json_pieces(iter(result)))
    elif path:
        write_table(path, result.records())
    return result
