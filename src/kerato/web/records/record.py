"""One patient's whole record, assessed by today's rules."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any
from uuid import UUID

from django.db.models import QuerySet
from django.shortcuts import get_object_or_404

from kerato import __version__
from kerato.assessment.follow_up import EyeFollowUp, PatientFollowUp
from kerato.assessment.scans import Assessment
from kerato.clinical.grades import Grades, grade, with_diagnosis
from kerato.clinical.screening import Screening, as_of, screen
from kerato.domain.eye import Eye
from kerato.domain.plain import to_plain
from kerato.domain.scan import Identity
from kerato.domain.visit import Visit
from kerato.models.score import Score
from kerato.models.scoring import score_eye
from kerato.web.measuring import assessed
from kerato.web.records.audit import audit, audit_look
from kerato.web.records.in_use import Rules, current_rules
from kerato.web.records.models import AuditEvent, Entry, Exam, Patient, User
from kerato.web.records.scans import scan_of
from kerato.web.records.visits import load_sittings

SHOWN = "was shown conclusions"
_LOOKS = {"view": "viewed a patient", "figure": "viewed a patient", "pdf": "printed a record", "api": "read by the API"}


@dataclass(frozen=True)
class ExamRecord:
    exam: Exam
    visit: Visit

    @property
    def has_maps(self) -> bool:
        return self.exam.has_maps

    @cached_property
    def screening(self) -> Screening:
        return screen(self.visit.measures, as_of(self.visit.clinical, self.visit.date))

    @cached_property
    def grades(self) -> Grades:
        return grade(self.visit.measures, as_of(self.visit.clinical, self.visit.date))


@dataclass(frozen=True)
class PatientRecord:
    patient: Patient
    follow_up: PatientFollowUp | None
    exams: tuple[ExamRecord, ...]  # oldest first
    entries: tuple[Entry, ...]  # newest first
    rules: Rules

    def of(self, eye: Eye) -> list[ExamRecord]:
        return [each for each in self.exams if each.visit.eye == eye]

    def latest(self, eye: Eye) -> ExamRecord | None:
        """The newest scan that is not rejected; of several on a day, the one that the verdict rests on."""
        standing = [each for each in self.of(eye) if each.visit.accepted is not False]
        scans = [each for each in standing if each.has_maps or "kmax_d" in each.visit.measures] or standing
        followed = self.follow_up.of(eye) if self.follow_up else None
        if scans and followed and followed.latest and followed.latest.date == scans[-1].visit.date:
            return self.find(followed.latest.source)
        return scans[-1] if scans else None

    def find(self, key: str | UUID) -> ExamRecord | None:
        return next((each for each in self.exams if each.visit.source == str(key)), None)

    def scores(self, exam: ExamRecord) -> tuple[Score, ...]:
        visit = exam.visit
        clinical = with_diagnosis(visit.measures, visit.clinical, visit.date)
        eye: dict[str, Any] = {name: getattr(visit, name) for name in ("device", "eye", "sex", "date", "simulated")}
        models = sorted(self.rules.models_for(visit), key=lambda model: model.is_risk)
        return tuple(score_eye(model, visit.measures, clinical=clinical, **eye) for model in models)

    def findings(self, exam: ExamRecord | None) -> dict[str, Any]:
        """What is kept of a scan that was shown."""
        scores = self.scores(exam) if exam else ()
        return {
            "scan": exam and exam.visit.source,
            "screening": exam and exam.screening.label,
            "grades": exam and exam.grades,
            "scores": [{"model": s.model, "sha256": self.rules.digests[s.model], "summary": s.summary} for s in scores],
        }

    def assessment(self, exam: ExamRecord) -> Assessment:
        """The maps come from the original bytes, and the rest from the record, which may have corrected the file."""
        visit, patient = exam.visit, self.patient
        read = assessed(scan_of(exam.exam), visit.eye, visit.device)
        given = {name: value for name, value in visit.measures.items() if name not in read.computed}
        return replace(
            read,
            patient=patient.number,
            identity=Identity(patient.last_name, patient.first_name, patient.birth_date),
            sex=visit.sex,
            device=visit.device,
            date=visit.date,
            given=given,
            clinical=visit.clinical,
            screening=exam.screening,
            grades=exam.grades,
            scores=self.scores(exam),
        )

    @property
    def shown(self) -> QuerySet[AuditEvent]:
        """Each set of conclusions, from the first time that somebody saw it; the newest first."""
        return AuditEvent.objects.filter(patient_key=self.patient.pk, action=SHOWN).order_by("-pk")


def open_record(user: User, pk: UUID, purpose: str = "view") -> PatientRecord:
    patient = get_object_or_404(Patient, pk=pk)
    [(sittings, entries)] = load_sittings([patient])
    rules = current_rules()
    record = PatientRecord(
        patient,
        rules.follow([sitting.visit for sitting in sittings], enrolled=patient.enrolled),
        tuple(ExamRecord(sitting.exams[0], sitting.visit) for sitting in sittings if sitting.exams),
        tuple(reversed(entries)),
        rules,
    )
    audit_look(user, _LOOKS[purpose], patient)
    if purpose != "figure" and record.follow_up:
        eyes = to_plain([_conclusions(record, eye) for eye in record.follow_up.eyes])
        if (last := record.shown.first()) is None or last.detail["eyes"] != eyes:
            audit(user, SHOWN, patient, eyes=eyes, kerato=__version__)
    return record


def _conclusions(record: PatientRecord, eye: EyeFollowUp) -> dict[str, Any]:
    return {
        "eye": eye.eye,
        "headline": eye.headline,
        "reasons": [reason.text for reason in eye.reasons],
        "next_visit": record.patient.date_set or eye.next_visit,
        **record.findings(record.latest(eye.eye)),
    }
