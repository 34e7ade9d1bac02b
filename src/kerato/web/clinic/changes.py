"""Pages and buttons that change a patient's record. The work and its audit are in `records.actions`."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any
from uuid import UUID

from django import forms
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.hints import without_hints
from kerato.reports.eye.findings import eye_heading
from kerato.reports.wording import day
from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.clinic.forms import DetailsForm, ExaminationForm, NextVisitForm, NoteForm, TreatmentForm, UploadForm
from kerato.web.imports.direct import upload_for_patient
from kerato.web.pages import posted_version, reported
from kerato.web.records import actions
from kerato.web.records.models import Exam, Patient
from kerato.web.records.record import open_record
from kerato.web.records.visits import SAME_VISIT_DAYS

# Each button's value, with its action and what to say when it is done.
Decisions = Mapping[str, tuple[Callable[..., object], str]]

_FOLLOW_UP: Decisions = {
    "enrol": (actions.enrol, "The patient is under follow-up."),
    "discharge": (actions.discharge, "The patient is discharged."),
    "acknowledge": (actions.acknowledge, "The alert is acknowledged."),
}
_EXAM: Decisions = {
    "accept": (partial(actions.judge_exam, accepted=True), "The scan is accepted."),
    "reject": (partial(actions.judge_exam, accepted=False), "The scan is rejected and no longer counts."),
    "undecide": (partial(actions.judge_exam, accepted=None), "The decision on the scan is taken back."),
    "reset": (partial(actions.reset_baseline, reset=True), "Follow-up now starts from this scan."),
    "unreset": (partial(actions.reset_baseline, reset=False), "Earlier scans count again."),
    "unassign": (actions.unassign_exam, "The scan is out of that record. Say whose it is, or leave it in the inbox."),
}


@allow(CLINICAL)
@require_POST
def decide_follow_up(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _decide(request, pk, _FOLLOW_UP)


@allow(CLINICAL)
@require_POST
def decide_exam(request: HttpRequest, pk: UUID, exam: UUID) -> HttpResponse:
    answer = _decide(request, pk, _EXAM, exam)
    return redirect("assign", exam) if Exam.objects.in_inbox().filter(pk=exam).exists() else answer


@allow(CLINICAL)
@require_POST
def withdraw_entry(request: HttpRequest, pk: UUID, entry: UUID) -> HttpResponse:
    return _decide(request, pk, {"withdraw": (actions.withdraw_entry, "The entry is withdrawn.")}, entry)


@allow(CLINICAL)
def add_patient(request: HttpRequest) -> HttpResponse:
    form = DetailsForm(request.POST or None)
    if form.is_valid():
        try:
            return redirect("patient", actions.add_patient(user_of(request), **form.cleaned_data).pk)
        except KeratoError as error:
            form.add_error(None, str(error))
    return render(request, "clinic/change.html", {"title": "New patient", "form": form})


@allow(CLINICAL)
def edit_details(request: HttpRequest, pk: UUID) -> HttpResponse:
    def save(form: DetailsForm) -> str:
        actions.edit_patient(user_of(request), pk, posted_version(request), **form.cleaned_data)
        return "The details are saved."

    def initial(patient: Patient) -> dict[str, Any]:
        return {name: getattr(patient, name) for name in DetailsForm.base_fields}

    return _form_page(request, pk, "Edit details", DetailsForm, save, initial)


@allow(CLINICAL)
def record_examination(request: HttpRequest, pk: UUID) -> HttpResponse:
    def save(form: ExaminationForm) -> str:
        if scale := form.cleaned_data["scale"]:
            request.session["acuity_scale"] = scale
        return _save_entries(request, pk, form)

    def initial(_: Patient) -> dict[str, Any]:
        return {"scale": request.session.get("acuity_scale")}

    return _form_page(request, pk, "Record an examination", ExaminationForm, save, initial, "clinic/examination.html")


@allow(CLINICAL)
def record_treatment(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _form_page(request, pk, "Record a treatment", TreatmentForm, partial(_save_entries, request, pk))


@allow(CLINICAL)
def add_note(request: HttpRequest, pk: UUID) -> HttpResponse:
    return _form_page(request, pk, "Add a note", NoteForm, partial(_save_entries, request, pk))


@allow(CLINICAL)
def set_date(request: HttpRequest, pk: UUID) -> HttpResponse:
    def save(form: NextVisitForm) -> str:
        actions.set_date(user_of(request), pk, posted_version(request), form.cleaned_data["date"])
        return "The next visit is saved."

    return _form_page(
        request, pk, "Set the next visit", NextVisitForm, save, lambda patient: {"date": patient.date_set}
    )


@allow(CLINICAL)
def upload_scan(request: HttpRequest, pk: UUID) -> HttpResponse:
    def save(form: UploadForm) -> str:
        given = form.cleaned_data
        eye = Eye(given["eye"]) if given["eye"] else None
        added = upload_for_patient(user_of(request), pk, given["exports"], eye=eye, date=given["date"])
        return f"Scans added: {added}." if added else "Nothing was added: the record already holds these scans."

    return _form_page(request, pk, "Add a scan", UploadForm, save)


def _decide(request: HttpRequest, pk: UUID, decisions: Decisions, *subject: UUID) -> HttpResponse:
    if (decision := decisions.get(request.POST.get("decision", ""))) is None:
        raise BadRequest
    action, done = decision
    with reported(request, done):
        action(user_of(request), pk, posted_version(request), *subject)
    return redirect("patient", pk)


@transaction.atomic
def _save_entries(request: HttpRequest, pk: UUID, form: ExaminationForm | TreatmentForm | NoteForm) -> str:
    """Reads back what was understood, so that a wrong eye or acuity scale is seen at once."""
    entries = form.entries()
    actions.add_entries(user_of(request), pk, posted_version(request), entries)
    if not (of_eyes := [entry for entry in entries if entry.eye]):
        return "The note is saved."
    record = open_record(user_of(request), pk, "figure")
    for entry in of_eyes:
        eye = Eye(entry.eye)
        apart = [abs(scan.visit.date - entry.date).days for scan in record.of(eye)]
        if entry.measures and apart and min(apart) > SAME_VISIT_DAYS:
            unused = f"The {eye.side} eye has no scan within {SAME_VISIT_DAYS} days of {day(entry.date)}"
            messages.warning(request, f"{unused}, so these values enter no scan's grades or scores.")
    return " ".join(["Saved.", *(f"{eye_heading(Eye(entry.eye))}: {entry.summary}." for entry in of_eyes)])


def _form_page(
    request: HttpRequest,
    pk: UUID,
    title: str,
    form_class: type[forms.Form],
    save: Callable[[Any], str],
    initial: Callable[[Patient], dict[str, Any]] = lambda _: {},
    template: str = "clinic/change.html",
) -> HttpResponse:
    """If a colleague changed the record meanwhile, what was typed is kept, beside the record as it now stands."""
    form, conflict = None, False
    if request.method == "POST":
        form = form_class(request.POST, request.FILES)
        if form.is_valid():
            try:
                messages.success(request, save(form))
                return redirect("patient", pk)
            except KeratoError as error:
                form.add_error(None, without_hints(str(error)))
                conflict = isinstance(error, actions.Conflict)
    record = open_record(user_of(request), pk, "figure")
    patient = record.patient
    context = {
        "title": title,
        "patient": patient,
        "form": form or form_class(initial=initial(patient)),
        # The newer version is handed over only once the user has been told of it.
        "record_version": patient.version if form is None or conflict else posted_version(request),
        "newest_entries": record.entries[:5] if conflict else (),
    }
    return render(request, template, context)
