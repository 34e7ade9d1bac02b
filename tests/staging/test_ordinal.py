from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy import optimize, special

from kerato import KeratoError
from kerato.stats import ProportionalOdds, backward_aic
from kerato.stats.ordinal.fit import fit_ordinal, likelihood_of
from kerato.stats.ordinal.goodness import goodness_of_fit
from kerato.stats.ordinal.inputs import SeparationWarning
from kerato.stats.ordinal.power import simulated_power
from kerato.stats.ordinal.proportionality import against_multinomial, brant
from kerato.stats.ordinal.refits import refit
from kerato.stats.ordinal.selection import select
from tests.staging.reference import design_of, simulate


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def test_thresholds_without_predictors():
    model = ProportionalOdds().fit(np.empty((40, 0)), np.repeat([0, 1, 2], [10, 20, 10]))
    assert model.thresholds_ == approx([-np.log(3), np.log(3)])


@pytest.mark.parametrize("clustered", [False, True])
def test_two_levels_are_logistic_regression(rng, clustered):
    from statsmodels.discrete.discrete_model import Logit

    x, y = simulate(rng, 300, [1, -0.5], cuts=[0.3])
    groups = np.arange(300) // 2
    options = {"cov_type": "cluster", "cov_kwds": {"groups": groups, "use_correction": False}} if clustered else {}
    peer = Logit(y, np.column_stack([x, -np.ones(300)])).fit(disp=False, **options)
    model = ProportionalOdds().fit(x, y, groups if clustered else None)
    assert [*model.coef_, *model.thresholds_] == approx(peer.params)
    assert model.covariance_ == approx(peer.cov_params() * (150 / 149 if clustered else 1))


def test_a_duplicated_row_adds_no_precision_when_clustered(rng):
    x, y = simulate(rng, 3000, [1, -0.5], cuts=[-1, 0, 2])
    twice = ProportionalOdds().fit(np.tile(x, (2, 1)), np.tile(y, 2), groups=np.tile(np.arange(3000), 2))
    assert np.diag(twice.covariance_) == approx(np.diag(ProportionalOdds().fit(x, y).covariance_), rel=0.1)


def test_units_do_not_matter(rng):
    x, y = simulate(rng, 200, [1, -0.5, 0.2])
    units = np.array([1e-9, 1, 1e9])
    plain, scaled = ProportionalOdds().fit(x, y), ProportionalOdds().fit((x + 1e4) * units, y)
    assert scaled.coef_ * units == approx(plain.coef_, rel=1e-8)
    assert scaled.standard_errors_ * units == approx(plain.standard_errors_, rel=1e-8)


def test_nearly_collinear_columns_are_not_taken_for_separation(rng):
    for _ in range(100):
        x, y = simulate(rng, 200, [8, 4])
        plain, close = (fit_ordinal(design_of(each), y) for each in (x, x @ [[1, 1], [0, 3e-5]]))
        assert not close.penalised and close.log_likelihood == approx(plain.log_likelihood)


def test_a_large_fit_finds_the_true_slopes_with_a_rare_level(rng):
    x, y = simulate(rng, 30_000, [1, -0.5], cuts=[-1, 1, 9])
    model = ProportionalOdds().fit(x, y)
    assert not model.penalised_ and np.abs(model.coef_ - [1, -0.5]).max() < 3 * model.standard_errors_.max()


def test_separation_is_named_and_penalised():
    frame = pd.DataFrame({"x": range(1, 7), "other": [3, 1, 2, 2, 1, 3.5]})
    with pytest.warns(SeparationWarning, match="x separates the levels.*penalised"):
        model = ProportionalOdds().fit(frame, [0, 0, 1, 1, 2, 2])
    assert model.penalised_ and model.separating_ == ("x",) and np.isnan(model.standard_errors_).all()
    assert list(model.predict(frame)) == [0, 0, 1, 1, 2, 2]


def test_separation_by_a_rare_category_or_by_a_sum(rng):
    x, y = simulate(rng, 200, [1, 0, 0])
    frame = pd.DataFrame(x, columns=["a", "b", "c"])
    site = np.where(np.isin(np.arange(200), np.flatnonzero(y == 2)[:3]), "rare", "main")
    with pytest.warns(SeparationWarning, match="site separates"):
        ProportionalOdds().fit(frame.assign(site=site), y)
    with pytest.warns(SeparationWarning, match="a, c together separate"):
        assert backward_aic(frame, np.digitize(frame.a + frame.c, [-1, 1])).selected == ["a", "c"]


