import datetime

import pytest

from kerato.assessment.follow_up import Urgency, by_urgency, follow_patient, follow_patients
from kerato.clinical.intervals import Intervals, add_months
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from tests.follow_up.histories import TODAY, follow, month, series, visit

DAY = datetime.timedelta(1)


def born(years_before_month_12):
    return month(12 - 12 * years_before_month_12)


@pytest.mark.parametrize(
    ("history", "facts", "months"),
    [
        ({0: 50, 12: 53}, {}, 1),
        ({5: 50, 12: 51}, {}, 3),
        ({12: 50}, {}, 6),
        ({0: 50, 12: 50}, {}, 12),
        ({0: 55, 12: 55}, {}, 12),
        ({0: 55, 12: 55.01}, {}, 6),
        ({0: 50, 12: 50}, {"birth_date": born(25)}, 12),
        ({0: 50, 12: 50}, {"birth_date": born(25) + DAY}, 6),
        ({0: 50, 12: 50}, {"birth_date": born(18)}, 6),
        ({0: 50, 12: 50}, {"birth_date": born(18) + DAY}, 3),
        ({0: 50, 12: 50}, {"birth_date": None}, 3),
        ({0: 50, 12: 50}, {"birth_date": None, "age_years": 40}, 12),
        ({12: 50}, {"birth_date": born(15), "keratoconus": True}, 1),
        ({12: 52}, {"birth_date": born(15), "k1_d": 49, "k2_d": 51, "km_d": 50}, 1),
        ({12: 44}, {"birth_date": born(15), "k1_d": 42, "k2_d": 43}, 3),
        ({0: 50, 12: 50}, {"birth_date": born(15), "keratoconus": True}, 3),
        ({12: 50}, {"birth_date": None, "keratoconus": True}, 3),
    ],
)
def test_the_interval(history, facts, months):
    assert follow(series(history, **facts)).next_visit == month(12 + months)


def test_an_age_stated_once_grows_with_the_years():
    visits = [visit(0, 50, birth_date=None, age_years=17), visit(24, 50, birth_date=None)]
    assert follow(visits).interval_months == 6


def test_the_fellow_eyes_rows_give_the_age():
    visits = [*series({0: 50, 12: 50}, birth_date=None), visit(12, 45, eye=Eye.OS)]
    patient = follow_patient(visits, today=TODAY)
    assert (patient.of(Eye.OD).interval_months, patient.next_visit) == (12, month(18))


def test_months_are_calendar_months():
    assert add_months(datetime.date(2024, 1, 31), 1) == datetime.date(2024, 2, 29)
    assert add_months(datetime.date(2024, 2, 29), -12) == datetime.date(2023, 2, 28)


def test_overdue_starts_the_day_after():
    visits = series({0: 50, 12: 50})
    assert not follow(visits, today=month(24)).overdue
    assert follow(visits, today=month(24) + DAY).overdue


def test_only_an_enrolled_patient_gets_a_date():
    eye = follow(series({0: 50, 12: 53}), enrolled=False)
    assert (eye.next_visit, eye.overdue, eye.urgency) == (None, False, Urgency.PROGRESSING)


def test_intervals_are_settings():
    assert follow(series({0: 50, 12: 50}), intervals=Intervals(routine_months=18)).next_visit == month(30)
    with pytest.raises(KeratoError, match="more urgent eye would wait longer"):
        Intervals(close_months=9)
    with pytest.raises(KeratoError, match="review interval is 0"):
        Intervals(review_months=0)


def test_the_most_urgent_come_first():
    visits = [
        *series({0: 50, 12: 50}, patient="a stable"),
        *series({12: 50}, patient="b undetermined"),
        *series({-24: 50, -12: 50}, patient="c overdue"),
        *series({5: 50, 12: 51}, patient="d possible"),
        *series({12: 50}, patient="e child", birth_date=born(14), keratoconus=True),
        *series({0: 50, 12: 53}, patient="f progressing"),
    ]
    assert [eye.patient[0] for eye in by_urgency(follow_patients(visits, today=month(13)))] == list("fedcba")
