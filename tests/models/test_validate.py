"""Validation, the copy that it writes, and the report's parts."""

import json
import re

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kerato
from kerato.domain.hints import without_hints
from kerato.models.file import load_model, model_text
from kerato.models.scoring import Use, score_eye
from kerato.reports.study.document import Sheet, share
from kerato.stats.estimate import Estimate, Test
from kerato.studies.cohort.result import with_ranges
from kerato.studies.validation import validate_source
from tests.models.made import EYE, labelled_eyes, risk_model, staging_model


def validated(frame, model=None, device="pentacam", **choices):
    return validate_source(model or staging_model(), frame, outcome="grade", device=device, **choices)


def refusal(model, device="pentacam", **facts):
    reason = score_eye(model, EYE, device=device, eye="OS", sex="m", **facts).reason
    return reason and reason.code


def test_the_true_model_is_calibrated_and_gains_the_device():
    from sklearn.metrics import roc_auc_score

    frame = labelled_eyes(500)
    result = validated(frame)
    found = result.evaluation
    assert found.auc.value == pytest.approx(roc_auc_score(frame.grade != "healthy", 1 - result.probabilities[:, 0]))
    assert found.calibration.slope.low < 1 < found.calibration.slope.high
    assert sum(each.eyes for each in found.subgroups) == 2 * len(frame) and not result.notes
    record = result.model.card.performance[-1]
    assert (record.device, record.auc_low, record.eyes, record.patients) == ("pentacam", found.auc.low, 1000, 500)
    assert result.usable and refusal(result.model) is None and refusal(result.model, "ms39") == "other_device"


def test_the_gate_is_for_each_device_and_a_poor_result_stays():
    frame = labelled_eyes()
    poor = validated(frame.assign(grade=np.random.default_rng(0).permutation(frame.grade))).model
    assert refusal(poor) == "not_validated"
    assert refusal(poor, use=Use.RESEARCH) is None and refusal(poor, "sirius") is None
    assert not validated(frame, poor).usable


def test_its_training_eyes_qualify_a_model_for_nothing():
    frame = labelled_eyes()
    fitted = staging_model()
    fitted = fitted.model_copy(update={"inputs": with_ranges(fitted.inputs, validated(frame).cohort.X)})
    result = validated(frame, fitted)
    assert "no fair test" in result.headline and refusal(result.model) == "not_validated"
    assert validated(labelled_eyes(seed=1), fitted).usable


def test_simulated_eyes_qualify_a_model_for_nothing_real():
    frame = labelled_eyes().assign(simulated="yes")
    copy = validated(frame).model
    assert refusal(copy) == refusal(copy, use=Use.RESEARCH) == "simulated_validation"
    assert refusal(copy, simulated=True) is None
    assert refusal(validated(frame, staging_model(auc_low=None), "sirius").model, "sirius") == "not_validated"


def test_validation_never_lifts_the_simulated_mark():
    model = staging_model(simulated=True)
    with pytest.raises(kerato.KeratoError, match="never scores a real eye"):
        validated(labelled_eyes(), model)
    mixed = validated(labelled_eyes().assign(simulated=["yes", "no"] * 100), model)
    assert len(mixed.cohort.y) == 100 and refusal(mixed.model) == "simulated_model"


def test_other_labels():
    frame = labelled_eyes()
    expected = validated(frame).confusion.counts.tolist()
    coded = frame.assign(grade=frame.grade.map({"healthy": 0, "early": 1, "mild": 2}))
    assert validated(coded).confusion.counts.tolist() == expected
    shifted = coded.assign(grade=coded.grade + 1)
    with pytest.raises(kerato.KeratoError, match="label for each of the 3 levels"):
        validated(shifted)
    assert validated(shifted, levels="1,2,3").confusion.counts.tolist() == expected
    with pytest.raises(kerato.KeratoError, match="eyes that are not"):
        validated(frame[frame.grade == "healthy"], levels="healthy,early,mild")


