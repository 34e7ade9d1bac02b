from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.svm import SVC

from benchmarks.progression_data import twin_noise, wide
from benchmarks.validate_progression import noise_aucs
from kerato import KeratoError
from kerato.stats.nested import filters, tasks
from kerato.stats.nested.filters import select
from kerato.stats.nested.folds import nested_folds
from kerato.stats.nested.learners import fit, grid, imputed
from kerato.stats.nested.plan import FILTERS, LEARNERS, Pair, Plan, Rows, parse_names
from kerato.stats.nested.scorers import Neighbours
from kerato.stats.nested.tuning import Tuned, choose, fit_platt
from kerato.stats.nested.validation import run_nested

QUICK = Plan(outer_folds=3, inner_folds=2, trees=20, shuffles=0)


def planted(seed, rows=120, columns=30):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, columns))
    return Rows(x, 2.5 * x[:, 1] - 2.5 * x[:, -1] + rng.logistic(size=rows) > 1, np.arange(rows) // 2)


def test_twin_noise_scores_a_half_but_far_more_under_the_papers_protocol():
    cheap = {"learners": ("rf",), "filters": ("ttest",), "outer_folds": 5, "inner_folds": 2, "trees": 20}
    assert noise_aucs(50, **cheap)[:, 0].mean() == pytest.approx(0.5, abs=0.04)
    assert noise_aucs(10, paper=True, **cheap)[:, 0].mean() > 0.75


def test_a_constant_scores_exactly_a_half_though_the_folds_risks_differ():
    rows = Rows(np.ones((103, 2)), np.arange(103) < 32, np.arange(103))
    validated = run_nested(rows, replace(QUICK, learners=("glm",), outer_folds=10)).validated
    assert np.ptp(validated.outer().risk) > 0
    assert validated.auc(validated.outer()) == 0.5


@pytest.mark.parametrize(
    ("learner", "name"), list(zip(LEARNERS, ["none", "pls", "ttest", "rf", "boruta"], strict=True))
)
def test_a_planted_signal_is_found_and_leads_the_stability_table(learner, name):
    run = run_nested(planted(0), replace(QUICK, learners=(learner,), filters=(name,), trees=60, keep=4, shuffles=2))
    assert run.validated.auc(run.validated.outer()) > 0.75
    assert set(run.stability.order[:2]) == {1, 29}
    assert run.stability.shuffled[:, [1, 29]].mean() < 50


def test_held_out_rows_change_nothing_in_their_folds_model():
    rows = planted(1, 48, 6)
    rows.x[::7, 1] = np.nan
    plan = replace(QUICK, outer_folds=2, learners=("glm", "knn", "svm", "rf"))
    folds = nested_folds(rows.y, rows.groups, plan)
    held_out = folds.outer == 0
    moved = held_out & (np.arange(48) % 2 == 0)
    changed = Rows(np.where(moved[:, None], 100 + 9 * rows.x, rows.x), rows.y ^ held_out, rows.groups)
    before, after = (run_nested(each, plan, folds=folds).validated for each in (rows, changed))
    assert before.choices()[0] == after.choices()[0]
    assert before.threshold(0) == after.threshold(0)
    for pair in plan.pairs:
        assert (before.outer(pair).risk == after.outer(pair).risk)[held_out & ~moved].all()
        assert (before.outer(pair).risk != after.outer(pair).risk)[~held_out].any()


@pytest.mark.parametrize(("paper", "fits"), [(False, 4 * 3), (True, 4)])
def test_filters_are_fitted_once_a_fold_for_all_learners_on_whole_patients(monkeypatch, paper, fits):
    seen = []
    monkeypatch.setattr(tasks, "select", lambda name, rows, *rest: seen.append(rows) or select(name, rows, *rest))
    rows = twin_noise(np.random.default_rng(0), patients=20)
    run_nested(rows, replace(QUICK, learners=("glm", "knn"), filters=("ttest",), paper=paper))
    assert len(seen) == fits
    assert sum(len(each.y) == 40 for each in seen) == 1  # the final model's
    assert all(2 * len(np.unique(each.x, axis=0)) == len(each.x) for each in seen) != paper


def test_two_strong_predictors_are_both_kept_and_noise_falls_back():
    strong, rng = planted(0, columns=3), np.random.default_rng(0)
    strong = strong._replace(x=strong.x[:, 1:])
    # Both classes hold the same rows, so no column can tell them apart.
    noise = Rows(np.tile(rng.normal(size=(30, 5)), (2, 1)), np.arange(60) < 30, np.arange(60) % 30)
    for name in ("ttest", "boruta"):
        kept = select(name, strong, Plan(trees=100), rng)
        assert (sorted(kept.columns), kept.fell_back) == ([0, 1], False)
    for name in ("ttest", "pls", "boruta"):
        kept = select(name, noise, Plan(trees=100), rng)
        assert (len(kept.columns), kept.fell_back) == (1, True)


def test_boruta_stops_early_and_drops_nothing_that_the_full_run_keeps(monkeypatch):
    forests, importance, kept = Counter(), filters._importance, {}
    monkeypatch.setattr(filters, "_importance", lambda *given: forests.update([paper]) or importance(*given))
    for seed in range(4):
        for paper in (False, True):
            selection = select("boruta", planted(seed), Plan(trees=50, paper=paper), np.random.default_rng(seed))
            kept[paper] = set(selection.columns)
        assert {1, 29} <= kept[True] <= kept[False]
        assert len(kept[False]) <= len(kept[True]) + 2
    assert forests[False] < 0.7 * forests[True]


def test_boruta_is_not_fooled_by_fellow_eyes():
    rng = np.random.default_rng(0)
    kept = [len(select("boruta", twin_noise(rng), Plan(trees=50), rng).columns) for _ in range(5)]
    assert np.mean(kept) < 3


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("paper", [False, True])
def test_awkward_columns_pass_through_every_learner_and_filter(paper):
    rows = planted(2, 30, 7)
    rows.x[:, 0], rows.x[:, 2], rows.x[:, 3] = rows.y, rows.x[:, 1], np.arange(30) == 0
    rows.x[2:, 4], rows.x[:, 5] = np.nan, 1e9 + 1e6 * rows.x[:, 5]
    rows.x[:, 6] *= 1e-200
    plan = replace(QUICK, outer_folds=2, paper=paper, trees=10)
    problem = tasks.Problem(rows, nested_folds(rows.y, rows.groups, plan), plan)
    scores = tasks.score_inner_fold(problem, (0, 0, None))
    assert len(scores) == len(LEARNERS) * len(FILTERS)
    assert all(np.isfinite(each).all() for each in scores.values())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_plain_arrays_score_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    (train, medians), new = imputed(wide(rng, 80, 6)), wide(rng, 300, 6).x
    z, new_z = ((x - train.x.mean(axis=0)) / train.x.std(axis=0, ddof=1) for x in (train.x, new))

    def ours(learner, **setting):
        return next(fit(learner, [setting], train, medians, Plan(), seed=1)).pipeline

    ridge = LogisticRegression(C=0.1, tol=1e-10).fit(z, train.y)
    assert ours("glm", penalty=10).score(new) == pytest.approx(ridge.decision_function(new_z), abs=1e-5)
    neighbours = KNeighborsClassifier(7).fit(z, train.y).predict_proba(new_z)[:, 1]
    assert (ours("knn", k=7).score(new) == neighbours).mean() > 0.99  # near-ties vote too
    svm = ours("svm", cost=4)
    assert svm.score(new) == pytest.approx(SVC(C=4, gamma=svm.scorer.gamma).fit(z, train.y).decision_function(new_z))
    network = MLPClassifier((3,), "logistic", solver="lbfgs", alpha=0.2, max_iter=100, random_state=1).fit(z, train.y)
    assert expit(ours("nnet", units=3, decay=0.1).score(new)) == pytest.approx(network.predict_proba(new_z)[:, 1])


@pytest.mark.parametrize("columns", [6, 70])
def test_each_ridge_of_a_path_is_the_fit_from_scratch_however_wide_the_table(columns):
    train, medians = imputed(wide(np.random.default_rng(0), 30, columns))
    z, settings = (train.x - train.x.mean(axis=0)) / train.x.std(axis=0, ddof=1), grid("glm", columns, paper=False)
    for setting, fitted in zip(settings, list(fit("glm", settings, train, medians, Plan(), seed=0)), strict=True):
        ridge = LogisticRegression(C=1 / setting["penalty"], tol=1e-10, max_iter=1000).fit(z, train.y)
        assert fitted.pipeline.scorer.coefficients == pytest.approx(ridge.coef_[0], abs=1e-5)


def test_a_missing_category_is_not_taken_for_the_first_one():
    # One eye of the first category, four each of the second and third, and one unknown; beside a measure.
    x = np.array([[0, 0, 1]] + [[1, 0, 2]] * 4 + [[0, 1, 9]] * 4 + [[np.nan] * 3])
    assert imputed(Rows(x, None, None))[0].x[-1] == pytest.approx([4 / 9, 4 / 9, 2])


@pytest.mark.parametrize(("events", "kept"), [(3, 1), (1000, 200)])
def test_neighbours_keep_a_bounded_sample_with_each_outcome_in_its_share(events, kept):
    y = np.arange(10_000) < events
    rows = Rows(np.arange(10_000.0)[:, None], y, np.arange(10_000))
    scorer = next(fit("knn", [{"k": 5}], rows, np.zeros(1), Plan(), seed=0)).pipeline.scorer
    assert (len(np.unique(scorer.rows)), scorer.events.sum()) == (2000, kept)
    assert scorer.rows[scorer.events].max() < scorer.rows[~scorer.events].min()


def test_all_neighbours_at_the_kth_distance_vote():
    neighbours = Neighbours(np.array([[0.0], [1], [-1], [1], [5]]), np.array([False, True, True, True, True]), k=2)
    assert neighbours.score(np.zeros((1, 1))) == [0.75]


def test_calibration_recovers_a_known_curve_and_never_reverses_a_score():
    rng = np.random.default_rng(0)
    score = rng.normal(3, 2, 40_000)
    y = rng.random(40_000) < expit(-8 + 1.2 * score)
    right, reversed_, separating = fit_platt(np.array([score, -score, y]), y)
    assert (right.intercept, right.slope) == pytest.approx((-8, 1.2), rel=0.05)
    assert 0 < reversed_.slope < 0.01
    assert reversed_.risk(-score) == pytest.approx(y.mean(), abs=0.01)
    assert separating.risk(np.arange(2)) == pytest.approx([0, 1], abs=0.001)


@pytest.mark.parametrize(("forest", "winner"), [([0.3, 0.7, 0.4], "glm"), ([0.44, 0.45, 0.46], "rf")])
def test_logistic_regression_stays_unless_it_is_clearly_beaten(forest, winner):
    losses = {Pair("none", "glm"): [0.6] * 3, Pair("pls", "glm"): [0.5] * 3, Pair("pls", "rf"): forest}
    assert choose({pair: Tuned(0, None, np.array([each]), None) for pair, each in losses.items()}) == ("pls", winner)


def test_names_are_read_as_people_type_them():
    assert parse_names(" RF, glm,rf,", LEARNERS, "learner") == ("glm", "rf")
    with pytest.raises(KeratoError, match=r"no learner 'xgb'\. Choose from glm"):
        parse_names("rf,xgb", LEARNERS, "learner")
