"""Like with like: which of an eye's scans are compared, and how far the comparison can be trusted."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from kerato.assessment.follow_up import history
from kerato.assessment.follow_up.result import LeftOut, Treatment
from kerato.clinical.intervals import REPEAT_DAYS, add_months
from kerato.clinical.limits import KMAX, ClinicLimits, Limits, limits_for
from kerato.clinical.progression import RECENT_MONTHS, SETTLING_MONTHS, SHORTEST_MONTHS, Judgement, Verdict, judge
from kerato.domain.device import device_label
from kerato.domain.errors import Note
from kerato.domain.visit import Visit

FUTURE = Note("future_date", "Dated in the future.")
BEFORE_RESET = Note("before_reset", "Before the baseline that a clinician set.")
OTHER_ORIGIN = Note("other_origin", "The device's Kmax is never compared with one that Kerato computed.")
MAYBE_SETTLING = Note("after_treatment", f"Perhaps within {SETTLING_MONTHS} months of a treatment that has no date.")

ALARMS = (Verdict.PROGRESSING, Verdict.POSSIBLE)
_RANKS = {verdict: rank for rank, verdict in enumerate(Verdict)}
_DOUBTED = {Verdict.PROGRESSING: Verdict.POSSIBLE, Verdict.STABLE: Verdict.UNDETERMINED}


@dataclass(slots=True)
class Series:
    """Scans on one device with one origin of Kmax, and what the rule makes of them."""

    scans: list[Visit]
    left_out: list[LeftOut]
    limits: Limits
    judgement: Judgement | None = None
    flagged: Visit | None = None  # the last flagged scan that the judgement rests on
    undated: bool = False  # whether it rests on a scan that may be too near a treatment

    @property
    def verdict(self) -> Verdict:
        if self.judgement is None:
            return Verdict.UNDETERMINED
        return doubted(self.judgement.verdict) if self.flagged or self.undated else self.judgement.verdict


@dataclass(slots=True)
class Selection:
    series: Series | None
    left_out: list[LeftOut]
    treatment: Treatment | None  # the last one done
    reset: datetime.date | None  # where a clinician started the series, if that came after the treatment
    others: list[Series]  # on other devices, the last to end first
    unresolved: Series | None  # an alarm that the latest scans cannot confirm or lift


def doubted(verdict: Verdict) -> Verdict:
    """The most that a comparison can say when one of its scans is in doubt."""
    return _DOUBTED.get(verdict, verdict)


def select(
    visits: Sequence[Visit], treatments: Sequence[Treatment], clinic: Sequence[ClinicLimits], today: datetime.date
) -> Selection:
    """`visits` are one eye's, by date."""
    done = [treatment for treatment in treatments if treatment.date <= today]
    treatment = done[-1] if done else None
    reset = max((visit.date for visit in visits if visit.resets_baseline and visit.date <= today), default=None)
    if reset and treatment and not treatment.precedes(reset):
        reset = None
    start = reset or max((each.settled_on if each.dated else each.date for each in done), default=datetime.date.min)
    trusted_from = treatment.settled_on if treatment and not reset else start

    left_out: list[LeftOut] = []
    lanes: dict[tuple[str, bool], list[Visit]] = defaultdict(list)
    for visit in visits:
        reason = FUTURE if visit.date > today else history.unusable(visit)
        if reason is None and visit.date < start:
            reason = BEFORE_RESET if reset else _too_early(visit, done)
        if reason:
            left_out.append(LeftOut(visit, reason))
        else:
            lanes[visit.device, KMAX in visit.computed].append(visit)
    if not lanes:
        left_out.sort(key=_listing_order)
        return Selection(None, left_out, treatment, reset, [], None)

    judged = [_judge_lane(lanes[key], clinic, trusted_from) for key in sorted(lanes)]
    # Where two devices were used on the last day, the one with more to say speaks for the eye.
    judged.sort(key=lambda lane: (-lane.scans[-1].date.toordinal(), _RANKS[lane.verdict], -len(lane.scans)))
    series, *others = judged
    left_out += series.left_out
    for other in others:
        reason = _other_lane(other.scans[0], series.scans[0])
        left_out += [LeftOut(visit, reason) for visit in (*other.scans, *(out.visit for out in other.left_out))]
    left_out.sort(key=_listing_order)
    return Selection(series, left_out, treatment, reset, others, _unresolved(series, others, clinic, trusted_from))


def _listing_order(out: LeftOut) -> tuple[datetime.date, str, str]:
    return out.visit.date, out.reason.text, out.visit.source


def _too_early(visit: Visit, done: Sequence[Treatment]) -> Note:
    for treatment in reversed(done):
        if treatment.unsettles(visit.date):
            return Note("after_treatment", f"Within {SETTLING_MONTHS} months of {treatment.label}.")
    return Note("before_treatment", f"Before {done[-1].label}{'' if done[-1].dated else ' was first recorded'}.")


def _other_lane(scan: Visit, chosen: Visit) -> Note:
    if scan.device == chosen.device:
        return OTHER_ORIGIN
    return Note("other_device", f"On another device ({device_label(scan.device)}).")


def _judge_lane(lane: list[Visit], clinic: Sequence[ClinicLimits], trusted_from: datetime.date) -> Series:
    scans, left_out = history.best_of_each_day(lane)
    if history.is_flagged(scans[-1]):
        # An unflagged scan of a few days before shows the same eye, better.
        good = next((scan for scan in reversed(scans) if not history.is_flagged(scan)), None)
        while good and scans[-1] is not good and (scans[-1].date - good.date).days <= REPEAT_DAYS:
            left_out.append(LeftOut(scans.pop(), history.FLAGGED))
    latest = scans[-1]
    limits = limits_for(latest.device, clinic, simulated=latest.simulated)
    if len(scans) == 1:
        return Series(scans, left_out, limits)

    # Scans in doubt are set aside when the others can decide. The latest never is, for it is the news.
    sound = [scan for scan in scans if scan is latest or (scan.date >= trusted_from and not history.is_flagged(scan))]
    judgement = judge(sound, limits) if 1 < len(sound) < len(scans) else None
    if judgement and judgement.verdict is not Verdict.UNDETERMINED:
        days = {scan.date for scan in sound}
        aside = [scan for scan in scans if scan.date not in days]
        left_out += [LeftOut(scan, history.FLAGGED if history.is_flagged(scan) else MAYBE_SETTLING) for scan in aside]
        scans = sound
    else:
        judgement = judge(scans, limits)
    compared = judgement.scans
    flagged = max(filter(history.is_flagged, compared), key=lambda scan: scan.date, default=None)
    return Series(scans, left_out, limits, judgement, flagged, any(scan.date < trusted_from for scan in compared))


def _unresolved(
    series: Series, others: list[Series], clinic: Sequence[ClinicLimits], trusted_from: datetime.date
) -> Series | None:
    """A new device or a poor scan must not wipe out an alarm that good scans raised."""
    latest = series.scans[-1]
    months = RECENT_MONTHS if series.verdict is Verdict.UNDETERMINED else SHORTEST_MONTHS
    candidates = list(others)
    if history.is_flagged(latest) and (sound := [scan for scan in series.scans if not history.is_flagged(scan)]):
        candidates.append(_judge_lane(sound, clinic, trusted_from))
    alarms = [
        other
        for other in candidates
        if other.verdict in ALARMS
        and _RANKS[other.verdict] < _RANKS[series.verdict]
        and (other.scans[-1].date > add_months(latest.date, -months) or other.scans[-1].device == latest.device)
    ]
    return min(alarms, key=lambda other: _RANKS[other.verdict], default=None)
