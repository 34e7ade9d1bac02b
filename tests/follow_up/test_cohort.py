import pandas as pd
import pytest

from kerato.domain.errors import KeratoError
from kerato.domain.eye import Eye
from kerato.readers.tables import read_table
from kerato.studies.progression_cohort import OUTCOME, label_eyes
from tests.follow_up.histories import month, series, visit


def eye(name, history, **facts):
    return series(history, **{"patient": name, "device": "ms39", "keratoconus": True, **facts})


def labels(cohort):
    return dict(zip(cohort.table.frame["patient"], cohort.table.frame[OUTCOME], strict=True))


def test_the_label_comes_from_the_visit_nearest_a_year_and_at_least_seven_months_on():
    visits = [
        *eye("a", {0: 50, 8: 53, 13: 50.1, 24: 55}),
        *eye("b", {0: 50, 6: 50, 20: 53}),
        *eye("c", {0: 50, 7: 50.4}),
    ]
    cohort = label_eyes(visits, device="ms39")
    assert labels(cohort) == {"a": "stable", "b": "progressive", "c": "stable"}
    assert cohort.follow_up["follow_up_months"].round().tolist() == [13, 20, 7]
    assert labels(label_eyes(visits, device="ms39", paper=True))["c"] == "progressive"


def test_each_eye_is_used_or_counted_under_one_reason():
    flat = {0: 50, 12: 50}
    visits = [
        *eye("kept", flat),
        *eye("kept", flat, eye=Eye.OS, cxl_date=month(12)),
        *eye("healthy", {0: 44, 12: 44}, keratoconus=False),
        *eye("once", {0: 50}),
        *eye("short", {0: 50, 6: 50}),
        *eye("cxl before", flat, cxl_date=month(-30)),
        *eye("cxl between", flat, cxl_date=month(3)),
        *eye("cxl undated", flat, cxl=True),
        *eye("graft", flat, surgery="graft"),
        *eye("scar", flat, scar=True),
        *eye("dystrophy", flat, dystrophy=True),
        *eye("elsewhere", flat, device="pentacam"),
        *eye("rejected", flat, accepted=False),
        *eye(None, {0: 50}),
    ]
    cohort = label_eyes(visits, device="ms39")
    singles = "not_keratoconus one_visit short_follow_up scar dystrophy other_device no_usable_scan no_patient_id"
    assert {out.reason.code: out.eyes for out in cohort.left_out} == {"treated": 4} | dict.fromkeys(singles.split(), 1)
    assert (len(cohort.table.frame), cohort.eyes_given) == (2, 14)


def test_an_eye_treated_for_progressing_keeps_its_earlier_follow_up():
    visits = [*eye("a", {0: 50, 8: 53, 12: 52}, cxl_date=month(9)), *eye("b", {0: 50, 12: 50})]
    assert labels(label_eyes(visits, device="ms39")) == {"a": "progressive", "b": "stable"}
    assert labels(label_eyes(visits, device="ms39", paper=True)) == {"b": "stable"}


def test_the_best_scan_of_the_first_day_is_the_baseline():
    visits = [
        visit(0, 48, placido_coverage_percent=60),
        visit(0, 50, placido_coverage_percent=90),
        visit(12, 50.2),
    ]
    cohort = label_eyes(visits, device="pentacam")
    assert cohort.table.frame[["kmax_d", OUTCOME]].to_numpy().tolist() == [[50, "stable"]]
    assert "no_diagnosis" in [note.code for note in cohort.notes]


def _table(later):
    first = {"date": "2020-01-01", "kmax_d": [50, 52, 54], "k2_d": [47, 48, 50], "thinnest_um": [480, None, 450]}
    first |= {"rubbing": [1, 0, 2], "steepest again": first["kmax_d"], "true_rate": [0, 2, 0]}
    second = {"date": "2021-01-01", "kmax_d": [50, 54, 54], "cxl_date": [None, "2021-03-01", None], **later}
    rows = pd.concat(pd.DataFrame({"patient": list("abc"), "eye": "OD", **part}) for part in (second, first))
    return read_table(rows.reset_index(drop=True))


def test_nothing_after_the_baseline_reaches_the_table():
    one = label_eyes(_table({"thinnest_um": 400, "rubbing": 9, "bad_d": 7, "seen later": 1}), device="ms39")
    other = label_eyes(_table({"thinnest_um": 500, "rubbing": 5}), device="ms39")
    pd.testing.assert_frame_equal(one.table.frame, other.table.frame)
    frame = one.table.frame
    assert frame["rubbing"].tolist() == [1, 0, 2] and frame["thinnest_um"].isna().tolist() == [False, True, False]
    assert not {"cxl_date", "bad_d", "seen later", "true_rate", "steepest again"} & set(frame)
    assert one.duplicates == {"steepest again": "kmax_d"}
    assert [column.name for column in one.table.columns if not column.known] == ["rubbing", OUTCOME]


def test_no_eye_is_refused_with_the_counts():
    with pytest.raises(KeratoError, match="2 with one usable visit"):
        label_eyes([*eye("a", {0: 50}), *eye("b", {0: 50})], device="ms39")
