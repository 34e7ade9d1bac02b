import datetime

import numpy as np
import pytest

from kerato.clinical.limits import Band, Basis, ClinicLimits, Edge, Limit, limits_for
from kerato.clinical.progression import is_progressive
from tests.follow_up.histories import codes, follow, month, series, visit


@pytest.mark.parametrize(
    ("device", "kmax", "limit"),
    [
        *(("ms39", kmax, limit) for kmax, limit in [(48.0, 0.5), (48.01, 0.6), (53.0, 0.6), (53.01, 0.8)]),
        *(("ms39", kmax, limit) for kmax, limit in [(58.0, 0.8), (58.01, 1.5)]),
        *(("pentacam", kmax, limit) for kmax, limit in [(48.99, 0.67), (49.0, 1.42)]),
        ("sirius", 60, 1.0),
    ],
)
@pytest.mark.parametrize("half_change", [0, 0.1, 0.15, 0.2])
def test_the_mean_of_the_two_scans_picks_the_band(device, kmax, limit, half_change):
    before, after = round(kmax - half_change, 2), round(kmax + half_change, 2)
    assert follow(series({0: before, 12: after}, device=device)).limit_d == limit


@pytest.mark.parametrize(
    ("device", "limit", "low", "high"),
    [("ms39", 0.5, 44, 47.7), ("ms39", 0.6, 48, 52.6), ("ms39", 1.5, 58, 62), ("pentacam", 1.42, 49, 53)],
)
def test_a_rise_exactly_at_the_limit_is_not_above_it(device, limit, low, high):
    for before in np.arange(low, high, 0.1).round(1).tolist():
        at = follow(series({0: before, 12: round(before + limit, 2)}, device=device))
        assert (at.verdict, at.kmax_change_d) == ("stable", limit)
        assert follow(series({0: before, 12: round(before + limit + 0.01, 2)}, device=device)).verdict == "progressing"


def test_values_that_were_32_bit_floats_do_not_pass_by_their_error():
    before, after = float(np.float32(47.1)), float(np.float32(47.6))
    assert follow(series({0: before, 12: after}, device="ms39")).verdict == "stable"


def test_a_year_of_365_days_does_not_scale_a_rise_over_the_limit():
    dates = datetime.date(2023, 6, 1), datetime.date(2024, 5, 31)
    assert follow(series(dict(zip(dates, (47.1, 47.6), strict=True)), device="ms39")).verdict == "stable"


@pytest.mark.parametrize(
    ("first", "edge"),
    [("2021-01-15", "2021-08-15"), ("2021-07-31", "2022-02-28"), ("2023-07-31", "2024-02-29")],
)
def test_stable_takes_seven_calendar_months(first, edge):
    first, edge = datetime.date.fromisoformat(first), datetime.date.fromisoformat(edge)
    assert follow(series({first: 50, edge: 50})).verdict == "stable"
    early = follow(series({first: 50, edge - datetime.timedelta(1): 50}))
    assert early.verdict == "undetermined" and "just under 7 months" in early.reasons[0].text


@pytest.mark.parametrize(
    ("history", "verdict", "code"),
    [
        ({0: 54, 6: 52.8, 12: 55.2}, "possible", "recent_rise"),
        ({0: 52, 12: 53.2, 24: 54.4, 36: 55.6}, "progressing", "slow_creep"),
        ({0: 50, **dict.fromkeys(range(12, 109, 12), 53)}, "stable", "kmax_change"),
        ({0: 50, 11: 51.6}, "progressing", "kmax_rise"),
        ({0: 50, 2: 51.6}, "progressing", "kmax_rise"),
        ({0: 50, 7: 51}, "possible", "yearly_rate"),
        ({0: 50, 6: 51}, "undetermined", "short_span"),
        ({0: 50}, "undetermined", "one_visit"),
        ({0: 50, 12: 52, 24: 52.7}, "possible", "recent_rise"),  # not over half the limit, so no creep
        ({0: 50, 12: 52, 24: 52.72}, "progressing", "slow_creep"),
        ({0: 50, 24: 52, 36: 52}, "possible", "recent_rise"),  # three years to the day is still recent
        ({0: 50, 25: 52, 37: 52}, "stable", "kmax_change"),
        ({0: 50, 60: 52}, "progressing", "kmax_rise"),  # the reference counts however old it is
    ],
)
def test_worked_histories(history, verdict, code):
    eye = follow(series(history))
    assert (eye.verdict, eye.reasons[0].code) == (verdict, code)


