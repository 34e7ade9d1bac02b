"""The audit log. A change and its event share a transaction."""

import datetime
from typing import Any

from django.utils import timezone

from kerato.web.records.bulk import new_row
from kerato.web.records.models import AuditEvent, Patient, User

_SAME_LOOK = datetime.timedelta(minutes=5)


def audit(user: User | None, action: str, patient: Patient | None = None, /, **detail: Any) -> None:
    event(user, action, patient, **detail).save()


def event(user: User | None, action: str, patient: Patient | None, /, **detail: Any) -> AuditEvent:
    """Not yet stored."""
    key = patient.pk if patient else None
    return new_row(AuditEvent, username=user.username if user else "", action=action, patient_key=key, detail=detail)


def audit_look(user: User, action: str, patient: Patient) -> None:
    """A page and its figures, or a reload, are one look."""
    recent = AuditEvent.objects.filter(patient_key=patient.pk).order_by("-pk")[:20]
    since = timezone.now() - _SAME_LOOK
    if not any((each.username, each.action) == (user.username, action) and each.at > since for each in recent):
        audit(user, action, patient)
