"""The patient's PDF: what the page shows, in the layouts of the command line's reports."""

import datetime

from kerato.reports.eye import report as scan_report
from kerato.reports.eye.findings import grade_pairs, score_lines
from kerato.reports.follow_up import report as follow_up_report
from kerato.reports.pdf import render_pdf
from kerato.reports.wording import day
from kerato.web.clinic.panels import eye_panels
from kerato.web.records.models import Following, Patient
from kerato.web.records.record import ExamRecord, PatientRecord


def printout(record: PatientRecord, printed_by: str, today: datetime.date) -> bytes:
    patient, panels = record.patient, eye_panels(record)
    latest = [panel.shown for panel in panels if panel.shown]
    compared = [exam for panel in panels for exam in panel.compared or ()]
    assessed = {exam.visit.source: record.assessment(exam) for exam in (*latest, *compared) if exam.has_maps}
    corneas = {source: scan.cornea for source, scan in assessed.items() if scan.cornea}
    scans = [assessed[exam.visit.source] for exam in latest if exam.has_maps]
    lists = {
        "Latest examinations without maps": [_in_words(record, exam) for exam in latest if not exam.has_maps],
        "Entries and notes": [
            f"{day(entry.date)} {entry.eye}".strip() + f": {entry.summary} ({entry.author})" for entry in record.entries
        ],
    }
    data = {
        "subject": f"{patient.name} · {patient.number}",
        "simulated": patient.simulated,
        "facts": [
            ("Patient", patient.name),
            ("Id", patient.number),
            ("Born", day(patient.birth_date)),
            ("Next visit", _next_visit(patient)),
            ("Printed", f"{day(today)} by {printed_by}"),
        ],
        "follow_up": record.follow_up and follow_up_report.page_data(record.follow_up, today, corneas),
        "lists": [(title, lines) for title, lines in lists.items() if lines],
        "sittings": [scan_report.page_data(sitting) for sitting in scan_report.sittings(scans)],
    }
    return render_pdf("record.typ", data)


def _next_visit(patient: Patient) -> str:
    if not patient.enrolled:
        return str(Following(patient.following).label)
    marks = [word for word, holds in [("set by a clinician", patient.date_set), ("overdue", patient.overdue)] if holds]
    return ", ".join([day(patient.due), *marks])


def _in_words(record: PatientRecord, exam: ExamRecord) -> str:
    parts = [
        f"{exam.visit.eye}, {day(exam.visit.date)}: {exam.screening.label}.",
        *(note.text for note in (*exam.screening.signs, *exam.screening.reasons)),
        exam.screening.caveat,
        *(f"{label}: {value}." for label, value in grade_pairs(exam.grades)),
        *score_lines(record.scores(exam)),
    ]
    return " ".join(parts)
