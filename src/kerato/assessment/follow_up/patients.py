"""From visits to a verdict and a next visit for each eye."""

import datetime
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import TYPE_CHECKING

from kerato.assessment.follow_up import history, reasons
from kerato.assessment.follow_up.recall import recall, unscreened_child
from kerato.assessment.follow_up.result import EyeFollowUp, PatientFollowUp, Urgency, worklist_order
from kerato.assessment.follow_up.series import Selection, doubted, select
from kerato.clinical.intervals import DEFAULT_INTERVALS, Intervals, add_months
from kerato.clinical.limits import ClinicLimits, limits_for
from kerato.clinical.progression import Verdict
from kerato.domain.bulk import in_bulk
from kerato.domain.dates import show_date
from kerato.domain.errors import KeratoError
from kerato.domain.visit import Visit

if TYPE_CHECKING:
    from kerato.models.file import Model


@dataclass(frozen=True)
class _Settings:
    today: datetime.date
    limits: Sequence[ClinicLimits]
    intervals: Intervals
    enrolled: bool
    model: "Model | None"


def follow_patient(
    visits: Iterable[Visit],
    *,
    today: datetime.date,
    limits: Sequence[ClinicLimits] = (),
    intervals: Intervals = DEFAULT_INTERVALS,
    enrolled: bool = True,
    model: "Model | None" = None,
) -> PatientFollowUp:
    """One patient's visits, in any order. Only an `enrolled` patient gets a date."""
    patients = _by_patient(visits)
    if len(patients) > 1:
        raise KeratoError("These visits are not known to be of one patient. Give them all the same id.")
    settings = _Settings(today, limits, intervals, enrolled, model)
    return _follow(patients[0], settings) if patients else PatientFollowUp(None, ())


@in_bulk()
def follow_patients(
    visits: Iterable[Visit],
    *,
    today: datetime.date,
    limits: Sequence[ClinicLimits] = (),
    intervals: Intervals = DEFAULT_INTERVALS,
    model: "Model | None" = None,
) -> list[PatientFollowUp]:
    """Everyone in `visits`, each taken to be under follow-up."""
    settings = _Settings(today, limits, intervals, True, model)
    return [_follow(patient, settings) for patient in _by_patient(visits)]


def by_urgency(patients: Iterable[PatientFollowUp]) -> list[EyeFollowUp]:
    return sorted((eye for patient in patients for eye in patient.eyes), key=worklist_order)


def _by_patient(visits: Iterable[Visit]) -> list[list[Visit]]:
    """A scan with no id is a patient of its own."""
    named, unnamed = defaultdict(list), []
    for visit in visits:
        if visit.patient:
            named[visit.patient].append(visit)
        else:
            unnamed.append([visit])
    return [*named.values(), *unnamed]


def _follow(visits: list[Visit], settings: _Settings) -> PatientFollowUp:
    one_person = len(history.birth_dates(visits)) <= 1
    eyes = [_follow_eye(own, visits, one_person, settings) for _, own in sorted(history.by_eye(visits).items())]
    return PatientFollowUp(visits[0].patient, tuple(eyes))


def _follow_eye(visits: list[Visit], both_eyes: list[Visit], one_person: bool, settings: _Settings) -> EyeFollowUp:
    today, last = settings.today, max(visits, key=attrgetter("date", "device"))
    treatments = history.treatments_of(visits)
    selection = select(visits, treatments, settings.limits, today)
    series = selection.series
    judgement = series.judgement if series else None
    changes = judgement.changes if judgement else ()
    verdict = series.verdict if series else Verdict.UNDETERMINED

    notes = list(reasons.explain(selection, treatments, settings.limits))
    if not last.patient:
        notes.insert(0, reasons.NO_ID)
    if not one_person:
        verdict = doubted(verdict)
        notes.append(reasons.TWO_BIRTH_DATES)
    notes += filter(
        None, (reasons.lens_wear(series), reasons.swapped_eyes(series, both_eyes), reasons.misdated(visits, today))
    )

    seen = next((visit.date for visit in reversed(visits) if visit.date <= today), last.date)
    start, since = _counted_from(seen, selection)
    age_years = history.age_years(both_eyes, start)
    risk = None
    if settings.model and series:
        from kerato.assessment.follow_up.risk import predict  # brings in NumPy and pydantic

        risk, note = predict(settings.model, series.scans[-1], visits, selection.treatment, age_years)
        notes.append(note)
    due = recall(verdict, selection, visits, age_years, risk, settings.intervals)
    if due.urgency > Urgency.NEW_CHILD and unscreened_child(selection, visits, age_years):
        notes.append(reasons.CHILD_UNDIAGNOSED)
    followed = settings.enrolled and bool(last.patient)
    notes.append(due.note(since, dated=followed))
    next_visit = add_months(start, due.months) if followed and seen <= today else None

    # Over several visits some fall is common, so the headline names only one in the comparison itself.
    fell = judgement is not None and judgement.fall is judgement.rise
    named = [note for note in notes if fell or note.code != "doubtful_scan"]
    return EyeFollowUp(
        patient=last.patient,
        eye=last.eye,
        device=series.scans[-1].device if series else last.device,
        verdict=verdict,
        headline=reasons.headline(verdict, changes, named),
        reasons=tuple(notes),
        kmax_change_d=judgement.rise.change_d if judgement else None,
        limit_d=judgement.rise.limit.value if judgement else None,
        recent_rise=judgement.evidence[0] if judgement and judgement.evidence else None,
        changes=changes,
        last_visit=seen,
        next_visit=next_visit,
        interval_months=due.months,
        overdue=next_visit is not None and next_visit < today,
        urgency=due.urgency,
        risk=risk,
        visits=tuple(visits),
        series=tuple(series.scans) if series else (),
        reference=judgement.rise.earlier if judgement else None,
        left_out=tuple(selection.left_out),
        treatments=tuple(treatments),
        limits=series.limits if series else limits_for(last.device, settings.limits, simulated=last.simulated),
        simulated=any(visit.simulated for visit in visits),
    )


def _counted_from(seen: datetime.date, selection: Selection) -> tuple[datetime.date, str]:
    """The last visit, but a visit that gave no usable scan does not put the next one off."""
    treatment = selection.treatment
    if selection.series and (scanned := selection.series.scans[-1].date) < seen:
        return scanned, f" of the last usable scan ({show_date(scanned)})"
    if treatment and treatment.date > seen:
        return treatment.date, f" of {treatment.label}"
    return seen, ""