def test_separation_agrees_with_linear_programming(rng):
    verdicts = []
    for _ in range(150):
        x, y = simulate(rng, 14, [2, 2, 1])
        if len(set(y)) == 3:
            design = design_of(x.round())
            rows = likelihood_of(design, y).rows
            best = optimize.linprog(-rows.sum(axis=0), A_ub=-rows, b_ub=np.zeros(len(rows)), bounds=(-1, 1))
            verdicts.append(best.fun < -1e-7)
            assert fit_ordinal(design, y).penalised == verdicts[-1]
    assert 20 < sum(verdicts) < len(verdicts) - 20


@pytest.mark.parametrize("seed", range(25))
def test_skipping_hopeless_removals_never_changes_the_path(seed):
    rng = np.random.default_rng(seed)
    rows = int(rng.integers(30, 120))
    x, y = simulate(rng, rows, rng.normal(size=8) * (rng.random(8) < 0.5) * 2, cuts=[-1, 0, 1][: 1 + seed % 3])
    frame = pd.DataFrame(x**3 + x[:, :1] * (seed % 2)).assign(site=rng.choice(list("abcd"), rows))
    design, y = design_of(frame), np.unique(y, return_inverse=True)[1]
    quick, full = select(design, y)[1], select(design, y, every_candidate=True)[1]
    assert [step.dropped for step in quick] == [step.dropped for step in full]
    for step, following in pairwise(full):
        assert following.dropped == min(step.aic_if_dropped, key=step.aic_if_dropped.get)


@pytest.mark.parametrize("seed", range(5))
def test_weights_select_as_repeated_rows_do(seed):
    rng = np.random.default_rng(seed)
    x, y = simulate(rng, 120, [1, 0.3, 0.2, 0.1, 0, 0, 0, 0])
    rows = np.repeat(np.arange(120), weights := rng.integers(1, 4, 120))
    weighted, repeated = (
        select(design_of(x), y, weights=weights),
        select(design_of(x[rows]), y[rows], every_candidate=True),
    )
    assert weighted[0] == repeated[0] and [step.aic for step in weighted[1]] == approx(
        [step.aic for step in repeated[1]]
    )


@pytest.mark.parametrize("seed", range(4))
def test_a_batch_of_resamples_selects_as_each_does_alone(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    x, y = simulate(rng, 70, np.array([2, 0.5, 0.3, 0, 0]) * seed, cuts=[-1, 0, 1][: 1 + seed % 3])
    design = design_of(pd.DataFrame(x).assign(site=rng.choice(list("abc"), 70)))
    counts = rng.multinomial(70, np.full(70, 1 / 70), 12)
    together = list(filter(None, refit(design, y, counts, selecting=True)))
    monkeypatch.setattr("kerato.stats.ordinal.refits._LARGEST_BATCHED", 0)
    for batched, alone in zip(together, filter(None, refit(design, y, counts, selecting=True)), strict=True):
        assert batched.terms == alone.terms and batched.probabilities == approx(alone.probabilities, abs=1e-7)


def test_selection_may_keep_everything_or_nothing(rng):
    x, y = simulate(rng, 200, [2, -2])
    assert backward_aic(x, y).selected == [0, 1]
    balanced = np.tile(rng.normal(size=(30, 5)), (3, 1))
    empty = backward_aic(balanced, np.repeat([0, 1, 2], 30))
    assert empty.selected == [] and sorted(empty.dropped) == [0, 1, 2, 3, 4]


def test_levels_are_never_ordered_alphabetically(rng):
    x, y = simulate(rng, 200, [2])
    order = ["normal", "early", "mild"]
    labels = np.array(order)[y]
    for unordered in (labels, pd.Categorical(labels)):
        with pytest.raises(KeratoError, match="no order of their own"):
            ProportionalOdds().fit(x, unordered)
    expected = ProportionalOdds().fit(x, y).coef_
    assert ProportionalOdds(order).fit(x, labels).coef_ == approx(expected)
    model = ProportionalOdds().fit(x, pd.Series(pd.Categorical(labels, order, ordered=True)))
    assert list(model.classes_) == order and model.coef_ == approx(expected)
    assert list(ProportionalOdds().fit(x, np.array(["2", "10", "11"])[y]).classes_) == ["2", "10", "11"]
    with pytest.raises(KeratoError, match="'mlid' at position 0"):
        ProportionalOdds(order).fit(x, ["mlid", *labels[1:]])


def test_columns_are_matched_by_name(rng):
    x, y = simulate(rng, 100, [1, -1])
    frame = pd.DataFrame(x, columns=["age", "cdva"])
    model = ProportionalOdds().fit(frame, y)
    assert model.predict_proba(frame[["cdva", "age"]]) == approx(model.predict_proba(frame))
    with pytest.raises(KeratoError, match="lacks the column cdva"):
        model.predict(frame[["age"]])


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        (lambda f: "m", "'extra' is always 'm'"),
        (lambda f: 0.1, r"'extra' is constant \(always 0.1\)"),
        (lambda f: f.a - 2 * f.c + 5, "'extra' is collinear with a, c"),
        (lambda f: (f.a**2).where(f.index != 4), "'extra' has a missing .* position 4"),
        (lambda f: (f.a**2).astype(object).where(f.index != 4, "n/a"), "'extra' holds numbers and also 'n/a'"),
    ],
)
def test_useless_columns_are_named(rng, extra, message):
    x, y = simulate(rng, 50, [1, 0, 0])
    with pytest.raises(KeratoError, match=message):
        ProportionalOdds().fit(pd.DataFrame(x, columns=["a", "b", "c"]).assign(extra=extra), y)


