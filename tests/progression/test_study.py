import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

import kerato
from benchmarks.progression_data import as_table, wide
from kerato import KeratoError
from kerato.models.file import load_model
from kerato.simulate.visit_cohort import visit_cohort
from kerato.stats.nested.plan import Plan
from kerato.stats.nested.runner import Execution
from kerato.studies.progression.eyes import followed_eyes, labelled_eyes
from kerato.studies.progression.study import run_study
from scripts.label_after_crosslinking import labelled

QUICK = {"learners": "glm", "filters": "ttest", "outer_folds": 3, "inner_folds": 3, "shuffles": 3, "jobs": 1}
LABELLED = {"device": "ms39", "outcome": "outcome", "positive": "progressive", "predictors": "all"}
GLM = Plan(learners=("glm",), filters=("none",), outer_folds=5, inner_folds=3, shuffles=0)


def eyes_of(table, **options):
    return labelled_eyes(table, None, **{"patient": None, **LABELLED, **options})


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    table = as_table(wide(rng, 160, 12)._replace(groups=np.arange(160) // 2))
    table.loc[:4, "v001"] = np.nan
    age = (30 + np.where(table["outcome"] == "stable", 0, -1) + 5 * rng.normal(size=160)).round()
    return table.assign(age_years=age, kmax_d=rng.normal(52, 3, 160)).rename(columns={"v011": "<b>=v011"})


@pytest.fixture(scope="module")
def from_visits(tmp_path_factory, run_kerato):
    folder = tmp_path_factory.mktemp("visits")
    visit_cohort(150, seed=1).to_csv(folder / "visits.csv", index=False)
    options = [word for name, value in QUICK.items() for word in (f"--{name.replace('_', '-')}", value)]
    done = run_kerato("study", "progression", "visits.csv", "--device", "pentacam", "--out", "s", *options, cwd=folder)
    assert done.returncode == 0, done.stderr
    return folder / "s", done


def test_the_exported_folds_and_risks_give_the_headline(from_visits):
    out, done = from_visits
    results = json.loads((out / "results.json").read_bytes())
    eyes, folds = pd.read_csv(out / "predictions.csv"), pd.read_csv(out / "folds.csv")
    event = eyes["outcome"] == "progressive"
    parts = [(event[fold.index], fold["risk"]) for _, fold in eyes.groupby("outer_fold")]
    pairs = [truth.sum() * (~truth).sum() for truth, _ in parts]
    assert results["outer"]["auc"] == pytest.approx(np.average([roc_auc_score(*part) for part in parts], weights=pairs))
    assert f"{results['outer']['auc']:.2f}" in done.stdout
    sensitivity = results["outer"]["confusion"]["by_class"]["progressive"]["sensitivity"]["value"]
    assert sensitivity == pytest.approx((eyes["called"][event] == "progressive").mean())
    assert folds.filter(like="_fold").groupby(folds["patient"]).nunique(dropna=False).eq(1).all(axis=None)
    assert not (out / ".checkpoint").exists()


def test_visits_give_a_marked_model_with_no_later_column(from_visits):
    out, _ = from_visits
    results = json.loads((out / "results.json").read_bytes())
    assert [each["name"] for each in results["baselines"]] == ["age alone", "Kmax alone", "age and Kmax"]
    assert not [name for name in results["candidates"] if name.startswith("true_") or "follow" in name]
    assert results["visits"]["eyes_given"] == results["eyes"] + sum(x["eyes"] for x in results["visits"]["left_out"])
    assert load_model(out).card.simulated


def test_the_printed_coefficients_are_the_model(from_visits):
    out, _ = from_visits
    model = load_model(out)
    terms = pd.read_csv(out / "coefficients.csv", index_col=0).iloc[:, 0]
    row = np.array([(term.high + 2 * term.low) / 3 if not term.levels else 1 for term in model.inputs])
    risk = model.predict(row[None])[0, 1]
    assert np.log(risk / (1 - risk)) == pytest.approx(terms["intercept"] + terms[list(model.columns)] @ row)


def test_an_interrupted_study_resumes_without_force_and_a_finished_one_is_kept(table, tmp_path):
    def stop(done, total):
        if done == 9:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        kerato.study_progression(table, out=tmp_path, progress=stop, **LABELLED, **QUICK)
    assert [path.name for path in tmp_path.iterdir()] == [".checkpoint"]
    study = kerato.study_progression(table, out=tmp_path, **LABELLED, **QUICK)
    assert study.run.resumed == 9
    assert len(study.cohort.y) == 160
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert "In 5 eyes a predictor is missing" in page
    assert "&lt;b&gt;=v011" in page and "<b>=v011" not in page
    with pytest.raises(KeratoError, match="--force"):
        kerato.study_progression(table, out=tmp_path, **LABELLED, **QUICK)


def test_the_verdict_says_whether_the_baselines_are_beaten(table):
    study = run_study(eyes_of(table), GLM, Execution(), "x")
    assert all(each.beaten for each in study.baselines)
    assert {each.higher_in for each in study.stability if each.column in ("v001", "<b>=v011")} == {"progressive"}
    steep = table.assign(kmax_d=table["kmax_d"] + 5 * (table["outcome"] == "progressive"))
    study = run_study(eyes_of(steep, predictors="kmax_d,v005"), GLM, Execution(), "x")
    assert "has not been shown to beat Kmax alone" in study.headline
    study = run_study(
        eyes_of(steep.assign(kmax_d=2 * steep["kmax_d"] - table["kmax_d"]), predictors="v001"), GLM, Execution(), "x"
    )
    assert "beats chance, but is worse than" in study.headline


def test_baselines_need_not_be_predictors(table):
    study = run_study(eyes_of(table, predictors="v005"), GLM, Execution(), "x")
    assert len(study.baselines) == 3
    assert "Do not use it" in study.headline
    assert not study.model.card.beats_chance("ms39", False)


def test_the_papers_protocol_has_its_threshold_and_never_reaches_patients(table, tmp_path):
    study = kerato.study_progression(table, out=tmp_path, protocol="paper", figures="none", **LABELLED, **QUICK)
    assert study.outer.auc == study.outer.pooled_auc > 0.65
    assert (study.outer.held_out.called == (study.outer.held_out.risk > 0.4)).all()
    assert not load_model(tmp_path).card.beats_chance("ms39", False)


def test_visits_take_another_patient_column_and_a_repeated_predictor():
    visits = visit_cohort(20).rename(columns={"patient": "who"})
    visits = visits.assign(patient="all the same", copy=visits["kmax_d"])
    eyes = followed_eyes(visits, None, device="pentacam", patient="who", predictors="copy,age_years", paper=False)
    assert eyes.cohort.patient_count == 20
    assert eyes.cohort.columns == ("kmax_d", "age_years")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"positive": None}, "both the outcome column and its label"),
        ({"outcome": None, "positive": None}, "lacks eye, date.*--outcome"),
        ({"limits": "limits.json"}, "cannot go with an outcome column"),
        ({"outer_folds": 1}, "outer folds must be from 2"),
        ({"outer_folds": 50}, "Too few patients"),
        ({"filters": "lasso"}, "no filter 'lasso'"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(table, tmp_path, options, message):
    with pytest.raises(KeratoError, match=message):
        kerato.study_progression(table, out=tmp_path / "out", **{**LABELLED, **QUICK, **options})
    assert not (tmp_path / "out").exists()


def test_after_crosslinking_does_not_beat_kmax_alone(shared_data):
    table = labelled(shared_data / "cohorts" / "after_crosslinking.csv")
    study = run_study(eyes_of(table, outcome="progression"), GLM, Execution(), "x")
    kmax = study.baselines[1]
    assert study.cohort.counts == {"stable": 300, "progressive": 71}
    assert kmax.auc.value == pytest.approx(0.68, abs=0.02)
    assert study.outer.auc == pytest.approx(0.66, abs=0.04)
    assert not kmax.beaten
