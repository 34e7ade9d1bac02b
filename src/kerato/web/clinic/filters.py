"""Tags and filters that every page has. Numbers and dates read as they do in the reports."""

import datetime
from dataclasses import dataclass
from typing import Any

from django import template
from django.urls import reverse

from kerato import __version__
from kerato.clinical.limits import exceeds
from kerato.clinical.progression import Verdict
from kerato.domain.eye import Sex
from kerato.domain.hints import without_hints
from kerato.reports.eye.findings import grade_pairs, headlines, screening_tone
from kerato.reports.follow_up.tables import urgency_tone
from kerato.reports.html import FILTERS
from kerato.reports.wording import DISCLAIMER, day, number
from kerato.web.records.models import EyeStatus

register = template.Library()
for _name, _filter in FILTERS.items():
    register.filter(_name, _filter)
for _filter in (screening_tone, urgency_tone, grade_pairs, headlines, without_hints):
    register.filter(_filter)

# URL name, label, and the property of the user that opens it.
_SECTIONS = (
    ("worklist", "Worklist", "is_clinical"),
    ("imports", "Import", "is_clinical"),
    ("inbox", "Inbox", "is_clinical"),
    ("calculator", "Calculator", "is_authenticated"),
    ("studies", "Studies", "is_authenticated"),
    ("users", "Administration", "is_administrator"),
)


@dataclass(frozen=True)
class Link:
    name: str
    label: str
    url: str
    current: bool


@register.simple_tag(takes_context=True)
def navigation(context: template.Context) -> list[Link]:
    """The sections that the user's role opens. The current one shares the page's first path segment."""
    user, request = context.get("user"), context.get("request")
    urls = {(name, label): reverse(name) for name, label, right in _SECTIONS if getattr(user, right, False)}
    here = request.path.split("/")[1] if request else None
    return [Link(name, label, url, url.split("/")[1] == here) for (name, label), url in urls.items()]


@register.filter
def message_tone(level: str) -> str:
    return {"error": "alert", "warning": "watch", "success": "good"}.get(level, "plain")


@register.filter
def is_worsening(status: EyeStatus) -> bool:
    return status.verdict in (Verdict.PROGRESSING, Verdict.POSSIBLE)


@register.filter
def needs_reason(status: EyeStatus) -> bool:
    """A change within its limit would seem to contradict the verdict, so the worklist says what decided."""
    return is_worsening(status) and not exceeds(status.kmax_change_d or 0, status.limit_d or 0)


@register.filter
def signed(value: float | None, decimals: int = 2) -> str:
    return number(value, decimals, signed=True)


@register.filter
def iso_day(text: str) -> str:
    return day(datetime.date.fromisoformat(text))


@register.filter
def sex(value: str) -> str:
    return Sex(value).name.lower()


@register.filter
def detail(value: Any, name: str) -> str:
    """One of a patient's details, by its field's name."""
    if not value:
        return "–"
    return day(value) if name == "birth_date" else sex(value) if name == "sex" else value


@register.simple_tag
def disclaimer() -> str:
    return DISCLAIMER


@register.simple_tag
def version() -> str:
    return __version__
