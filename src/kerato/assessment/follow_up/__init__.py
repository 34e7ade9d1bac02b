"""Is this eye getting worse, and when should it be seen again."""

from kerato.assessment.follow_up.patients import by_urgency, follow_patient, follow_patients
from kerato.assessment.follow_up.result import EyeFollowUp, LeftOut, PatientFollowUp, Risk, Treatment, Urgency

__all__ = [
    "EyeFollowUp",
    "LeftOut",
    "PatientFollowUp",
    "Risk",
    "Treatment",
    "Urgency",
    "by_urgency",
    "follow_patient",
    "follow_patients",
]
