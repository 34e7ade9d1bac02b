"""The page that shows what erasing a patient removes, and asks for it to be confirmed."""

from uuid import UUID

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render

from kerato.domain.errors import KeratoError
from kerato.web.accounts.access import ADMINISTRATORS, allow, user_of
from kerato.web.erasure.erasing import erase, sweep
from kerato.web.erasure.traces import kept_backups, mentions, traces_of
from kerato.web.folder import REPLACED_PREFIX
from kerato.web.pages import posted_keys, posted_version
from kerato.web.records.audit import audit_look
from kerato.web.records.models import Entry, Patient


@allow(ADMINISTRATORS)
def erase_page(request: HttpRequest, pk: UUID) -> HttpResponse:
    user, patient, posted = user_of(request), get_object_or_404(Patient, pk=pk), request.POST
    traces = traces_of(patient)
    found, backups = list(mentions(traces)), kept_backups()
    files = [(file, not posted or file.pk in posted_keys(request, "files")) for file in found]
    # What a restore replaced may be the only copy of other patients' records
    suggested = [path.name for path in backups if not path.name.startswith(REPLACED_PREFIX)]
    chosen = posted.getlist("backups") if posted else suggested
    copies = [(path, path.name in chosen) for path in backups]
    if posted:
        try:
            if posted.get("number", "").strip() != patient.number:
                raise KeratoError("Nothing was erased. Type the patient's id exactly as it stands above.")
            erase(user, pk, posted_version(request), [file.pk for file, ticked in files if ticked])
        except KeratoError as error:
            messages.error(request, str(error))
        else:
            left = sweep(path for path, ticked in copies if ticked)
            messages.success(request, "The patient is erased.")
            messages.warning(request, " ".join(left))
            return redirect("worklist")
    audit_look(user, "viewed a patient", patient)
    context = {
        "patient": patient,
        "traces": traces,
        "waiting": sum(not exam.patient_id for exam in traces.exams),
        "entries": Entry.objects.filter(patient=patient).count(),
        "files": files,
        "backups": copies,
    }
    return render(request, "clinic/erase.html", context)
