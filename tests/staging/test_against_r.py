import numpy as np
import pytest
from pytest import approx

from kerato.stats import ProportionalOdds, backward_aic
from kerato.stats.ordinal.fit import fit_ordinal
from kerato.stats.ordinal.goodness import against_null, goodness_of_fit
from kerato.stats.ordinal.proportionality import against_multinomial, brant
from kerato.stats.ordinal.refits import refit
from kerato.stats.ordinal.selection import select
from tests.staging.reference import BLOCKS, block, load


def assert_test(ours, theirs):
    assert (ours.statistic, ours.df, ours.p) == approx((theirs["X2"], theirs["df"], theirs["p"]), rel=1e-5, abs=0)


@pytest.mark.parametrize(("name", "which"), BLOCKS)
def test_fit(shared_data, name, which):
    answers, frame, y = load(shared_data, name)
    r, exact = answers[which], answers[which]["exact"]
    model = ProportionalOdds().fit(frame[r["terms"]], y)
    assert [column.replace("=", "") for column in model.columns_] == r["columns"]
    assert model.coef_ == approx(list(exact["coef"].values()), rel=1e-7)
    assert model.thresholds_ == approx(list(exact["thresholds"].values()), rel=1e-7)
    errors = [*model.standard_errors_, *model.threshold_standard_errors_]
    assert errors == approx(list(exact["se"].values()), rel=1e-7)
    assert model.covariance_ == approx(np.array(exact["vcov"]), rel=1e-5)
    assert (model.log_likelihood_, model.aic_) == approx((exact["logLik"], exact["AIC"]), rel=1e-12)
    assert model.predict_proba(frame) == approx(np.array(r["fitted_probabilities"]), abs=1e-9)


@pytest.mark.parametrize("name", ["housing", "wine", "pbc", "emklas_sim"])
def test_backward_path(shared_data, name):
    answers, frame, y = load(shared_data, name)
    path = answers["backward"]["exact_path"]
    selection = backward_aic(frame, y)
    assert selection.selected == answers["backward"]["final"]
    assert selection.dropped == answers["backward"]["stepAIC_tight"]["dropped"]
    assert [step.aic for step in selection.path] == approx([step["AIC"] for step in path], rel=1e-10)
    _, design, codes, _ = block(shared_data, name, "full")
    for ours, theirs in zip(select(design, codes, every_candidate=True)[1], path, strict=True):
        assert ours.aic_if_dropped == approx(theirs["AIC_if_dropped"], rel=1e-9)


@pytest.mark.parametrize(("name", "which"), BLOCKS)
def test_checks(shared_data, name, which):
    r, design, y, levels = block(shared_data, name, which)
    fit = fit_ordinal(design, y)
    assert fit.mcfadden == approx(r["mcfadden"])
    assert_test(against_null(fit), r["lr_vs_null"])

    result = brant(design, y, levels)
    assert [cut.penalised for cut in result.cuts] == r["separation"]["binary_cuts"]
    if r["separation"]["brant_is_a_target"]:
        assert_test(result.omnibus, r["brant_symmetric"]["omnibus"])
        for ours, key in ((result.by_term, "by_term"), (result.by_column, "by_coefficient")):
            for one, theirs in zip(ours.values(), r["brant_symmetric"][key].values(), strict=True):
                assert_test(one, theirs)
    else:
        assert result.omnibus.p is None and result.omnibus.reason and not result.by_term

    multinomial, _ = against_multinomial(design, y, fit)
    if r["separation"]["multinomial_is_a_target"]:
        assert_test(multinomial, r["lr_vs_multinomial"])
    else:
        assert multinomial.p is None and "separated" in multinomial.reason

    if name in ("pbc", "emklas_sim"):
        goodness = goodness_of_fit(design, y, fit)
        assert goodness.observed.tolist() == r["hosmer_lemeshow_aligned"]["observed"]
        assert_test(goodness.hosmer_lemeshow, r["hosmer_lemeshow_aligned"])
        assert_test(goodness.lipsitz, r["lipsitz_exact"])


def test_tied_scores_give_one_answer_in_any_row_order(shared_data):
    _, design, y, _ = block(shared_data, "housing", "full")
    results = []
    for order in (np.arange(len(y)), np.random.default_rng(0).permutation(len(y))):
        rows = design.with_rows(order)
        goodness = goodness_of_fit(rows, y[order], fit_ordinal(rows, y[order]))
        results.append((goodness.hosmer_lemeshow.p, goodness.lipsitz.p))
    assert results[0] == approx(results[1]) and None not in results[0]


def test_out_of_bag_tables(shared_data):
    replicates = load(shared_data, "emklas_sim")[0]["bootstrap_final"]["replicates"]
    _, design, y, _ = block(shared_data, "emklas_sim", "final")
    counts = np.array([np.bincount(replicate["rows"], minlength=len(y)) for replicate in replicates])
    for ours, theirs in zip(refit(design, y, counts, selecting=False), replicates, strict=True):
        table = np.bincount(ours.probabilities.argmax(axis=1) * 3 + y[ours.held_out], minlength=9).reshape(3, 3)
        assert table.tolist() == theirs["table_rows_predicted_cols_true"]
