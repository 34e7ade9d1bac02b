"""The Import pages."""

from pathlib import Path, PurePosixPath
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from kerato.domain.errors import KeratoError
from kerato.domain.hints import without_hints
from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.answers import MEANINGS
from kerato.web.imports import batches
from kerato.web.imports.filing import Outcome
from kerato.web.imports.forms import ImportAnswersForm
from kerato.web.imports.unpacking import printable, unpack
from kerato.web.jobs.running import enqueue
from kerato.web.pages import download_zip, reported
from kerato.web.records.audit import audit
from kerato.web.records.models import ClinicSettings, Exam, Import, Patient
from kerato.web.records.scans import stored_files

_OUTCOMES = {
    Outcome.INBOX: ("Inbox", "watch"),
    Outcome.NEW_PATIENT: ("New patient", "good"),
    Outcome.JOINS: ("Joins a patient", "good"),
    Outcome.KNOWN: ("Already imported", "plain"),
}
_LISTED = 100


@allow(CLINICAL)
def imports(request: HttpRequest) -> HttpResponse:
    if request.method == "POST":
        uploads = [(upload.name or "", upload) for upload in request.FILES.getlist("files")]
        title = printable(uploads[0][0]) if len(uploads) == 1 else f"{len(uploads)} files"
        try:
            batch = batches.receive(user_of(request), title, unpack(uploads))
        except KeratoError as error:
            messages.error(request, str(error))
            return redirect("imports")
        enqueue(batch)
        return redirect("import", batch.pk)
    page = Paginator(Import.objects.select_related("user").order_by("-created"), 25).get_page(request.GET.get("page"))
    audit(user_of(request), "viewed the imports")
    context = {
        "page": page,
        "rows": [(batch, batches.tally(batch)) for batch in page],
        "watched_folder": (folder := ClinicSettings.load().watched_folder),
        "watched_is_lost": folder and not Path(folder).is_dir(),
    }
    return render(request, "imports/list.html", context)


@allow(CLINICAL)
def import_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    batch = get_object_or_404(Import, pk=pk)
    form = ImportAnswersForm(batch, request.POST or None)
    if form.is_valid():
        with reported(request):
            batches.answer(pk, form.cleaned_data)
        return redirect("import", pk)
    context: dict[str, Any] = {"batch": batch, "job": batch}
    if not batch.busy:
        audit(user_of(request), "viewed an import", batch=batch.pk)
        failures = batch.result.get("failures", [])
        context |= {
            "form": form,
            "tally": batches.tally(batch),
            "failures": [without_hints(failure["text"]) for failure in failures[:_LISTED]],
            "can_reread": any(failure["files"] for failure in failures),
            "tables": [_table(table, form.given_columns) for table in batch.result.get("tables", ())],
            "meanings": MEANINGS,
            "samples": _samples(batch),
            "seen": batches.preview_mark(batch),
            "patients": Patient.objects.filter(exam__batch=batch).distinct().order_by("place")[:_LISTED],
        }
    return render(request, f"imports/{'preview' if batch.stage == Import.Stage.PREVIEW else 'result'}.html", context)


@allow(CLINICAL)
@require_POST
def decide(request: HttpRequest, pk: UUID) -> HttpResponse:
    user = user_of(request)
    with reported(request):
        match request.POST.get("decision"):
            case "confirm":
                batches.confirm(user, pk, request.POST.get("seen", ""), enrol="enrol" in request.POST)
            case "discard":
                batches.discard(user, pk)
                return redirect("imports")
            case "undo":
                batches.undo(user, pk)
            case "resume":
                batches.resume(pk)
            case "reread":
                pk = batches.reread_failures(user, pk).pk
            case _:
                raise BadRequest
    return redirect("import", pk)


@allow(CLINICAL)
def original(request: HttpRequest, exam: UUID) -> HttpResponseBase:
    found = get_object_or_404(Exam, pk=exam)
    if not (files := stored_files(found.file_keys)):
        messages.error(request, "The table that this exam was read from was deleted when another patient was erased.")
        return redirect("patient", found.patient_id) if found.patient_id else redirect("inbox")
    audit(user_of(request), "downloaded an original", found.patient, exam=found.pk)
    named = ((PurePosixPath(file.name.replace("\\", "/")).name, file.content) for file in files)
    return download_zip(named, f"original-{found.pk.hex[:8]}.zip")


def _table(table: dict[str, Any], given: dict[str, str]) -> dict[str, Any]:
    columns = [
        {"header": header, "meaning": meaning, "known": known, "given": given.get(header, "")}
        for header, _, meaning, known in table["columns"]
    ]
    return table | {"columns": columns, "remarks": list(map(without_hints, table["remarks"]))}


def _samples(batch: Import) -> list[tuple[Exam, str, str]]:
    if batch.stage != Import.Stage.PREVIEW:
        return []
    outcomes = dict(batch.result.get("samples", ()))
    exams = Exam.objects.filter(pk__in=outcomes).order_by("number", "date", "eye")
    return [
        (exam, *shown) for outcome, shown in _OUTCOMES.items() for exam in exams if outcomes[str(exam.pk)] == outcome
    ]


urlpatterns = [
    path("", imports, name="imports"),
    path("<uuid:pk>/", import_page, name="import"),
    path("<uuid:pk>/decide/", decide, name="import-decide"),
    path("originals/<uuid:exam>/", original, name="original"),
]
