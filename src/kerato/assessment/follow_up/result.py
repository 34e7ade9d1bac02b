"""What follow-up says of an eye and of a patient."""

import datetime
from dataclasses import dataclass
from enum import IntEnum
from typing import Any

from kerato.clinical.intervals import add_months
from kerato.clinical.limits import KMAX, Limits
from kerato.clinical.progression import SETTLING_MONTHS, Change, Rise, Verdict
from kerato.domain.device import Device
from kerato.domain.errors import Note
from kerato.domain.eye import Eye
from kerato.domain.visit import Visit

CROSS_LINKING = "cross-linking"


class Urgency(IntEnum):
    """The order of a worklist."""

    PROGRESSING = 0
    NEW_CHILD = 1
    POSSIBLE = 2
    REPEAT_SCAN = 3
    HIGH_RISK = 4
    UNDETERMINED = 5
    ROUTINE = 6

    @property
    def label(self) -> str:
        return _URGENCY_LABELS[self]


_URGENCY_LABELS = {
    Urgency.PROGRESSING: "Progressing",
    Urgency.NEW_CHILD: "Child with new keratoconus",
    Urgency.POSSIBLE: "Possible progression",
    Urgency.REPEAT_SCAN: "Repeat the scan",
    Urgency.HIGH_RISK: "High predicted risk",
    Urgency.UNDETERMINED: "Undetermined",
    Urgency.ROUTINE: "Routine",
}


@dataclass(frozen=True, slots=True)
class Treatment:
    kind: str  # cross-linking, or the kind of surgery
    date: datetime.date
    dated: bool = True  # if not, `date` is the first visit that mentions it: the latest it can have been

    @property
    def is_surgery(self) -> bool:
        return self.kind != CROSS_LINKING

    @property
    def settled_on(self) -> datetime.date:
        return add_months(self.date, SETTLING_MONTHS)

    def precedes(self, scan: datetime.date) -> bool:
        """A scan on the day of a treatment is taken before it."""
        return self.date < scan if self.dated else self.date <= scan

    def unsettles(self, scan: datetime.date) -> bool:
        return self.dated and self.date < scan < self.settled_on

    @property
    def label(self) -> str:
        return {"laser": "laser surgery", "rings": "ring surgery", "other": "surgery"}.get(self.kind, self.kind)


@dataclass(frozen=True, slots=True)
class LeftOut:
    visit: Visit
    reason: Note

    def to_json(self) -> dict[str, Any]:
        scan, why = self.visit, self.reason
        return {
            "date": scan.date,
            "time": scan.time,
            "kmax_d": scan.measures.get(KMAX),
            "code": why.code,
            "text": why.text,
        }


@dataclass(frozen=True, slots=True)
class Risk:
    """A model's probability that Kmax passes its limit within 12 months."""

    model: str
    probability: float
    high: bool


@dataclass(frozen=True, slots=True)
class EyeFollowUp:
    patient: str | None
    eye: Eye
    device: Device
    verdict: Verdict
    headline: str
    reasons: tuple[Note, ...]
    kmax_change_d: float | None  # from the reference to the latest scan
    limit_d: float | None
    recent_rise: Rise | None  # from another recent scan, where that decided
    changes: tuple[Change, ...]
    last_visit: datetime.date
    next_visit: datetime.date | None
    interval_months: int
    overdue: bool
    urgency: Urgency
    risk: Risk | None
    visits: tuple[Visit, ...]
    series: tuple[Visit, ...]  # the visits that were judged
    reference: Visit | None
    left_out: tuple[LeftOut, ...]
    treatments: tuple[Treatment, ...]
    limits: Limits
    simulated: bool

    @property
    def latest(self) -> Visit | None:
        return self.series[-1] if self.series else None

    @property
    def compared_with(self) -> Visit | None:
        """The earlier scan that shows the verdict best."""
        return self.recent_rise.earlier if self.recent_rise else self.reference

    def to_json(self) -> dict[str, Any]:
        latest, recent = self.latest, self.recent_rise
        return {
            "patient": self.patient,
            "eye": self.eye,
            "verdict": self.verdict,
            "headline": self.headline,
            "reasons": [{"code": reason.code, "text": reason.text} for reason in self.reasons],
            "kmax_change_d": self.kmax_change_d,
            "limit_d": self.limit_d,
            "next_visit": self.next_visit,
            "overdue": self.overdue,
            "urgency": self.urgency.name.lower(),
            "device": self.device,
            "kmax_d": latest.measures[KMAX] if latest else None,
            # A scan's file name holds the patient's name, so it is given only where nothing else tells scans apart.
            "source": None if self.patient else self.visits[0].source,
            "reference_date": self.reference.date if self.reference else None,
            "last_visit": self.last_visit,
            "recent_rise": recent
            and {"since": recent.earlier.date, "change_d": recent.change_d, "limit_d": recent.limit.value},
            "changes": [
                {"measure": each.measure, "change": each.change, "limit": each.limit, "passed": each.passed}
                for each in self.changes
            ],
            "risk": self.risk,
            "left_out": [out.to_json() for out in self.left_out],
            "simulated": self.simulated,
        }


@dataclass(frozen=True, slots=True)
class PatientFollowUp:
    patient: str | None
    eyes: tuple[EyeFollowUp, ...]  # the right eye first

    def of(self, eye: Eye) -> EyeFollowUp | None:
        return next((result for result in self.eyes if result.eye is eye), None)

    @property
    def leading(self) -> EyeFollowUp:
        return min(self.eyes, key=worklist_order)

    @property
    def urgency(self) -> Urgency:
        return min(eye.urgency for eye in self.eyes)

    @property
    def next_visit(self) -> datetime.date | None:
        return min((eye.next_visit for eye in self.eyes if eye.next_visit), default=None)

    @property
    def simulated(self) -> bool:
        return any(eye.simulated for eye in self.eyes)


def worklist_order(eye: EyeFollowUp) -> tuple[Any, ...]:
    """Eyes with a finding, then overdue ones, then the rest; within each, the one that is due first."""
    rank = min(eye.urgency, Urgency.UNDETERMINED)
    due = eye.next_visit or datetime.date.max
    unconfirmed = eye.verdict is not Verdict.PROGRESSING
    return rank, unconfirmed, not eye.overdue, eye.urgency, due, eye.patient or eye.visits[0].source, eye.eye
