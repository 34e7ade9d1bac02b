"""The rule that tells progression from noise, on scans that are already known to be comparable."""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from kerato.clinical.intervals import add_months, years_between
from kerato.clinical.limits import KMAX, Limit, Limits, MeasureLimit, exceeds
from kerato.domain.visit import Visit

REFERENCE_MONTHS = 12
SHORTEST_MONTHS = 7
RECENT_MONTHS = 36
SETTLING_MONTHS = 6  # after cross-linking or surgery

# Beside Kmax, one measure of each aspect is judged: the first that both scans hold and that has a limit. Each
# further measure would raise a false alarm at one visit in forty. The sign is the way that it gets worse.
FRONT = {"k2_d": 1, "km_d": 1}
BACK = {"abcd_back_radius_mm": -1, "k2_back_d": -1}
THICKNESS = {"thinnest_um": -1, "central_um": -1}
ASPECTS = (FRONT, BACK, THICKNESS)


class Verdict(StrEnum):
    PROGRESSING = "progressing"
    POSSIBLE = "possible"
    STABLE = "stable"
    UNDETERMINED = "undetermined"


class Ground(Enum):
    """Which line of the rule decided."""

    RISE = auto()
    CREEP = auto()
    RECENT_RISE = auto()
    YEARLY_RATE = auto()
    OTHER_MEASURE = auto()
    WITHIN_LIMIT = auto()
    SHORT_SPAN = auto()


_VERDICTS = {
    Ground.RISE: Verdict.PROGRESSING,
    Ground.CREEP: Verdict.PROGRESSING,
    Ground.RECENT_RISE: Verdict.POSSIBLE,
    Ground.YEARLY_RATE: Verdict.POSSIBLE,
    Ground.OTHER_MEASURE: Verdict.POSSIBLE,
    Ground.WITHIN_LIMIT: Verdict.STABLE,
    Ground.SHORT_SPAN: Verdict.UNDETERMINED,
}


@dataclass(frozen=True, slots=True)
class Rise:
    """Kmax between two scans, with the limit that holds for them."""

    earlier: Visit
    later: Visit
    change_d: float
    limit: Limit

    @property
    def years(self) -> float:
        return years_between(self.earlier.date, self.later.date)


@dataclass(frozen=True, slots=True)
class Change:
    """Another measure, from the reference to the latest scan. Without a limit it is not judged."""

    measure: str
    change: float
    limit: float | None
    passed: bool | None


@dataclass(frozen=True, slots=True)
class Judgement:
    ground: Ground
    rise: Rise  # from the reference to the latest scan
    changes: tuple[Change, ...]
    evidence: tuple[Rise, ...]  # the rises from a recent scan that decided, where the one above did not
    fall: Rise | None  # the latest fall beyond the limit

    @property
    def verdict(self) -> Verdict:
        return _VERDICTS[self.ground]

    @property
    def scans(self) -> list[Visit]:
        """What the verdict rests on."""
        return [scan for rise in (self.rise, *self.evidence) for scan in (rise.earlier, rise.later)]


def nearest(visits: Sequence[Visit], target: datetime.date) -> Visit:
    """Of two that are equally near, the first."""
    return min(visits, key=lambda visit: abs(visit.date - target))


def far_enough(earlier: Visit, later: Visit) -> bool:
    return add_months(earlier.date, SHORTEST_MONTHS) <= later.date


def pair_limit(limit: MeasureLimit, earlier_d: float, later_d: float, *, paper: bool = False) -> Limit:
    """The mean picks the band. The earlier scan alone, as in the paper, reads low just when noise makes a rise."""
    return limit.at(earlier_d if paper else (earlier_d + later_d) / 2)


def is_progressive(baseline_d: float, later_d: float, years: float, limit: MeasureLimit, *, paper: bool) -> bool:
    """A study's label: the yearly rate passes the limit and, unlike in the paper, so does the measured change."""
    change, bound = later_d - baseline_d, pair_limit(limit, baseline_d, later_d, paper=paper).value
    return exceeds(change / years, bound) and (paper or exceeds(change, bound))


