"""The Inbox pages."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.hints import without_hints
from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.clinic.forms import DetailsForm
from kerato.web.imports import inbox
from kerato.web.imports.copies import copies_of
from kerato.web.imports.forms import MissingFactsForm
from kerato.web.pages import posted_keys
from kerato.web.records.audit import audit
from kerato.web.records.models import Exam
from kerato.web.records.scans import scan_of
from kerato.web.records.worklist import worklist


@allow(CLINICAL)
def inbox_page(request: HttpRequest) -> HttpResponse:
    aside = "aside" in request.GET
    exams = Exam.objects.filter(state=Exam.State.DISCARDED if aside else Exam.State.INBOX)
    page = Paginator(exams.order_by("number", "last_name", "date", "pk"), 50).get_page(request.GET.get("page"))
    audit(user_of(request), "viewed the inbox", page=page.number)
    return render(request, "imports/inbox.html", {"page": page, "aside": aside})


@allow(CLINICAL)
def assign_page(request: HttpRequest, exam: UUID) -> HttpResponse:
    """One form with several buttons, so that a search keeps what was typed."""
    waiting = get_object_or_404(Exam, pk=exam)
    if waiting.state not in (Exam.State.INBOX, Exam.State.DISCARDED):
        messages.error(request, "This exam is no longer in the inbox.")
        return redirect("inbox")
    posted = request.POST
    stated = {name: getattr(waiting, name) for name in DetailsForm.base_fields}
    details = DetailsForm(posted if "new" in posted else None, initial=stated, use_required_attribute=False)
    facts = _facts_form(waiting, posted)
    try:
        if response := _act(request, details, facts):
            return response
    except KeratoError as error:
        messages.error(request, without_hints(str(error)))
    audit(user_of(request), "viewed an exam in the inbox", exam=waiting.pk)
    search = posted.get("search", "").strip()
    exams = inbox.companions(waiting)
    context = {
        "exam": waiting,
        "exams": [(each, not posted or str(each.pk) in posted.getlist("exams")) for each in exams],
        "copies": copies_of(exams).exclude(patient=None).select_related("patient").order_by("date", "eye"),
        "facts": facts,
        "details": details,
        "search": search,
        "patients": worklist(user_of(request), search=search) if search else inbox.likely_patients(waiting),
    }
    return render(request, "imports/assign.html", context)


def _facts_form(exam: Exam, posted: Any) -> MissingFactsForm:
    """It asks for what the file lacks, even if that was given before: the mistake may have been there."""
    assigning = "patient" in posted or "new" in posted
    given = {"eye": posted.get("eye", exam.eye), "date": posted.get("date", exam.date)}
    form = MissingFactsForm(posted if assigning else None, initial=given, use_required_attribute=False)
    source = scan_of(exam) if exam.has_maps else exam
    form.fields = {name: field for name, field in form.fields.items() if not getattr(source, name)}
    return form


def _act(request: HttpRequest, details: DetailsForm, facts: MissingFactsForm) -> HttpResponse | None:
    user, posted = user_of(request), request.POST
    if not {"patient", "new", "aside"} & set(posted):
        return None
    if not (keys := posted_keys(request, "exams")):
        raise KeratoError("Tick at least one exam.")
    if "aside" in posted:
        inbox.set_aside(user, keys, posted["aside"] == "yes")
        return redirect("inbox")
    if not facts.is_valid() or ("new" in posted and not details.is_valid()):
        return None
    if facts.fields and len(keys) > 1:
        raise KeratoError("A scan whose file holds no eye or date is assigned on its own.")
    eye = facts.cleaned_data.get("eye")
    given: dict[str, Any] = {"eye": Eye(eye) if eye else None, "date": facts.cleaned_data.get("date")}
    if "new" in posted:
        pk = inbox.assign_to_new(user, keys, details.cleaned_data, **given).pk
    else:
        inbox.assign(user, keys, pk := posted_keys(request, "patient")[0], **given)
    messages.success(request, f"Exams added to this record: {len(keys)}.")
    return redirect("patient", pk)


urlpatterns = [path("", inbox_page, name="inbox"), path("<uuid:exam>/", assign_page, name="assign")]
