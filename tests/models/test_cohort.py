"""From a table to a study's cohort."""

import numpy as np
import pandas as pd
import pytest

from kerato import KeratoError, TableOptions
from kerato.models.ordinal import OrdinalParameters
from kerato.models.scoring import score_eye
from kerato.stats.estimate import Estimate
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.fitted import study_model
from tests.models.made import labelled_eyes


def cohort_of(frame, patient=None, predictors=None, options=None, **choices):
    shared = {"outcome": choices.pop("outcome", "grade"), "patient": patient, "predictors": predictors}
    if "positive" not in choices:
        choices.setdefault("levels", "healthy,early,mild")
    table = read_for_study(frame, options, for_risk="positive" in choices, **shared)
    found = build_cohort(table, **{"device": "sirius", **shared, **choices})
    assert found.account.given == len(found.y) + len(found.account.left_out) == len(frame)
    return found


def notes(cohort):
    return {note.code: note.text for note in cohort.notes}


def model_of(cohort):
    parameters = OrdinalParameters(thresholds=range(len(cohort.levels) - 1), coefficients={})
    return study_model(cohort, parameters, name="made", auc=Estimate(0.7, 0.6, 0.8), method="", inputs=())


@pytest.fixture
def eyes():
    return labelled_eyes(30)


def test_default_predictors_and_mirroring(eyes):
    eyes = eyes.assign(later=eyes.kmax_d**2, true_stage=eyes.age_years**2, record_id=range(60))
    found = cohort_of(eyes)
    assert found.columns == ("sex=m", "age_years", "cdva_decimal", "kmax_d", "thinnest_x_mm")
    assert found.X[:, 4].tolist() == (eyes.thinnest_x_mm * ([-1, 1] * 30)).tolist()
    assert (found.inputs[4].low, found.inputs[4].high) == (found.X[:, 4].min(), found.X[:, 4].max())
    assert [found.levels[code] for code in found.y] == eyes.grade.tolist() and found.patient_count == 30
    assert cohort_of(eyes, predictors="all").columns == (*found.columns, "later")


def test_an_eye_entered_twice_stays_with_its_copy(eyes):
    twice = pd.concat([eyes, eyes.head(3).assign(patient=["new", "new", "other"])], ignore_index=True)
    found = cohort_of(twice)
    assert found.patients[60:].tolist() == found.patients[:3].tolist() and found.patient_count == 30
    assert "row 62 does of row 2" in notes(found)["copied_eyes"]
    assert cohort_of(twice.drop(columns="patient"), patient="none").patient_count == 60
    assert cohort_of(twice, predictors="sex,cdva_decimal").patient_count == 32  # such values agree by luck


def test_a_column_of_0_and_1_is_counted(eyes):
    (row,) = cohort_of(eyes.assign(rubs=[0, 1, 1] * 20), predictors="rubs").by_group().rows
    assert row.test.name == "Chi-squared" and sum(each.counts["1"] for each in row.groups) == 40


@pytest.mark.parametrize(
    ("first", "healthy"),
    [("Control", True), ("grade 0", True), ("0", True), ("subclinical", False), ("A", False), ("1", False)],
)
def test_only_a_healthy_first_level_gives_any_keratoconus(eyes, first, healthy):
    model = model_of(cohort_of(eyes.replace({"grade": {"healthy": first}}), levels=f"{first},early,mild"))
    assert (model.event == "any keratoconus") == healthy


def test_without_an_eye_column_positions_stand_as_they_are(eyes):
    found = cohort_of(eyes.drop(columns="eye"))
    assert found.X[:, 4].tolist() == eyes.thinnest_x_mm.tolist()
    assert not found.inputs[4].mirrored and "not_mirrored" in notes(found)


def test_positions_need_to_know_their_eye(eyes):
    with pytest.raises(KeratoError, match="--eye-codes"):
        cohort_of(eyes.assign(eye=[1, 2] * 30))
    assert len(cohort_of(eyes.assign(eye=[1, 2] * 30), predictors="kmax_d").y) == 60
    assert "OD or OS" in notes(cohort_of(eyes.assign(eye=["OD"] + [""] * 59)))["mostly_missing"]
    assert "thinnest_x_mm" in notes(cohort_of(eyes.assign(thinnest_x_mm=[-0.5, 0.5] * 30)))["constant"]


