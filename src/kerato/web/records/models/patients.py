"""Patients, what clinicians enter about them, and their stored status."""

import datetime
import secrets
from collections.abc import Iterable
from uuid import UUID

from dateutil.relativedelta import relativedelta
from django.db import models

from kerato.assessment.follow_up import Urgency
from kerato.clinical.screening import ScreeningResult
from kerato.domain.catalogue import FIELDS, MEASURES
from kerato.domain.eye import Eye
from kerato.domain.ids import id_key
from kerato.domain.words import compact
from kerato.web.records.models.keyed import Keyed

NAME_LENGTH = 120


class Following(models.TextChoices):
    NO = "no", "Not enrolled"
    ENROLLED = "enrolled", "Under follow-up"
    DISCHARGED = "discharged"


class Treatment(models.TextChoices):
    CXL = "cxl", "Cross-linking"
    LASER = "laser", "Laser surgery"
    RINGS = "rings", "Ring segments"
    GRAFT = "graft", "Graft"
    OTHER = "other", "Other surgery"


def listed_name(last_name: str, first_name: str) -> str:
    return ", ".join(filter(None, (last_name, first_name)))


def new_pseudonym() -> str:
    return f"K{secrets.token_hex(6).upper()}"


def new_date_shift() -> int:
    return 1 + secrets.randbelow(365)


class Patient(Keyed):
    number = models.CharField("patient id", max_length=NAME_LENGTH, unique=True)
    last_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    first_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    birth_date = models.DateField(null=True, blank=True)
    sex = models.CharField(max_length=1, blank=True)
    simulated = models.BooleanField(default=False)
    pseudonym = models.CharField(max_length=13, default=new_pseudonym, unique=True)
    date_shift_days = models.PositiveSmallIntegerField(default=new_date_shift)
    made_by_import = models.BooleanField(default=False)
    version = models.PositiveIntegerField(default=0)

    following = models.CharField(max_length=10, choices=Following.choices, default=Following.NO)
    acknowledged = models.JSONField(default=list)  # the alerts that someone has seen
    date_set = models.DateField(null=True)
    date_set_on = models.DateField(null=True)

    # The rest is worked out from the record, and stored so that the worklist reads no exams.
    search_text = models.TextField(default="")
    finding = models.PositiveSmallIntegerField(null=True)  # the most urgent of the present alerts
    alert = models.PositiveSmallIntegerField(null=True)  # the same, of those that nobody has acknowledged
    raised = models.JSONField(default=list)  # the present alerts, seen or not
    candidate = models.BooleanField(default=False)
    due = models.DateField(null=True)
    last_visit = models.DateField(null=True)
    place = models.PositiveIntegerField(default=0)
    recheck_on = models.DateField(null=True, db_index=True)

    class Meta:
        indexes = [
            models.Index(fields=["place", "id"], name="worklist_order"),
            models.Index(fields=["following", "due"], name="worklist_due"),
            models.Index(fields=["finding"], name="worklist_finding"),
            models.Index(fields=["place"], condition=models.Q(candidate=True), name="worklist_candidates"),
            models.Index(fields=["search_text", "id"], name="worklist_search"),
            models.Index(fields=["birth_date"], name="patient_born"),
        ]

    @property
    def name(self) -> str:
        return listed_name(self.last_name, self.first_name) or "No name"

    @property
    def age(self) -> int | None:
        return relativedelta(datetime.date.today(), self.birth_date).years if self.birth_date else None

    @property
    def enrolled(self) -> bool:
        return self.following == Following.ENROLLED

    @property
    def overdue(self) -> bool:
        return self.due is not None and self.due < datetime.date.today()

    @property
    def alert_label(self) -> str:
        return "" if self.alert is None else Urgency(self.alert).label

    @property
    def od(self) -> "EyeStatus | None":
        return self._status(Eye.OD)

    @property
    def os(self) -> "EyeStatus | None":
        return self._status(Eye.OS)

    def _status(self, eye: Eye) -> "EyeStatus | None":
        return next((status for status in self.eyes.all() if status.eye == eye), None)  # type: ignore[attr-defined]

    def identities(self) -> list[tuple[str, datetime.date | None]]:
        """The id and date of birth, and then those of each record that was merged into this one."""
        former = FormerId.objects.filter(patient=self).order_by("number")
        return [(self.number, self.birth_date), *former.values_list("number", "birth_date")]

    def goes_by(self, number: str) -> bool:
        return any(id_key(number) == id_key(known) for known, _ in self.identities())

    def words(self, former_numbers: Iterable[str]) -> str:
        """What a search looks in. A birth date is there in each order that people type it."""
        born = self.birth_date
        dates = [f"{born:%Y%m%d} {born:%d%m%Y} {born:%m%d%Y}"] if born else []
        return " ".join([*map(compact, (self.number, *former_numbers, self.last_name, self.first_name)), *dates])


class FormerId(models.Model):
    """The id of a record that was merged away. The tomographer may go on using it."""

    number = models.CharField(max_length=NAME_LENGTH, primary_key=True)
    birth_date = models.DateField(null=True)
    patient = models.ForeignKey(Patient, models.CASCADE)
    patient_id: UUID


class EyeStatus(models.Model):
    patient = models.ForeignKey(Patient, models.CASCADE, related_name="eyes")
    eye = models.CharField(max_length=2)
    device = models.CharField(max_length=NAME_LENGTH, db_index=True)
    verdict = models.CharField(max_length=20)
    headline = models.TextField()
    reason = models.TextField()
    urgency = models.PositiveSmallIntegerField()
    screening = models.CharField(max_length=30)
    kmax_d = models.FloatField(null=True)
    kmax_change_d = models.FloatField(null=True)
    limit_d = models.FloatField(null=True)
    risk = models.FloatField(null=True)
    last_visit = models.DateField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["patient", "eye"], name="one_status_an_eye")]

    @property
    def screening_label(self) -> str:
        return ScreeningResult(self.screening).label if self.screening else ""


class Entry(Keyed):
    """What a clinician entered. It is withdrawn, never edited."""

    patient = models.ForeignKey(Patient, models.PROTECT)
    patient_id: UUID
    eye = models.CharField(max_length=2, blank=True)
    date = models.DateField()
    measures = models.JSONField(default=dict)
    facts = models.JSONField(default=dict)
    treatment = models.CharField(max_length=10, choices=Treatment.choices, blank=True)
    note = models.TextField(blank=True)
    author = models.CharField(max_length=60)
    withdrawn = models.BooleanField(default=False)

    @property
    def summary(self) -> str:
        parts = [str(Treatment(self.treatment).label)] if self.treatment else []
        parts += [f"{MEASURES[name].label} {_written(name, value)}" for name, value in self.measures.items()]
        parts += [f"{FIELDS[name].label}: {'yes' if holds else 'no'}" for name, holds in self.facts.items()]
        return "; ".join(filter(None, [*parts, self.note]))


def _written(name: str, value: float) -> str:
    """A refraction without its sign gets misread."""
    plus = "+" if name in ("sphere_d", "cylinder_d") and value > 0 else ""
    return plus + MEASURES[name].show(value).replace("-", "−")
