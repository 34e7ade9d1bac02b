import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kerato.assessment.follow_up import Urgency, follow_patient, follow_patients
from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.domain.plain import to_plain
from tests.follow_up.histories import TODAY, codes, follow, left_out, month, series, visit

DAY = datetime.timedelta(1)
OURS = frozenset({"kmax_d"})


def test_a_change_of_device_is_not_progression():
    eye = follow([*series({0: 50, 12: 50}), visit(24, 54, device="ms39")])
    assert (eye.verdict, eye.kmax_change_d, eye.device) == ("undetermined", None, "ms39")
    assert left_out(eye) == [(50, "other_device")] * 2 and "device_change" in codes(eye)


def test_a_return_to_the_first_device_resumes_its_series():
    eye = follow([visit(0, 50), visit(6, 56, device="ms39"), visit(12, 50.2)])
    assert (eye.verdict, eye.kmax_change_d) == ("stable", 0.2)


def test_a_new_device_does_not_silence_an_alarm():
    eye = follow([*series({0: 50, 12: 53}), visit(13, 52, device="ms39")])
    assert (eye.verdict, eye.urgency, eye.next_visit) == ("undetermined", Urgency.PROGRESSING, month(14))
    assert "earlier_alarm" in codes(eye)
    later = follow([*series({0: 50, 12: 53}), *series({13: 52, 25: 52}, device="ms39")])
    assert (later.verdict, later.urgency) == ("stable", Urgency.ROUTINE)


@pytest.mark.parametrize(("kmax", "verdict"), [(53, "progressing"), (50, "stable")])
def test_on_a_day_with_two_devices_the_one_with_a_history_decides(kmax, verdict):
    assert follow([visit(0, 50), visit(12, kmax), visit(12, 49, device="ms39")]).verdict == verdict


def test_the_devices_value_is_never_held_against_ours():
    eye = follow([visit(0, 50), visit(12, 53, computed=OURS)])
    assert eye.verdict == "undetermined" and left_out(eye) == [(50, "other_origin")]
    ours = follow(series({0: 50, 12: 53}, computed=OURS))
    assert ours.verdict == "progressing" and "computed_kmax" in codes(ours)
    k2 = follow([visit(0, 50, k2_d=46), visit(12, 50, k2_d=48, computed=frozenset({"k2_d"}))])
    assert (k2.verdict, k2.changes) == ("stable", ())


def test_of_same_day_scans_the_best_counts():
    covered = [visit(12, 53, placido_coverage_percent=70), visit(12, 50.1, placido_coverage_percent=95)]
    eye = follow([visit(0, 50), *covered])
    assert eye.kmax_change_d == 0.1 and left_out(eye) == [(53, "same_day_repeat")]
    assert "repeats_disagree" in codes(eye)
    flagged = follow([visit(0, 50), visit(12, 53, flagged=True, placido_coverage_percent=99), visit(12, 50.1)])
    assert flagged.verdict == "stable" and left_out(flagged) == [(53, "flagged")]
    assert follow([visit(0, 50), visit(12, 50.1), visit(12, 50.3), visit(12, 55)]).kmax_change_d == 0.3


def test_repeats_and_duplicates_are_one_visit():
    assert follow([visit(0, 50), visit(0, 53)]).verdict == "undetermined"
    assert left_out(follow(series({0: 50, 12: 50}) * 2)) == [(50, "duplicate")] * 2


@pytest.mark.parametrize("flagged_month", [0, 12])
@pytest.mark.parametrize(("kmax", "verdict"), [(53, "possible"), (50.1, "undetermined")])
def test_a_comparison_on_a_flagged_scan_shows_the_change_and_asks_for_a_repeat(flagged_month, kmax, verdict):
    eye = follow([visit(when, value, flagged=when == flagged_month) for when, value in [(0, 50), (12, kmax)]])
    assert (eye.verdict, eye.next_visit, eye.left_out) == (verdict, month(13), ())
    assert eye.kmax_change_d == pytest.approx(kmax - 50) and "flagged_scan" in codes(eye)


def test_an_unflagged_reference_is_preferred_but_a_flagged_one_is_not_lost():
    preferred = follow([visit(0, 50), visit(6, 46, flagged=True), visit(18, 50)])
    assert preferred.verdict == "stable" and left_out(preferred) == [(46, "flagged")]
    needed = follow([visit(0, 50, flagged=True), visit(11, 53), visit(12, 53)])
    assert (needed.verdict, needed.kmax_change_d) == ("possible", 3)


def test_an_unflagged_scan_of_the_same_fortnight_serves_for_a_flagged_one():
    eye = follow([*series({0: 50, 12: 50}), visit(month(12) + 3 * DAY, 54, flagged=True)])
    assert eye.verdict == "stable" and left_out(eye) == [(54, "flagged")]


def test_a_flagged_reference_asks_for_one_repeat_and_not_one_a_month():
    eye = follow([visit(0, 50, flagged=True), *series({12: 50, 13: 50})])
    assert (eye.verdict, eye.interval_months) == ("undetermined", 6)


def test_a_flagged_latest_scan_does_not_silence_an_alarm():
    eye = follow([*series({0: 50, 12: 53}), visit(13, 50.2, flagged=True)])
    assert eye.urgency is Urgency.PROGRESSING and "earlier_alarm" in codes(eye)


def test_a_clinician_accepts_rejects_and_resets():
    assert follow([visit(0, 50), visit(12, 53, flagged=True, accepted=True)]).verdict == "progressing"
    rejected = follow([*series({0: 50, 12: 50}), visit(24, 55, accepted=False)])
    assert rejected.verdict == "stable" and left_out(rejected) == [(55, "rejected")]
    assert rejected.next_visit == month(24)  # the rejected scan does not buy another year
    reset = follow([visit(0, 50), visit(6, 53, resets_baseline=True), visit(14, 53)])
    assert reset.verdict == "stable" and left_out(reset) == [(50, "before_reset")]


