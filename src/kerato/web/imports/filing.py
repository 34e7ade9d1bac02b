"""Which patient an exam belongs to. Only an id together with a birth date decides; anything less waits for a person."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from kerato.domain.errors import located
from kerato.domain.words import compact
from kerato.web.imports.repeats import retire, says_more
from kerato.web.records.audit import event
from kerato.web.records.bulk import insert_all, update_all
from kerato.web.records.models import ClinicSettings, Exam, Import, Patient
from kerato.web.records.status import refresh

CHUNK = 2000  # exams filed at a time
_LACKS = "The file has no"
_PERSON = ("last_name", "first_name", "sex")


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
        self.stored: dict[str, Exam] = {}
        self._patients: dict[str, Patient] = {}
        self._spellings: set[tuple[str, datetime.date | None]] = set()

    def decide(self, exams: Sequence[Exam], patients: Sequence[Patient]) -> list[tuple[Outcome, Patient | None]]:
        """`patients` are the stored ones that have these exams' ids."""
        self.stored = stored_exams(exams)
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
        doubt = self._doubt(exam, patient)
        if (stored := self.stored.get(exam.fingerprint)) and (doubt or not _is_incomplete(stored)):
            if stored.state == Exam.State.DISCARDED or not says_more(exam, stored):
                return Outcome.KNOWN, None
            exam.waiting_because = stored.waiting_because
            return (Outcome.JOINS, self._owner(stored.patient)) if stored.patient else (Outcome.INBOX, None)
        if doubt:
            exam.waiting_because = doubt
            return Outcome.INBOX, None
        if patient:
            return Outcome.JOINS, patient
        self._patients[exam.number] = patient_from(exam)
        self._spellings.add((compact(exam.number), exam.birth_date))
        return Outcome.NEW_PATIENT, self._patients[exam.number]

    def _owner(self, patient: Patient) -> Patient:
        """Each patient is one object, however it was come by."""
        return self._patients.setdefault(patient.number, patient)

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
        return misfit(exam, patient or exam)


def stored_exams(exams: Iterable[Exam]) -> dict[str, Exam]:
    """Those that were imported before, by fingerprint."""
    found = Exam.objects.filter(fingerprint__in=[exam.fingerprint for exam in exams]).exclude(state=Exam.State.PREVIEW)
    return {exam.fingerprint: exam for exam in found}


def disputes(exams: Iterable[Exam], stored: Mapping[str, Exam]) -> list[str]:
    """Scans that are in one patient's record, and are now said to be another's."""
    problem = "this scan is already in the record of a patient with another id"
    remedy = "If that is wrong, undo the import that put it there, or send it to the inbox from that record."
    return [
        located(problem, file=exam.source, remedy=remedy)
        for exam in exams
        if (old := stored.get(exam.fingerprint))
        and exam.number not in ("", old.number)
        and old.patient
        and exam.number != old.patient.number
    ]


def _is_incomplete(exam: Exam) -> bool:
    """It waits only for facts, so an import that brings them takes its place."""
    return exam.state == Exam.State.INBOX and exam.waiting_because.startswith(_LACKS)


def misfit(exam: Exam, patient: Patient | Exam) -> str:
    """Why not even a person may give this exam to this patient, or to the one that it names."""
    if exam.simulated != patient.simulated:
        return f"The exam is {_reality(exam.simulated)} and the patient is {_reality(patient.simulated)}."
    if patient.birth_date and exam.date and exam.date < patient.birth_date:
        return "The exam is dated before the patient's birth."
    # A mistyped year would make this the latest visit, and so put off the next one. A day allows for time zones.
    if exam.date and (exam.date - datetime.date.today()).days > 1:
        return "The exam is dated in the future."
    return ""


def patient_from(exam: Exam) -> Patient:
    details = {name: getattr(exam, name) for name in ("number", "birth_date", *_PERSON)}
    return Patient(**details, simulated=exam.simulated, made_by_import=True)


def file_exams(batch: Import, exams: Sequence[Exam]) -> Counter[str]:
    """Within a transaction, move exams from the preview to their patients or to the inbox."""
    ClinicSettings.lock()
    scans = Exam.objects.filter(fingerprint__in=[exam.fingerprint for exam in exams if exam.has_maps])
    numbers = {*scans.values_list("patient__number", flat=True), *(exam.number for exam in exams)}
    patients = Patient.objects.select_for_update().filter(number__in=numbers).order_by("pk")
    matcher = Matcher(batch)
    decisions = matcher.decide(exams, list(patients))
    known, placed = [], []
    for exam, (outcome, patient) in zip(exams, decisions, strict=True):
        if outcome is Outcome.KNOWN:
            known.append(exam)
        else:
            placed.append((exam, patient))
    retire(known)
    place(batch, placed, matcher.stored)
    return Counter(outcome.value for outcome, _ in decisions)


def place(batch: Import, placed: Sequence[tuple[Exam, Patient | None]], stored: Mapping[str, Exam]) -> None:
    """Give exams to their locked patients, or to the inbox. Each replaces a stored one with its fingerprint."""
    owned: dict[Patient, list[Exam]] = defaultdict(list)
    replaced = []
    for exam, patient in placed:
        exam.state, exam.patient = Exam.State.FILED if patient else Exam.State.INBOX, patient
        if patient:
            exam.waiting_because = ""
            owned[patient].append(exam)
        if old := stored.get(exam.fingerprint):
            exam.accepted, exam.resets_baseline = old.accepted, old.resets_baseline
            replaced.append(old)
    retire(replaced)
    for patient, theirs in owned.items():
        for name in _PERSON:
            setattr(patient, name, getattr(patient, name) or max(getattr(exam, name) for exam in theirs))
        patient.version += 1
    update_all([patient for patient in owned if not patient._state.adding], [*_PERSON, "version"])
    insert_all([patient for patient in owned if patient._state.adding])
    insert_all([event(batch.user, "imported exams", each, exams=len(owned[each]), batch=batch.pk) for each in owned])
    refresh(list(owned), [exam for exam, patient in placed if patient])
    update_all([exam for exam, _ in placed], ["state", "patient", "waiting_because", "accepted", "resets_baseline"])


def _reality(simulated: bool) -> str:
    return "simulated" if simulated else "real"
