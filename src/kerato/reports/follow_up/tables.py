"""An eye's follow-up in words and rounded numbers, the same for the page and the PDF."""

from dataclasses import dataclass

from kerato.assessment.follow_up import EyeFollowUp, Urgency
from kerato.assessment.follow_up.history import is_flagged
from kerato.assessment.follow_up.reasons import against, amount
from kerato.clinical.grades import grade
from kerato.clinical.limits import KMAX, exceeds
from kerato.clinical.progression import Verdict
from kerato.domain.catalogue import MEASURES
from kerato.domain.device import device_label
from kerato.domain.visit import Clinical, Visit
from kerato.reports.wording import UNKNOWN, day, number

VISIT_HEADER = ("Date", "Use", "Kmax", "K2", "Back\xa0r", "Thinnest", "CDVA", "ABCD")
CHANGE_HEADER = ("Measure", "Change", "Limit", "Judgement")
_SHOWN = (KMAX, "k2_d", "abcd_back_radius_mm", "thinnest_um", "cdva_decimal")


@dataclass(frozen=True)
class VisitRow:
    visit: Visit
    kmax: str
    k2: str
    back_radius: str
    thinnest: str
    cdva: str
    abcd: str
    use: str

    @property
    def cells(self) -> tuple[str, ...]:
        """Under VISIT_HEADER."""
        return day(self.visit.date), self.use, self.kmax, self.k2, self.back_radius, self.thinnest, self.cdva, self.abcd


def urgency_tone(urgency: int, otherwise: str = "plain") -> str:
    return "alert" if urgency <= Urgency.NEW_CHILD else "watch" if urgency <= Urgency.HIGH_RISK else otherwise


def tone(eye: EyeFollowUp) -> str:
    return urgency_tone(eye.urgency, "good" if eye.verdict is Verdict.STABLE else "plain")


def due(eye: EyeFollowUp) -> str:
    return day(eye.next_visit) + (" (overdue)" if eye.overdue else "")


def visit_rows(eye: EyeFollowUp) -> list[VisitRow]:
    """Every visit, the earliest first, with what the verdict made of it."""
    why = {id(out.visit): out.reason.text for out in eye.left_out}
    rows = []
    for visit in eye.visits:
        kmax, k2, back, thinnest, cdva = (number(visit.measures.get(name), MEASURES[name].decimals) for name in _SHOWN)
        use = f"Left out. {why[id(visit)]}" if id(visit) in why else _use(visit, eye)
        if visit.device != eye.device and device_label(visit.device) not in use:
            use += f" On the {device_label(visit.device)}."
        rows.append(VisitRow(visit, kmax, k2, back, thinnest, cdva, _abcd(visit, eye), use))
    return rows


def change_rows(eye: EyeFollowUp) -> list[tuple[str, str, str, str]]:
    """From the reference to the latest scan, under CHANGE_HEADER."""
    if eye.kmax_change_d is None or eye.limit_d is None:
        return []
    rows = [_change_row(KMAX, eye.kmax_change_d, eye.limit_d, exceeds(eye.kmax_change_d, eye.limit_d))]
    if rise := eye.recent_rise:
        _, change, limit, judgement = _change_row(KMAX, rise.change_d, rise.limit.value, True)
        rows.append((f"Kmax since {day(rise.earlier.date)}", change, limit, judgement))
    return rows + [_change_row(each.measure, each.change, each.limit, each.passed) for each in eye.changes]


def _change_row(name: str, change: float, limit: float | None, passed: bool | None) -> tuple[str, str, str, str]:
    measure = MEASURES[name]
    if limit is None:
        return measure.label, amount(change, measure.unit, signed=True), "none", "not judged"
    judgement = (
        "passes the limit"
        if passed
        else "beyond it, but not worse"
        if exceeds(abs(change), limit)
        else "within the limit"
    )
    return measure.label, *against(change, limit, measure.unit), judgement


def _use(visit: Visit, eye: EyeFollowUp) -> str:
    role = "Latest" if visit is eye.latest else "Reference" if visit is eye.reference else "Used"
    marks = [
        (is_flagged(visit), "flagged"),
        (visit.accepted, "accepted"),
        (visit.resets_baseline, "new baseline"),
        (visit.clinical.recent_lens_wear, "lens wear"),
    ]
    return ", ".join([role, *(word for applies, word in marks if applies)])


def _abcd(visit: Visit, eye: EyeFollowUp) -> str:
    """An operated eye has no grade, whichever visit records the operation."""
    operated = any(each.is_surgery and each.precedes(visit.date) for each in eye.treatments)
    abcd = grade(visit.measures, Clinical(surgery="other" if operated else None)).abcd
    return UNKNOWN if (abcd.a, abcd.b, abcd.c, abcd.d) == (None,) * 4 else abcd.text
