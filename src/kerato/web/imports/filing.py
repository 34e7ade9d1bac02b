"""Which patient an exam belongs to. Only an id together with a birth date decides; anything less waits for a person."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum

from kerato.domain.words import compact
from kerato.web.records.audit import audit
from kerato.web.records.models import ClinicSettings, Exam, Import, Patient
from kerato.web.records.status import refresh

_LACKS = "The file has no"


class Outcome(StrEnum):
    JOINS = "joins"
    NEW_PATIENT = "new_patient"
    INBOX = "inbox"
    KNOWN = "known"


class Matcher:
    """Decides for exams in turn. The preview and the import use the same one, and so agree."""

    def __init__(self, batch: Import) -> None:
        self._by_id_alone = bool(batch.options.get("by_id_alone"))
        self._seen: set[str] = set()
        self._incomplete: set[str] = set()
        self._patients: dict[str, Patient] = {}
        self._spellings: set[tuple[str, datetime.date | None]] = set()

    def decide(self, exams: Sequence[Exam], patients: Sequence[Patient]) -> list[tuple[Outcome, Patient | None]]:
        """`patients` are the stored ones that have these exams' ids."""
        for key, exam in stored_exams(exams).items():
            (self._incomplete if is_incomplete(exam) else self._seen).add(key)
        self._patients.update({patient.number: patient for patient in patients})
        born = {exam.birth_date for exam in exams if exam.birth_date and exam.number not in self._patients}
        alike = Patient.objects.filter(birth_date__in=born).values_list("number", "birth_date")
        self._spellings.update((compact(number), birth_date) for number, birth_date in alike)
        return list(map(self._decide, exams))

    def _decide(self, exam: Exam) -> tuple[Outcome, Patient | None]:
        if exam.fingerprint in self._seen:
            return Outcome.KNOWN, None
        self._seen.add(exam.fingerprint)
        patient = self._patients.get(exam.number)
        if doubt := self._doubt(exam, patient):
            if exam.fingerprint in self._incomplete:
                return Outcome.KNOWN, None
            exam.waiting_because = doubt
            return Outcome.INBOX, None
        if patient:
            return Outcome.JOINS, patient
        self._patients[exam.number] = patient_from(exam)
        self._spellings.add((compact(exam.number), exam.birth_date))
        return Outcome.NEW_PATIENT, self._patients[exam.number]

    def _doubt(self, exam: Exam, patient: Patient | None) -> str:
        needs_birth_date = exam.has_maps or not self._by_id_alone
        stated = {"patient id": exam.number, "date of birth": exam.birth_date or not needs_birth_date}
        if blank := [name for name, value in {**stated, "eye": exam.eye, "exam date": exam.date}.items() if not value]:
            return f"{_LACKS} {', no '.join(blank)}."
        if patient and exam.birth_date and patient.birth_date != exam.birth_date:
            return f"The patient with this id has {'another' if patient.birth_date else 'no'} date of birth."
        # A second record of one person would split the series, and so could hide progression.
        if not patient and exam.birth_date and (compact(exam.number), exam.birth_date) in self._spellings:
            return "A patient born that day has this id in another spelling."
        return misfit(exam, patient or patient_from(exam))


def stored_exams(exams: Iterable[Exam]) -> dict[str, Exam]:
    """Those that were imported before, by fingerprint."""
    found = Exam.objects.filter(fingerprint__in=[exam.fingerprint for exam in exams]).exclude(state=Exam.State.PREVIEW)
    return {exam.fingerprint: exam for exam in found}


def is_incomplete(exam: Exam) -> bool:
    """It waits only for facts, so an import that brings them takes its place."""
    return exam.state == Exam.State.INBOX and exam.waiting_because.startswith(_LACKS)


def misfit(exam: Exam, patient: Patient) -> str:
    """Why not even a person may give this exam to this patient."""
    if exam.simulated != patient.simulated:
        return f"The exam is {_reality(exam.simulated)} and the patient is {_reality(patient.simulated)}."
    if patient.birth_date and exam.date and exam.date < patient.birth_date:
        return "The exam is dated before the patient's birth."
    return ""


def patient_from(exam: Exam) -> Patient:
    details = {name: getattr(exam, name) for name in ("number", "last_name", "first_name", "birth_date", "sex")}
    return Patient(**details, simulated=exam.simulated, made_by_import=True)


def file_exams(batch: Import, exams: Sequence[Exam]) -> Counter[str]:
    """Within a transaction, move exams from the preview to their patients or to the inbox."""
    ClinicSettings.lock()
    stored = Patient.objects.select_for_update().filter(number__in={exam.number for exam in exams}).order_by("pk")
    decisions = Matcher(batch).decide(exams, list(stored))
    owned: dict[Patient, list[Exam]] = defaultdict(list)
    waiting, known = defaultdict(list), []
    for exam, (outcome, patient) in zip(exams, decisions, strict=True):
        if patient:
            owned[patient].append(exam)
        elif outcome is Outcome.INBOX:
            waiting[exam.waiting_because].append(exam.pk)
        else:
            known.append(exam.pk)
    Exam.objects.filter(pk__in=known).delete()
    Exam.objects.in_inbox().filter(
        fingerprint__in=[x.fingerprint for theirs in owned.values() for x in theirs]
    ).delete()
    for reason, keys in waiting.items():
        Exam.objects.filter(pk__in=keys).update(state=Exam.State.INBOX, waiting_because=reason)
    for patient, theirs in owned.items():
        for name in ("last_name", "first_name", "sex"):
            setattr(patient, name, getattr(patient, name) or max(getattr(exam, name) for exam in theirs))
        patient.version += 1
        patient.save()
        Exam.objects.filter(pk__in=[exam.pk for exam in theirs]).update(state=Exam.State.FILED, patient=patient)
        audit(batch.user, "imported exams", patient, exams=len(theirs), batch=batch.pk)
    refresh(list(owned))
    return Counter(outcome.value for outcome, _ in decisions)


def _reality(simulated: bool) -> str:
    return "simulated" if simulated else "real"
