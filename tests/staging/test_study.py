import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pytest import approx

import kerato
from benchmarks.noise_staging import noise_study
from kerato import KeratoError
from kerato.domain.plain import to_plain
from kerato.domain.table import TableOptions
from kerato.models.file import load_model
from kerato.reports.picture import Picture
from kerato.simulate.staging_cohort import GRADES, staging_cohort
from kerato.stats.ordinal.fit import fit_ordinal
from kerato.studies.cohort import build_cohort, read_for_study
from kerato.studies.staging import resampling
from kerato.studies.staging.plan import PRESETS, Plan, candidates
from kerato.studies.staging.study import run_study
from kerato.studies.staging.verdict import with_verdict
from kerato.studies.validation import validate_source
from tests.staging.reference import load

QUICK = {"outcome": "grade", "levels": GRADES, "device": "sirius", "resamples": 20, "jobs": 1}


@pytest.fixture(autouse=True)
def few_power_simulations(monkeypatch):
    monkeypatch.setattr(resampling, "POWER_SIMULATIONS", 20)


@pytest.fixture
def study(tmp_path, monkeypatch):
    """The API, with each figure built but not rendered, which would take most of the time."""
    for module in ("kerato.reports.staging.figures", "kerato.reports.study.charts"):
        monkeypatch.setattr(f"{module}.picture", lambda figure, alt: Picture("<svg/>", alt))

    def run(table, **options):
        result = kerato.study_staging(table, **{"out": tmp_path, "force": True, **QUICK, **options})
        return (
            result,
            json.loads((tmp_path / "results.json").read_text()),
            (tmp_path / "report.html").read_text("utf-8"),
        )

    return run


def cohort_of(frame, **options):
    choices = {"outcome": "grade", **options}
    return build_cohort(read_for_study(frame, **choices), device="sirius", levels=GRADES, **choices)


def test_the_command_gives_the_answers_of_r(shared_data, run_kerato, tmp_path):
    table = shared_data / "reference" / "emklas_sim.csv"
    options = (
        "--outcome grade --levels control,early,mild --device sirius --patient none --predictors all --resamples 20"
    )
    assert run_kerato("study", "staging", table, *options.split(), "--out", tmp_path).returncode == 0
    ours, answers = json.loads((tmp_path / "results.json").read_text()), load(shared_data, "emklas_sim")[0]
    r, exact = answers["final"], answers["final"]["exact"]
    assert ours["selected"][:4] == ["age_years", "sphere_d", "cylinder_d", "cdva_decimal"]
    assert [step["aic"] for step in ours["path"]] == approx([step["AIC"] for step in answers["backward"]["exact_path"]])
    assert list(ours["coefficients"].values()) == approx(list(exact["coef"].values()))
    errors = [*ours["standard_errors"].values(), *ours["threshold_standard_errors"].values()]
    assert errors == approx(list(exact["se"].values()))
    assert (ours["log_likelihood"], ours["mcfadden_r2"]) == approx((exact["logLik"], r["mcfadden"]))
    assert ours["checks"]["brant"]["p"] == approx(r["brant_symmetric"]["omnibus"]["p"])
    assert ours["checks"]["multinomial"]["p"] == approx(r["lr_vs_multinomial"]["p"])
    assert ours["checks"]["hosmer_lemeshow"]["p"] == approx(r["hosmer_lemeshow_aligned"]["p"])
    confusion, overall = ours["apparent"]["confusion"], r["confusion"]["overall"]
    assert confusion["counts"] == r["confusion"]["table_rows_predicted_cols_true"]
    assert list(confusion["accuracy"].values()) == approx([overall[f"Accuracy{end}"] for end in ("", "Lower", "Upper")])
    for level, area in r["auc_one_vs_rest"].items():
        assert list(ours["apparent"]["auc_by_level"][level].values()) == approx(
            [area[k] for k in ("auc", "lower", "upper")]
        )
    fitted = pd.read_csv(tmp_path / "predictions.csv").filter(like="Fitted").to_numpy()
    assert fitted == approx(np.array(r["fitted_probabilities"]), abs=1e-9)
    assert ours["bootstrap_without_acuity"]["accuracy"]["value"] < ours["bootstrap"]["accuracy"]["value"] - 0.05

    report = (tmp_path / "report.html").read_text("utf-8")
    assert "logit P(Y ≤ j) = θj − η" in report and "TRIPOD" in report and 'src="http' not in report
    figures = {path.stem for path in (tmp_path / "figures").glob("*.svg")}
    assert {"correlations", "effect_cdva_decimal", "scores_2", "calibration", "power"} <= figures