def test_a_category_is_one_term(eyes):
    found = cohort_of(eyes.assign(site=["north", "South", "south", "west", "South"] * 12), predictors="site,Kmax")
    assert found.columns == ("site=South", "site=west", "kmax_d") and found.term_columns == ([0, 1], [2])
    assert found.variables()["site"][:4].tolist() == ["north", "South", "South", "west"]


@pytest.mark.parametrize("name", ["grade", "patient"])
def test_the_outcome_and_the_id_are_never_predictors(eyes, name):
    with pytest.raises(KeratoError, match="cannot be predictors"):
        cohort_of(eyes, predictors=["kmax_d", name])


def test_the_patient_column(eyes):
    renamed = eyes.rename(columns={"patient": "Who"})
    with pytest.raises(KeratoError, match="--patient none"):
        cohort_of(renamed)
    assert cohort_of(renamed, patient="who", predictors="all").patient_count == 30
    ignored = cohort_of(eyes, patient="None")
    assert ignored.patient_count == 60 and "patients_ignored" in notes(ignored)
    assert model_of(ignored).card.performance[0].auc_low is None
    single = cohort_of(eyes).one_eye_per_patient(seed=1)
    assert single.frame.patient.is_unique and single.account.by_cause == [("another eye of the patient was drawn", 30)]


@pytest.mark.parametrize("labels", [(0, 1, 2), (2.0, 1.0, 0.0), (" HEALTHY", "Early", "mild ")])
def test_levels_keep_the_stated_order(eyes, labels):
    coded = eyes.assign(grade=eyes.grade.map(dict(zip(("healthy", "early", "mild"), labels, strict=True))))
    levels = [label.strip().lower() if isinstance(label, str) else int(label) for label in labels]
    assert cohort_of(coded, levels=levels).y.tolist() == cohort_of(eyes).y.tolist()


def test_a_label_is_the_same_however_it_was_typed(eyes):
    found = cohort_of(eyes.assign(grade=["sain", "Sain.", "léger", "le\u0301ger"] * 15), levels="sain,léger")
    assert found.counts == {"sain": 30, "léger": 30}


def test_a_typo_is_refused_by_row(eyes):
    eyes.loc[7, "grade"] = "mlid"
    (left_out,) = cohort_of(eyes).account.left_out
    assert left_out.row == 9 and "'mlid'" in left_out.reason and "Did you mean 'mild'" in left_out.reason
    with pytest.raises(KeratoError, match="No usable row has the level 'mold'"):
        cohort_of(eyes, levels="healthy,early,mold")


def test_a_common_second_spelling_is_refused_until_it_is_joined(eyes):
    eyes.loc[:5, "grade"] = "helthy"
    with pytest.raises(KeratoError, match="another spelling of 'healthy'"):
        cohort_of(eyes)
    assert cohort_of(eyes, levels="healthy+helthy,early,mild").y[:6].tolist() == [0] * 6


def test_a_further_level_is_left_out_and_named_on_the_card(eyes):
    eyes["grade"] = eyes.grade.map({"healthy": "stage 0", "early": "stage 1", "mild": "stage 2"})
    found = cohort_of(eyes, levels="stage 0,stage 1")
    assert found.account.by_cause == [("in a level that was not listed", (eyes.grade == "stage 2").sum())]
    assert "'stage 2'" in model_of(found).card.limits[0]


def test_ten_eyes_one_without_acuity():
    eyes = labelled_eyes(5).assign(grade=["healthy", "early"] * 5)
    eyes.loc[2, "cdva_decimal"] = None
    account = cohort_of(eyes, levels="healthy,early").account
    assert "9 used, 1 excluded" in account.sentence and "cdva_decimal" in account.left_out[0].reason
    assert np.isnan(cohort_of(eyes, positive="early", impute=True).X).sum() == 1


def test_a_measure_that_one_level_lacks_goes_before_that_level_does():
    eyes = labelled_eyes(60).assign(grade=["healthy"] * 60 + ["early"] * 45 + ["mild"] * 15)
    eyes.loc[eyes.grade == "mild", "kmax_d"] = None
    found = cohort_of(eyes)
    assert len(found.y) == 120 and "'kmax_d' is empty in most eyes of one level" in notes(found)["mostly_missing"]
    with pytest.raises(KeratoError, match=r"no eye is left in the level 'mild'.*kmax_d \(15\)"):
        cohort_of(eyes, predictors="kmax_d,age_years")


