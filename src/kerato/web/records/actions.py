"""Every change to a patient's record: one transaction that checks the version, audits, and refreshes the status."""

import datetime
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any
from uuid import UUID

from django.core.exceptions import ValidationError
from django.db import IntegrityError, transaction
from django.http import Http404
from django.shortcuts import get_object_or_404

from kerato.domain.errors import KeratoError
from kerato.web.records.audit import audit
from kerato.web.records.models import Entry, Exam, Following, Patient, User
from kerato.web.records.status import refresh
from kerato.web.records.visits import load_sittings

_DETAILS = ("number", "last_name", "first_name", "birth_date", "sex")


class Conflict(KeratoError):
    """The record changed after the user opened it."""


def check_version(patient: Patient, version: int | None) -> None:
    if version not in (None, patient.version):
        raise Conflict("This record changed after you opened it, so nothing was saved. Check it, then try again.")


@contextmanager
def changing(pk: UUID, version: int | None) -> Iterator[Patient]:
    """Lock a patient for a change. `version` is the one that the user saw; None only adds, and overwrites nothing."""
    with transaction.atomic():
        patient = get_object_or_404(Patient.objects.select_for_update(), pk=pk)
        check_version(patient, version)
        yield patient
        patient.version += 1
        patient.made_by_import &= version is None
        patient.save()
        refresh([patient])


def enrol(user: User, pk: UUID, version: int) -> None:
    with changing(pk, version) as patient:
        if patient.following == Following.DISCHARGED:
            patient.acknowledged = []
        patient.following = Following.ENROLLED
        audit(user, "enrolled", patient)


def discharge(user: User, pk: UUID, version: int) -> None:
    with changing(pk, version) as patient:
        patient.following, patient.date_set, patient.acknowledged = Following.DISCHARGED, None, patient.raised
        audit(user, "discharged", patient, alerts=patient.raised)


def acknowledge(user: User, pk: UUID, version: int) -> None:
    with changing(pk, version) as patient:
        patient.acknowledged = patient.raised
        audit(user, "acknowledged an alert", patient, alerts=patient.raised)


def set_date(user: User, pk: UUID, version: int, date: datetime.date | None) -> None:
    """The date holds until a scan of a later day. Setting one enrols the patient, and None returns to the rule."""
    with changing(pk, version) as patient:
        audit(user, "set the next visit", patient, old=patient.due, new=date)
        patient.date_set, patient.date_set_on = date, datetime.date.today()
        if date:
            patient.following = Following.ENROLLED


def add_entries(user: User, pk: UUID, version: int, entries: Sequence[Entry]) -> None:
    with changing(pk, version) as patient:
        for entry in entries:
            if patient.birth_date and entry.date < patient.birth_date:
                raise KeratoError("That date is before the patient's birth.")
            entry.patient, entry.author = patient, user.username
            entry.save()
            audit(user, "made an entry", patient, eye=entry.eye, date=entry.date, entry=entry.summary)


def withdraw_entry(user: User, pk: UUID, version: int, entry_pk: UUID) -> None:
    with changing(pk, version) as patient:
        entry = get_object_or_404(Entry, pk=entry_pk, patient=patient, withdrawn=False)
        entry.withdrawn = True
        entry.save()
        audit(user, "withdrew an entry", patient, eye=entry.eye, date=entry.date, entry=entry.summary)


def judge_exam(user: User, pk: UUID, version: int, exam_pk: UUID, accepted: bool | None) -> None:
    action = {True: "accepted a scan", False: "rejected a scan", None: "took back a decision on a scan"}[accepted]
    _change_sitting(user, pk, version, exam_pk, action, accepted=accepted)


def reset_baseline(user: User, pk: UUID, version: int, exam_pk: UUID, reset: bool) -> None:
    action = "reset the baseline" if reset else "took back a baseline"
    _change_sitting(user, pk, version, exam_pk, action, resets_baseline=reset)


def unassign_exam(user: User, pk: UUID, version: int | None, exam_pk: UUID) -> None:
    undone = {"state": Exam.State.INBOX, "patient": None, "accepted": None, "resets_baseline": False}
    reason = f"{user.display_name} took it out of a patient's record."
    _change_sitting(user, pk, version, exam_pk, "sent a scan to the inbox", waiting_because=reason, **undone)


def _change_sitting(user: User, pk: UUID, version: int | None, exam_pk: UUID, action: str, **changes: Any) -> None:
    with changing(pk, version) as patient:
        [(sittings, _)] = load_sittings([patient])
        sitting = next((each for each in sittings if each.visit.source == str(exam_pk)), None)
        if sitting is None:
            raise Http404
        Exam.objects.filter(pk__in=[exam.pk for exam in sitting.exams]).update(**changes)
        audit(user, action, patient, exam=exam_pk, eye=sitting.visit.eye, date=sitting.visit.date)


@transaction.atomic
def add_patient(user: User, *, simulated: bool = False, **details: Any) -> Patient:
    patient = Patient(simulated=simulated)
    _save_details(patient, details)
    audit(user, "added a patient", patient)
    refresh([patient])
    return patient


def edit_patient(user: User, pk: UUID, version: int, **details: Any) -> None:
    with changing(pk, version) as patient:
        old = {name: getattr(patient, name) for name in _DETAILS}
        _save_details(patient, details)
        if patient.birth_date and Exam.objects.filter(patient=patient, date__lt=patient.birth_date).exists():
            raise KeratoError("That date of birth is later than one of the patient's scans.")
        changed = {name: [was, getattr(patient, name)] for name, was in old.items() if was != getattr(patient, name)}
        audit(user, "changed the details", patient, **changed)


def _save_details(patient: Patient, details: dict[str, Any]) -> None:
    for name in _DETAILS:
        if name in details:
            setattr(patient, name, details[name] or (None if name == "birth_date" else ""))
    try:
        patient.clean_fields(exclude=[field.name for field in Patient._meta.fields if field.name not in _DETAILS])
        with transaction.atomic():
            patient.save()
    except ValidationError as error:
        raise KeratoError(" ".join(error.messages)) from None
    except IntegrityError:
        raise KeratoError(f"Another patient has the id '{patient.number}'.") from None