@pytest.mark.parametrize("name", ["pbc", "housing"])
def test_other_reference_tables(shared_data, study, name):
    answers = load(shared_data, name)[0]
    options = {"outcome": answers["outcome"], "levels": answers["levels"], "patient": "none", "predictors": "all"}
    result, ours, _ = study(shared_data / "reference" / f"{name}.csv", **options)
    assert [term.removesuffix("_years") for term in ours["selected"]] == answers["backward"]["final"]
    assert result.fitted_probabilities == approx(np.array(answers["final"]["fitted_probabilities"]), abs=1e-9)
    assert (ours["checks"]["brant"]["p"] is not None) == answers["final"]["separation"]["brant_is_a_target"]


def test_numbers_can_be_codes(shared_data):
    answers = load(shared_data, "wine")[0]
    table, choices = (
        shared_data / "reference" / "wine.csv",
        {"outcome": "rating", "patient": "none", "predictors": "all"},
    )
    plain, coded = (
        build_cohort(read_for_study(table, categories=names, **choices), device="x", levels="1,2,3,4,5", **choices)
        for names in ("", "judge")
    )
    assert "--categories" in {note.code: note.text for note in candidates(plain)[1]}["maybe_codes"]
    assert fit_ordinal(candidates(coded)[0], coded.y).log_likelihood == approx(answers["full"]["exact"]["logLik"])


def test_a_model_of_real_eyes_scores_its_own_device_only(shared_data, study, tmp_path):
    table, options = shared_data / "cohorts" / "cornorb.csv", TableOptions({"kmax_value_D": "k2_d"})
    result, ours, _ = study(table, outcome="label", levels="0,1", device="orbscan", table_options=options)
    assert ours["auc"]["low"] > 0.95 and ours["standard_error_kind"] == "clustered"
    assert ours["checks"]["eyes"] == ours["patients"] < ours["eyes"]
    assert "not applicable" in ours["checks"]["brant"]["reason"]
    card = load_model(tmp_path / "model.json").card
    assert card.devices == ("orbscan",) and card.performance[0].auc == result.auc.value


def test_noise_scores_at_chance_unless_selection_is_left_outside():
    studies = [noise_study(seed, Plan(paper=True, resamples=20, seed=seed)) for seed in range(6)]
    assert np.mean([each.resampled.whole_procedure.mean_auc.value for each in studies]) == approx(0.5, abs=0.03)
    assert np.mean([each.bootstrap.mean_auc.value for each in studies]) > 0.54
    assert not any(each.model.card.beats_chance("none", False) or each.trust != "poor" for each in studies)


def test_fellow_eyes_do_not_leak():
    rng = np.random.default_rng(0)
    eyes = pd.DataFrame(rng.normal(size=(60, 20))).add_prefix("noise_").assign(patient=range(60), grade=GRADES * 20)
    both = pd.concat([eyes, eyes.assign(noise_0=eyes.noise_0 + 1e-3)], ignore_index=True)
    plan = Plan(selecting=False, resamples=40)
    by_patient = run_study(cohort_of(both, predictors="all"), plan)
    by_eye = run_study(cohort_of(both.drop(columns="patient"), predictors="all", patient="none"), plan)
    assert by_patient.auc.low < 0.5 and by_patient.auc.value < by_eye.auc.value - 0.1
    folds = by_patient.resampled.cross_validated.folds
    assert (folds[:60] == folds[60:]).all()
    ratios = np.divide(*(list(each.standard_errors.values()) for each in (by_patient, by_eye)))
    assert np.median(ratios) > 1.3
    assert len(run_study(cohort_of(both, predictors="all"), Plan(False, paper=True, resamples=20)).cohort.y) == 60