def judge(series: Sequence[Visit], limits: Limits) -> Judgement:
    """`series` is two or more scans with a Kmax, of one eye on one device, one a day, by date."""
    *earlier, latest = series
    reference = nearest(earlier, add_months(latest.date, -REFERENCE_MONTHS))
    since = min(reference.date, add_months(latest.date, -RECENT_MONTHS))
    recent = [visit for visit in earlier if visit.date >= since]
    kmax = limits[KMAX]
    rise = _rise(reference, latest, kmax)
    changes = _changes(reference, latest, limits)
    ground, evidence = _decide(rise, recent, changes, kmax)
    return Judgement(ground, rise, changes, evidence, _latest_fall(rise, [*recent, latest], kmax))


def _decide(
    rise: Rise, recent: list[Visit], changes: tuple[Change, ...], kmax: MeasureLimit
) -> tuple[Ground, tuple[Rise, ...]]:
    latest, previous, limit = rise.later, recent[-1], rise.limit.value
    if exceeds(rise.change_d, limit):
        return Ground.RISE, ()
    lower = [visit for visit in recent if _passes(visit, latest, kmax)]
    if exceeds(rise.change_d, limit / 2):
        for visit in lower:
            if _passes(visit, previous, kmax):
                return Ground.CREEP, (_rise(visit, latest, kmax), _rise(visit, previous, kmax))
    if lower:
        return Ground.RECENT_RISE, (_rise(min(lower, key=lambda visit: visit.measures[KMAX]), latest, kmax),)
    long_enough = far_enough(rise.earlier, latest)
    if long_enough and exceeds(rise.change_d / rise.years, limit):
        return Ground.YEARLY_RATE, ()
    if any(change.passed for change in changes):
        return Ground.OTHER_MEASURE, ()
    return Ground.WITHIN_LIMIT if long_enough else Ground.SHORT_SPAN, ()


def _rise(earlier: Visit, later: Visit, kmax: MeasureLimit) -> Rise:
    before, after = earlier.measures[KMAX], later.measures[KMAX]
    return Rise(earlier, later, _difference(before, after), pair_limit(kmax, before, after))


def _passes(low: Visit, high: Visit, kmax: MeasureLimit) -> bool:
    low_d, high_d = low.measures[KMAX], high.measures[KMAX]
    return high_d > low_d and exceeds(high_d - low_d, pair_limit(kmax, low_d, high_d).value)


def _latest_fall(rise: Rise, scans: list[Visit], kmax: MeasureLimit) -> Rise | None:
    if exceeds(-rise.change_d, rise.limit.value):
        return rise
    for index in range(len(scans) - 1, 0, -1):
        if _passes(scans[index], scans[index - 1], kmax):
            return _rise(scans[index - 1], scans[index], kmax)
    return None


def comparable(measure: str, one: Visit, other: Visit) -> bool:
    """Both scans hold it, and never as the device's value in one and ours in the other."""
    held = measure in one.measures and measure in other.measures
    return held and (measure in one.computed) == (measure in other.computed)


def _changes(reference: Visit, latest: Visit, limits: Limits) -> tuple[Change, ...]:
    severity_d = (reference.measures[KMAX] + latest.measures[KMAX]) / 2
    changes = []
    for aspect in ASPECTS:
        if held := [measure for measure in aspect if comparable(measure, reference, latest)]:
            measure = next((measure for measure in held if measure in limits), held[0])
            change = _difference(reference.measures[measure], latest.measures[measure])
            limit = limits[measure].find(severity_d) if measure in limits else None
            passed = exceeds(aspect[measure] * change, limit.value) if limit else None
            changes.append(Change(measure, change, limit.value if limit else None, passed))
    return tuple(changes)


def _difference(before: float, after: float) -> float:
    """Without the floating-point dust, so that a reader who holds it against the limit agrees with us."""
    return round(after - before, 10)
