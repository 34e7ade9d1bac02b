"""A table's scores."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from kerato.domain.errors import Note
from kerato.domain.mapped import Mapped
from kerato.domain.table import Table, TableAccount
from kerato.models.file import Model
from kerato.models.scoring import Findings, Score, Use
from kerato.models.tables import marked, model_eyes, text_column


@dataclass(init=False, repr=False, eq=False)  # which makes it a result to `to_plain`
class Scores(Mapped[Score]):
    """One score for each eye given, in the table's order, also where its row could not be read.

    Each is made when it is asked for, so a large table is written out in little memory.
    """

    model: Model
    reading: TableAccount
    simulated: bool

    def __init__(self, model: Model, table: Table, device: str) -> None:
        self.model, self.reading, self.simulated = model, table.account, bool(marked(table).any())
        self._findings = Findings(model, model_eyes(table, model, device), Use.RESEARCH)
        self._keys, self._unreadable = table.rows, table.reasons()
        self._places = dict(zip(table.frame.index.tolist(), range(len(table.frame)), strict=True))
        self._patients, self._eyes = (_by_key(table, name) for name in ("patient", "eye"))
        super().__init__(self._score, self._keys)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Scores) and self.scores == other.scores

    def __repr__(self) -> str:
        return f"Scores({len(self):,} by {self.model.name})"

    @property
    def scores(self) -> tuple[Score, ...]:
        return tuple(self)

    def to_json(self) -> tuple[Score, ...]:
        return self.scores

    def unexplained(self) -> Iterator[Score]:
        """Without their contributions, which take half of the time."""
        return (self._score(key, explained=False) for key in self._keys)

    def reasons(self) -> Counter[str]:
        """How many eyes got no score, for each reason."""
        return Counter([*self._unreadable.values(), *(reason.text for reason in self._findings.reasons if reason)])

    def warnings(self) -> list[Note]:
        """Each different one."""
        scored = (place for place, reason in enumerate(self._findings.reasons) if not reason)
        return list(dict.fromkeys(note for place in scored for note in self._findings.warnings(place)))

    def records(self) -> list[dict[str, Any]]:
        """One flat record an eye, for a spreadsheet or `pandas.DataFrame`."""
        model, records = self.model, []
        headers = [(level, f"p_{level}", f"p_{level}_low", f"p_{level}_high") for level in model.levels]
        bounded, summed = not model.is_risk, len(model.levels) > 2 and model.card.first_level_healthy
        for found in self.unexplained():
            cells: dict[str, Any] = {"row": found.row, "patient": found.patient, "eye": found.eye, "call": found.call}
            for level, chance, low, high in headers:
                cells[chance] = found.probabilities and found.probabilities[level]
                if bounded:
                    cells[low], cells[high] = found.intervals[level] if found.intervals else (None, None)
            if summed:
                cells["p_any_keratoconus"] = found.any_keratoconus and found.any_keratoconus.value
            if model.card.grades_retics:
                cells["retics"] = found.retics
            cells["reason"] = found.reason and found.reason.text
            cells["warnings"] = " ".join([note.text for note in found.warnings])
            records.append(cells | {"model": found.model, "simulated": self.simulated})
        return records

    def _score(self, key: int, explained: bool = True) -> Score:
        row, patient, eye = self.reading.row_of(key), self._patients.get(key), self._eyes.get(key)
        if key in self._unreadable:
            reason = Note("unreadable_row", self._unreadable[key])
            return Score(self.model.name, reason=reason, row=row, patient=patient, eye=eye)
        return self._findings.score(self._places[key], explained=explained, row=row, patient=patient, eye=eye)


def _by_key(table: Table, name: str) -> dict[int, str | None]:
    texts: dict[int, str | None] = {}
    for frame in (table.frame, table.left_out):
        if frame is not None and name in frame:
            texts.update(zip(frame.index.tolist(), text_column(frame, name).tolist(), strict=True))
    return texts
