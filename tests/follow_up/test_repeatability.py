import datetime

import numpy as np
import pytest

from kerato.domain.errors import KeratoError
from kerato.studies.repeatability import estimate_repeatability
from tests.follow_up.histories import month, visit

DAY = datetime.timedelta(1)


def pairs(count, kmax, difference, name="p", **facts):
    return [
        visit(0, kmax + step, patient=f"{name}{index}", **facts) for index in range(count) for step in (0, difference)
    ]


def estimate(visits, **options):
    return estimate_repeatability(visits, device="pentacam", **options)


def test_the_limit_and_its_interval_match_the_closed_form():
    limit = estimate(pairs(20, 52, 0.4)).measures[0].bands[1].limit
    expected = 2.77 * 0.4 / 2**0.5
    # Chi-squared with 20 degrees of freedom has its 97.5th and 2.5th centiles at 34.170 and 9.591.
    bounds = expected * (20 / 34.170) ** 0.5, expected * (20 / 9.591) ** 0.5
    assert (limit.value, limit.low, limit.high) == pytest.approx((expected, *bounds), rel=1e-4)


def test_the_intervals_hold_the_true_noise_about_95_times_in_100():
    rng = np.random.default_rng(1)
    held = []
    for _ in range(60):
        visits = [
            visit(0, kmax + rng.normal(0, sd), patient=f"{kmax}-{index}")
            for kmax, sd in [(45, 0.2), (56, 0.5)]
            for index in range(20)
            for _ in range(2 + index % 2)
        ]
        bands = estimate(visits, measures=["kmax_d"]).measures[0].bands
        held += [band.within_sd.low < sd < band.within_sd.high for band, sd in zip(bands, (0.2, 0.5), strict=True)]
    assert 0.9 <= np.mean(held) < 1


def test_a_band_with_too_few_eyes_is_refused():
    result = estimate([*pairs(15, 52, 0.4), *pairs(14, 45, 0.2, "q")])
    few, enough = result.measures[0].bands
    assert (few.limit, few.reason.code, enough.eyes) == (None, "too_few_eyes", 15)
    assert [band.limit is None for band in result.limits.measures["kmax_d"]] == [True, False]
    with pytest.raises(KeratoError, match=r"too few eyes \(3, and 15"):
        estimate(pairs(3, 52, 0.4) * 10)


def test_what_is_no_repeat_is_counted_and_does_not_move_the_limit():
    timed = pairs(20, 52, 0.4, time=datetime.time(9))
    others = [
        *timed[:3],
        visit(0, 60, patient="p0", flagged=True),
        visit(0, 60, patient="p1", device="ms39"),
        visit(0, 60, patient="p2", accepted=False),
        visit(12, 60, patient="p3"),
        visit(month(0) + 5 * DAY, 60, patient="p4", cxl_date=month(0) + DAY),
        visit(0, 60, patient=None),
    ]
    result = estimate([*timed, *others])
    assert result.limits == estimate(timed).limits
    singles = ["flagged", "other_device", "unusable", "not_repeated", "after_treatment", "no_patient_id"]
    assert {why.code: count for why, count in result.left_out} == {"duplicate": 3} | dict.fromkeys(singles, 1)
    assert result.scans_given == result.scans + 9


def test_repeats_may_be_days_apart():
    visits = [visit(month(0) + days * DAY, 52 + days / 10, patient=f"p{at}") for at in range(15) for days in (0, 3)]
    assert estimate(visits).eyes == 15
    with pytest.raises(KeratoError, match="No eye has two usable scans"):
        estimate(visits, within_days=0)


def test_an_axis_wraps_and_a_copied_value_gets_no_limit():
    visits = [
        visit(0, kmax, patient=f"p{index}", flat_axis_deg=axis, thinnest_um=480)
        for index in range(15)
        for kmax, axis in [(52, 179), (52.3, 1)]
    ]
    found = {noise.measure: noise.overall for noise in estimate(visits).measures}
    assert found["flat_axis_deg"].within_sd.value == pytest.approx(2**0.5)
    assert found["thinnest_um"].reason.code == "no_variation"


def test_the_devices_value_and_ours_are_not_repeats():
    ours = [visit(0, 53, patient=f"p{index}", computed=frozenset({"kmax_d"})) for index in range(15)]
    assert estimate([*pairs(15, 52, 0.4), *ours]).limits == estimate(pairs(15, 52, 0.4)).limits


def test_a_wild_pair_is_named():
    result = estimate([*pairs(20, 52, 0.4), *pairs(1, 52, 9, "wild", source="row 7")])
    assert "row 7" in next(note.text for note in result.notes if note.code == "outliers")
