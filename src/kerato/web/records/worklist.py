"""Who needs attention, read from the stored statuses alone."""

import datetime
from typing import Any

from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet

from kerato.assessment.follow_up import Urgency
from kerato.domain.eye import Eye
from kerato.domain.words import compact
from kerato.web.records.audit import audit
from kerato.web.records.models import Following, Patient, User
from kerato.web.records.status import place_of, stale

FILTERS = {
    "attention": "Needs attention",
    "progressing": "Progressing",
    "children": "New in a child",
    "possible": "Possible",
    "high_risk": "High risk",
    "overdue": "Overdue",
    "due_soon": "Due in 30 days",
    "candidates": "Signs, not enrolled",
    "enrolled": "Under follow-up",
    "discharged": "Discharged",
    "all": "All",
}
PAGE_SIZE = 50
_MOST_WORDS = 8


def worklist(user: User, show: str = "attention", search: str = "", page: int | str = 1) -> Page:
    """A search looks at every patient, whatever is shown."""
    found = Paginator(_patients(show, search), PAGE_SIZE).get_page(page)
    found.object_list = list(found.object_list)
    audit(user, "searched for patients" if search else "viewed the worklist", show=show, page=found.number)
    return found


def counts() -> dict[str, int]:
    return {show: Patient.objects.filter(condition).count() for show, condition in _conditions().items()}


def being_recalculated() -> int:
    return stale().count()


def export_worklist(user: User, show: str = "attention", search: str = "") -> bytes:
    from kerato.reports.spreadsheet import xlsx_bytes

    rows = [_row(patient) for patient in _patients(show, search).iterator(500)]
    audit(user, "exported the worklist", show=show, patients=len(rows))
    return xlsx_bytes(rows or [dict.fromkeys(_row(Patient()))])


def _conditions() -> dict[str, Q]:
    today = datetime.date.today()
    enrolled = Q(following=Following.ENROLLED)
    return {
        "attention": Q(place__lt=place_of(None, today)),
        "progressing": Q(finding=Urgency.PROGRESSING),
        "children": Q(finding=Urgency.NEW_CHILD),
        "possible": Q(finding=Urgency.POSSIBLE),
        "high_risk": Q(finding=Urgency.HIGH_RISK),
        "overdue": enrolled & Q(due__lt=today),
        "due_soon": enrolled & Q(due__range=(today, today + datetime.timedelta(days=30))),
        "candidates": Q(candidate=True),
        "enrolled": enrolled,
        "discharged": Q(following=Following.DISCHARGED),
        "all": Q(),
    }


def _patients(show: str, search: str) -> QuerySet[Patient]:
    condition = _matching(search) if search else _conditions()[show]
    return Patient.objects.filter(condition).order_by("place", "pk").prefetch_related("eyes")


def _matching(search: str) -> Q:
    words = [word for word in map(_searchable, search.replace(",", " ").split()[:_MOST_WORDS]) if word]
    return Q(*(Q(search_text__contains=word) for word in words)) if words else Q(pk=None)


def _searchable(word: str) -> str:
    """The date 3/4/2001 is looked for as 03042001."""
    parts = word.replace(".", "/").replace("-", "/").split("/")
    is_date = len(parts) == 3 and all(map(str.isdecimal, parts)) and 4 in (len(parts[0]), len(parts[2]))
    return "".join(part.zfill(2) for part in parts) if is_date else compact(word)


def _row(patient: Patient) -> dict[str, Any]:
    row = {
        "patient": patient.number,
        "last_name": patient.last_name,
        "first_name": patient.first_name,
        "birth_date": patient.birth_date,
        "follow_up": Following(patient.following).label,
        "alert": patient.alert_label,
        "last_visit": patient.last_visit,
        "next_visit": patient.due,
        "overdue": patient.overdue,
        "simulated": patient.simulated,
    }
    for eye, status in ((Eye.OD, patient.od), (Eye.OS, patient.os)):
        for name in ("headline", "reason", "kmax_d", "kmax_change_d", "limit_d"):
            row[f"{eye} {name.replace('headline', 'verdict')}"] = getattr(status, name, None)
    return row
