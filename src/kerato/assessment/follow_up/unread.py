"""Rows of a table that could not be read are told with the eye that they belong to."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from kerato.assessment.follow_up.result import EyeFollowUp, LeftOut, PatientFollowUp
from kerato.domain.errors import Note
from kerato.readers.tables.visits import UnreadRow

_CODE = "unread_row"


def with_unread(patients: Sequence[PatientFollowUp], rows: Sequence[UnreadRow]) -> list[PatientFollowUp]:
    """The row may be the newest visit, so a verdict without it must not stand unremarked."""
    theirs = defaultdict(list)
    for row in rows:
        theirs[row.patient].append(row)
    return [
        replace(patient, eyes=tuple(_told(eye, theirs[patient.patient]) for eye in patient.eyes))
        if patient.patient and patient.patient in theirs
        else patient
        for patient in patients
    ]


def _told(eye: EyeFollowUp, rows: Sequence[UnreadRow]) -> EyeFollowUp:
    if not (own := [row for row in rows if row.eye in (None, eye.eye)]):
        return eye
    why = {row.visit.source: Note(_CODE, row.text) for row in own if row.visit}
    count = "A row" if len(own) == 1 else f"{len(own)} rows"
    warning = Note(_CODE, f"{count} of this patient could not be read, which may change the verdict: {own[0].text}")
    return replace(
        eye,
        reasons=(*eye.reasons[:-1], warning, eye.reasons[-1]),
        left_out=tuple(LeftOut(out.visit, why.get(out.visit.source, out.reason)) for out in eye.left_out),
    )
