"""The clinic's records as pseudonymised tables. Studies on the records read these, so no report can hold an identity.

Each patient has a random pseudonym, and all of a patient's dates are moved back by the same secret number of days.
"""

import datetime
import math
from collections.abc import Iterator
from typing import Any

import pandas as pd
from django.conf import settings

from kerato.clinical.grades import grade
from kerato.clinical.screening import as_of
from kerato.domain.catalogue import MEASURES
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.progress import Progress, no_progress
from kerato.domain.visit import Visit
from kerato.reports.spreadsheet import csv_bytes
from kerato.web.records.bulk import chunks
from kerato.web.records.models import Patient
from kerato.web.records.visits import load_sittings

HEALTHY = "healthy"
_STAGES = {"I": "early", "II": "mild"}  # EMKLAS's names for the RETICS grades
_CHUNK = 200
Row = dict[str, Any]


def visits_table(device: str | None = None, progress: Progress = no_progress) -> bytes:
    """One row a visit."""
    histories = _histories(progress)
    rows = (_row(patient, visit) for patient, visits in histories for visit in visits if device in (None, visit.device))
    return _table(rows, "The records hold no visits" + (" on this device." if device else "."))


def eyes_table(device: str, progress: Progress = no_progress) -> bytes:
    """One row an eye: its first sound, untreated scan that has a clinician's diagnosis."""

    def rows() -> Iterator[Row]:
        for patient, visits in _histories(progress):
            for eye in Eye:
                if first := next((v for v in visits if (v.eye, v.device) == (eye, device) and _labelled(v)), None):
                    label = "keratoconus" if first.clinical.keratoconus else HEALTHY
                    yield _row(patient, first) | {"group": label, "stage": _stage(first)}

    return _table(
        rows(), "No untreated eye on this device has a diagnosis. Enter diagnoses, or import them in a table."
    )


def _histories(progress: Progress) -> Iterator[tuple[Patient, list[Visit]]]:
    # A clinic's studies never take in simulated patients, nor the demo's real ones.
    everyone = list(Patient.objects.filter(simulated=settings.DEMO).order_by("pseudonym"))
    for turn, patients in enumerate(chunks(everyone, _CHUNK)):
        progress(turn * _CHUNK, len(everyone))
        for patient, (sittings, _) in zip(patients, load_sittings(patients), strict=True):
            yield patient, [sitting.visit for sitting in sittings]


def _labelled(visit: Visit) -> bool:
    then = as_of(visit.clinical, visit.date)
    sound = visit.accepted or (visit.accepted is None and not visit.flagged)
    measured = any(name in visit.measures for name in ("kmax_d", "k2_d", "q_front_8mm", "thinnest_um"))
    # The quiet fellow of a keratoconic eye is no healthy control.
    known = then.keratoconus or (then.keratoconus is False and not then.fellow_keratoconus)
    return bool(sound and measured and known and not (then.cxl or then.cxl_date or then.surgery))


def _stage(visit: Visit) -> str | None:
    if not visit.clinical.keratoconus:
        return HEALTHY
    retics = grade(visit.measures, as_of(visit.clinical, visit.date)).retics
    return _STAGES.get(retics, f"RETICS {retics}") if retics else None


def _row(patient: Patient, visit: Visit) -> Row:
    def moved(date: datetime.date | None) -> datetime.date | None:
        return date - datetime.timedelta(patient.date_shift_days) if date else None

    clinical = visit.clinical
    row = {
        "patient": patient.pseudonym,
        "eye": visit.eye,
        "date": moved(visit.date),
        "device": visit.device,
        "simulated": visit.simulated,
        "sex": visit.sex,
        "flagged": visit.flagged,
        "accepted": visit.accepted,
        "resets_baseline": visit.resets_baseline or None,
        **{name: getattr(clinical, name) for name in ("keratoconus", "scar", "dystrophy", "recent_lens_wear")},
        "cxl": clinical.cxl,
        "cxl_date": moved(clinical.cxl_date),
        "surgery": clinical.surgery,
        "surgery_date": moved(clinical.surgery_date),
        "computed": " ".join(sorted(visit.computed)) or None,
        **visit.measures,
    }
    if "age_years" in row:
        row["age_years"] = math.floor(10 * visit.measures["age_years"]) / 10
    return row


def _table(rows: Iterator[Row], when_empty: str) -> bytes:
    # A frame takes a tenth of the memory of its rows.
    parts = [pd.DataFrame(chunk) for chunk in chunks(rows, 10 * _CHUNK)]
    if not parts:
        raise KeratoError(when_empty)
    table = pd.concat(parts).dropna(axis="columns", how="all")
    return csv_bytes(
        table[[*(name for name in table if name not in MEASURES), *(name for name in MEASURES if name in table)]]
    )
