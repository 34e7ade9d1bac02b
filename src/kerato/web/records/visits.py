"""From a patient's exams and entries to the visits that follow-up, screening and studies take."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any

from kerato.assessment.follow_up import history
from kerato.domain.device import Device
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical, Visit
from kerato.web.records.models import Entry, Exam, Patient, Treatment

SAME_VISIT_DAYS = 14  # an entry this near to a scan belongs to the scan's visit
_STANDING = ("keratoconus", "fellow_keratoconus", "scar", "dystrophy", "refraction_from_cone", "cxl", "surgery")
Treated = tuple[datetime.date, str]


@dataclass(frozen=True)
class Sitting:
    """One examination. Its maps, its line in a summary file and a typed row are several exams, but count once."""

    exams: tuple[Exam, ...]  # the leading one first; none, for an entry made without a scan
    visit: Visit


def load_sittings(
    patients: Sequence[Patient], arriving: Sequence[Exam] = ()
) -> list[tuple[list[Sitting], list[Entry]]]:
    """Each patient's sittings, oldest first, and entries. `arriving` exams are about to be stored as theirs."""
    exams, entries = defaultdict(list), defaultdict(list)
    for exam in (*Exam.objects.filter(patient__in=patients), *arriving):
        exams[exam.patient_id].append(exam)
    for entry in Entry.objects.filter(patient__in=patients, withdrawn=False).order_by("date", "created"):
        entries[entry.patient_id].append(entry)
    return [(_sittings(patient, exams[patient.pk], entries[patient.pk]), entries[patient.pk]) for patient in patients]


def _sittings(patient: Patient, exams: list[Exam], entries: list[Entry]) -> list[Sitting]:
    eyes = {
        eye: _of_eye(patient, [x for x in exams if x.eye == eye], [x for x in entries if x.eye == eye]) for eye in Eye
    }
    sittings = [sitting for eye in Eye for sitting in _with_fellow(eyes[eye], eyes[eye.fellow])]
    return sorted(sittings, key=lambda sitting: (sitting.visit.date, sitting.visit.time or datetime.time.min))


def _of_eye(patient: Patient, exams: list[Exam], entries: list[Entry]) -> list[Sitting]:
    if not exams:
        return []
    groups = _grouped(exams)
    days = sorted({group[0].day for group in groups})
    entered: dict[datetime.date, list[Entry]] = defaultdict(list)
    for entry in entries:
        nearest = min(days, key=lambda day: abs(day - entry.date))
        entered[nearest if abs(nearest - entry.date).days <= SAME_VISIT_DAYS else entry.date].append(entry)
    treated = _treatments(exams, entries)
    diagnoses = [
        entry.facts["keratoconus"] for entry in entries if entry.date > days[-1] and "keratoconus" in entry.facts
    ]

    sittings: list[Sitting] = []
    standing: dict[str, Any] = {}
    for day in sorted({*days, *entered}):
        scanned = [group for group in groups if group[0].day == day]
        measures = _merged(entry.measures for entry in entered[day])
        facts = _merged([*(x.clinical for group in scanned for x in group[::-1]), *(x.facts for x in entered[day])])
        standing |= {name: facts[name] for name in _STANDING if name in facts}
        if day == days[-1] and diagnoses:
            standing["keratoconus"] = diagnoses[-1]  # a diagnosis made since is about the latest scan
        clinical = _with_treatments(Clinical(**standing, recent_lens_wear=facts.get("recent_lens_wear")), treated, day)
        sittings += [Sitting(group, _visit(patient, group, measures, clinical)) for group in scanned]
        if measures and not scanned:
            sittings.append(_without_scan(patient, groups[-1][0], day, measures, clinical))

    # A visit carries one treatment of each sort, so any that no visit carries gets a visit of its own.
    carried = {date for s in sittings for date in (s.visit.clinical.cxl_date, s.visit.clinical.surgery_date)}
    for date in sorted({date for date, _ in treated} - carried):
        sittings.append(_without_scan(patient, groups[-1][0], date, {}, _with_treatments(Clinical(), treated, date)))
    return sorted(sittings, key=lambda sitting: sitting.visit.date)