def test_any_number_of_cores_gives_the_same_results(monkeypatch):
    monkeypatch.setattr(resampling, "_TASKS_PER_PROCESS_AT_UNIT_COST", 1)
    cohort = cohort_of(staging_cohort(), predictors=PRESETS["emklas"])
    one, two, other = (
        to_plain(run_study(cohort, Plan(resamples=20, seed=seed), jobs=jobs)) for seed, jobs in ((1, 1), (1, 2), (2, 1))
    )
    assert one == two and one["bootstrap"] != other["bootstrap"]


def test_the_preset_with_a_second_table(study):
    second = staging_cohort(41, seed=1)
    second["patient"] = "new " + second["patient"]
    fellows = staging_cohort(5, seed=2).assign(patient=staging_cohort().patient[10:15].to_numpy())
    second = pd.concat([second, staging_cohort().head(10), fellows], ignore_index=True)
    steps = []
    result, ours, report = study(
        staging_cohort(), preset="emklas", validation=second, progress=lambda *s: steps.append(s)
    )
    assert sorted(ours["selected"]) == sorted(PRESETS["emklas"]) and "sex=m" in ours["coefficients"]
    assert ours["path"] == [] and "Validation on a second table" in report and ours["validation"]["auc"] > 0.7
    assert result.model.card.simulated and len(result.model.card.performance) == 2
    assert steps == sorted(steps) and steps[-1] == (100, 100)
    assert "15 eyes of training patients left out" in result.model.card.performance[-1].method
    assert result.validation.cohort.account.by_cause == [("the model was fitted on this patient", 15)]

    def doubts(table):
        found = validate_source(result.model, table, outcome="grade", device="sirius", training=result.cohort.frame)
        return " ".join(with_verdict(replace(result, validation=found)).summary), found.model.card.performance[
            -1
        ].auc_low

    summary, low = doubts(staging_cohort().head(60))
    assert "do not count as validation" in summary and low is None
    summary, low = doubts(staging_cohort(60, seed=3))  # other people, numbered alike
    assert "60 of these patient ids" in summary and low > 0.5


def test_separation_is_named_and_gives_no_interval(study):
    frame = pd.DataFrame({"x": range(1, 7), "grade": [0, 0, 1, 1, 2, 2]})
    result, ours, report = study(frame, levels="0,1,2", predictors="x", patient="none")
    assert "x separates the levels" in report and "penalised" in report
    assert ours["penalised"] and ours["standard_errors"] == {"x": None} and ours["odds_ratios"]["x"]["low"] is None
    assert all(ours["checks"][name]["p"] is None for name in ("likelihood_ratio", "brant", "hosmer_lemeshow"))
    assert "follows from x alone" in report and result.missed.high > 0.5
    assert result.model.parameters.covariance is None and not result.model.card.beats_chance("sirius", False)


def test_an_empty_selection_falls_back_on_the_shares(study):
    frame = pd.DataFrame({"x": [1, 2] * 20, "grade": np.repeat(GRADES, [10, 20, 10])})
    result, ours, report = study(frame, predictors="x", patient="none")
    assert ours["selected"] == [] and list(ours["thresholds"].values()) == approx([-1.0986, 1.0986], abs=1e-4)
    assert "falls back" in report and not result.model.card.beats_chance("sirius", False)