def test_the_reference_is_nearest_to_a_year_before_the_latest():
    eye = follow(series({0: 50, 10: 50.2, 13: 50.4, 20: 50.5, 24: 50.9}))
    assert (eye.reference.date, eye.kmax_change_d) == (month(13), 0.5)


def test_the_reason_reads_as_a_clinician_would_say_it():
    eye = follow(series({0: 54, 11: 55.6}, device="ms39"))
    assert eye.reasons[0].text == "Kmax +1.6 D in 11 months; noise limit 0.8 D."
    close = follow(series({0: 54, 11: 54.803}, device="ms39"))
    assert "+0.803 D" in close.reasons[0].text


def test_a_device_without_limits_gets_the_trial_criterion_and_says_so():
    eye = follow(series({0: 50, 12: 51.1}, device="sirius"))
    assert eye.verdict == "progressing" and "trial criterion 1.0 D" in eye.reasons[0].text
    assert "trial_criterion" in codes(eye)


@pytest.mark.parametrize(("k2", "verdict"), [(47.94, "stable"), (47.95, "possible"), (45, "stable")])
def test_k2_is_judged_on_the_pentacam(k2, verdict):
    assert follow([visit(0, 50, k2_d=47), visit(12, 50, k2_d=k2)]).verdict == verdict


def test_thickness_and_the_back_are_judged_only_with_the_clinics_limits():
    def visits(thinnest):
        return [
            visit(0, 50, thinnest_um=480, abcd_back_radius_mm=5.5),
            visit(12, 50, thinnest_um=thinnest, abcd_back_radius_mm=5.48),
        ]

    unjudged = follow(visits(440))
    assert (unjudged.verdict, unjudged.headline) == ("stable", "Kmax stable")
    assert unjudged.reasons[1].text.startswith("Changes not judged")
    assert "Thinnest −40 µm" in unjudged.reasons[1].text

    bands = {"thinnest_um": 12, "abcd_back_radius_mm": 0.1}
    own = ClinicLimits("pentacam", {name: (Band(Edge(), Limit(value, Basis.CLINIC)),) for name, value in bands.items()})
    assert follow(visits(440), limits=[own]).verdict == "possible"
    assert follow(visits(470), limits=[own]).headline == "Stable"
    assert follow(visits(520), limits=[own]).verdict == "stable"


def test_the_clinics_limit_gives_way_to_the_published_one_where_it_has_none():
    bands = {"kmax_d": (Band(Edge(52), Limit(0.4, Basis.CLINIC)), Band(Edge(), None))}
    own = [ClinicLimits("pentacam", bands)]
    assert follow(series({0: 50, 12: 50.5}), limits=own).verdict == "progressing"
    assert follow(series({0: 55, 12: 55.5}), limits=own).limit_d == 1.42
    assert follow(series({0: 50, 12: 50.5}, device="ms39"), limits=own).limit_d == 0.6

    made_up = [ClinicLimits("pentacam", bands, simulated=True)]
    real = follow(series({0: 50, 12: 50.5}), limits=made_up)
    assert real.limit_d == 1.42 and "simulated_limits" in codes(real)
    assert follow(series({0: 50, 12: 50.5}, simulated=True), limits=made_up).limit_d == 0.4


@pytest.mark.parametrize(
    ("before", "after", "years", "paper", "default"),
    [
        (50, 50.4, 7 / 12, True, False),  # only the scaling takes it over
        (47.9, 48.45, 1, True, False),  # the baseline is in a lower band than the mean
        (50, 50.9, 2, False, False),
        (50, 50.7, 1, True, True),
        (47.1, 47.6, 1, False, False),
    ],
)
def test_a_studys_label(before, after, years, paper, default):
    limit = limits_for("ms39")["kmax_d"]
    assert is_progressive(before, after, years, limit, paper=True) is paper
    assert is_progressive(before, after, years, limit, paper=False) is default