def _grouped(exams: list[Exam]) -> list[tuple[Exam, ...]]:
    """Scans lead, then rows that have a time, and of equals the newer, so that a corrected table replaces the old."""
    exams = sorted(exams, key=lambda exam: (exam.has_maps, exam.time is not None, exam.created), reverse=True)
    days: dict[tuple[datetime.date, str], list[list[Exam]]] = defaultdict(list)
    for exam in exams:
        groups = days[exam.day, exam.device]
        if exam.time is None:
            same = sorted(groups, key=lambda group: group[0].time or datetime.time.min)
        else:
            same = [group for group in groups if group[0].time and f"{group[0].time:%H%M}" == f"{exam.time:%H%M}"]
        free = [group for group in same if not any(_one_table(exam, other) for other in group)]
        alike = [group for group in free if group[0].has_maps or group[0].time or group[0].repeat == exam.repeat]
        if alike and not exam.has_maps:
            min(alike, key=lambda group: _distance(group[0], exam)).append(exam)
        else:
            groups.append([exam])
    return [tuple(group) for _, groups in sorted(days.items()) for group in groups]


def _one_table(row: Exam, other: Exam) -> bool:
    return not other.has_maps and (row.batch_id, row.file_keys) == (other.batch_id, other.file_keys)


def _distance(one: Exam, other: Exam) -> float:
    return abs(one.measures.get("kmax_d", 0) - other.measures.get("kmax_d", 0))


def _merged(parts: Iterable[dict[str, Any]]) -> dict[str, Any]:
    return {name: value for part in parts for name, value in part.items()}


def _treatments(exams: list[Exam], entries: list[Entry]) -> list[Treated]:
    treated = {(entry.date, entry.treatment) for entry in entries if entry.treatment}
    for exam in exams:
        surgery = exam.clinical.get("surgery", Treatment.OTHER.value)
        for name, kind in (("cxl_date", Treatment.CXL.value), ("surgery_date", surgery)):
            if name in exam.clinical:
                treated.add((datetime.date.fromisoformat(exam.clinical[name]), kind))
    return sorted(treated)


def _with_treatments(clinical: Clinical, treated: list[Treated], day: datetime.date) -> Clinical:
    def bearing(found: list[Treated]) -> Treated:
        return next((each for each in reversed(found) if each[0] <= day), found[0])

    if linked := [each for each in treated if each[1] == Treatment.CXL]:
        clinical = replace(clinical, cxl=True, cxl_date=bearing(linked)[0])
    if operated := [each for each in treated if each[1] != Treatment.CXL]:
        date, kind = bearing(operated)
        clinical = replace(clinical, surgery=kind, surgery_date=date)
    return clinical


def _visit(patient: Patient, group: tuple[Exam, ...], entered: dict[str, float], clinical: Clinical) -> Visit:
    lead = group[0]
    owners = {name: exam for exam in reversed(group) for name in exam.measures}
    measures = {name: exam.measures[name] for name, exam in owners.items()} | entered
    visit = Visit(
        source=str(lead.pk),
        patient=patient.number,
        eye=Eye(lead.eye),
        date=lead.day,
        device=Device(lead.device),
        measures=measures,
        computed=frozenset(name for exam in group for name in exam.computed if owners.get(name) is exam),
        time=lead.time,
        birth_date=patient.birth_date,
        sex=Sex(patient.sex) if patient.sex else None,
        flagged=any(exam.flagged for exam in group),
        accepted=next((exam.accepted for exam in group if exam.accepted is not None), None),
        resets_baseline=any(exam.resets_baseline for exam in group),
        clinical=clinical,
        simulated=any(exam.simulated for exam in group),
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
        Sitting(s.exams, replace(s.visit, clinical=replace(s.visit.clinical, fellow_keratoconus=True)))
        if s.visit.date >= since
        else s
        for s in own
    ]


def _counts(visit: Visit) -> bool:
    return visit.accepted is not False and history.shows_keratoconus(visit)
