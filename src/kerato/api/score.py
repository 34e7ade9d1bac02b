"""Score each row of a table with a model."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, overload

from kerato.domain.device import parse_device
from kerato.domain.errors import KeratoError
from kerato.domain.files import refuse_overwrite, write_whole
from kerato.domain.plain import to_json_text
from kerato.domain.table import TableAccount, TableOptions
from kerato.models.file import Model, load_model
from kerato.models.rules import Use, source_refusal
from kerato.models.scoring import Score, score_table
from kerato.models.tables import marked, read_for_model
from kerato.readers.tables import Source, open_table
from kerato.reports.spreadsheet import check_table_path, write_table


@dataclass(frozen=True)
class Scores(Sequence[Score]):
    """One score for each row given, in the table's order."""

    scores: tuple[Score, ...]
    model: Model
    reading: TableAccount
    simulated: bool

    @overload
    def __getitem__(self, place: int) -> Score: ...
    @overload
    def __getitem__(self, place: slice) -> Sequence[Score]: ...
    def __getitem__(self, place: int | slice) -> Score | Sequence[Score]:
        return self.scores[place]

    def __len__(self) -> int:
        return len(self.scores)

    def to_json(self) -> tuple[Score, ...]:
        return self.scores

    def records(self) -> list[dict[str, Any]]:
        """One flat record a row, for a spreadsheet or `pandas.DataFrame`."""
        return [dict(self._cells(each)) for each in self.scores]

    def _cells(self, found: Score) -> Iterator[tuple[str, Any]]:
        yield from {"row": found.row, "patient": found.patient, "eye": found.eye, "call": found.call}.items()
        for level in self.model.levels:
            yield f"p_{level}", found.probabilities and found.probabilities[level]
            if not self.model.is_risk:
                bounds = found.intervals[level] if found.intervals else (None, None)
                yield from zip((f"p_{level}_low", f"p_{level}_high"), bounds, strict=True)
        if len(self.model.levels) > 2 and self.model.card.first_level_healthy:
            yield "p_any_keratoconus", found.any_keratoconus and found.any_keratoconus.value
        if self.model.card.grades_retics:
            yield "retics", found.retics
        yield "reason", found.reason and found.reason.text
        yield "warnings", " ".join(note.text for note in found.warnings)
        yield from {"model": found.model, "simulated": self.simulated}.items()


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
    refuse_overwrite(path, force=force)
    loaded, device = load_model(model), parse_device(device)
    if refusal := source_refusal(loaded, device, True, use=Use.RESEARCH):
        raise KeratoError(refusal.text)

    read = read_for_model(open_table(table, table_options), loaded)
    result = Scores(score_table(loaded, read, device), loaded, read.account, bool(marked(read).any()))
    if path and as_json:
        write_whole(path, to_json_text(result))
    elif path:
        write_table(path, result.records())
    return result