def test_a_fall_beyond_the_limit_is_a_doubtful_scan_unless_the_eye_was_treated():
    assert "doubtful_scan" in codes(follow(series({0: 54, 12: 52})))
    assert "doubtful_scan" in codes(follow(series({0: 54, 6: 50, 12: 54})))
    assert "doubtful_scan" not in codes(follow(series({0: 54, 12: 52.58})))
    assert "doubtful_scan" not in codes(follow(series({0: 54, 12: 52}, cxl_date=month(-12))))


@pytest.mark.parametrize("treatment", [{"cxl_date": month(12)}, {"surgery": "rings", "surgery_date": month(12)}])
def test_the_series_starts_again_six_months_after_treatment(treatment):
    visits = [visit(0, 50, **treatment), *series({12: 53, 13: 56, month(18) - DAY: 49, 18: 53.1, 30: 53})]
    eye = follow(visits)
    assert (eye.verdict, eye.reference.date) == ("stable", month(18))
    assert left_out(eye) == [
        (50, "before_treatment"),
        (53, "before_treatment"),
        (56, "after_treatment"),
        (49, "after_treatment"),
    ]
    settling = follow(visits[:3])
    assert (settling.verdict, settling.next_visit) == ("undetermined", month(19))
    assert follow([*visits, visit(42, 55)]).verdict == "progressing"


def test_a_second_treatment_starts_it_again():
    eye = follow([visit(12, 50, cxl_date=month(0)), visit(24, 53), visit(36, 55, cxl_date=month(26)), visit(48, 55)])
    assert [scan.date for scan in eye.series] == [month(36), month(48)]


def test_a_treatment_counts_only_once_it_is_done():
    visits = series({0: 50, 12: 53}, cxl_date=month(14))
    planned = follow(visits, today=month(13))
    assert planned.verdict == "progressing" and "planned_treatment" in codes(planned)
    done = follow(visits, today=month(15))
    assert (done.verdict, done.next_visit, done.overdue) == ("undetermined", month(20), False)


def test_an_undated_treatment_is_never_compared_across():
    between = follow([visit(0, 50, cxl=False), visit(12, 53, cxl=True)])
    assert between.verdict == "undetermined" and "undated_treatment" in codes(between)
    assert follow(series({0: 50, 12: 53}, cxl=True)).verdict == "possible"
    assert follow(series({0: 50, 12: 50}, cxl=True)).verdict == "undetermined"
    assert follow(series({0: 54, 12: 50, 24: 50}, cxl=True)).verdict == "stable"
    assert follow(series({0: 50, 12: 50, 24: 53}, cxl=True)).verdict == "progressing"


def test_a_treatment_is_the_eyes_own():
    right, left = follow_patient(
        [*series({0: 50, 12: 53}, cxl_date=month(9)), *series({0: 50, 12: 53}, eye=Eye.OS)], today=TODAY
    ).eyes
    assert (right.verdict, left.verdict) == ("undetermined", "progressing")


def test_lens_wear_is_named_in_the_verdict():
    eye = follow([visit(0, 50, recent_lens_wear=True), visit(12, 53)])
    assert eye.headline == "Progressing (recent contact lens wear)" and "lens_wear" in codes(eye)


def test_future_dates_and_visits_without_kmax_are_left_out():
    eye = follow([*series({0: 50, 12: 50}), visit(13, None, cdva_decimal=0.8), visit(240, 60)], today=month(14))
    assert (eye.verdict, eye.last_visit) == ("stable", month(13))
    assert left_out(eye) == [(None, "no_kmax"), (60, "future_date")]
    assert follow([visit(240, 60)], today=month(14)).next_visit is None


def test_scans_without_an_id_never_form_a_series():
    visits = series({0: 50, 12: 55}, patient=None)
    eyes = [eye for patient in follow_patients(visits, today=TODAY) for eye in patient.eyes]
    assert [(eye.verdict, eye.next_visit, codes(eye)[0]) for eye in eyes] == [
        ("undetermined", None, "no_patient_id")
    ] * 2
    with pytest.raises(KeratoError, match="one patient"):
        follow_patient(visits, today=TODAY)


def test_two_birth_dates_under_one_id_put_the_verdict_in_doubt():
    eye = follow([visit(0, 50), visit(12, 50, birth_date=datetime.date(1990, 1, 1))])
    assert eye.verdict == "undetermined" and "birth_dates_differ" in codes(eye)


_VISITS = st.lists(
    st.builds(
        visit,
        st.sampled_from([0, 3, 6, 12, 13, 24, 36]),
        st.sampled_from([None, 47.9, 48.6, 50, 50.5, 52, 55]),
        device=st.sampled_from(["pentacam", "pentacam", "ms39"]),
        flagged=st.booleans(),
        accepted=st.sampled_from([None, None, None, True, False]),
        cxl=st.sampled_from([None] * 7 + [True]),
        cxl_date=st.sampled_from([None] * 9 + [month(3)]),
        resets_baseline=st.sampled_from([False] * 9 + [True]),
    ),
    min_size=1,
    max_size=8,
)


@given(_VISITS, st.randoms())
def test_order_never_matters_and_no_visit_is_lost(visits, random):
    eye, shuffled = follow(visits), follow(random.sample(visits, len(visits)))
    assert to_plain(eye) == to_plain(shuffled)
    assert sorted(map(id, [*eye.series, *(out.visit for out in eye.left_out)])) == sorted(map(id, visits))
    if eye.verdict in ("progressing", "stable"):
        assert all(scan.accepted or not scan.flagged for scan in (eye.reference, eye.latest))
