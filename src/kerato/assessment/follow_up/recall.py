"""How soon an eye is seen again, and why."""

import datetime
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from kerato.assessment.follow_up import history
from kerato.assessment.follow_up.result import Risk, Urgency
from kerato.assessment.follow_up.series import Selection
from kerato.clinical.intervals import CHILD_YEARS, STEEP_KMAX_D, YOUNG_YEARS, Intervals, add_months
from kerato.clinical.limits import KMAX, exceeds
from kerato.clinical.progression import Verdict
from kerato.clinical.screening import ScreeningResult, screen
from kerato.domain.errors import Note
from kerato.domain.phrases import counted
from kerato.domain.visit import Visit


class Recall(NamedTuple):
    months: int
    urgency: Urgency
    code: str
    cause: str

    def note(self, start: str, *, dated: bool) -> Note:
        action = "Specialist review within" if self.urgency <= Urgency.NEW_CHILD else "Next visit within"
        text = f"{action} {counted(self.months, 'month')}{start}: {self.cause}."
        return Note(self.code, text if dated else f"{text} Only a patient under follow-up gets a date.")


def recall(
    verdict: Verdict,
    selection: Selection,
    visits: Sequence[Visit],
    age_years: float | None,
    risk: Risk | None,
    intervals: Intervals,
) -> Recall:
    """The shortest interval that any cause asks for, with the highest urgency of any."""
    causes = list(_causes(verdict, selection, visits, age_years, risk, intervals))
    first = min(causes, key=lambda cause: cause.months)
    return Recall(first.months, causes[0].urgency, first.code, first.cause)


def _causes(
    verdict: Verdict,
    selection: Selection,
    visits: Sequence[Visit],
    age_years: float | None,
    risk: Risk | None,
    intervals: Intervals,
) -> Iterator[Recall]:
    """By falling urgency."""
    series = selection.series
    alarm = selection.unresolved.verdict if selection.unresolved else verdict
    earlier = " on earlier scans" if selection.unresolved else ""
    child = age_years is not None and age_years < CHILD_YEARS
    close, watch = intervals.close_months, intervals.watch_months

    if alarm is Verdict.PROGRESSING:
        yield Recall(intervals.review_months, Urgency.PROGRESSING, "recall_progressing", f"progressing{earlier}")
    if child and series and not selection.treatment and _newly_found(visits, series.scans[-1].date, intervals):
        yield Recall(intervals.review_months, Urgency.NEW_CHILD, "recall_new_child", "under 18 with new keratoconus")
    if alarm is Verdict.POSSIBLE:
        yield Recall(close, Urgency.POSSIBLE, "recall_possible", f"possible progression{earlier}")
    if series and series.flagged and not _repeated(series.scans, intervals):
        yield Recall(intervals.repeat_months, Urgency.REPEAT_SCAN, "recall_repeat_scan", "to repeat a flagged scan")
    if risk and risk.high:
        yield Recall(close, Urgency.HIGH_RISK, "recall_high_risk", "high predicted risk")
    if verdict is Verdict.UNDETERMINED:
        yield Recall(watch, Urgency.UNDETERMINED, "recall_undetermined", "no verdict yet")
    if age_years is None:
        yield Recall(close, Urgency.ROUTINE, "recall_age_unknown", "age unknown, which counts as young")
    elif age_years < YOUNG_YEARS:
        limit = CHILD_YEARS if child else YOUNG_YEARS
        yield Recall(close if child else watch, Urgency.ROUTINE, f"recall_under_{limit}", f"under {limit}")
    if series and exceeds(series.scans[-1].measures[KMAX], STEEP_KMAX_D):
        yield Recall(watch, Urgency.ROUTINE, "recall_steep", f"Kmax above {STEEP_KMAX_D} D")
    yield Recall(intervals.routine_months, Urgency.ROUTINE, "recall_routine", "routine")


def unscreened_child(selection: Selection, visits: Sequence[Visit], age_years: float | None) -> bool:
    """A table with Kmax alone cannot show the pattern, which would bring a child's first visit to a specialist."""
    series = selection.series
    if age_years is None or age_years >= CHILD_YEARS or not series or selection.treatment:
        return False
    latest = series.scans[-1]
    if visits[0].date != latest.date or history.keratoconus_on_record(visits) is not None:
        return False
    screening = screen(latest.measures)
    suspect = screening.result is ScreeningResult.SUSPECT or exceeds(latest.measures[KMAX], STEEP_KMAX_D)
    return suspect and bool(screening.reasons)


def _repeated(scans: Sequence[Visit], intervals: Intervals) -> bool:
    """Two good scans in quick succession: a third cannot mend a flagged one of long ago."""
    before, latest = scans[-2:]
    soon = latest.date <= add_months(before.date, 2 * intervals.repeat_months)
    return soon and not history.is_flagged(before) and not history.is_flagged(latest)


def _newly_found(visits: Sequence[Visit], latest: datetime.date, intervals: Intervals) -> bool:
    """A rescan a few days on is not the review, so the finding stays new for half of the review's interval."""
    for visit in visits:
        if visit.date <= latest and history.shows_keratoconus(visit):
            return latest - visit.date < (add_months(visit.date, intervals.review_months) - visit.date) / 2
    return False
