"""The Studies pages."""

import io
import zipfile
from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.exceptions import BadRequest
from django.core.paginator import Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from kerato.domain.errors import KeratoError
from kerato.domain.scan import ScanFile
from kerato.models.file import parse_model
from kerato.web.accounts.access import EVERYONE, allow, user_of
from kerato.web.answers import in_form_words
from kerato.web.imports.unpacking import read_whole
from kerato.web.pages import download, reported
from kerato.web.records.audit import audit
from kerato.web.records.models import Job, StoredFile, Study
from kerato.web.studies import actions, in_use_views
from kerato.web.studies.forms import StudyAnswersForm, StudyForm

PURPOSES = {
    Study.Kind.STAGING: "Fit a model that tells healthy eyes from each stage of keratoconus.",
    Study.Kind.PROGRESSION: "Fit a model of the risk that Kmax passes its noise limit within a year.",
    Study.Kind.REPEATABILITY: "Measure your own device's noise from repeated scans, for finer limits.",
    Study.Kind.VALIDATION: "Test a model on your labelled eyes, so that it may score your device.",
}
# A report is one file with its styles and pictures inside, and needs no script.
_REPORT_POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; frame-ancestors 'self'"


@allow(EVERYONE)
def studies(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    if request.method == "POST":
        return redirect("study", actions.start_study(user, Study.Kind.EXPORT, {}).pk)
    page = Paginator(actions.visible_studies(user), 25).get_page(request.GET.get("page"))
    kinds = [(kind.value, kind.label, purpose) for kind, purpose in PURPOSES.items()]
    return render(request, "studies/list.html", {"page": page, "kinds": kinds})


@allow(EVERYONE)
def new_study(request: HttpRequest, kind: str, source: str) -> HttpResponse:
    if kind not in PURPOSES or source not in ("records", "table"):
        raise Http404
    return _form_page(request, kind, source == "records", {}, None)


@allow(EVERYONE)
def again(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _study(request, pk)
    if study.kind not in PURPOSES:
        return redirect("studies")
    table = None if study.on_records else StoredFile.objects.get(job=study, is_output=False)
    return _form_page(request, study.kind, study.on_records, study.options, table)


def _form_page(
    request: HttpRequest, kind: str, on_records: bool, initial: dict[str, Any], kept: StoredFile | None
) -> HttpResponse:
    posted = request.POST or None
    form = StudyForm(kind, on_records, posted, request.FILES or None, initial, kept.name if kept else "")
    answers = None if on_records else StudyAnswersForm(posted, initial=initial)
    if form.is_valid() and (answers is None or answers.is_valid()):
        options = form.cleaned_data | (answers.cleaned_data if answers else {})
        try:
            table = ScanFile(kept.name, kept.content) if kept else None
            if upload := options.pop("table", None):
                table = read_whole(upload.name, upload)
            return redirect("study", actions.start_study(user_of(request), kind, options, table).pk)
        except KeratoError as error:
            form.add_error("table", str(error))
    context = {"form": form, "answers": answers, "kind": Study.Kind(kind), "purpose": PURPOSES[Study.Kind(kind)]}
    return render(request, "studies/new.html", context)


@allow(EVERYONE)
def study_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _study(request, pk)
    context: dict[str, Any] = {
        "study": study,
        "job": study,
        "error": in_form_words(study.error),
        "may_change": actions.may_change(user_of(request), study),
        "table": StoredFile.objects.filter(job=study, is_output=False).values_list("name", flat=True).first(),
    }
    if study.state == Job.State.DONE and (product := in_use_views.product_of(study)):
        context |= in_use_views.standing(product)
        if product.name == "model.json":
            context["model"] = parse_model(product.content, product.name)
    return render(request, "studies/study.html", context)


@allow(EVERYONE)
@require_POST
def decide(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _study(request, pk)
    with reported(request):
        match request.POST.get("decision"):
            case "cancel":
                actions.cancel_study(user_of(request), study)
            case "delete":
                actions.delete_study(user_of(request), study)
                messages.success(request, "The study and its files are deleted.")
                return redirect("studies")
            case _:
                raise BadRequest
    return redirect("study", pk)


@allow(EVERYONE)
def report(request: HttpRequest, pk: UUID) -> HttpResponse:
    stored = get_object_or_404(StoredFile, job=_study(request, pk), name="report.html", is_output=True)
    audit(user_of(request), "read a study's report", study=pk)
    return HttpResponse(
        stored.content, headers={"Content-Security-Policy": _REPORT_POLICY, "X-Frame-Options": "SAMEORIGIN"}
    )


@allow(EVERYONE)
def outputs(request: HttpRequest, pk: UUID) -> FileResponse:
    study = _study(request, pk)
    if not (files := list(StoredFile.objects.filter(job=study, is_output=True).order_by("name"))):
        raise Http404
    name = f"{study.kind}-{study.created:%Y%m%d}-{pk.hex[:4]}"
    if study.kind == Study.Kind.EXPORT:
        audit(user_of(request), "exported the pseudonymised cohort", study=pk)
        return download(files[0].content, f"{name}.csv")
    audit(user_of(request), "downloaded a study", study=pk)
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in files:
            archive.writestr(file.name, file.content)
    return download(packed.getvalue(), f"{name}.zip")


def _study(request: HttpRequest, pk: UUID) -> Study:
    return get_object_or_404(actions.visible_studies(user_of(request)), pk=pk)


urlpatterns = [
    path("", studies, name="studies"),
    path("new/<slug:kind>/<slug:source>/", new_study, name="study-new"),
    path("<uuid:pk>/", study_page, name="study"),
    path("<uuid:pk>/again/", again, name="study-again"),
    path("<uuid:pk>/decide/", decide, name="study-decide"),
    path("<uuid:pk>/report/", report, name="study-report"),
    path("<uuid:pk>/files/", outputs, name="study-files"),
    path("<uuid:pk>/adopt/", in_use_views.adopt_study, name="study-adopt"),
    path("in-use/", in_use_views.in_use_page, name="in-use"),
    path("in-use/add/", in_use_views.add_file, name="in-use-add"),
    path("in-use/<uuid:pk>/", in_use_views.switch, name="in-use-switch"),
]
