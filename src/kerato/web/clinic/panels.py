"""What the patient page shows of each eye, gathered from the record without reading any map."""

from dataclasses import dataclass
from functools import cached_property

from django.utils import timezone
from markupsafe import Markup

from kerato.assessment.follow_up import EyeFollowUp
from kerato.domain.eye import Eye
from kerato.reports.eye import findings
from kerato.reports.eye.drawings import score_html
from kerato.reports.follow_up.tables import VisitRow, change_rows, tone, visit_rows
from kerato.web.records.record import ExamRecord, PatientRecord


@dataclass(frozen=True)
class EyePanel:
    record: PatientRecord
    eye: Eye
    shown: ExamRecord | None

    @property
    def heading(self) -> str:
        return findings.eye_heading(self.eye)

    @cached_property
    def follow_up(self) -> EyeFollowUp | None:
        return self.record.follow_up.of(self.eye) if self.record.follow_up else None

    @property
    def tone(self) -> str:
        return tone(self.follow_up) if self.follow_up else "plain"

    @property
    def cautions(self) -> list[str]:
        """Why the scan shown may not describe the eye as it is now."""
        if self.shown is None:
            return []
        visit = self.shown.visit
        treatments = self.follow_up.treatments if self.follow_up else ()
        since = [each for each in treatments if not each.precedes(visit.date) and each.date <= timezone.localdate()]
        marks = {"Rejected": visit.accepted is False, "Not the latest scan": self.shown != self.record.latest(self.eye)}
        return [*(mark for mark, holds in marks.items() if holds), *(f"Before {each.label}" for each in since)]

    @property
    def scores(self) -> list[Markup]:
        return [score_html(score) for score in self.record.scores(self.shown)] if self.shown else []

    @property
    def changes(self) -> list[tuple[str, str, str, str]]:
        return change_rows(self.follow_up) if self.follow_up else []

    @cached_property
    def compared(self) -> tuple[ExamRecord, ExamRecord] | None:
        """The two scans behind the verdict, earlier first, if both have maps."""
        if not (self.follow_up and self.follow_up.compared_with and self.follow_up.latest):
            return None
        earlier, later = (
            self.record.find(visit.source) for visit in (self.follow_up.compared_with, self.follow_up.latest)
        )
        return (earlier, later) if earlier and later and earlier.has_maps and later.has_maps else None

    @property
    def history(self) -> list[tuple[VisitRow, ExamRecord | None]]:
        """Newest first."""
        rows = visit_rows(self.follow_up) if self.follow_up else []
        return [(row, self.record.find(row.visit.source)) for row in reversed(rows)]


def eye_panels(record: PatientRecord, chosen: ExamRecord | None = None) -> list[EyePanel]:
    """The right eye, then the left. Each shows its latest scan, or else the chosen one and its fellow of that day."""
    return [EyePanel(record, eye, _shown(record, eye, chosen)) for eye in Eye]


def _shown(record: PatientRecord, eye: Eye, chosen: ExamRecord | None) -> ExamRecord | None:
    if chosen is None:
        return record.latest(eye)
    if chosen.visit.eye is eye:
        return chosen
    same_day = [each for each in record.of(eye) if each.visit.date == chosen.visit.date]
    return next((each for each in reversed(same_day) if each.visit.accepted is not False), record.latest(eye))