def test_brant_names_the_variable_whose_slope_changes(rng):
    x = np.column_stack([rng.uniform(-1.5, 1.5, 600), rng.normal(size=600)])
    above = special.expit(np.array([1.2, -1.2]) + x[:, :1] * [0.2, 1.5] + 0.5 * x[:, 1:])
    y = (rng.random((600, 1)) < above).sum(axis=1)
    design = design_of(pd.DataFrame(x, columns=["changing", "steady"]))
    result = brant(design, y, ("a", "b", "c"))
    assert result.omnibus.p < 0.001 and result.by_term["changing"].p < 0.001 and result.by_term["steady"].p > 0.05
    assert [cut.coefficients[0] for cut in result.cuts] == approx([0.2, 1.5], abs=0.3)
    assert against_multinomial(design, y, fit_ordinal(design, y))[0].p < 0.001
    assert "not applicable" in brant(design, np.minimum(y, 1), ("a", "b")).omnibus.reason


def test_checks_hold_their_size_when_the_model_is_true(rng):
    p_values = []
    for _ in range(200):
        x, y = simulate(rng, 300, [2.5, -1])
        design = design_of(x)
        goodness = goodness_of_fit(design, y, fit_ordinal(design, y))
        tests = (brant(design, y, ("a", "b", "c")).omnibus, goodness.hosmer_lemeshow, goodness.lipsitz)
        p_values.append([1 if test.p is None else test.p for test in tests])
    assert (np.array(p_values) < 0.05).mean(axis=0).max() < 0.1


@pytest.mark.parametrize("rows", [300, 3000])
def test_power_matches_the_normal_approximation(rng, rows):
    x, y = simulate(rng, rows, [0.3, 0])
    design = design_of(x)
    fit = fit_ordinal(design, y)
    shift = fit.coefficients / fit.standard_errors[:2] * np.sqrt(200 / rows)
    expected = special.ndtr(shift - 1.96) + special.ndtr(-shift - 1.96)
    assert simulated_power(design, fit, 200, 600, seed=0) == approx(expected, abs=0.06)


@pytest.mark.parametrize("selecting", [False, True])
def test_a_refit_learns_nothing_from_rows_that_were_not_drawn(rng, selecting):
    x, y = simulate(rng, 80, [1, 0.5, 0])
    x[:, 2] = np.arange(80) < 6  # a category that the second resample never draws
    counts = np.array([rng.multinomial(80, np.full(80, 1 / 80)), (np.arange(80) >= 20) * 1])
    for drawn in counts[:, None]:
        changed = np.where(drawn[0] == 0, (y + 1) % 3, y)
        (first,), (second,) = (refit(design_of(x), labels, drawn, selecting=selecting) for labels in (y, changed))
        assert first.terms == second.terms and first.probabilities == approx(second.probabilities, abs=1e-7)
    assert refit(design_of(x), y, (y > 0)[None] * 1, selecting=selecting) == [None]
