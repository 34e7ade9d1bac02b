"""One eye's record: its treatments, its age, and the best scan of each day."""

import datetime
import statistics
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from operator import attrgetter

from kerato.assessment.follow_up.result import CROSS_LINKING, LeftOut, Treatment
from kerato.clinical.grades import has_keratoconus
from kerato.clinical.intervals import years_between
from kerato.clinical.limits import KMAX
from kerato.clinical.screening import as_of
from kerato.domain.dates import age_on
from kerato.domain.errors import Note
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Visit

REJECTED = Note("rejected", "Rejected by a clinician.")
NO_KMAX = Note("no_kmax", "No Kmax.")
DUPLICATE = Note("duplicate", "The same as another scan of that day.")
SAME_DAY = Note("same_day_repeat", "Another scan of that day is used.")
FLAGGED = Note("flagged", "Flagged by the device, and an unflagged scan serves instead.")

_COVERAGE = "placido_coverage_percent"
_DATE = attrgetter("date")


def by_eye(visits: Iterable[Visit]) -> dict[tuple[str | None, Eye], list[Visit]]:
    """Each eye's visits by date."""
    eyes = defaultdict(list)
    for visit in sorted(visits, key=_DATE):
        eyes[visit.patient, visit.eye].append(visit)
    return eyes


def is_flagged(visit: Visit) -> bool:
    return visit.flagged and not visit.accepted


def unusable(visit: Visit) -> Note | None:
    if visit.accepted is False:
        return REJECTED
    return None if KMAX in visit.measures else NO_KMAX


def treatments_of(visits: Sequence[Visit]) -> list[Treatment]:
    """Any visit of the eye may record a treatment, whether before or after it. `visits` is by date."""
    dated: set[Treatment] = set()
    mentioned: dict[str, datetime.date] = {}
    last = None
    for visit in visits:
        if (clinical := visit.clinical) is last:
            continue
        last = clinical
        if clinical.cxl_date:
            dated.add(Treatment(CROSS_LINKING, clinical.cxl_date))
        elif clinical.cxl:
            mentioned.setdefault(CROSS_LINKING, visit.date)
        if clinical.surgery_date:
            dated.add(Treatment(clinical.surgery or "other", clinical.surgery_date))
        elif clinical.surgery:
            mentioned.setdefault(clinical.surgery, visit.date)
    kinds = {treatment.kind for treatment in dated}
    undated = [Treatment(kind, date, dated=False) for kind, date in mentioned.items() if kind not in kinds]
    return sorted([*dated, *undated], key=attrgetter("date", "dated", "kind"))


def keratoconus_on_record(visits: Sequence[Visit]) -> bool | None:
    """The last diagnosis that was recorded, or else the pattern at any visit."""
    for visit in reversed(visits):
        if visit.clinical.keratoconus is not None:
            return visit.clinical.keratoconus
    return any(map(shows_keratoconus, visits)) or None


def shows_keratoconus(visit: Visit) -> bool:
    return visit.accepted is not False and has_keratoconus(visit.measures, as_of(visit.clinical, visit.date))


def sex_of(visits: Sequence[Visit]) -> Sex | None:
    return next((visit.sex for visit in reversed(visits) if visit.sex), None)


def birth_dates(visits: Iterable[Visit]) -> set[datetime.date]:
    return {visit.birth_date for visit in visits if visit.birth_date}


def age_years(visits: Sequence[Visit], on: datetime.date) -> float | None:
    """From the birth date, or else from the age at the nearest visit that states one. In doubt, the younger."""
    if born := max(birth_dates(visits), default=None):
        return age_on(born, on)
    stated = [
        (abs(on - visit.date), visit.measures["age_years"] + years_between(visit.date, on))
        for visit in visits
        if "age_years" in visit.measures
    ]
    return min(stated)[1] if stated else None


def best_of_each_day(scans: Sequence[Visit]) -> tuple[list[Visit], list[LeftOut]]:
    """`scans` is by date and from one device. The choice does not depend on the order within a day."""
    kept = {scan.date: scan for scan in scans}
    left_out = []
    for date in sorted({one.date for one, other in pairwise(scans) if one.date == other.date}):
        day = scans[bisect_left(scans, date, key=_DATE) : bisect_right(scans, date, key=_DATE)]
        kept[date], *others = _best_first(day)
        left_out += [LeftOut(other, _why_second(other, kept[date])) for other in others]
    return list(kept.values()), left_out


def _best_first(scans: Sequence[Visit]) -> list[Visit]:
    """Accepted, then unflagged, then by Placido coverage. Of equals, the one in the middle, and then the last taken."""
    sound = [scan for scan in scans if not is_flagged(scan)] or scans
    middle_d = statistics.median({scan.measures[KMAX] for scan in sound})

    def merit(scan: Visit) -> tuple[object, ...]:
        return (
            scan.accepted is True,
            not scan.flagged,
            scan.measures.get(_COVERAGE, -1),
            -round(abs(scan.measures[KMAX] - middle_d), 6),
            scan.time or datetime.time.min,
            scan.measures[KMAX],
            len(scan.measures),
            sorted(scan.measures.items()),
            bool(scan.clinical.recent_lens_wear),
        )

    return sorted(scans, key=merit, reverse=True)


def _why_second(scan: Visit, best: Visit) -> Note:
    if is_flagged(scan) and not is_flagged(best):
        return FLAGGED
    return DUPLICATE if (scan.time, scan.measures) == (best.time, best.measures) else SAME_DAY
