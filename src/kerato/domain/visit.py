"""One examination of one eye, wherever it came from: a table row, a scan or the clinic's records."""

import datetime
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from kerato.domain.device import Device
from kerato.domain.eye import Eye, Sex

# What a column of operations may hold besides one.
NO_SURGERY, CXL, OTHER_SURGERY = "none", "cxl", "other"


class Origin(StrEnum):
    """Who worked a value out. The two are never compared with each other."""

    DEVICE = "device"
    COMPUTED = "computed"


@dataclass(frozen=True, slots=True)
class Clinical:
    """What no scan holds. None means not known. Acuity and refraction are measures."""

    keratoconus: bool | None = None
    fellow_keratoconus: bool | None = None
    scar: bool | None = None
    dystrophy: bool | None = None
    recent_lens_wear: bool | None = None
    refraction_from_cone: bool | None = None
    cxl: bool | None = None
    cxl_date: datetime.date | None = None
    surgery: str | None = None  # laser, rings, graft or other; never cross-linking
    surgery_date: datetime.date | None = None


@dataclass(frozen=True, slots=True)
class Visit:
    source: str  # a file name, a table's row or a record's key
    patient: str | None
    eye: Eye
    date: datetime.date
    device: Device
    measures: Mapping[str, float]  # by catalogue name; what is unknown is absent
    computed: frozenset[str] = frozenset()  # the measures that are ours and not the device's
    time: datetime.time | None = None
    birth_date: datetime.date | None = None
    sex: Sex | None = None
    flagged: bool = False  # by the device's quality check
    accepted: bool | None = None  # a clinician's decision, which overrides the flag
    resets_baseline: bool = False
    clinical: Clinical = field(default_factory=Clinical)
    simulated: bool = False
    unsure_fit: bool = False  # the maps hold more than Kerato's surface follows, so our own Kmax may be off
