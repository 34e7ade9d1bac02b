"""Imports and studies, and their files. Files are in the database, so that one transaction or backup covers all."""

import zlib

from django.db import models

from kerato.web.records.models.accounts import User
from kerato.web.records.models.keyed import Keyed


class Job(Keyed):
    class State(models.TextChoices):
        RECEIVING = "receiving"
        WAITING = "waiting"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    BUSY = (State.RECEIVING, State.WAITING, State.RUNNING)

    user = models.ForeignKey(User, models.PROTECT, null=True)  # nobody, for the watched folder and the command line
    title = models.TextField()
    state = models.CharField(max_length=10, choices=State.choices, default=State.RECEIVING)
    options = models.JSONField(default=dict)
    steps_done = models.PositiveIntegerField(default=0)
    steps = models.PositiveIntegerField(default=0)
    error = models.TextField(blank=True)
    result = models.JSONField(default=dict)

    @property
    def busy(self) -> bool:
        return self.state in Job.BUSY


class Import(Job):
    class Stage(models.TextChoices):
        PREVIEW = "preview"
        CONFIRMED = "confirmed"
        UNDONE = "undone"

    stage = models.CharField(max_length=10, choices=Stage.choices, default=Stage.PREVIEW)
    unattended = models.BooleanField(default=False)  # confirms itself


class Study(Job):
    class Kind(models.TextChoices):
        STAGING = "staging"
        PROGRESSION = "progression"
        REPEATABILITY = "repeatability"
        VALIDATION = "validation"
        EXPORT = "export", "Pseudonymised cohort"

    kind = models.CharField(max_length=20, choices=Kind.choices)
    on_records = models.BooleanField()

    @property
    def name(self) -> str:
        """Of its model and its download."""
        return f"{self.kind}-{self.created:%Y%m%d}-{self.pk.hex[:4]}"


class StoredFile(Keyed):
    job = models.ForeignKey(Job, models.CASCADE)
    name = models.TextField()
    is_output = models.BooleanField(default=False)
    packed = models.BinaryField()

    @property
    def content(self) -> bytes:
        return zlib.decompress(self.packed)

    @classmethod
    def of(cls, job: Job, name: str, content: bytes, *, is_output: bool = False) -> "StoredFile":
        return cls(job_id=job.pk, name=name, is_output=is_output, packed=zlib.compress(content, 1))


class WatchedFile(models.Model):
    """A file of the watched folder that was taken in, so that an undone import does not come back."""

    stamp = models.CharField(max_length=64, primary_key=True)  # a hash of its path, size and time
