"""The audit log. A change and its event share a transaction."""

import datetime
from typing import Any

from django.utils import timezone

from kerato.web.records.models import AuditEvent, Patient, User

_SAME_LOOK = datetime.timedelta(minutes=5)


def audit(user: User | None, action: str, patient: Patient | None = None, /, **detail: Any) -> None:
    key = patient.pk if patient else None
    AuditEvent.objects.create(username=user.username if user else "", action=action, patient_key=key, detail=detail)


def audit_look(user: User, action: str, patient: Patient) -> None:
    """A page and its figures, or a reload, are one look."""
    recent = AuditEvent.objects.filter(patient_key=patient.pk).order_by("-pk")[:20]
    since = timezone.now() - _SAME_LOOK
    if not any((event.username, event.action) == (user.username, action) and event.at > since for event in recent):
        audit(user, action, patient)
