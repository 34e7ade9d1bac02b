"""Which patient an exam belongs to. Only an id together with a birth date decides; anything less waits for a person."""

import datetime
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from enum import StrEnum

from django.db.models import QuerySet

from kerato.domain.errors import located
from kerato.domain.ids import id_key
from kerato.domain.words import compact
from kerato.web.imports.copies import Copies, copies_of, corrects
from kerato.web.imports.repeats import retire, says_more
from kerato.web.records.audit import event
from kerato.web.records.bulk import among, insert_all, new_row, save_all, select_all, update_all
from kerato.web.records.models import ClinicSettings, Exam, FormerId, Import, Patient
from kerato.web.records.status import refresh

CHUNK = 5000  # exams filed at a time
_LACKS = "The file has no"
_NEEDED = ("patient id", "date of birth", "eye", "exam date")
_PLACE = ("state", "patient", "waiting_because", "accepted", "resets_baseline", "fingerprint")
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
        self._copies = Copies()
        self._patients: dict[str, Patient] = {}
        self._former: dict[str, FormerId] = {}
        self._spellings: dict[tuple[str, datetime.date | None], list[str]] = defaultdict(list)

    def decide(self, exams: Sequence[Exam], patients: QuerySet[Patient]) -> list[tuple[Outcome, Patient | None]]:
        """The patients that the exams may join are taken from `patients`, which can lock them."""
        numbers = {exam.number for exam in exams}
        former = FormerId.objects.filter(number__in=among(numbers)).select_related("patient")
        self._former = {each.number: each for each in former}
        scans = Exam.objects.filter(heights__in=among(exam.heights for exam in exams if exam.heights))
        numbers |= {*self._other_spellings(exams), *(each.patient.number for each in self._former.values())}
        numbers.update(scans.exclude(patient=None).values_list("patient__number", flat=True))
        found = select_all(patients.filter(number__in=among(numbers)).order_by("pk"))
        self._patients.update({patient.number: patient for patient in found})
        self.stored = stored_exams(exams)
        self._copies.load(self.stored)
        return list(map(self._decide, exams))

    def _other_spellings(self, exams: Sequence[Exam]) -> list[str]:
        """The stored ids that differ from an exam's only in case, spaces or punctuation, and share its birth date."""
        stated = {(exam.number, exam.birth_date) for exam in exams if exam.birth_date}
        wanted = {(compact(number), birth_date) for number, birth_date in stated}
        born = Patient.objects.filter(birth_date__in=among({str(birth_date) for _, birth_date in wanted}))
        alike = [pair for pair in born.values_list("number", "birth_date") if (compact(pair[0]), pair[1]) in wanted]
        for number, birth_date in alike:
            self._spellings[compact(number), birth_date].append(number)
        return [number for number, _ in alike]

    def _decide(self, exam: Exam) -> tuple[Outcome, Patient | None]:
        patient, born = self._named(exam)
        doubt = self._doubt(exam, patient, born)
        if exam.heights:
            doubt = self._copies.settle(exam, bool(doubt)) or doubt
        if exam.fingerprint in self._seen:
            return Outcome.KNOWN, None
        self._seen.add(exam.fingerprint)
        if (stored := self.stored.get(exam.fingerprint)) and not _supersedes(exam, stored, bool(doubt)):
            if stored.state == Exam.State.DISCARDED or not says_more(exam, stored):
                return Outcome.KNOWN, None
            exam.waiting_because = stored.waiting_because
            return (Outcome.JOINS, self._owner(stored.patient)) if stored.patient else (Outcome.INBOX, None)
        if doubt:
            exam.waiting_because = doubt
            return Outcome.INBOX, None
        if exam.heights:
            self._copies.filed(exam)
        if patient:
            return Outcome.JOINS, patient
        self._patients[exam.number] = patient_from(exam)
        self._spellings[compact(exam.number), exam.birth_date].append(exam.number)
        return Outcome.NEW_PATIENT, self._patients[exam.number]

    def _named(self, exam: Exam) -> tuple[Patient | None, tuple[datetime.date | None, ...]]:
        """The patient who has the exam's id or had it, and the dates of birth that go with that id."""
        if patient := self._patients.get(exam.number):
            return patient, (patient.birth_date,)
        if former := self._former.get(exam.number):
            return self._owner(former.patient), (former.patient.birth_date, former.birth_date)
        for number in self._spellings.get((compact(exam.number), exam.birth_date), ()):
            if id_key(number) == id_key(exam.number) and number in self._patients:
                return self._patients[number], (self._patients[number].birth_date,)
        return None, ()

    def _owner(self, patient: Patient) -> Patient:
        """Each patient is one object, however it was come by."""
        return self._patients.setdefault(patient.number, patient)

    def _doubt(self, exam: Exam, patient: Patient | None, born: Sequence[datetime.date | None]) -> str:
        stated = (exam.number, exam.birth_date or (self._by_id_alone and not exam.has_maps), exam.eye, exam.date)
        if not all(stated):
            return f"{_LACKS} {', no '.join(name for name, value in zip(_NEEDED, stated, strict=True) if not value)}."
        if patient and exam.birth_date and exam.birth_date not in born:
            return f"The patient with this id has {'another' if patient.birth_date else 'no'} date of birth."
        # A second record of one person would split the series, and so could hide progression.
        if not patient and exam.birth_date and (compact(exam.number), exam.birth_date) in self._spellings:
            return "A patient born that day has this id in another spelling."
        return misfit(exam, patient or exam)


