"""Each patient's stored status, which the worklist sorts by. Whatever could change it either refreshes or marks it."""

import datetime
from collections import defaultdict
from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from kerato.assessment.follow_up import EyeFollowUp, Urgency
from kerato.clinical.intervals import add_months
from kerato.clinical.screening import ScreeningResult, as_of, screen
from kerato.web.records.bulk import among, insert_all, new_row, save_all
from kerato.web.records.in_use import Rules, current_rules
from kerato.web.records.models import Exam, EyeStatus, Following, FormerId, Patient
from kerato.web.records.visits import Sitting, load_sittings

RECENT_MONTHS = 12  # a patient who is not enrolled raises an alert only for this long after a scan
STALE = datetime.date(2000, 1, 1)
_NO_ALERT = Urgency.HIGH_RISK + 1
_DAYS = 4_000_000  # more than any date's ordinal
_CHUNK = 50
_SIGNS = (ScreeningResult.KERATOCONUS_PATTERN, ScreeningResult.SUSPECT)
_STORED = ("search_text", "finding", "alert", "raised", "candidate", "due", "last_visit", "place", "recheck_on")


def place_of(alert: int | None, due: datetime.date | None) -> int:
    """One number that orders the worklist: by alert, and then by the date that the patient is due."""
    return (_NO_ALERT if alert is None else alert) * _DAYS + (due or datetime.date.max).toordinal()


def refresh(patients: Sequence[Patient], arriving: Sequence[Exam] = ()) -> None:
    """Call it within the transaction that has locked and changed these patients. It stores those that are new."""
    rules, keys = current_rules(), among(patient.pk for patient in patients)
    former = defaultdict(list)
    for key, number in FormerId.objects.filter(patient__in=keys).values_list("patient", "number"):
        former[key].append(number)
    eyes = []
    for patient, (sittings, _) in zip(patients, load_sittings(patients, arriving), strict=True):
        patient.search_text = patient.words(former[patient.pk])
        eyes += _work_out(patient, sittings, rules)
    save_all(patients, [*_STORED, "date_set"])
    EyeStatus.objects.filter(patient__in=keys).delete()
    insert_all(eyes)


def mark_all_stale() -> None:
    Patient.objects.update(recheck_on=STALE)


def stale() -> QuerySet[Patient]:
    return Patient.objects.filter(recheck_on__lte=datetime.date.today())


def refresh_some() -> bool:
    """A short transaction's worth of the stale patients; false when there were none."""
    if not (keys := list(stale().values_list("pk", flat=True)[:_CHUNK])):
        return False
    with transaction.atomic():
        refresh(list(Patient.objects.select_for_update().filter(pk__in=keys).order_by("pk")))
    return True


def _work_out(patient: Patient, sittings: list[Sitting], rules: Rules) -> list[EyeStatus]:
    today = datetime.date.today()
    follow_up = rules.follow([sitting.visit for sitting in sittings], enrolled=patient.enrolled)
    eyes = follow_up.eyes if follow_up else ()
    statuses = [_eye_status(patient, eye) for eye in eyes]
    recent = [eye for eye in eyes if today < _recent_until(eye)]
    if (set_on := patient.date_set_on) and any(_scanned(eye) > set_on for eye in eyes if eye.latest):
        patient.date_set = None
    by_rule = follow_up.next_visit if follow_up else None
    patient.due = (patient.date_set or by_rule) if patient.enrolled else None

    if patient.enrolled:
        alerts = [eye for eye in eyes if eye.urgency < _NO_ALERT]
    else:
        alerts = [eye for eye in recent if eye.urgency <= Urgency.POSSIBLE]
    # An acknowledgement holds for one finding on one scan: a later scan raises the alert anew.
    raised = {f"{eye.eye} {eye.urgency.name} {_scanned(eye)}": eye.urgency for eye in alerts}
    if patient.due and patient.due < today:  # so does a visit that is missed after it
        raised |= {f"{key} missed {patient.due}": urgency for key, urgency in raised.items()}
    patient.raised = list(raised)
    patient.finding = min(raised.values(), default=None)
    patient.alert = min((raised[key] for key in raised.keys() - set(patient.acknowledged)), default=None)

    signs = {status.eye for status in statuses if status.screening in _SIGNS}
    patient.candidate = patient.following == Following.NO and any(
        eye.eye in signs or eye.visits[-1].clinical.keratoconus or eye in alerts for eye in recent
    )
    patient.last_visit = max((eye.last_visit for eye in eyes), default=None)
    patient.place = place_of(patient.alert, patient.due)

    turning = [*map(_recent_until, eyes), *(visit.date for eye in eyes for visit in eye.visits)]
    turning += [treatment.date for eye in eyes for treatment in eye.treatments]
    if patient.due and raised:
        turning.append(patient.due + datetime.timedelta(days=1))
    patient.recheck_on = min((date for date in turning if date > today), default=None)
    return statuses


def _scanned(eye: EyeFollowUp) -> datetime.date:
    return eye.latest.date if eye.latest else eye.last_visit


def _recent_until(eye: EyeFollowUp) -> datetime.date:
    return add_months(_scanned(eye), RECENT_MONTHS)


def _eye_status(patient: Patient, eye: EyeFollowUp) -> EyeStatus:
    scans = (visit for visit in reversed(eye.visits) if visit.accepted is not False and "kmax_d" in visit.measures)
    latest = eye.latest or next(scans, None)
    operated = [each for each in eye.treatments if each.is_surgery and each.date <= datetime.date.today()]
    if latest and not all(each.precedes(latest.date) for each in operated):
        latest = None  # it shows a cornea that the eye no longer has
    screening = screen(latest.measures, as_of(latest.clinical, latest.date)).result if latest else None
    return new_row(
        EyeStatus,
        patient_id=patient.pk,
        eye=eye.eye,
        device=eye.device,
        verdict=eye.verdict,
        headline=eye.headline,
        reason=eye.reasons[0].text,
        urgency=eye.urgency,
        screening=screening or "",
        kmax_d=latest.measures["kmax_d"] if latest else None,
        kmax_change_d=eye.kmax_change_d,
        limit_d=eye.limit_d,
        risk=eye.risk.probability if eye.risk else None,
        last_visit=eye.last_visit,
    )
