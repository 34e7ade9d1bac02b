"""Two records of one person become one."""

from collections.abc import Collection, Iterator
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db import transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404

from kerato.assessment.follow_up import PatientFollowUp
from kerato.domain.dates import show_date
from kerato.domain.errors import KeratoError
from kerato.domain.phrases import some
from kerato.web.records.actions import changing, check_version
from kerato.web.records.audit import audit
from kerato.web.records.in_use import current_rules
from kerato.web.records.models import AuditEvent, ClinicSettings, Entry, Exam, Following, FormerId, Patient, User
from kerato.web.records.visits import sittings_of

DETAILS = {"last_name": "Last name", "first_name": "First name", "birth_date": "Date of birth", "sex": "Sex"}
_MOST_LIKELY = 20
_DAYS_LISTED = 5


@dataclass(frozen=True)
class Side:
    patient: Patient
    exams: list[Exam]
    entries: list[Entry]

    @classmethod
    def of(cls, patient: Patient) -> "Side":
        entries = Entry.objects.filter(patient=patient, withdrawn=False).order_by("date", "created")
        return cls(patient, list(Exam.objects.filter(patient=patient)), list(entries))

    @cached_property
    def follow_up(self) -> PatientFollowUp | None:
        visits = [sitting.visit for sitting in sittings_of(self.patient, self.exams, self.entries)]
        return current_rules().follow(visits, enrolled=self.patient.enrolled)


@dataclass(frozen=True)
class Preview:
    kept: Side
    other: Side
    merged: Side

    @property
    def conflicts(self) -> list[str]:
        """The details that both records state, and state differently. A person chooses between them."""
        pairs = {name: (getattr(self.kept.patient, name), getattr(self.other.patient, name)) for name in DETAILS}
        return [name for name, (ours, theirs) in pairs.items() if ours and theirs and ours != theirs]

    @property
    def cautions(self) -> Iterator[str]:
        if signs := [DETAILS[name].lower() for name in ("birth_date", "sex") if name in self.conflicts]:
            yield f"The records differ in {' and '.join(signs)}, so they may be of two people."
        days = [{(exam.day, exam.eye) for exam in side.exams} for side in (self.kept, self.other)]
        if shared := [f"{eye} on {show_date(date)}" for date, eye in sorted(days[0] & days[1])]:
            yield f"Both records have an exam of {some(shared, _DAYS_LISTED)}. One exam of each day will be judged."
        if all(side.follow_up for side in (self.kept, self.other)) and _treated(self.kept) != _treated(self.other):
            yield "The records differ in their treatments. Every treatment will count."


def likely_twins(patient: Patient) -> QuerySet[Patient]:
    alike = Q(birth_date=patient.birth_date) if patient.birth_date else Q(pk=None)
    if patient.last_name:
        alike |= Q(last_name__iexact=patient.last_name, first_name__iexact=patient.first_name)
    others = Patient.objects.filter(alike, simulated=patient.simulated).exclude(pk=patient.pk)
    return others.order_by("last_name", "first_name")[:_MOST_LIKELY]


def preview(kept: Patient, other: Patient, taken: Collection[str] = ()) -> Preview:
    """`taken` names the details in conflict for which the other record's value is the right one."""
    if kept.pk == other.pk:
        raise KeratoError("A record cannot be merged with itself.")
    if kept.simulated != other.simulated:
        raise KeratoError("One of these patients is simulated and the other is real.")
    ours, theirs, merged = Side.of(kept), Side.of(other), copy(kept)
    _combine(merged, other, taken)
    entries = sorted(ours.entries + theirs.entries, key=lambda entry: (entry.date, entry.created))
    return Preview(ours, theirs, Side(merged, ours.exams + theirs.exams, entries))


@transaction.atomic
def merge(user: User, pk: UUID, version: int, other_pk: UUID, other_version: int, taken: Collection[str] = ()) -> None:
    """The first record keeps its id and takes in all of the other, whose id goes on leading to it."""
    ClinicSettings.lock()
    list(Patient.objects.select_for_update().filter(pk__in=(pk, other_pk)).order_by("pk"))
    other = get_object_or_404(Patient, pk=other_pk)
    check_version(other, other_version)
    with changing(pk, version) as patient:
        seen = preview(patient, other, taken)
        born = seen.merged.patient.birth_date
        if born and any(exam.day < born for exam in seen.merged.exams):
            raise KeratoError("That date of birth is later than one of the scans.")
        moved = {"exams": len(seen.other.exams), "entries": len(seen.other.entries)}
        details = {name: [getattr(patient, name), getattr(other, name)] for name in seen.conflicts}
        _combine(patient, other, taken)
        for table in (Exam, Entry, FormerId):
            table.objects.filter(patient=other).update(patient=patient)
        AuditEvent.objects.filter(patient_key=other.pk).update(patient_key=patient.pk)
        former: dict[str, Any] = {"birth_date": other.birth_date, "patient": patient}
        FormerId.objects.update_or_create(former, number=other.number)
        audit(user, "merged another record in", patient, its_id=other.number, **moved, **details, taken=sorted(taken))
        other.delete()


def _combine(patient: Patient, other: Patient, taken: Collection[str]) -> None:
    """In doubt the patient is seen sooner: enrolment and the earlier date hold, and every alert is raised anew."""
    for name in DETAILS:
        if getattr(other, name) and (name in taken or not getattr(patient, name)):
            setattr(patient, name, getattr(other, name))
    last_seen = max((patient, other), key=lambda each: each.last_visit.toordinal() if each.last_visit else 0)
    patient.following = Following.ENROLLED if patient.enrolled or other.enrolled else last_seen.following
    dates = [(each.date_set, each.date_set_on) for each in (patient, other) if each.date_set]
    patient.date_set, patient.date_set_on = min(dates, default=(None, None))
    patient.acknowledged = []


def _treated(side: Side) -> set[tuple[Any, ...]]:
    eyes = follow_up.eyes if (follow_up := side.follow_up) else ()
    return {(eye.eye, treatment) for eye in eyes for treatment in eye.treatments}
