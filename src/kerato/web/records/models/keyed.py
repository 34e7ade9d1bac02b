"""Rows that URLs refer to."""

import uuid

from django.db import models


class Keyed(models.Model):
    """Its key is random, so that an address says nothing about a patient and cannot be guessed."""

    id = models.UUIDField(primary_key=True, default=uuid.uuid4, editable=False)
    created = models.DateTimeField(auto_now_add=True)

    class Meta:
        abstract = True
