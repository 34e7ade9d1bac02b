"""A study's cohort."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import Note
from kerato.domain.table import TableAccount
from kerato.models.inputs import Input, column_names, term_columns
from kerato.models.tables import text_column
from kerato.stats.groups import GroupTable, compare_groups
from kerato.stats.resample import codes, one_row_per_patient
from kerato.studies.cohort.account import Account, LeftOut


@dataclass(frozen=True)
class Cohort:
    source: str
    device: str
    simulated: bool  # true if any eye is
    outcome: str
    levels: tuple[str, ...]
    inputs: tuple[Input, ...]
    X: np.ndarray  # temporal is positive
    y: np.ndarray  # places in `levels`
    patients: np.ndarray  # 0, 1, 2, ...
    frame: pd.DataFrame  # the rows used, as read
    account: Account
    reading: TableAccount
    notes: tuple[Note, ...]

    @property
    def columns(self) -> tuple[str, ...]:
        return column_names(self.inputs)

    @property
    def column_labels(self) -> tuple[str, ...]:
        return tuple(
            label
            for term in self.inputs
            for label in [f"{term.label}: {level}" for level in term.levels[1:]] or [term.label]
        )

    @property
    def term_columns(self) -> tuple[list[int], ...]:
        return term_columns(self.inputs)

    @property
    def rows(self) -> np.ndarray:
        return self.frame.index.to_numpy()

    @property
    def whereabouts(self) -> dict[str, list[Any]]:
        """The columns that let a reader find each eye in the table."""
        side = {"eye": self.frame["eye"].tolist()} if self.reading.two_eyes_a_row else {}
        return {"row": self.reading.row_of(self.rows).tolist(), **side}

    @property
    def counts(self) -> dict[str, int]:
        return dict(zip(self.levels, np.bincount(self.y, minlength=len(self.levels)).tolist(), strict=True))

    @property
    def patient_count(self) -> int:
        return self.account.patients

    @property
    def clustered(self) -> bool:
        return self.patient_count < len(self.y)

    @property
    def sex(self) -> np.ndarray | None:
        return text_column(self.frame, "sex") if "sex" in self.frame else None

    @property
    def age_years(self) -> np.ndarray | None:
        return self.numbers("age_years")

    def numbers(self, name: str) -> np.ndarray | None:
        """A measure as read, whether or not it is a predictor."""
        return self.frame[name].to_numpy(float) if name in self.frame and name != self.outcome else None

    def variables(self) -> dict[str, np.ndarray]:
        """Each predictor under its label and unit: numbers, or categories as text."""
        variables = {}
        for term, places in zip(self.inputs, self.term_columns, strict=True):
            values = self.X[:, places[0]]
            if term.levels:
                place = np.nan_to_num(self.X[:, places] @ np.arange(1, len(term.levels)), nan=-1).astype(int)
                values = np.array([*term.levels, None], dtype=object)[place]
            elif term.name not in MEASURES and np.isin(values[~np.isnan(values)], (0, 1)).all():
                values = np.array(["0", "1", None], dtype=object)[np.nan_to_num(values, nan=-1).astype(int)]
            variables[f"{term.heading} ({term.name})" if term.heading in variables else term.heading] = values
        return variables

    def by_group(self, seed: int = 0) -> GroupTable:
        return compare_groups(self.variables(), self.y, self.levels, patients=self.patients, seed=seed)

    def with_inputs(self, names: Sequence[str]) -> "Cohort":
        """The same eyes with some of the predictors, which keep the cohort's order."""
        kept = [index for index, term in enumerate(self.inputs) if term.name in names]
        places = [place for index in kept for place in self.term_columns[index]]
        return replace(self, inputs=tuple(self.inputs[index] for index in kept), X=self.X[:, places])

    def one_eye_per_patient(self, seed: int = 0) -> "Cohort":
        kept = one_row_per_patient(self.patients, seed)
        others, paired = np.delete(self.rows, kept).tolist(), self.reading.two_eyes_a_row
        left_out = [LeftOut.of(key, paired, "same_patient", "Another eye of this patient was drawn.") for key in others]
        account = replace(self.account, used=len(kept), left_out=(*self.account.left_out, *left_out))
        X, y, patients, frame = self.X[kept], self.y[kept], codes(self.patients[kept]), self.frame.iloc[kept]
        inputs = with_ranges(self.inputs, X)
        notes = tuple(note for note in self.notes if note.code not in ("repeated_eyes", "copied_eyes"))
        return replace(self, inputs=inputs, X=X, y=y, patients=patients, frame=frame, account=account, notes=notes)

    def to_json(self) -> dict[str, Any]:
        """What describes the cohort, without its rows."""
        kept = ("source", "device", "simulated", "outcome", "levels", "counts", "columns", "account", "notes")
        return {name: getattr(self, name) for name in kept}


def with_ranges(inputs: Sequence[Input], X: np.ndarray) -> tuple[Input, ...]:
    ranged = []
    for term, places in zip(inputs, term_columns(inputs), strict=True):
        if not term.levels:
            low, typical, high = np.nanpercentile(X[:, places[0]], [0, 50, 100]).tolist()
            term = term.model_copy(update={"low": low, "typical": typical, "high": high})
        ranged.append(term)
    return tuple(ranged)