def test_a_risk_model_is_judged_at_its_threshold(tmp_path):
    frame = labelled_eyes()
    risk = expit((frame.kmax_d - 50) / 5)
    frame["grade"] = np.where(np.random.default_rng(0).random(200) < risk, "worse", "same")
    choices = {"model": risk_model(), "outcome": "grade", "positive": "worse", "device": "ms39", "out": tmp_path}
    result = kerato.validate(frame, **choices, figures="png")
    assert result.confusion.of_positive.sensitivity.value == pytest.approx((risk > 0.4)[frame.grade == "worse"].mean())
    assert load_model(tmp_path).card.devices == ("sirius", "ms39")
    assert (tmp_path / "figures" / "roc.png").read_bytes().startswith(b"\x89PNG")

    (tmp_path / "mine.csv").touch()
    kerato.validate(frame, **choices, figures="none", force=True)
    assert not list(tmp_path.glob("figures/*")) and (tmp_path / "mine.csv").exists()

    for name in ("results.json", "report.html"):
        (tmp_path / name).unlink()
    (tmp_path / "predictions.csv").write_text("mine")
    with pytest.raises(kerato.KeratoError, match="not from an earlier study"):
        kerato.validate(frame, **choices, figures="none", force=True)
    assert (tmp_path / "predictions.csv").read_text() == "mine"


def test_the_command_writes_its_folder(tmp_path, run_kerato):
    frame = labelled_eyes(40)
    frame = frame[frame.grade != "early"].reset_index(drop=True)
    frame.loc[0, "grade"] = "<script>x"
    frame.to_csv(tmp_path / "eyes.csv", index=False)
    (tmp_path / "m.json").write_text(model_text(staging_model()), encoding="utf-8")
    options = ("--model", "m.json", "--outcome", "grade", "--device", "ms39", "--out", "out")
    done = run_kerato("validate", "eyes.csv", *options, cwd=tmp_path)
    assert done.returncode == 0 and "beats chance on these MS-39 eyes" in done.stdout and "row 2" in done.stderr

    out = tmp_path / "out"
    results = json.loads((out / "results.json").read_bytes())
    assert results["auc"] == load_model(out / "model.json").card.performance[-1].auc
    assert results["auc_by_level"]["early"]["value"] is None
    assert len(pd.read_csv(out / "predictions.csv")) == len(frame) - 1
    page = (out / "report.html").read_text(encoding="utf-8")
    assert "&lt;script&gt;x" in page and "<script>x" not in page and "TRIPOD+AI" in page and ">nan" not in page


def test_a_table_is_shown_rounded_and_exported_whole():
    rows = [["a", share(Estimate(0.12345, 0.1, 0.2)), Test("t", p=1e-9)], ["b", 1234.56, Test.not_valid("t", "why")]]
    sheet = Sheet("made", "", ("name", "x", "p"), rows)
    assert sheet.shown() == [["a", "12% (10% to 20%)", "<0.001"], ["b", "1,235", "not valid: why"]]
    assert sheet.exported()[0] == {"name": "a", "x": 0.12345, "x, 95% low": 0.1, "x, 95% high": 0.2, "p": 1e-9}


def test_a_report_names_no_option_though_the_terminal_does(tmp_path):
    text = 'Say what it is (--column "K (D)=k2_d"), or name fewer (--predictors). It is steep (48 D).'
    assert without_hints(text) == "Say what it is, or name fewer. It is steep (48 D)."
    choices = {"model": staging_model(), "outcome": "grade", "device": "sirius", "patient": "none", "out": tmp_path}
    result = kerato.validate(labelled_eyes(20), **choices)
    assert "(--training TABLE)" in " ".join(result.summary) and "(--patient none)" in result.cohort.notes[0].text
    for path in (tmp_path / "report.html", tmp_path / "model.json", *tmp_path.glob("*.csv")):
        assert not re.search(r"(?<!var)\((--|kerato )", path.read_text(encoding="utf-8"))


def test_both_eyes_of_a_row_are_one_patient():
    frame = labelled_eyes(40).drop(columns=["sex", "age_years"]).pivot(index="patient", columns="eye")
    frame.columns = [f"{name} {eye}" for name, eye in frame.columns]
    frame = frame.reset_index(drop=True).assign(sex="m", age_years=30)
    frame.loc[1, "kmax_d OS"] = None
    cohort = validated(frame, patient="none").cohort
    assert cohort.patient_count == 40 and cohort.account.sentence.startswith("Of 80 eyes, 79 used")
    assert [(each.row, each.reason[:3]) for each in cohort.account.left_out] == [(3, "OS:")]
    assert [column[:4] for column in cohort.whereabouts.values()] == [[2, 2, 3, 4], ["OD", "OS", "OD", "OD"]]
