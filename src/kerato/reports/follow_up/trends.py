"""Both eyes over time, with noise bands and treatment marks.

An SVG template draws them, as it does the maps: Matplotlib would keep every patient's page waiting.
"""

import datetime
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from kerato.assessment.follow_up import EyeFollowUp, PatientFollowUp
from kerato.assessment.follow_up.history import is_flagged
from kerato.clinical.intervals import add_months, whole_months
from kerato.clinical.limits import KMAX, Basis
from kerato.clinical.progression import ASPECTS, comparable
from kerato.domain.catalogue import MEASURES
from kerato.domain.eye import Eye
from kerato.domain.visit import Visit
from kerato.reports import theme
from kerato.reports.html import render
from kerato.reports.picture import Picture
from kerato.reports.wording import day

_ACUITY = "cdva_decimal"
_LABELS = {"abcd_back_radius_mm": "Back radius", "central_um": "Central", _ACUITY: "CDVA, decimal"}
# An axis never spans less, so that noise does not look like a trend.
_LEAST_SPAN = {"D": 3.0, "mm": 0.4, "µm": 40.0, "": 0.5}
_LEAST_SPAN_BACK_D = 0.6

_EARLIER_COURSE = ("before_treatment", "after_treatment", "before_reset", "other_device", "other_origin")
_WIDTH, _HEIGHT = 543, 118  # of a panel
_MOST_TICKS = 4

Period = tuple[datetime.date, datetime.date]


@dataclass(frozen=True)
class _Trend:
    """One measure of one eye."""

    marks: dict[str, list[Visit]]  # by the template's kind of mark
    courses: list[list[Visit]]
    band: list[tuple[datetime.date, float]]  # its two left corners
    values: list[float]  # all that must fit on the axis


def trend_picture(patient: PatientFollowUp) -> Picture:
    """A row for each measure that either eye has, the right eye on the left."""
    names = _measures(patient, [visit for eye in patient.eyes for visit in eye.visits])
    period, alt = _period(patient), _alt(patient, names)
    labels = (filter(None, [_LABELS.get(name, MEASURES[name].label), MEASURES[name].unit]) for name in names)
    trial = any(
        eye.latest and eye.limits[KMAX].at(eye.latest.measures[KMAX]).basis is Basis.TRIAL for eye in patient.eyes
    )
    svg = render(
        "follow_up/trends.svg",
        theme=theme,
        alt=alt,
        width=_WIDTH,
        height=_HEIGHT,
        titles=[f"{side.side.capitalize()} eye ({side})" for side in Eye],
        dates=[(_x(date, period), text) for date, text in _date_ticks(*period).items()],
        rows=[(", ".join(label), _row(patient, name, period)) for label, name in zip(labels, names, strict=True)],
        band_name="Trial criterion or noise limit" if trial else "Noise limit",
    )
    return Picture(svg, alt)


def _period(patient: PatientFollowUp) -> Period:
    """Neither a visit mistyped into the future nor a treatment of long ago may squeeze the rest."""
    dates = [visit.date for eye in patient.eyes for visit in eye.visits if visit.date <= eye.last_visit]
    first, last = min(dates, default=datetime.date.today()), max(dates, default=datetime.date.today())
    treated = [each.date for eye in patient.eyes for each in eye.treatments]
    near = [first, last, *(date for date in treated if add_months(first, -24) <= date <= add_months(last, 24))]
    margin = max((max(near) - min(near)) / 25, datetime.timedelta(45))
    return min(near) - margin, max(near) + margin


def _measures(patient: PatientFollowUp, visits: Sequence[Visit]) -> list[str]:
    """Of each aspect, the measure that the verdict looked at, or else the first that was taken."""
    taken = {name for visit in visits for name in visit.measures}
    judged = {change.measure for eye in patient.eyes for change in eye.changes}
    others = [
        [name for name in aspect if name in judged] or [name for name in aspect if name in taken][:1]
        for aspect in ASPECTS
    ]
    return [KMAX, *(name for names in others for name in names), *({_ACUITY} & taken)]


def _row(patient: PatientFollowUp, name: str, period: Period) -> list[dict[str, object] | None]:
    """Fellow eyes may lie far apart, so each has its own range. Equal spans let their slopes be compared."""
    eyes = [patient.of(side) for side in Eye]
    trends = [_trend(eye, name, period[1]) if eye else None for eye in eyes]
    least = _LEAST_SPAN_BACK_D if name == "k2_back_d" else _LEAST_SPAN[MEASURES[name].unit]
    span = max([least, *(1.35 * (max(trend.values) - min(trend.values)) for trend in trends if trend)])
    return [
        _panel(eye, trend, name, span, period) if eye and trend else None
        for eye, trend in zip(eyes, trends, strict=True)
    ]


