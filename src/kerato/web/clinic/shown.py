"""What was shown. Opening a record keeps its present conclusions; an earlier scan's are kept here."""

from collections.abc import Sequence

from django.db.models import QuerySet

from kerato import __version__
from kerato.domain.plain import to_plain
from kerato.reports.wording import day
from kerato.web.clinic.panels import EyePanel
from kerato.web.records.audit import audit
from kerato.web.records.models import AuditEvent, Patient, User
from kerato.web.records.record import SHOWN

_EARLIER = "was shown an earlier scan"


def what_was_shown(patient: Patient) -> QuerySet[AuditEvent]:
    return AuditEvent.objects.filter(patient_key=patient.pk, action__in=(SHOWN, _EARLIER)).order_by("-pk")


def keep_earlier_scans(user: User, panels: Sequence[EyePanel]) -> None:
    for panel in panels:
        record, scan = panel.record, panel.shown
        if scan is None or scan == record.latest(panel.eye):
            continue
        eyes = to_plain([{"eye": panel.eye, "headline": f"Scan of {day(scan.visit.date)}", **record.findings(scan)}])
        if not any(event.detail["eyes"] == eyes for event in what_was_shown(record.patient).filter(action=_EARLIER)):
            audit(user, _EARLIER, record.patient, eyes=eyes, kerato=__version__)
