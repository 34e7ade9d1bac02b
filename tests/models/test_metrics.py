"""The shared statistics against R's answers, other libraries and simulations with a known truth."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from kerato.stats.calibration import calibration, decision_curve
from kerato.stats.confusion import confusion
from kerato.stats.estimate import holm, proportion
from kerato.stats.groups import compare_groups
from kerato.stats.resample import patient_weights, share_of
from kerato.stats.roc import auc, auc_difference, auc_interval, delong, roc_curve


def reference(shared_data, name):
    return json.loads((shared_data / "reference" / f"{name}.json").read_text(encoding="utf-8"))


def confusion_from_counts(counts, levels, positive=None):
    cells = np.asarray(counts, dtype=int).ravel()
    predicted, true = np.divmod(np.repeat(np.arange(len(cells)), cells), len(levels))
    return confusion(true, predicted, levels, positive=positive)


def assert_as_caret(found, overall):
    ours = {
        "Accuracy": found.accuracy.value,
        "Kappa": found.kappa,
        "AccuracyLower": found.accuracy.low,
        "AccuracyUpper": found.accuracy.high,
        "AccuracyNull": found.no_information_rate,
        "AccuracyPValue": found.above_no_information.p,
        "McnemarPValue": found.symmetry.p,
    }
    for name, theirs in overall.items():
        assert theirs is None or ours[name] == pytest.approx(theirs, rel=1e-9, abs=0), name


def test_bowker_leaves_out_classes_that_are_never_confused():
    found = confusion_from_counts([[30, 9, 0], [1, 30, 2], [0, 6, 30]], "abc").symmetry
    assert (found.statistic, found.df) == (pytest.approx(64 / 10 + 16 / 8), 2)
    assert confusion_from_counts(np.eye(3), "abc").symmetry.p is None


def assert_rates_as_caret(rates, theirs):
    names = ("Sensitivity", "Specificity", "Pos Pred Value", "Neg Pred Value", "Detection Rate", "Balanced Accuracy")
    shares = [each.value for each in (rates.sensitivity, rates.specificity, rates.ppv, rates.npv)]
    assert [*shares, rates.detection_rate, rates.balanced_accuracy] == pytest.approx([theirs[name] for name in names])


def test_the_papers_confusion_matrices(shared_data):
    checks = reference(shared_data, "paper_checks")
    caret = checks["seed2"]["caret"]
    found = confusion_from_counts(caret["table_rows_predicted_cols_true"], ["progressive", "stable"], "progressive")
    assert_as_caret(found, caret["overall"])
    assert_rates_as_caret(found.of_positive, caret["by_class"])
    for table in checks["emklas_table3_candidates"]:
        found = confusion_from_counts(table["table_rows_predicted_cols_true"], "abc")
        assert_as_caret(found, table["overall"])
        assert [each.balanced_accuracy for each in found.by_class.values()] == pytest.approx(table["balanced_accuracy"])


@pytest.mark.parametrize("name", ["emklas_sim", "pbc"])
def test_delong_and_confusion_match_r(shared_data, name):
    answers = reference(shared_data, name)
    levels, block = [str(level) for level in answers["levels"]], answers["final"]
    labels = pd.read_csv(shared_data / "reference" / f"{name}.csv", dtype=str)[answers["outcome"]]
    y, chances = labels.map(levels.index).to_numpy(), np.array(block["fitted_probabilities"])
    found = confusion(y, chances.argmax(axis=1), levels)
    assert found.counts.tolist() == block["confusion"]["table_rows_predicted_cols_true"]
    assert_as_caret(found, block["confusion"]["overall"])
    for code, level in enumerate(levels):
        ours, theirs = delong(y == code, chances[:, code]), block["auc_one_vs_rest"][level]
        assert (ours.value, ours.low, ours.high) == pytest.approx((theirs["auc"], theirs["lower"], theirs["upper"]))


@pytest.mark.parametrize(("levels", "y", "called"), [("sp", [0, 1, 1], [0, 0, 1]), ("ps", [1, 0, 0], [1, 1, 0])])
def test_the_positive_class_is_named_not_guessed(levels, y, called):
    rates = confusion(y, called, list(levels), positive="p").of_positive
    assert (rates.sensitivity.value, rates.specificity.value) == (0.5, 1)
    with pytest.raises(ValueError, match="positive class"):
        confusion(y, called, list(levels))


def test_auc_is_never_flipped():
    assert auc([0, 1], [0.9, 0.1]) == 0
    assert auc([0, 1, 0, 1], [0.3] * 4) == 0.5
    assert math.isnan(auc([1, 1], [0.1, 0.2]))


@given(st.lists(st.tuples(st.booleans(), st.integers(0, 4), st.integers(0, 2)), min_size=2, max_size=30))
def test_auc_counts_pairs_within_folds(rows):
    truth, score, folds = map(np.array, zip(*rows, strict=True))
    pairs = [(a > b) + (a == b) / 2 for t, a, f in rows for u, b, g in rows if t and not u and f == g]
    assert auc(truth, score, folds) == pytest.approx(np.mean(pairs) if pairs else math.nan, nan_ok=True)
    if truth.any() and not truth.all():
        curve = roc_curve(truth, score)
        assert np.trapezoid(curve.sensitivity, curve.false_positive_rate) == pytest.approx(auc(truth, score))


def test_resamples_keep_a_patients_rows_together():
    (weights,) = patient_weights(["b", "a", "b", "c", "a"], 200, seed=1)
    assert (weights[:, 0] == weights[:, 2]).all() and (weights[:, 1] == weights[:, 4]).all()
    assert (weights[:, [0, 1, 3]].sum(axis=1) == 3).all()


def test_intervals_cover_the_truth_when_fellow_eyes_are_identical():
    rng = np.random.default_rng(0)
    patients, truth = np.repeat(np.arange(50), 2), np.repeat(np.arange(50) < 20, 2)
    true_auc, true_share = special.ndtr(1 / math.sqrt(2)), 0.5
    covered = []
    for seed in range(300):
        noise = np.repeat(rng.normal(size=50), 2)
        found = (auc_interval(truth, truth + noise, patients, seed=seed), delong(truth, truth + noise))
        share = share_of(noise > 0, patients)
        covered.append([*(each.low <= true_auc <= each.high for each in found), share.low <= true_share <= share.high])
    by_patient, by_eye, of_share = np.mean(covered, axis=0)
    assert 0.93 <= by_patient <= 0.99 and 0.93 <= of_share <= 0.99
    assert by_eye < 0.9


def test_mcnemar_keeps_its_size_when_fellow_eyes_are_identical():
    rng = np.random.default_rng(0)
    patients = np.repeat(np.arange(100), 2)
    draws = (rng.integers(2, size=(2, 100)).repeat(2, axis=1) for _ in range(400))
    p_values = [confusion(y, called, "ab", positive="b", patients=patients).symmetry.p for y, called in draws]
    assert 0.015 < np.mean(np.array(p_values) < 0.05) < 0.07


def test_cross_validated_noise_seldom_passes_for_signal():
    rng = np.random.default_rng(0)
    truth, patients, folds = np.arange(200) < 70, np.arange(200), np.arange(200) % 10
    others = (folds[:, None] != folds) * (truth - truth.mean())
    found = []
    for seed in range(300):
        x = rng.normal(size=(200, 10))
        found.append(auc_interval(truth, (x * (others @ x)).sum(axis=1), patients, folds=folds, seed=seed))
    assert np.mean([each.low > 0.5 for each in found]) < 0.04
    assert np.mean([each.low < 0.5 < each.high for each in found]) > 0.91


def test_a_few_perfectly_sorted_eyes_prove_little():
    found = auc_interval([0, 0, 1, 1] * 2, [0, 1, 2, 3] * 2, [0, 1, 2, 3] * 2)
    assert found.value == 1 and not found.low > 0.5


def test_paired_difference():
    rng = np.random.default_rng(0)
    truth, noise, patients = np.arange(200) % 2, rng.normal(size=200), np.arange(200)
    same = auc_difference(truth, noise, 2 * noise, patients)
    assert (same.value, same.low, same.high) == (0, 0, 0)
    assert auc_difference(truth, noise + 0.2 * truth, noise, patients).low > 0  # far inside either AUC's own interval


def test_calibration_matches_a_clustered_logistic_fit():
    import statsmodels.api as sm

    rng = np.random.default_rng(0)
    logit = np.repeat(rng.normal(0, 2, 300), 2)
    truth = np.repeat(rng.random(300), 2) < special.expit(0.4 + 0.5 * logit)
    patients = np.repeat(np.arange(300), 2)
    found = calibration(truth, special.expit(logit), patients)
    options = {"cov_type": "cluster", "cov_kwds": {"groups": patients, "use_correction": False}}
    for ours, X, offset in ((found.slope, sm.add_constant(logit), None), (found.intercept, np.ones(600), logit)):
        fit = sm.GLM(truth, X, sm.families.Binomial(), offset=offset).fit(**options)
        assert (ours.value, ours.low, ours.high) == pytest.approx((fit.params[-1], *fit.conf_int()[-1]), rel=1e-5)
    assert found.brier.value == pytest.approx(np.mean((special.expit(logit) - truth) ** 2))
    assert sum(each.eyes for each in found.bins) == 600


@pytest.mark.parametrize("risk", [[0.1, 0.2, 0.8, 0.9], [0.5] * 4, [0, 0, 1, 1]])
def test_no_slope_is_given_where_none_exists(risk):
    assert math.isnan(calibration([0, 0, 1, 1], risk, range(4)).slope.value)


def test_net_benefit_by_hand():
    curve = decision_curve([1, 1, 0, 0, 0], [0.9, 0.1, 0.3, 0.1, 0.1], range(5))
    at = curve.thresholds.tolist().index(0.2)
    assert (curve.net_benefit[at], curve.treat_all[at]) == pytest.approx((1 / 5 - 1 / 5 / 4, 2 / 5 - 3 / 5 / 4))


def test_holm_and_the_ends_of_the_exact_interval():
    assert holm([0.01, None, 0.04, 0.03]) == pytest.approx([0.03, None, 0.06, 0.06])
    assert (proportion(0, 10).low, proportion(0, 10).high) == pytest.approx((0, 1 - 0.025**0.1))


def test_the_table_by_group_picks_its_tests():
    y = np.repeat([0, 1], 40)
    normal = np.tile(special.ndtri((np.arange(40) + 0.5) / 40), 2) + y
    variables = {
        "normal": normal,
        "skewed": np.exp(2 * normal),
        "common": np.array(["f"] * 30 + ["m"] * 30 + ["f"] * 20, dtype=object),
        "rare": np.array(["yes"] * 3 + ["no"] * 76 + [None], dtype=object),
        "flat": np.ones(80),
        "absent": np.where(y, np.nan, normal),
    }
    rows = {row.name: row for row in compare_groups(variables, y, "ab").rows}
    assert [row.test.name for row in rows.values()][:4] == ["Welch t", "Mann-Whitney", "Chi-squared", "Fisher's exact"]
    assert rows["normal"].test.statistic == pytest.approx(-1 / (normal[:40].std(ddof=1) * math.sqrt(2 / 40)))
    assert rows["common"].test.statistic == pytest.approx(80 * (abs(30 * 20 - 10 * 20) - 40) ** 2 / (1600 * 50 * 30))
    assert rows["rare"].groups[1].counts == {"no": 39, "yes": 0}
    for name in ("flat", "absent"):
        assert rows[name].test.p is None and rows[name].p_holm is None and rows[name].test.reason


def test_group_tests_count_a_patient_once():
    values, y = np.random.default_rng(0).normal(size=60), np.arange(60) % 3
    table = compare_groups({"x": values.repeat(2)}, y.repeat(2), "abc", patients=np.arange(60).repeat(2))
    assert table.rows[0].test.p == pytest.approx(stats.kruskal(*(values[y == code] for code in range(3))).pvalue)
    assert table.sizes == (40, 40, 40) and "60 patients" in table.note
