"""Exams: scans, and rows of tables."""

import datetime
from uuid import UUID

from django.core.serializers.json import DjangoJSONEncoder
from django.db import models

from kerato.web.records.models.keyed import Keyed
from kerato.web.records.models.patients import NAME_LENGTH, Patient, listed_name
from kerato.web.records.models.work import Import


class Exams(models.Manager):
    def in_inbox(self) -> models.QuerySet:
        return self.filter(state=Exam.State.INBOX)


class Exam(Keyed):
    class State(models.TextChoices):
        PREVIEW = "preview"
        INBOX = "inbox"
        FILED = "filed"
        DISCARDED = "discarded"

    state = models.CharField(max_length=10, choices=State.choices, default=State.PREVIEW)
    patient = models.ForeignKey(Patient, models.PROTECT, null=True)
    patient_id: UUID | None
    batch = models.ForeignKey(Import, models.PROTECT, db_index=False)  # exam_batch_state serves
    batch_id: UUID
    waiting_because = models.TextField(blank=True)
    source = models.TextField()
    file_keys = models.JSONField(default=list)
    fingerprint = models.CharField(max_length=64)
    heights = models.CharField(max_length=64, null=True)  # of a scan, a hash of its maps alone
    has_maps = models.BooleanField(default=False)

    # Whose the file says that it is.
    number = models.CharField(max_length=NAME_LENGTH, blank=True)
    last_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    first_name = models.CharField(max_length=NAME_LENGTH, blank=True)
    birth_date = models.DateField(null=True)
    sex = models.CharField(max_length=1, blank=True)

    eye = models.CharField(max_length=2, blank=True)
    date = models.DateField(null=True)
    time = models.TimeField(null=True)
    repeat = models.PositiveIntegerField(default=0)  # among its table's rows of the same eye, day and minute
    device = models.CharField(max_length=NAME_LENGTH)
    measures = models.JSONField(default=dict)
    computed = models.JSONField(default=list)
    clinical = models.JSONField(default=dict, encoder=DjangoJSONEncoder)
    quality = models.TextField(blank=True)
    flagged = models.BooleanField(default=False)
    warnings = models.JSONField(default=list)
    simulated = models.BooleanField(default=False)

    accepted = models.BooleanField(null=True)
    resets_baseline = models.BooleanField(default=False)

    objects = Exams()

    class Meta:
        indexes = [
            models.Index(fields=["state", "device"], name="exam_state"),
            models.Index(fields=["batch", "state"], name="exam_batch_state"),
            models.Index(fields=["heights"], condition=models.Q(heights__isnull=False), name="exam_heights"),
        ]
        constraints = [
            models.UniqueConstraint(fields=["fingerprint"], condition=~models.Q(state="preview"), name="stored_once"),
            models.CheckConstraint(
                condition=models.Q(state="filed", patient__isnull=False, date__isnull=False, eye__in=["OD", "OS"])
                | (~models.Q(state="filed") & models.Q(patient__isnull=True)),
                name="filed_exams_are_complete",
            ),
        ]

    @property
    def day(self) -> datetime.date:
        """The date of a filed exam, which always has one."""
        assert self.date
        return self.date

    @property
    def name(self) -> str:
        return listed_name(self.last_name, self.first_name)


class Repeat(models.Model):
    """An import brought an exam that is stored under another import."""

    batch = models.ForeignKey(Import, models.CASCADE)
    batch_id: UUID
    fingerprint = models.CharField(max_length=64, db_index=True)
    reading = models.JSONField(default=dict)  # of a scan, what this import made of it
