"""The patient page. It answers from stored values at once, and the browser then fetches the maps."""

from uuid import UUID

from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.utils import timezone

from kerato.geometry import Cornea
from kerato.reports.eye import findings
from kerato.reports.eye.drawings import differences_html, drawings_html
from kerato.reports.follow_up.trends import trend_picture
from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.clinic.forms import NoteForm
from kerato.web.clinic.panels import eye_panels
from kerato.web.clinic.printout import printout
from kerato.web.clinic.shown import keep_earlier_scans, what_was_shown
from kerato.web.imports.copies import copies_of
from kerato.web.measuring import assessed
from kerato.web.pages import download
from kerato.web.records.record import ExamRecord, PatientRecord, open_record
from kerato.web.records.scans import scan_of

_SHOWN_LISTED = 50


@allow(CLINICAL)
def patient_page(request: HttpRequest, pk: UUID, exam: UUID | None = None) -> HttpResponse:
    record = open_record(user_of(request), pk)
    panels = eye_panels(record, find_exam(record, exam) if exam else None)
    keep_earlier_scans(user_of(request), panels)
    visits = [panel.shown.visit for panel in panels if panel.shown]
    context = {
        "record": record,
        "patient": record.patient,
        "former_ids": [number for number, _ in record.patient.identities()[1:]],
        "copies": copies_of([each.exam for each in record.exams]).select_related("patient").order_by("date", "eye"),
        "trends": record.follow_up and trend_picture(record.follow_up),
        "panels": panels,
        "key_tables": findings.key_tables(visits),
        "further_tables": findings.further_tables(visits),
        "origins_note": findings.ORIGINS_NOTE,
        "latest_note": next((entry for entry in record.entries if entry.note), None),
        "note_form": NoteForm(),
        "shown": what_was_shown(record.patient)[:_SHOWN_LISTED],
    }
    return render(request, "clinic/patient.html", context)


@allow(CLINICAL)
def drawings(request: HttpRequest, pk: UUID, exam: UUID) -> HttpResponse:
    record = open_record(user_of(request), pk, "figure")
    scan = find_exam(record, exam)
    return HttpResponse(drawings_html(_cornea(scan), scan.visit.eye, scan.visit.measures))


@allow(CLINICAL)
def differences(request: HttpRequest, pk: UUID, exam: UUID, earlier: UUID) -> HttpResponse:
    record = open_record(user_of(request), pk, "figure")
    before, after = find_exam(record, earlier), find_exam(record, exam)
    if (before.visit.eye, before.visit.device) != (after.visit.eye, after.visit.device):
        raise Http404("Only scans of one eye on one device are compared.")
    corneas = _cornea(before), _cornea(after)
    return HttpResponse(differences_html(*corneas, after.visit.eye, after.visit.measures))


@allow(CLINICAL)
def record_pdf(request: HttpRequest, pk: UUID) -> FileResponse:
    user, today = user_of(request), timezone.localdate()
    pdf = printout(open_record(user, pk, "pdf"), user.display_name, today)
    # Browsers keep download names in their history, so this one names no patient.
    return download(pdf, f"kerato-{today}-{pk.hex[:8]}.pdf")


def find_exam(record: PatientRecord, key: UUID) -> ExamRecord:
    if (found := record.find(key)) is None:
        raise Http404("This patient has no such examination.")
    return found


def _cornea(exam: ExamRecord) -> Cornea:
    if not exam.has_maps:
        raise Http404("This examination has no maps.")
    cornea = assessed(scan_of(exam.exam), exam.visit.eye).cornea
    assert cornea
    return cornea
