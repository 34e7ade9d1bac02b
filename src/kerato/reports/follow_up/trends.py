"""Both eyes over time, with noise bands and treatment marks."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.dates import date2num
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from kerato.assessment.follow_up import EyeFollowUp, PatientFollowUp
from kerato.assessment.follow_up.history import is_flagged
from kerato.clinical.intervals import add_months, whole_months
from kerato.clinical.limits import KMAX, Basis
from kerato.clinical.progression import ASPECTS, comparable
from kerato.domain.catalogue import MEASURES
from kerato.domain.eye import Eye
from kerato.domain.visit import Visit
from kerato.reports.figures import drawing, picture
from kerato.reports.picture import Picture
from kerato.reports.theme import BLUE, INK, MUTED, PURPLE, RED, SKY
from kerato.reports.wording import NOT_MEASURED, day

_ACUITY = "cdva_decimal"
_LABELS = {"abcd_back_radius_mm": "Back radius", "central_um": "Central", _ACUITY: "CDVA, decimal"}
# An axis never spans less, so that noise does not look like a trend.
_LEAST_SPAN = {"D": 3.0, "mm": 0.4, "µm": 40.0, "": 0.5}
_LEAST_SPAN_BACK_D = 0.6

_EARLIER_COURSE = ("before_treatment", "after_treatment", "before_reset", "other_device", "other_origin")
_EARLIER = "Held against the latest"
_MARKS: dict[str, dict[str, Any]] = {
    "Used": {"marker": "o", "color": BLUE},
    _EARLIER: {"marker": "o", "linestyle": "", "markersize": 10, "markerfacecolor": "none", "color": INK},
    "Flagged": {"marker": "^", "linestyle": "", "markersize": 8, "color": RED},
    "Left out": {"marker": "x", "linestyle": "", "color": MUTED},
}
_BAND: dict[str, Any] = {"color": SKY, "alpha": 0.25, "linewidth": 0}
_TREATMENT: dict[str, Any] = {"color": PURPLE, "linestyle": "--", "linewidth": 1.3}


def trend_picture(patient: PatientFollowUp) -> Picture:
    """A row for each measure that either eye has, the right eye on the left."""
    visits = [visit for eye in patient.eyes for visit in eye.visits]
    names = _measures(patient, visits)
    start, end = _period(patient)
    height_in = 0.95 + 1.35 * len(names)
    with drawing(12.3, height_in) as figure:
        # Fixed margins: Matplotlib's own layout would double the time that the figure takes.
        figure.set_layout_engine("none")
        margins = {"left": 0.058, "right": 0.985, "top": 1 - 0.33 / height_in, "bottom": 0.68 / height_in}
        grid = figure.subplots(len(names), 2, squeeze=False, gridspec_kw={**margins, "hspace": 0.13, "wspace": 0.1})
        ticks = _ticks(start, end)
        for row, name in zip(grid, names, strict=True):
            for axes, side in zip(row, Eye, strict=True):
                _panel(axes, patient.of(side), name, start, end)
                axes.set_xlim(date2num(start), date2num(end))
                axes.set_xticks(date2num(list(ticks)), list(ticks.values()) if name == names[-1] else [])
            _same_scale(row, name)
            row[0].set_ylabel(", ".join(filter(None, [_LABELS.get(name, MEASURES[name].label), MEASURES[name].unit])))
            row[0].yaxis.set_label_coords(-0.09, 0.5)
        for axes, side in zip(grid[0], Eye, strict=True):
            axes.set_title(f"{side.side.capitalize()} eye ({side})", y=1)
        figure.legend(handles=_legend(patient), loc="lower center", ncols=6)
        return picture(figure, _alt(patient, names))


def _period(patient: PatientFollowUp) -> tuple[datetime.date, datetime.date]:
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


def _panel(axes: Axes, eye: EyeFollowUp | None, name: str, start: datetime.date, end: datetime.date) -> None:
    held = [visit for visit in eye.visits if name in visit.measures and visit.date <= end] if eye else []
    if eye is None or not held:
        axes.text(0.5, 0.5, NOT_MEASURED, color=MUTED, ha="center", va="center", transform=axes.transAxes)
        axes.set_yticks([])
        axes.grid(False)
        return

    def plot(mark: str, visits: Sequence[Visit]) -> None:
        if visits:
            values = [visit.measures[name] for visit in visits]
            axes.plot(date2num([visit.date for visit in visits]), values, **_MARKS[mark])

    if name == _ACUITY:  # it does not depend on the scan, or on the device
        plot("Used", held)
    else:
        judged = [visit for visit in eye.series if name in visit.measures]
        joined = [visit for visit in judged if comparable(name, visit, judged[-1])]
        plot("Left out", [visit for visit in held if not any(visit is other for other in joined)])
        for course in _earlier_courses(eye, name):
            values = [visit.measures[name] for visit in course]
            axes.plot(date2num([visit.date for visit in course]), values, color=MUTED, linestyle=":", linewidth=1)
        plot("Used", joined)
        plot("Flagged", list(filter(is_flagged, joined)))
        earlier = eye.compared_with if name == KMAX else eye.reference
        plot(_EARLIER, [visit for visit in joined if visit is earlier])
        centre = earlier or eye.latest
        if centre and centre in joined and (limit := _limit(eye, centre, name)):
            value = centre.measures[name]
            axes.fill_between(date2num([joined[0].date, end]), value - limit, value + limit, **_BAND)
    for treatment in (each for each in eye.treatments if start <= each.date <= end):
        place = date2num(treatment.date)
        axes.axvline(place, **_TREATMENT)
        if name == KMAX:
            label = f" {treatment.label}{'' if treatment.dated else ', by this date'} "
            side = "right" if (end - treatment.date) < (end - start) / 3 else "left"
            axes.text(place, 1, label, transform=axes.get_xaxis_transform(), ha=side, va="top", fontsize=9.5)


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


def _same_scale(row: Sequence[Axes], name: str) -> None:
    """Fellow eyes may lie far apart, so each has its own range. Equal spans let their slopes be compared."""
    drawn = [axes for axes in row if axes.lines]
    least = _LEAST_SPAN_BACK_D if name == "k2_back_d" else _LEAST_SPAN[MEASURES[name].unit]
    span = max([least, *(1.35 * axes.dataLim.height for axes in drawn)])
    for axes in drawn:
        middle = axes.dataLim.intervaly.mean()
        axes.set_ylim(middle - span / 2, middle + span / 2)
        axes.yaxis.set_major_locator(MaxNLocator(4, steps=[1, 2, 5, 10]))


def _ticks(start: datetime.date, end: datetime.date) -> dict[datetime.date, str]:
    months = whole_months(start, end)
    step = next((step for step in (1, 2, 3, 6, 12, 24, 60, 120) if months / step <= 6), 600)
    origin = datetime.date(start.year - start.year % max(step // 12, 1), 1, 1)
    dates = (add_months(origin, count) for count in range(0, whole_months(origin, end) + 1, step))
    return {date: str(date.year) if step >= 12 else day(date).removeprefix("1 ") for date in dates if date >= start}


def _legend(patient: PatientFollowUp) -> list[Any]:
    trial = any(
        eye.latest and eye.limits[KMAX].at(eye.latest.measures[KMAX]).basis is Basis.TRIAL for eye in patient.eyes
    )
    band = "Trial criterion or noise limit" if trial else "Noise limit"
    marks = [Line2D([], [], label=label, **look) for label, look in _MARKS.items()]
    return [
        *marks,
        Patch(label=f"{band} about that scan", **_BAND),
        Line2D([], [], label="Treatment", **_TREATMENT),
    ]


def _alt(patient: PatientFollowUp, names: Sequence[str]) -> str:
    verdicts = (f" {eye.eye.side.capitalize()} eye: {eye.headline}. {eye.reasons[0].text}" for eye in patient.eyes)
    return f"{', '.join(MEASURES[name].label for name in names)} over time.{''.join(verdicts)}"
