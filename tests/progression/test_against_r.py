"""nestedcv's answers on fixed folds."""

import json

import numpy as np
import pandas as pd
import pytest

from kerato.stats.nested.filters import pls_coefficients, select, welch
from kerato.stats.nested.folds import HELD_OUT, Folds
from kerato.stats.nested.learners import grid
from kerato.stats.nested.plan import Plan, Rows
from kerato.stats.nested.validation import run_nested


@pytest.fixture(scope="module")
def r(shared_data):
    return json.loads((shared_data / "reference" / "nested_wide.json").read_bytes())


@pytest.fixture(scope="module")
def rows(shared_data):
    table = pd.read_csv(shared_data / "reference" / "wide_102x100.csv")
    y = (table.pop("y") == "progressive").to_numpy()
    return Rows(table.to_numpy(), y, np.arange(len(y)))


@pytest.fixture(scope="module", params=["glm", "knn"])
def both(request, r, rows):
    outer, inner = np.empty(102, int), np.full((11, 102), HELD_OUT)
    for fold, held_out in enumerate(r["outer_folds"]):
        outer[held_out] = inner[10, held_out] = fold
    for part, folds in enumerate(r["inner_folds"]):
        for fold, held_out in enumerate(folds):
            inner[part, np.flatnonzero(outer != part)[held_out]] = fold
    plan = Plan(learners=(request.param,), filters=("ttest",), paper=True, keep=5, shuffles=0)
    return run_nested(rows, plan, folds=Folds(outer, inner)), r[request.param]


def names(columns):
    return [f"v{column + 1:03}" for column in columns]


def test_ttest_filter(r, rows):
    t, p = welch(rows.x, rows.y)
    assert -t == pytest.approx(r["filters"]["ttest"]["stat"], rel=1e-9)
    assert p == pytest.approx(r["filters"]["ttest"]["p"], rel=1e-9)
    assert names(select("ttest", rows, Plan(), None).columns) == r["filters"]["ttest"]["default_kept"]


def test_pls_filter(r, rows):
    assert pls_coefficients(rows.x, rows.y) == pytest.approx(np.array(r["filters"]["pls_coefficients"]), abs=1e-12)
    for count in (10, 20):
        assert names(select("pls", rows, Plan(keep=count), None).columns) == r["filters"][f"pls_nfilter_{count}"]


def test_the_papers_forest_filter_hardly_filters(rows):
    assert len(select("rf", rows, Plan(paper=True), np.random.default_rng(0)).columns) == 100


def test_carets_forest_grid():
    assert [setting["tries"] for setting in grid("rf", 100, paper=True)] == [2, 51, 100]


def test_held_out_probabilities(both):
    run, theirs = both
    validated = run.validated
    assert validated.outer().risk == pytest.approx(theirs["outer_probability_progressive"], abs=1e-7)
    assert validated.auc(validated.outer()) == pytest.approx(theirs["outer_metrics"]["AUC"], abs=1e-12)
    assert validated.auc(validated.inner()) == pytest.approx(theirs["inner_metrics"]["AUC"], abs=1e-12)
    assert len(validated.inner().rows) == theirs["inner_rows"]


def test_columns_and_tuning(both):
    run, theirs = both
    for part, kept, tuning, best in zip(
        run.validated.candidates[:-1], theirs["kept_per_fold"], theirs["tuning_per_fold"], theirs["best"], strict=True
    ):
        ours = part[run.pair]
        assert names(ours.columns) == sorted(kept)
        assert ours.tuned.losses.mean(axis=1)[::-1] == pytest.approx([row["logLoss"] for row in tuning], rel=1e-6)
        assert ours.setting.get("k") == best.get("k")
    assert names(run.final.columns) == sorted(theirs["final_vars"])
    assert run.final.setting.get("k") == theirs["final_tune"][0].get("k")


def test_stability(both):
    run, theirs = both
    stability = run.stability
    order = [column for column in stability.order if stability.frequency[column]]
    assert names(order) == [row["variable"] for row in theirs["stability"]]
    for name in ("mean", "sd", "frequency"):
        assert getattr(stability, name)[order] == pytest.approx([row[name] for row in theirs["stability"]], abs=0.01)
