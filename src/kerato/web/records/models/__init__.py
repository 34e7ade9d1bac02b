"""The tables."""

from kerato.web.records.models.accounts import AuditEvent, Role, Token, User
from kerato.web.records.models.clinic import Adopted, ClinicSettings
from kerato.web.records.models.exams import Exam, Repeat
from kerato.web.records.models.patients import Entry, EyeStatus, Following, Patient, Treatment
from kerato.web.records.models.work import Import, Job, StoredFile, Study, WatchedFile

__all__ = [
    "Adopted",
    "AuditEvent",
    "ClinicSettings",
    "Entry",
    "Exam",
    "EyeStatus",
    "Following",
    "Import",
    "Job",
    "Patient",
    "Repeat",
    "Role",
    "StoredFile",
    "Study",
    "Token",
    "Treatment",
    "User",
    "WatchedFile",
]
