"""The Studies pages."""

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
from kerato.domain.hints import without_hints
from kerato.models.file import parse_model
from kerato.readers.tables import NamedBytes
from kerato.web.accounts.access import EVERYONE, allow, user_of
from kerato.web.answers import AnswersForm
from kerato.web.imports.unpacking import read_whole
from kerato.web.pages import download, download_zip, reported
from kerato.web.records.audit import audit
from kerato.web.records.models import Job, StoredFile, Study
from kerato.web.studies import actions, in_use_views
from kerato.web.studies.columns import columns_context, corrections
from kerato.web.studies.forms import StudyForm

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
    stored = None if study.on_records else StoredFile.objects.get(job=study, is_output=False)
    table = NamedBytes(stored.name, stored.content) if stored else None
    return _form_page(request, study.kind, study.on_records, study.options, table)


def _form_page(
    request: HttpRequest, kind: str, on_records: bool, initial: dict[str, Any], kept: NamedBytes | None
) -> HttpResponse:
    posted = request.POST or None
    form = StudyForm(kind, on_records, posted, request.FILES or None, initial, kept.name if kept else "")
    context: dict[str, Any] = {"form": form, "kind": Study.Kind(kind), "purpose": PURPOSES[Study.Kind(kind)]}
    table, reading, answered = kept, initial, True
    if not on_records:
        answers = context["answers"] = AnswersForm(posted, initial=initial)
        if posted:
            answered = answers.is_valid()
            reading = (answers.cleaned_data if answered else {}) | {"columns": corrections(request.POST)}
        try:
            table = _uploaded(request) or kept
        except KeratoError as error:
            table = None
            form.add_error("table", str(error))
    only_columns = "X-Kerato-Part" in request.headers
    if form.is_valid() and answered and not only_columns:
        options = {name: value for name, value in form.cleaned_data.items() if name != "table"}
        study = actions.start_study(user_of(request), kind, options | ({} if on_records else reading), table)
        return redirect("study", study.pk)
    if table is not kept and not form.has_error("table"):
        form.add_error("table", "Choose the file again, for a browser does not keep it.")
    if table:
        context |= columns_context(table, reading)
    return render(request, "studies/columns.html" if only_columns else "studies/new.html", context)


def _uploaded(request: HttpRequest) -> NamedBytes | None:
    if (upload := request.FILES.get("table")) is None:
        return None
    file = read_whole(upload.name or "", upload)
    return NamedBytes(file.name, file.content)


@allow(EVERYONE)
def study_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    study = _study(request, pk)
    context: dict[str, Any] = {
        "study": study,
        "job": study,
        "error": without_hints(study.error),
        "remarks": list(map(without_hints, study.result.get("remarks", ()))),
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
    if study.kind == Study.Kind.EXPORT:
        audit(user_of(request), "exported the pseudonymised cohort", study=pk)
        return download(files[0].content, f"{study.name}.csv")
    audit(user_of(request), "downloaded a study", study=pk)
    return download_zip(((file.name, file.content) for file in files), f"{study.name}.zip")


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
