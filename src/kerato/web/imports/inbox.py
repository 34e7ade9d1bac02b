"""Exams that wait for a person to say whose they are."""

import datetime
from collections.abc import Sequence
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet

from kerato.domain.device import Device
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.web.imports.copies import copies_of
from kerato.web.imports.exams import measure
from kerato.web.imports.filing import misfit
from kerato.web.measuring import measured
from kerato.web.records.actions import Conflict, add_patient, changing, unassign_exam
from kerato.web.records.audit import audit
from kerato.web.records.models import ClinicSettings, Exam, Patient, User
from kerato.web.records.scans import scan_of

_IDENTITY = ("number", "last_name", "first_name", "birth_date", "simulated")
_MOST = 200


def companions(exam: Exam) -> list[Exam]:
    """The waiting exams that state the same person, and so can be assigned together."""
    if not (exam.number or (exam.last_name and exam.birth_date)) or not (exam.eye and exam.date):
        return [exam]
    same = Exam.objects.filter(
        state=exam.state, date__isnull=False, **{name: getattr(exam, name) for name in _IDENTITY}
    )
    return [exam, *same.exclude(eye="").exclude(pk=exam.pk).order_by("date", "eye")[:_MOST]]


def likely_patients(exam: Exam) -> QuerySet[Patient]:
    stated = {"number__iexact": exam.number, "birth_date": exam.birth_date, "last_name__iexact": exam.last_name}
    alike = Q(pk=None)
    for lookup, value in stated.items():
        alike |= Q(**{lookup: value}) if value else Q()
    return Patient.objects.filter(alike, simulated=exam.simulated).order_by("last_name", "first_name")[:20]


@transaction.atomic
def assign(
    user: User, keys: Sequence[UUID], pk: UUID, *, eye: Eye | None = None, date: datetime.date | None = None
) -> None:
    """`eye` and `date` serve only for a scan whose file holds none. Other exports of the same scans are set aside."""
    ClinicSettings.lock()
    exams = _waiting(keys)
    scans = [exam.heights for exam in exams if exam.heights]
    if len(set(scans)) < len(scans):
        raise KeratoError("Two of these are exports of one scan. Tick only the right one.")
    decisions = {}
    for replaced in copies_of(exams):
        decisions[replaced.heights] = replaced.accepted  # it was about the scan, whoever's it is
        _withdraw_copy(user, replaced, pk)
    with changing(pk, None) as patient:
        for exam in _waiting(keys):
            if exam.has_maps and (eye or date or not exam.eye):
                _complete(exam, eye, date)
            if not exam.eye or not exam.date:
                raise KeratoError("The file holds no eye or no date. Give both.")
            if problem := misfit(exam, patient):
                raise KeratoError(problem)
            exam.state, exam.patient, exam.waiting_because = Exam.State.FILED, patient, ""
            exam.accepted = decisions.get(exam.heights, exam.accepted)
            exam.save()
            audit(user, "assigned an exam", patient, exam=exam.pk, eye=exam.eye, date=exam.date)


@transaction.atomic
def assign_to_new(user: User, keys: Sequence[UUID], details: dict[str, Any], **given: Any) -> Patient:
    patient = add_patient(user, simulated=_waiting(keys)[0].simulated, **details)
    assign(user, keys, patient.pk, **given)
    return patient


@transaction.atomic
def set_aside(user: User, keys: Sequence[UUID], aside: bool) -> None:
    """An exam that is set aside is kept, so that importing its file again does not bring it back."""
    exams = [exam.pk for exam in _waiting(keys)]
    Exam.objects.filter(pk__in=exams).update(state=Exam.State.DISCARDED if aside else Exam.State.INBOX)
    audit(user, "set exams aside" if aside else "returned exams to the inbox", exams=exams)


def _withdraw_copy(user: User, copy: Exam, new_owner: UUID) -> None:
    reason = "Another export of this scan was put in a record."
    aside = {"state": Exam.State.DISCARDED, "patient": None, "waiting_because": reason}
    if copy.patient_id and copy.patient_id != new_owner:
        unassign_exam(user, copy.patient_id, None, copy.pk)  # with its line of a summary file
        # A record that only the wrong id made is nobody's.
        Patient.objects.filter(pk=copy.patient_id, made_by_import=True, exam=None, entry=None).delete()
    Exam.objects.filter(pk=copy.pk).update(**aside)
    audit(user, "set exams aside", exams=[copy.pk])


def _waiting(keys: Sequence[UUID]) -> list[Exam]:
    exams = list(
        Exam.objects.select_for_update().filter(pk__in=keys, state__in=(Exam.State.INBOX, Exam.State.DISCARDED))
    )
    if not exams or len(exams) < len(set(keys)):
        raise Conflict("Someone else has dealt with this exam meanwhile, so nothing was changed.")
    return exams


def _complete(exam: Exam, eye: Eye | None, date: datetime.date | None) -> None:
    scan = scan_of(exam)
    exam.date = scan.date or date or exam.date
    if scan.eye is None and eye:
        exam.eye = eye
        measure(exam, measured(scan, eye, Device(exam.device)))