def _trend(eye: EyeFollowUp, name: str, end: datetime.date) -> _Trend | None:
    if not (held := [visit for visit in eye.visits if name in visit.measures and visit.date <= end]):
        return None
    values = [visit.measures[name] for visit in held]
    if name == _ACUITY:  # it does not depend on the scan, or on the device
        return _Trend({"used": held}, [], [], values)
    judged = [visit for visit in eye.series if name in visit.measures]
    joined = [visit for visit in judged if comparable(name, visit, judged[-1])]
    used = set(map(id, joined))
    earlier = eye.compared_with if name == KMAX else eye.reference
    marks = {
        "left_out": [visit for visit in held if id(visit) not in used],
        "used": joined,
        "flagged": list(filter(is_flagged, joined)),
        "earlier": [visit for visit in joined if visit is earlier],
    }
    centre, edges = earlier or eye.latest, []
    if centre and id(centre) in used and (limit := _limit(eye, centre, name)):
        edges = [centre.measures[name] - limit, centre.measures[name] + limit]
    return _Trend(marks, _earlier_courses(eye, name), [(joined[0].date, edge) for edge in edges], values + edges)


def _panel(eye: EyeFollowUp, trend: _Trend, name: str, span: float, period: Period) -> dict[str, object]:
    top = (max(trend.values) + min(trend.values) + span) / 2

    def y(value: float) -> float:
        return round(_HEIGHT * (top - value) / span, 1)

    def points(visits: Sequence[Visit]) -> list[tuple[float, float]]:
        return [(_x(visit.date, period), y(visit.measures[name])) for visit in visits]

    return {
        "ticks": [(y(value), text) for value, text in _value_ticks(top - span, top, MEASURES[name].low)],
        "marks": {kind: points(visits) for kind, visits in trend.marks.items()},
        "courses": list(map(points, trend.courses)),
        "band": [(_x(date, period), y(value)) for date, value in trend.band],
        "treatments": [
            (_x(each.date, period), each.label if each.dated else f"{each.label}, by this date")
            for each in eye.treatments
            if period[0] <= each.date <= period[1]
        ],
    }


def _x(date: datetime.date, period: Period) -> float:
    return round(_WIDTH * (date - period[0]).days / (period[1] - period[0]).days, 1)


def _earlier_courses(eye: EyeFollowUp, name: str) -> list[list[Visit]]:
    """What happened before the series began is still the eye's history. Like is joined only with like."""
    courses = defaultdict(list)
    for out in eye.left_out:
        if out.reason.code in _EARLIER_COURSE and name in out.visit.measures:
            courses[out.visit.device, name in out.visit.computed].append(out.visit)
    return list(courses.values())


def _limit(eye: EyeFollowUp, centre: Visit, name: str) -> float | None:
    """The one that the verdict used, which goes by the mean Kmax of the two scans."""
    severity_d = (centre.measures[KMAX] + eye.series[-1].measures[KMAX]) / 2
    limit = eye.limits[name].find(severity_d) if name in eye.limits else None
    return limit.value if limit else None


def _value_ticks(low: float, high: float, least_possible: float) -> Iterator[tuple[float, str]]:
    power = math.floor(math.log10((high - low) / _MOST_TICKS))
    step = next(step for digit in (1, 2, 5, 10) if (high - low) / (step := digit * 10.0**power) <= _MOST_TICKS)
    decimals = max(0, -math.floor(math.log10(step)))
    for count in range(math.ceil(max(low, least_possible) / step), math.floor(high / step) + 1):
        yield count * step, f"{count * step:.{decimals}f}".replace("-", "−")


def _date_ticks(start: datetime.date, end: datetime.date) -> dict[datetime.date, str]:
    months = whole_months(start, end)
    step = next((step for step in (1, 2, 3, 6, 12, 24, 60, 120) if months / step <= 6), 600)
    origin = datetime.date(start.year - start.year % max(step // 12, 1), 1, 1)
    dates = (add_months(origin, count) for count in range(0, whole_months(origin, end) + 1, step))
    return {date: str(date.year) if step >= 12 else day(date).removeprefix("1 ") for date in dates if date >= start}


def _alt(patient: PatientFollowUp, names: Sequence[str]) -> str:
    verdicts = (f" {eye.eye.side.capitalize()} eye: {eye.headline}. {eye.reasons[0].text}" for eye in patient.eyes)
    return f"{', '.join(MEASURES[name].label for name in names)} over time.{''.join(verdicts)}"
