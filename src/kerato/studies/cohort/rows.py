"""Which rows of a table a study or a validation may use."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from kerato.domain.device import device_label
from kerato.domain.errors import KeratoError, Note
from kerato.domain.table import Column, Table, find_column, resolve_column
from kerato.models.eyes import Eyes
from kerato.models.inputs import Input
from kerato.models.rules import clinical_refusal
from kerato.models.tables import text_column
from kerato.studies.cohort.account import Account, LeftOut
from kerato.studies.cohort.copies import joined, originals
from kerato.studies.cohort.outcome import Outcome
from kerato.studies.cohort.result import Cohort


def patient_column(columns: Sequence[Column], patient: str | None, source: str) -> str | None:
    if patient is not None:
        return None if patient.strip().casefold() == "none" else resolve_column(columns, patient, source)
    if find_column(columns, "patient") is None:
        raise KeratoError(
            f"{source} has no patient column. Two eyes of one patient must stay together when a model is tested. "
            "Name the patient column (--patient COL), or give 'none' in its place if every row is a different person "
            "(--patient none)."
        )
    return "patient"


def ids(frame: pd.DataFrame, column: str) -> pd.Series:
    """Ids that differ only in letter case are one patient's."""
    return frame[column].astype("string").str.casefold()


def _on_several_rows(patients: pd.Series, numbers: np.ndarray) -> bool:
    return bool(patients.groupby(numbers).first().dropna().duplicated().any())


@dataclass
class Rows:
    """The usable rows of a table, whittled down. A row keeps the first reason that it is given."""

    table: Table
    eyes: Eyes
    device: str
    outcome: str
    patient: str | None
    faults: dict[int, Note] = field(default_factory=dict)

    @property
    def kept(self) -> np.ndarray:
        return np.delete(np.arange(len(self.eyes)), list(self.faults))

    @property
    def labels(self) -> np.ndarray:
        return text_column(self.table.frame, self.outcome)

    def leave_out(self, faults: Iterable[tuple[int, Note | None]]) -> None:
        for place, note in faults:
            if note:
                self.faults.setdefault(place, note)
        if len(self.faults) == len(self.eyes):
            left_out = self._account(0).left_out
            first = f" The first: {left_out[0].reason}" if left_out else ""
            raise KeratoError(f"{self.table.source} has no row that can be used. {self._account(0).sentence}{first}")

    def leave_out_ineligible(self, for_risk: bool) -> None:
        if for_risk and "date" not in self.table.frame and any(facts.cxl_date for facts in self.eyes.clinical):
            # Eyes are cross-linked because they progressed, so guessing would lose the very events under study.
            raise KeratoError(
                f"{self.table.source} dates cross-linking but not the exams, so it is not known which came first. "
                "Add a date column or, if every eye was untreated when measured, leave out the cross-linking "
                "columns (--column HEADER=ignore)."
            )
        self.leave_out(
            (place, Note("other_device", f"It was measured on {device_label(device)}, and devices are never pooled."))
            for place, device in enumerate(self.eyes.device)
            if device != self.device
        )
        if self.patient:
            nameless = np.flatnonzero(self.table.frame[self.patient].isna()).tolist()
            self.leave_out((place, Note("no_patient", "It has no patient id.")) for place in nameless)
        self.leave_out(enumerate(clinical_refusal(facts, for_risk) for facts in self.eyes.clinical))

    def cohort(self, outcome: Outcome, inputs: tuple[Input, ...], X: np.ndarray, notes: Sequence[Note]) -> Cohort:
        """`X` holds the kept rows."""
        kept = self.kept
        frame = self.table.frame.iloc[kept]
        patients, repeats = self._patients(frame, X)
        return Cohort(
            source=Path(self.table.source).name,
            device=self.device,
            simulated=bool(self.eyes.simulated[kept].any()),
            outcome=self.outcome,
            levels=outcome.levels,
            inputs=inputs,
            X=X,
            y=outcome.y[kept],
            patients=patients,
            frame=frame,
            account=self._account(int(patients.max()) + 1),
            reading=self.table.account,
            notes=(*outcome.notes, *repeats, *notes),
        )

    def _account(self, patients: int) -> Account:
        numbers = self.table.frame.index.tolist()
        faults = [(key, "unreadable_row", text) for key, text in self.table.reasons().items()]
        faults += [(numbers[place], note.code, note.text) for place, note in self.faults.items()]
        paired = self.table.two_eyes_a_row
        left_out = tuple(LeftOut.of(key, paired, code, text) for key, code, text in sorted(faults))
        used = len(numbers) - len(self.faults)
        return Account(len(self.table.rows), used, patients, left_out, "eye" if paired else "row")

    def _patients(self, frame: pd.DataFrame, X: np.ndarray) -> tuple[np.ndarray, list[Note]]:
        """A code for each row that is the same for rows that are not independent."""
        numbers = self.table.row_of(frame.index.to_numpy())
        patients = pd.factorize(ids(frame, self.patient) if self.patient else numbers)[0]
        if not self.patient and "patient" in frame and _on_several_rows(frame["patient"], numbers):
            text = (
                "Patient ids repeat, but each row was taken as a different person (--patient none). The results "
                "flatter the model, so they do not count as validation."
            )
            return patients, [Note("patients_ignored", text)]
        notes = []
        if (
            self.patient
            and "eye" in frame
            and (count := frame[["eye"]].assign(who=patients).dropna().duplicated().sum())
        ):
            text = f"{count} rows repeat an eye. They are used, and stay with their patient."
            notes.append(Note("repeated_eyes", text))
        original = originals(pd.DataFrame(X))
        if len(copied := np.flatnonzero(patients[original] != patients)):
            text = (
                f"{len(copied):,} of the rows repeat every measurement of another patient's row, as row "
                f"{numbers[copied[0]]} does of row {numbers[original[copied[0]]]}. They are used, and such "
                "patients count as one. Remove any row that was entered twice."
            )
            return joined(patients, original), [*notes, Note("copied_eyes", text)]
        return patients, notes
