"""What a score holds, and who gets one."""

import datetime
import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import kerato
from kerato.domain.eye import Eye, Sex
from kerato.domain.visit import Clinical
from kerato.models.file import model_text, new_model
from kerato.models.ordinal import OrdinalParameters
from kerato.models.scoring import Use, score_eye
from tests.models.made import BETA, EYE, THRESHOLDS, card, labelled_eyes, risk_model, staging_model

DAY = datetime.date(2024, 5, 1)
LATER = datetime.date(2025, 1, 1)


def score(model=None, values=(), **facts):
    facts = {"device": "sirius", "eye": Eye.OS, "sex": Sex.MALE, "date": DAY, **facts}
    return score_eye(model or staging_model(), {**EYE, **dict(values)}, **facts)


def test_a_score_by_hand():
    found = score()
    assert found.probabilities == pytest.approx(
        {"healthy": expit(-1), "early": expit(2.5) - expit(-1), "mild": expit(-2.5)}
    )
    assert found.any_keratoconus.value == pytest.approx(expit(1)) and found.call == "unclear"
    assert [each.name for each in found.contributions][:2] == ["kmax_d", "cdva_decimal"]
    assert [each.effect for each in found.contributions] == pytest.approx([1, 0.4, 0.3, -0.2, 0])
    assert score(values={"kmax_d": 60}).call == "mild"


def test_a_right_eye_is_the_mirror_of_a_left_one():
    assert score(values={"thinnest_x_mm": -0.5}, eye=Eye.OD).probabilities == score().probabilities
    assert score(eye=Eye.OD).probabilities != score().probabilities


def test_intervals_agree_with_drawing_the_parameters():
    rng = np.random.default_rng(0)
    root = rng.normal(size=(7, 7)) * np.array([0.02, 0.02, 0.0003, 0.01, 0.01, 0.0003, 0.01])[:, None]
    covariance = root @ root.T
    found = score(staging_model(covariance.tolist()))
    draws = rng.multivariate_normal([*THRESHOLDS, *BETA.values()], covariance, 100_000)
    below = expit(draws[:, :2] - (draws[:, 2:] @ [40, 1, 0.9, 48, 0.5])[:, None])
    chances = np.column_stack([np.diff(below, prepend=0, append=1), 1 - below[:, 0]])
    ours = [*found.intervals.values(), (found.any_keratoconus.low, found.any_keratoconus.high)]
    assert np.array(ours) == pytest.approx(np.percentile(chances, [2.5, 97.5], axis=0).T, abs=0.0015)


@pytest.mark.parametrize(
    ("card_fields", "values", "facts", "code"),
    [
        ({}, {}, {"device": "Pentacam"}, "other_device"),
        ({}, {}, {"device": "CSO Sirius"}, None),
        ({}, {}, {"device": "pentacam", "use": Use.DEMO}, "other_device"),
        ({"simulated": True}, {}, {}, "simulated_model"),
        ({"simulated": True}, {}, {"use": Use.RESEARCH}, "simulated_model"),
        ({"simulated": True}, {}, {"simulated": True}, None),
        ({"simulated": True}, {}, {"use": Use.DEMO}, None),
        ({"auc_low": 0.5}, {}, {}, "not_validated"),
        ({"auc_low": None}, {}, {"use": Use.DEMO}, "not_validated"),
        ({"auc_low": 0.5}, {}, {"use": Use.RESEARCH}, None),
        ({}, {"kmax_d": None}, {}, "missing_input"),
        ({}, {}, {"sex": None}, "missing_input"),
        ({}, {}, {"eye": None}, "missing_input"),
        ({}, {"kmax_d": 73.1}, {}, "far_outside_training"),
        ({}, {"kmax_d": 72.9}, {}, None),
        ({"min_cdva_decimal": 0.6}, {"cdva_decimal": 0.5}, {}, "beyond_stages"),
        ({"min_cdva_decimal": 0.6}, {"cdva_decimal": 0.6}, {}, None),
        ({}, {}, {"clinical": Clinical(surgery="rings")}, "operated"),
        ({}, {}, {"clinical": Clinical(surgery="rings", surgery_date=LATER)}, None),
        ({}, {}, {"clinical": Clinical(cxl=True)}, None),
    ],
)
def test_who_is_scored(card_fields, values, facts, code):
    found = score(staging_model(**card_fields), values, **facts)
    assert (found.reason and found.reason.code) == code
    assert (found.probabilities is None) == (code is not None)


def test_a_doubtful_score_says_so():
    found = score(staging_model(auc_low=0.4), {"kmax_d": 65}, use=Use.RESEARCH)
    assert [note.code for note in found.warnings] == ["not_validated", "outside_training"]


