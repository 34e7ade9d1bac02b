"""The pages that merge two records: finding the other one, and seeing what the merge would do."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.reports.eye.findings import eye_heading
from kerato.web.accounts.access import CLINICAL, allow, user_of
from kerato.web.pages import posted_version
from kerato.web.records import merging
from kerato.web.records.audit import audit_look
from kerato.web.records.models import Patient
from kerato.web.records.worklist import worklist


@allow(CLINICAL)
def find_other(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, patient = user_of(request), get_object_or_404(Patient, pk=pk)
    audit_look(user, "viewed a patient", patient)
    search = request.POST.get("search", "").strip()
    found = worklist(user, search=search) if search else merging.likely_twins(patient)
    context = {"patient": patient, "search": search, "others": [each for each in found if each != patient]}
    return render(request, "clinic/merge_find.html", context)


@allow(CLINICAL)
def merge_page(request: HttpRequest, pk: UUID, other: UUID) -> HttpResponse:
    user, posted = user_of(request), request.POST
    patients = [get_object_or_404(Patient, pk=key) for key in (pk, other)]
    taken = [name for name in merging.DETAILS if posted.get(name) == "other"]
    try:
        seen = merging.preview(patients[0], patients[1], taken)
    except KeratoError as error:
        messages.error(request, str(error))
        return redirect("patient-merge-find", pk)
    if posted:
        try:
            if unchosen := [merging.DETAILS[name].lower() for name in seen.conflicts if name not in posted]:
                raise KeratoError(f"Choose the right {' and '.join(unchosen)}.")
            merging.merge(user, pk, posted_version(request), other, posted_version(request, "other_version"), taken)
        except KeratoError as error:
            messages.error(request, str(error))
        else:
            messages.success(request, "The records are merged.")
            return redirect("patient", pk)
    for patient in patients:
        audit_look(user, "viewed a patient", patient)
    sides = (seen.kept, seen.other, seen.merged)
    verdicts = [side.follow_up for side in sides]
    context = {
        "patient": patients[0],
        "other": patients[1],
        "seen": seen,
        "sides": sides,
        "details": [
            (name, label, [getattr(side.patient, name) for side in sides], name in seen.conflicts, posted.get(name))
            for name, label in merging.DETAILS.items()
        ],
        "eyes": [(eye_heading(eye), [verdict and verdict.of(eye) for verdict in verdicts]) for eye in Eye],
    }
    return render(request, "clinic/merge.html", context)
