"""From a patient's exams and entries to the visits that follow-up, screening and studies take."""

import datetime
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields, replace
from functools import lru_cache
from operator import attrgetter
from typing import Any, NamedTuple

from kerato.assessment.follow_up import history
from kerato.assessment.scans.warnings import doubts_kmax
from kerato.domain.device import Device
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical, Visit
from kerato.web.records.bulk import among, select_all
from kerato.web.records.models import Entry, Exam, Patient, Treatment

SAME_VISIT_DAYS = 14  # an entry this near to a scan belongs to the scan's visit
_FACTS = tuple(field.name for field in fields(Clinical) if not field.name.endswith("_date"))
_EYES, _SEXES = {eye.value: eye for eye in Eye}, {sex.value: sex for sex in Sex}
Treated = tuple[datetime.date, str]


class Sitting(NamedTuple):
    """One examination. Its maps, its line in a summary file and a typed row are several exams, but count once."""

    exams: tuple[Exam, ...]  # the leading one first; none, for an entry made without a scan
    visit: Visit


def load_sittings(
    patients: Sequence[Patient], arriving: Sequence[Exam] = ()
) -> list[tuple[list[Sitting], list[Entry]]]:
    """Each patient's sittings, oldest first, and entries. `arriving` exams are about to be stored as theirs."""
    exams, entries = defaultdict(list), defaultdict(list)
    keys = among(patient.pk for patient in patients)
    for exam in (*select_all(Exam.objects.filter(patient__in=keys)), *arriving):
        exams[exam.patient_id].append(exam)
    for entry in Entry.objects.filter(patient__in=keys, withdrawn=False).order_by("date", "created"):
        entries[entry.patient_id].append(entry)
    return [(sittings_of(patient, exams[patient.pk], entries[patient.pk]), entries[patient.pk]) for patient in patients]


def sittings_of(patient: Patient, exams: list[Exam], entries: list[Entry]) -> list[Sitting]:
    """`entries` are by date."""
    eyes = {
        eye: _of_eye(patient, [x for x in exams if x.eye == eye], [x for x in entries if x.eye == eye]) for eye in Eye
    }
    sittings = [sitting for eye in Eye for sitting in _with_fellow(eyes[eye], eyes[eye.fellow])]
    return sorted(sittings, key=lambda sitting: (sitting.visit.date, sitting.visit.time or datetime.time.min))


def _of_eye(patient: Patient, exams: list[Exam], entries: list[Entry]) -> list[Sitting]:
    if not exams:
        return []
    groups = _grouped(exams)
    days = list(groups)
    last = groups[days[-1]][-1][0]
    entered: dict[datetime.date, list[Entry]] = defaultdict(list)
    for entry in entries:
        nearest = min(days, key=lambda day: abs(day - entry.date))
        entered[nearest if abs(nearest - entry.date).days <= SAME_VISIT_DAYS else entry.date].append(entry)
    treated = _treatments(exams, entries)
    diagnoses = [
        entry.facts["keratoconus"] for entry in entries if entry.date > days[-1] and "keratoconus" in entry.facts
    ]

    sittings: list[Sitting] = []
    known: dict[str, Any] = {}
    for day in sorted({*days, *entered}):
        scanned = groups.get(day, ())
        measures: dict[str, float] = {}
        known["recent_lens_wear"] = None  # the other facts stand until they are changed
        for group in scanned:
            for exam in reversed(group):
                known |= exam.clinical
        for entry in entered.get(day, ()):
            measures |= entry.measures
            known |= entry.facts
        if day == days[-1] and diagnoses:
            known["keratoconus"] = diagnoses[-1]  # a diagnosis made since is about the latest scan
        clinical = _clinical(tuple(map(known.get, _FACTS)), treated, day if treated else None)
        sittings += [Sitting(group, _visit(patient, group, measures, clinical)) for group in scanned]
        if measures and not scanned:
            sittings.append(_without_scan(patient, last, day, measures, clinical))

    # A visit carries one treatment of each sort, so any that no visit carries gets a visit of its own.
    carried = {date for s in sittings for date in (s.visit.clinical.cxl_date, s.visit.clinical.surgery_date)}
    for date in sorted({date for date, _ in treated} - carried):
        sittings.append(_without_scan(patient, last, date, {}, _clinical((), treated, date)))
    return sorted(sittings, key=attrgetter("visit.date"))


def minute_of(time: datetime.time | None) -> tuple[int, int] | None:
    return None if time is None else (time.hour, time.minute)


def _grouped(exams: list[Exam]) -> dict[datetime.date, list[tuple[Exam, ...]]]:
    """Each day's examinations, in the order of the days."""
    by_device = defaultdict(list)
    for exam in exams:
        by_device[exam.day, exam.device].append(exam)
    days: dict[datetime.date, list[tuple[Exam, ...]]] = {}
    for (day, _), found in sorted(by_device.items()):
        days.setdefault(day, []).extend(_examinations(found) if len(found) > 1 else [(found[0],)])
    return days


