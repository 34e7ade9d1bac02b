"""The follow-up report: a worklist, then both eyes of each patient, the right eye on the left."""

import datetime
from collections.abc import Mapping, Sequence
from types import MappingProxyType
from typing import Any

from kerato.assessment.follow_up import EyeFollowUp, PatientFollowUp, by_urgency
from kerato.assessment.follow_up.history import birth_dates
from kerato.assessment.follow_up.result import worklist_order
from kerato.domain.device import device_label
from kerato.domain.eye import Eye
from kerato.geometry import Cornea
from kerato.reports.eye.findings import eye_heading
from kerato.reports.eye.maps import difference_pictures
from kerato.reports.follow_up import tables
from kerato.reports.follow_up.trends import trend_picture
from kerato.reports.html import render
from kerato.reports.pdf import render_pdf
from kerato.reports.wording import day

MOST_PATIENTS = 30  # more would make a report that nobody pages through
MOST_LISTED_EYES = 2000

Corneas = Mapping[str, Cornea]  # by the source of their visit
_NONE: Corneas = MappingProxyType({})

_KEY = (
    "Kmax and K2 in D, back radius in mm, thinnest in µm, acuity in decimal. The reference is the earlier visit "
    "nearest to 12 months before the latest. The rule is Kerato's own, and has had no clinical validation."
)
_MAP_KEY = "Red is steeper, higher or thinner. The marks are the later scan's. Maps have no noise limit."


def follow_up_html(
    patients: Sequence[PatientFollowUp], *, today: datetime.date, corneas: Corneas = _NONE, notes: Sequence[str] = ()
) -> str:
    return render("follow_up/report.html", **report_data(patients, today, corneas, notes))


def follow_up_pdf(
    patients: Sequence[PatientFollowUp], *, today: datetime.date, corneas: Corneas = _NONE, notes: Sequence[str] = ()
) -> bytes:
    return render_pdf("follow_up/report.typ", report_data(patients, today, corneas, notes))


def shown_in_full(patients: Sequence[PatientFollowUp]) -> list[PatientFollowUp]:
    return sorted(patients, key=lambda patient: worklist_order(patient.leading))[:MOST_PATIENTS]


def report_data(
    patients: Sequence[PatientFollowUp], today: datetime.date, corneas: Corneas, notes: Sequence[str]
) -> dict[str, Any]:
    shown = shown_in_full(patients)
    place = {id(eye): number for number, patient in enumerate(shown, 1) for eye in patient.eyes}
    eyes = by_urgency(patients) if len(patients) > 1 else []
    cuts = [
        (len(eyes) > MOST_LISTED_EYES, f"The list has the {MOST_LISTED_EYES:,} most urgent of {len(eyes):,} eyes."),
        (
            len(shown) < len(patients),
            f"The {len(shown)} most urgent patients follow in full. Any other needs a report of their own.",
        ),
    ]
    worklist = [
        {
            "place": place.get(id(eye)),
            "patient": _subject(eye),
            "eye": eye.eye.value,
            "headline": eye.headline,
            "tone": tables.tone(eye),
            "reason": eye.reasons[0].text,
            "due": tables.due(eye),
            "why": eye.reasons[-1].text,
        }
        for eye in eyes[:MOST_LISTED_EYES]
    ]
    return {
        "simulated": any(patient.simulated for patient in patients),
        "today": day(today),
        "notes": list(notes),
        "cuts": [text for applies, text in cuts if applies],
        "worklist": worklist,
        "pages": [page_data(patient, today, corneas) for patient in shown],
    }


def page_data(patient: PatientFollowUp, today: datetime.date, corneas: Corneas = _NONE) -> dict[str, Any]:
    """What `patient-pages` in follow_up/patient.typ takes."""
    born = birth_dates(visit for eye in patient.eyes for visit in eye.visits)
    facts = [
        ("Born", " or ".join(map(day, sorted(born)))),
        ("Device", ", ".join(sorted({device_label(eye.device) for eye in patient.eyes}))),
        ("Last visit", day(max(eye.last_visit for eye in patient.eyes))),
        ("Next visit", tables.due(min(patient.eyes, key=lambda eye: eye.next_visit or datetime.date.max))),
        ("As of", day(today)),
    ]
    return {
        "subject": f"Patient {patient.patient}" if patient.patient else _subject(patient.eyes[0]),
        "simulated": patient.simulated,
        "facts": [(label, value) for label, value in facts if value],
        "eyes": [{"heading": eye_heading(side), "found": _eye_data(patient.of(side), corneas)} for side in Eye],
        "trends": trend_picture(patient),
        "visit_header": tables.VISIT_HEADER,
        "change_header": tables.CHANGE_HEADER,
        "key": _KEY,
    }


def _subject(eye: EyeFollowUp) -> str:
    return eye.patient or f"No id ({eye.visits[0].source})"


def _eye_data(eye: EyeFollowUp | None, corneas: Corneas) -> dict[str, Any] | None:
    if eye is None:
        return None
    maps, span, map_key = [], "", ""
    if eye.reference and (earlier := eye.compared_with) and (later := eye.latest):
        span = f"{day(eye.reference.date)} to {day(later.date)}"
        map_key = f"Change from {day(earlier.date)} to {day(later.date)}. {_MAP_KEY}"
        if earlier.source in corneas and later.source in corneas:
            pictures = difference_pictures(corneas[earlier.source], corneas[later.source], eye.eye, later.measures)
            maps = list(pictures.values())
    return {
        "headline": eye.headline,
        "tone": tables.tone(eye),
        "reasons": eye.reasons,
        "span": span,
        "changes": tables.change_rows(eye),
        "visits": [row.cells for row in tables.visit_rows(eye)],
        "maps": maps,
        "map_key": map_key,
    }