def stored_exams(exams: Sequence[Exam]) -> dict[str, Exam]:
    """Those that were imported before, and other exports of the same scans, by fingerprint."""
    same = Exam.objects.filter(fingerprint__in=among(exam.fingerprint for exam in exams))
    found = [*select_all(copies_of(exams)), *select_all(same.exclude(state=Exam.State.PREVIEW))]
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
        and not old.patient.goes_by(exam.number)
    ]


def _supersedes(exam: Exam, stored: Exam, in_doubt: bool) -> bool:
    """An exam that waits in the inbox gives way to an import that brings or corrects its facts."""
    completes = not in_doubt and stored.waiting_because.startswith(_LACKS)
    return stored.state == Exam.State.INBOX and (completes or corrects(exam, stored, in_doubt))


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
    return new_row(Patient, **details, simulated=exam.simulated, made_by_import=True)


def file_exams(batch: Import, exams: Sequence[Exam], matcher: Matcher | None = None) -> Counter[str]:
    """Within a transaction, move exams from the preview to their patients or to the inbox."""
    ClinicSettings.lock()
    matcher = matcher or Matcher(batch)
    decisions = matcher.decide(exams, Patient.objects.select_for_update())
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
    theirs: dict[int, list[Exam]] = defaultdict(list)
    replaced = []
    for exam, patient in placed:
        exam.state, exam.patient_id = (Exam.State.FILED, patient.id) if patient else (Exam.State.INBOX, None)
        if patient:
            exam.waiting_because = ""
            theirs[id(patient)].append(exam)
        if old := stored.get(exam.fingerprint):
            exam.accepted, exam.resets_baseline = old.accepted, old.resets_baseline
            replaced.append(old)
    retire(replaced)
    patients = list({id(patient): patient for _, patient in placed if patient}.values())
    for patient in patients:
        for name in _PERSON:
            setattr(patient, name, getattr(patient, name) or max(getattr(exam, name) for exam in theirs[id(patient)]))
        patient.version += 1
    update_all([patient for patient in patients if not patient._state.adding], [*_PERSON, "version"])
    refresh(patients, [exam for exam, patient in placed if patient])
    insert_all([event(batch.user, "imported exams", x, exams=len(theirs[id(x)]), batch=batch.pk) for x in patients])
    save_all([exam for exam, _ in placed], _PLACE)


def _reality(simulated: bool) -> str:
    return "simulated" if simulated else "real"
