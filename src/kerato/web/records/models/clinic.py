"""What the clinic has chosen: its settings, models and limits."""

from django.db import models

from kerato.web.records.models.keyed import Keyed


class ClinicSettings(models.Model):
    """One row."""

    intervals = models.JSONField(default=dict)
    idle_minutes = models.PositiveSmallIntegerField(default=20)
    watched_folder = models.CharField(max_length=500, blank=True)
    watched_date_order = models.CharField(max_length=3, blank=True)
    release = models.CharField(max_length=40, blank=True)  # of the Kerato that worked out the stored statuses
    version = models.PositiveIntegerField(default=0)

    @classmethod
    def load(cls) -> "ClinicSettings":
        return cls.objects.get_or_create(pk=1)[0]

    @classmethod
    def lock(cls) -> "ClinicSettings":
        """Makes transactions that touch many patients, or create them, take turns."""
        return cls.objects.select_for_update().get_or_create(pk=1)[0]


class Adopted(Keyed):
    """A model or limits file that was put into use. It is never edited or deleted, for the record refers to it."""

    class Kind(models.TextChoices):
        STAGING = "staging", "Staging model"
        RISK = "risk", "Progression model"
        LIMITS = "limits", "Noise limits"

    kind = models.CharField(max_length=10, choices=Kind.choices)
    name = models.TextField()
    devices = models.JSONField()
    simulated = models.BooleanField()
    content = models.TextField()
    digest = models.CharField(max_length=64, unique=True)
    in_use = models.BooleanField(default=False)