def test_failed_proportional_odds_names_the_variable_and_an_alternative(study):
    rng = np.random.default_rng(0)
    x = rng.uniform(-1.5, 1.5, 600)
    grade = (rng.logistic(size=(600, 1)) < np.array([1.2, -1.2]) + x[:, None] * [0.2, 1.5]).sum(axis=1)
    frame = pd.DataFrame({"<b>$x$": x, "grade": grade})
    result, _, report = study(frame, levels="0,1,2", predictors="all", patient="none")
    assert any("assumption fails for <b>$x$" in sentence for sentence in result.summary)
    assert "The multinomial model" in report and "<b>$x$" not in report


def test_reversed_codes_and_many_lost_rows_reach_the_summary():
    frame = staging_cohort().replace({"grade": {"healthy": "0", "early": "1", "mild": "2"}})
    frame.loc[:29, "kmax_d"] = np.nan
    frame.loc[40, "grade"] = "O"
    choices = {"outcome": "grade", "predictors": "kmax_d"}
    for levels, reversed_order in (("0,1,2", False), ("2,1,0", True)):
        cohort = build_cohort(read_for_study(frame, **choices), device="sirius", levels=levels, **choices)
        result = run_study(cohort, Plan(resamples=20))
        summary = " ".join(result.summary)
        assert ("look reversed" in summary) == reversed_order != result.model.card.first_level_healthy
        assert "147 used, 31 excluded" in summary and "kmax_d (30)" in summary and "label in row 42" in summary


def test_scattered_gaps_cost_no_eye(study):
    frame, names = staging_cohort(), list(PRESETS["emklas"])
    whole = run_study(cohort_of(frame, predictors=names), Plan(selecting=False, resamples=20))
    frame[names] = frame[names].mask(np.random.default_rng(0).random((178, 5)) < 0.07)
    frame.loc[0, names[:3]] = np.nan
    result, ours, report = study(frame, preset="emklas", figures="none")
    assert (ours["eyes"], ours["imputations"]) == (177, 20) and "Rubin" in report and ">nan" not in report
    assert "imputation" in result.model.card.limits[0] and result.checks.eyes == len(frame[names].dropna())
    for name, error in whole.standard_errors.items():
        assert result.coefficients[name] == approx(whole.coefficients[name], abs=1.5 * error)
    assert result.auc.value == approx(whole.auc.value, abs=0.04)
    omitted = study(frame, preset="emklas", figures="none", missing="omit")[0]
    assert len(omitted.cohort.y) == result.checks.eyes and "lack a predictor" in " ".join(omitted.summary)


def test_an_incomplete_eye_is_counted_out(study):
    frame = staging_cohort(10)
    frame.loc[0, "cdva_decimal"] = np.nan
    _, ours, report = study(frame, predictors="cdva_decimal")
    assert ours["eyes"] == 9 and "9 used, 1 excluded" in report


@pytest.mark.parametrize(
    ("frame", "options", "message"),
    [
        (staging_cohort().assign(sex="m"), {"preset": "emklas"}, "'sex' is 'm' in every eye.*Take it out"),
        (staging_cohort(20), {}, "20 patients are too few for 2. predictors.*20 used, 0 excluded"),
        (staging_cohort(5), {"predictors": "kmax_d"}, "level 'mild' has 1 usable patient"),
        (staging_cohort(), {"preset": "emklas", "predictors": "all"}, "not both"),
        (staging_cohort(), {"categories": "kmax_d"}, "is a measure"),
        (staging_cohort(), {"out": Path(__file__) / "study"}, "could not be written"),
        (staging_cohort(), {"resamples": 10**9}, "Give 20 to 5000"),
        (staging_cohort(), {"validation": staging_cohort().drop(columns="grade")}, "no column 'grade'"),
    ],
)
def test_refusals_write_nothing(study, tmp_path, frame, options, message):
    with pytest.raises(KeratoError, match=message):
        study(frame, **options)
    assert not list(tmp_path.iterdir())