def _examinations(exams: list[Exam]) -> list[tuple[Exam, ...]]:
    """Scans lead, then rows that have a time, and of equals the newer, so that a corrected table replaces the old."""
    groups: list[list[Exam]] = []
    for exam in sorted(exams, key=lambda exam: (exam.has_maps, exam.time is not None, exam.created), reverse=True):
        if exam.time is None:
            same = sorted(groups, key=lambda group: group[0].time or datetime.time.min)
        else:
            same = [group for group in groups if minute_of(group[0].time) == minute_of(exam.time)]
        free = [group for group in same if not any(_one_table(exam, other) for other in group)]
        alike = [group for group in free if group[0].has_maps or group[0].time or group[0].repeat == exam.repeat]
        if alike and not exam.has_maps:
            min(alike, key=lambda group: _distance(group[0], exam)).append(exam)
        else:
            groups.append([exam])
    return list(map(tuple, groups))


def _one_table(row: Exam, other: Exam) -> bool:
    return not other.has_maps and (row.batch_id, row.file_keys) == (other.batch_id, other.file_keys)


def _distance(one: Exam, other: Exam) -> float:
    return abs(one.measures.get("kmax_d", 0) - other.measures.get("kmax_d", 0))


def _treatments(exams: list[Exam], entries: list[Entry]) -> tuple[Treated, ...]:
    treated = {(entry.date, entry.treatment) for entry in entries if entry.treatment}
    for exam in exams:
        if date := exam.clinical.get("cxl_date"):
            treated.add((datetime.date.fromisoformat(date), Treatment.CXL.value))
        if date := exam.clinical.get("surgery_date"):
            treated.add((datetime.date.fromisoformat(date), exam.clinical.get("surgery", Treatment.OTHER.value)))
    return tuple(sorted(treated))


@lru_cache(maxsize=4096)  # most eyes share a few histories
def _clinical(facts: tuple[Any, ...], treated: tuple[Treated, ...], day: datetime.date | None) -> Clinical:
    """`facts` are in the order of _FACTS."""

    def bearing(found: list[Treated]) -> Treated:
        return next((each for each in reversed(found) if day and each[0] <= day), found[0])

    known = dict(zip(_FACTS, facts, strict=False))
    if linked := [each for each in treated if each[1] == Treatment.CXL]:
        known |= {"cxl": True, "cxl_date": bearing(linked)[0]}
    if operated := [each for each in treated if each[1] != Treatment.CXL]:
        known["surgery_date"], known["surgery"] = bearing(operated)
    return Clinical(**known)


def _visit(patient: Patient, group: tuple[Exam, ...], entered: dict[str, float], clinical: Clinical) -> Visit:
    measures: dict[str, float] = {}
    computed: frozenset[str] = frozenset()
    accepted, flagged, resets_baseline, simulated = None, False, False, False
    for exam in reversed(group):  # the leading one comes last, and prevails
        measures |= exam.measures
        if computed or exam.computed:
            computed = computed.difference(exam.measures).union(measures.keys() & exam.computed)
        accepted = accepted if exam.accepted is None else exam.accepted
        flagged |= exam.flagged
        resets_baseline |= exam.resets_baseline
        simulated |= exam.simulated
    measures |= entered
    lead = group[0]
    visit = Visit(
        source=str(lead.id),
        patient=patient.number,
        eye=_EYES[lead.eye],
        date=lead.day,
        device=Device(lead.device),
        measures=measures,
        computed=computed,
        time=lead.time,
        birth_date=patient.birth_date,
        sex=_SEXES.get(patient.sex),
        flagged=flagged,
        accepted=accepted,
        resets_baseline=resets_baseline,
        clinical=clinical,
        simulated=simulated,
        unsure_fit=lead.has_maps and doubts_kmax(lead.warnings),
    )
    if (age_years := history.age_years([visit], visit.date)) is not None:
        measures["age_years"] = age_years
    return visit


def _without_scan(
    patient: Patient, last: Exam, date: datetime.date, measures: dict[str, float], clinical: Clinical
) -> Sitting:
    visit = _visit(
        patient, (Exam(eye=last.eye, device=last.device, date=date, simulated=last.simulated),), measures, clinical
    )
    return Sitting((), replace(visit, source=f"entry of {date}"))


def _with_fellow(own: list[Sitting], fellow: list[Sitting]) -> list[Sitting]:
    """The sign holds from the day that the fellow eye showed keratoconus, and for the latest scan in any case."""
    visits = [sitting.visit for sitting in fellow]
    if not own or not history.keratoconus_on_record(visits):
        return own
    shown = next(visit.date for visit in visits if visit.clinical.keratoconus or _counts(visit))
    since = min(shown, max(sitting.visit.date for sitting in own if sitting.exams))
    return [
        Sitting(s.exams, replace(s.visit, clinical=_beside_keratoconus(s.visit.clinical)))
        if s.visit.date >= since
        else s
        for s in own
    ]


@lru_cache(maxsize=4096)
def _beside_keratoconus(clinical: Clinical) -> Clinical:
    return replace(clinical, fellow_keratoconus=True)


def _counts(visit: Visit) -> bool:
    return visit.accepted is not False and history.shows_keratoconus(visit)
