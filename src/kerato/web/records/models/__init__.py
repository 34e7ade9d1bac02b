"""The tables."""

from kerato.web.records.models.accounts import AuditEvent, Token, User
from kerato.web.records.models.clinic import Adopted, ClinicSettings
from kerato.web.records.models.exams import Exam, Repeat
from kerato.web.records.models.patients import Entry, EyeStatus, Following, FormerId, Patient, Treatment
from kerato.web.records.models.work import Import, Job, StoredFile, Study, WatchedFile
from kerato.web.roles import Role

__all__ = [
    "Adopted",
    "AuditEvent",
    "ClinicSettings",
    "Entry",
    "Exam",
    "EyeStatus",
    "Following",
    "FormerId",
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