def test_useless_columns_are_named(eyes):
    eyes = eyes.assign(sex="m", k1_d=eyes.kmax_d - 5, central_um=[500, 520] + [None] * 58)
    found = notes(cohort_of(eyes))
    assert "'sex' is 'm' in every eye" in found["constant"] and "correct the table" in found["constant"]
    assert "'k1_d' is collinear with kmax_d" in found["collinear"] and "58 of 60" in found["mostly_missing"]
    with pytest.raises(KeratoError, match="'sex' is 'm' in every eye"):
        cohort_of(eyes, predictors="sex,kmax_d")
    assert "'f' in only 2" in notes(cohort_of(eyes.assign(sex=["f"] * 2 + ["m"] * 58)))["rare_level"]


def test_devices_are_never_pooled(eyes):
    assert len(cohort_of(eyes.assign(device=["Sirius", "MS-39", "sirius"] * 20)).y) == 40
    with pytest.raises(KeratoError, match="says MS-39"):
        cohort_of(eyes.assign(device="ms39"))


def test_one_simulated_eye_marks_the_model(eyes):
    assert not model_of(cohort_of(eyes)).card.simulated
    assert model_of(cohort_of(eyes.assign(simulated=["yes"] + [""] * 59))).card.simulated


def test_progression_takes_two_labels_and_untreated_eyes(eyes):
    with pytest.raises(KeratoError, match="one other label"):
        cohort_of(eyes, positive="mild", impute=True)
    eyes = eyes.assign(grade=[True, False, False] * 20, cxl=["yes"] * 6 + ["no"] * 54)
    found = cohort_of(eyes, positive="1", impute=True)
    assert found.y.tolist() == [1, 0, 0] * 18 and found.account.by_cause == [("cross-linked", 6)]


@pytest.mark.parametrize(("lowest", "floor"), [(0.62, 0.6), (0.95, 0.6), (0.45, 0.4), (0.1, None)])
def test_the_last_stage_sets_the_acuity_floor(eyes, lowest, floor):
    eyes.loc[eyes.grade == "mild", "cdva_decimal"] = lowest
    assert model_of(cohort_of(eyes, predictors="kmax_d")).card.min_cdva_decimal == floor


def test_stages_without_a_healthy_level_give_no_chance_of_any_keratoconus(eyes):
    assert score_eye(model_of(cohort_of(eyes)), {}, device="sirius").any_keratoconus.value == pytest.approx(0.5)
    staged = score_eye(model_of(cohort_of(eyes, levels="early,mild")), {}, device="sirius")
    assert staged.probabilities and staged.any_keratoconus is None


def test_a_healthy_level_that_is_not_first_is_pointed_out(eyes):
    found = cohort_of(eyes.assign(grade=["normal", "keratoconus"] * 30), levels="keratoconus,normal")
    assert "level_order" in notes(found) and model_of(found).event == "a level above 'keratoconus'"


def test_later_cross_linking_does_not_cost_the_progressors(eyes):
    eyes = eyes.assign(grade=[0, 1] * 30, cxl_date=["", "2024-06-01"] * 30)
    with pytest.raises(KeratoError, match="which came first"):
        cohort_of(eyes, positive="1", impute=True)
    assert cohort_of(eyes.assign(date="2023-01-01"), positive="1", impute=True).y.sum() == 30


def test_a_real_dirty_cohort(shared_data):
    options = TableOptions({"kmax_value_D": "k2_d"})
    table = read_for_study(shared_data / "cohorts" / "cornorb.csv", options, outcome="label", patient="patient_code")
    found = build_cohort(table, outcome="label", device="orbscan", levels="0,1", patient="patient_code")
    assert found.account.used + len(found.account.left_out) == 1163 and found.clustered
    assert found.numbers("k2_d").min() > 25 and "repeated_eyes" in notes(found)
    assert np.median(found.X[:, found.columns.index("thinnest_x_mm")]) > 0.3  # the thinnest point lies temporally
