"""The columns of a table that are not measures: who, when, on what, and what no scan holds."""

from dataclasses import dataclass
from enum import StrEnum

TRUTH_PREFIX = "true_"  # a simulator's answers, which are never predictors


class Kind(StrEnum):
    TEXT = "text"
    EYE = "eye"
    SEX = "sex"
    DATE = "date"
    TIME = "time"
    DEVICE = "device"
    QUALITY = "quality"
    SURGERY = "surgery"
    YES_NO = "yes or no"


@dataclass(frozen=True)
class Field:
    name: str
    label: str
    kind: Kind


FIELDS = {
    field.name: field
    for field in (
        Field("patient", "Patient id", Kind.TEXT),
        Field("last_name", "Last name", Kind.TEXT),
        Field("first_name", "First name", Kind.TEXT),
        Field("file", "Scan file", Kind.TEXT),
        Field("eye", "Eye", Kind.EYE),
        Field("date", "Date of the exam", Kind.DATE),
        Field("time", "Time of the exam", Kind.TIME),
        Field("device", "Device", Kind.DEVICE),
        Field("sex", "Sex", Kind.SEX),
        Field("birth_date", "Date of birth", Kind.DATE),
        Field("quality", "Scan quality", Kind.QUALITY),
        Field("flagged", "Flagged by the device", Kind.YES_NO),
        Field("accepted", "Accepted by a clinician", Kind.YES_NO),
        Field("resets_baseline", "Starts a new baseline", Kind.YES_NO),
        Field("computed", "Measures worked out by Kerato", Kind.TEXT),
        Field("simulated", "Simulated", Kind.YES_NO),
        Field("diagnosis", "Diagnosis", Kind.TEXT),
        Field("keratoconus", "Has keratoconus", Kind.YES_NO),
        Field("fellow_keratoconus", "Fellow eye has keratoconus", Kind.YES_NO),
        Field("scar", "Central scar", Kind.YES_NO),
        Field("dystrophy", "Corneal dystrophy", Kind.YES_NO),
        Field("recent_lens_wear", "Recent contact lens wear", Kind.YES_NO),
        Field("refraction_from_cone", "Refraction is due to the cone", Kind.YES_NO),
        Field("cxl", "Cross-linked", Kind.YES_NO),
        Field("cxl_date", "Date of cross-linking", Kind.DATE),
        Field("surgery", "Corneal surgery", Kind.SURGERY),
        Field("surgery_date", "Date of surgery", Kind.DATE),
    )
}