@pytest.mark.parametrize(
    ("clinical", "use", "code"),
    [
        (Clinical(keratoconus=True), Use.CLINIC, None),
        (Clinical(), Use.CLINIC, "no_keratoconus"),
        (Clinical(), Use.RESEARCH, None),
        (Clinical(keratoconus=False), Use.RESEARCH, "no_keratoconus"),
        (Clinical(keratoconus=True, cxl_date=DAY), Use.CLINIC, "cross_linked"),
        (Clinical(keratoconus=True, cxl=True, cxl_date=LATER), Use.CLINIC, None),
    ],
)
def test_a_risk_is_only_for_untreated_keratoconus(clinical, use, code):
    found = score(risk_model(), {"kmax_d": 49}, clinical=clinical, use=use)
    assert (found.reason and found.reason.code) == code
    assert code or (found.risk, found.high_risk) == (pytest.approx(expit(-0.2)), True)


def test_retics_is_only_for_an_eye_called_keratoconus():
    model = staging_model(grades_retics=True)
    assert score(model, {"kmax_d": 58, "cdva_decimal": 0.7}).retics == "II"
    assert score(model, {"kmax_d": 42, "cdva_decimal": 0.7}).retics is None


def test_a_model_with_no_inputs_gives_the_cohorts_shares():
    parameters = OrdinalParameters(thresholds=(-np.log(3), np.log(3)), coefficients={}, covariance=np.eye(2).tolist())
    found = score(new_model("empty", card(), list("abc"), (), parameters))
    assert list(found.probabilities.values()) == pytest.approx([0.25, 0.5, 0.25])


def test_a_table_is_read_by_name_and_scored_like_single_eyes():
    frame, model = labelled_eyes(5), staging_model()
    found = kerato.score(frame[frame.columns[::-1]], model=model, device="sirius")
    for row, each in zip(frame.to_dict("records"), found, strict=True):
        alone = score(model, {name: row[name] for name in EYE}, eye=Eye(row["eye"]), sex=Sex(row["sex"]))
        assert each.probabilities == pytest.approx(alone.probabilities)
    lacking = kerato.score(frame.drop(columns="age_years"), model=model, device="sirius")
    assert all("age_years" in each.reason.text for each in lacking)


def test_each_row_keeps_its_own_facts():
    frame = labelled_eyes(3).assign(
        device=["sirius", "Pentacam", "", "sirius", "sirius", "sirius"],
        simulated=["yes", "yes", "yes", "no", "yes", "yes"],
        surgery=["", "", "", "", "LASIK", "LASIK"],
        surgery_date=["", "", "", "", "2020-01-01", "2025-01-01"],
        date="2024-05-01",
    )
    found = kerato.score(frame, model=staging_model(simulated=True), device="sirius")
    codes = [each.reason and each.reason.code for each in found]
    assert codes == [None, "other_device", None, "simulated_model", "operated", None]
    with pytest.raises(kerato.KeratoError, match="says Pentacam, but the device given is sirius"):
        kerato.score(frame.assign(device="pentacam"), model=staging_model(), device="sirius")


@pytest.mark.parametrize("meaning", ["ignore", "other", "scar"])
def test_no_option_lifts_the_simulated_mark(meaning):
    frame, options = labelled_eyes(3).assign(simulated="yes"), kerato.TableOptions({"simulated": meaning})
    with pytest.raises(kerato.KeratoError, match="simulated"):
        kerato.score(frame, model=staging_model(), device="sirius", table_options=options)


def test_the_command_returns_every_row_and_refuses_another_device(tmp_path, run_kerato):
    frame = labelled_eyes(5)
    frame.loc[3, "cdva_decimal"], frame.loc[6, "kmax_d"], frame.loc[0, "patient"] = None, 4725, "=1+1"
    frame.assign(k1_d=-5).to_csv(tmp_path / "eyes.csv", index=False)
    (tmp_path / "model.json").write_text(model_text(staging_model()), encoding="utf-8")
    command = ("score", "eyes.csv", "--model", "model.json", "--device")

    done = run_kerato(*command, "sirius", "--json", "--out", "scores.csv", cwd=tmp_path)
    rows = json.loads(done.stdout)
    assert done.returncode == 0 and [row["row"] for row in rows] == list(range(2, 12))
    assert [place for place, row in enumerate(rows) if row["probabilities"] is None] == [3, 6]
    assert "cdva_decimal" in rows[3]["reason"]["text"] and "4725" in rows[6]["reason"]["text"]
    assert rows[6]["patient"] == "P3" and list(rows[0]["probabilities"]) == ["healthy", "early", "mild"]
    saved = pd.read_csv(tmp_path / "scores.csv")
    assert saved.p_early[0] == pytest.approx(rows[0]["probabilities"]["early"]) and saved.patient[0][0] != "="

    again = run_kerato(*command, "sirius", "--out", "scores.csv", cwd=tmp_path)
    assert again.returncode == 2 and "--force" in again.stderr
    other = run_kerato(*command, "pentacam", cwd=tmp_path)
    assert other.returncode == 2 and "only for Sirius eyes, not for Pentacam" in other.stderr and not other.stdout
