"""Imputation, against known answers."""

from itertools import islice

import numpy as np
import pytest
from pytest import approx

from benchmarks.gaps_staging import cohort, compare
from kerato.stats.imputation import expected, imputations
from kerato.stats.ordinal.design import Design
from kerato.stats.ordinal.pooling import select_pooled
from kerato.stats.ordinal.refits import refit
from kerato.stats.ordinal.selection import select
from kerato.studies.cohort.gaps import imputable
from tests.staging.reference import design_of, simulate


def test_draws_follow_the_conditional_normal_and_only_they_know_the_level():
    rng = np.random.default_rng(0)
    y, first = rng.integers(2, size=4000), rng.normal(size=4000)
    whole = np.column_stack([first, 10 + 2 * first + 3 * y + 0.5 * rng.normal(size=4000), np.ones(4000)])
    x = whole.copy()
    x[:1000, 1:] = np.nan
    for drawn in islice(imputations(x, y, rng), 2):
        residual = (drawn[:, 1] - 10 - 2 * first - 3 * y)[:1000]
        assert (residual.mean(), residual.std()) == approx((0, 0.5), abs=0.07)
        assert (drawn[1000:] == whole[1000:]).all() and (drawn[:, 2] == 1).all()
    assert expected(x, whole)[:1000, 1] == approx(11.5 + 2 * first[:1000], abs=0.3)


def test_pooled_intervals_cover_and_beat_complete_cases():
    omitted, (bias, error, coverage) = compare("by level", cohorts=20, columns=10).values()
    assert abs(bias) < 0.15 and error < omitted[1] and coverage > 0.88


def test_equal_copies_select_as_one_does():
    x, y = simulate(np.random.default_rng(0), 100, [1, 0.3, 0.2, 0, 0, 0])
    (terms, path), (pooled, steps) = select(design_of(x), y), select_pooled([design_of(x)] * 7, y)
    assert pooled == terms and [step.aic for step in steps] == approx([step.aic for step in path])


@pytest.mark.parametrize("selecting", [False, True])
def test_a_test_eyes_level_never_fills_a_gap(selecting):
    design, y, _ = cohort(np.random.default_rng(0), "by level", columns=8)
    drawn = np.random.default_rng(1).poisson(size=(1, 178))
    changed = np.where(drawn[0] == 0, (y + 1) % 3, y)
    (first,), (second,) = (refit(design, labels, drawn, selecting=selecting) for labels in (y, changed))
    assert first.probabilities == approx(second.probabilities, abs=1e-7)


def test_collinearity_is_seen_through_gaps_and_not_imagined():
    x = np.random.default_rng(0).normal(size=(60, 2))
    names = ("a", "b", "sum", "rare")
    gappy = Design(np.column_stack([x, x.sum(axis=1), np.arange(60) < 3]), names, names)
    gappy.x[:5, 0] = gappy.x[5:10, 2] = np.nan
    assert gappy.redundant() == {"sum": ("a", "b")}


def test_a_measure_that_most_of_one_level_lacks_is_not_invented():
    y, empty = np.repeat([0, 1], [10, 30]), np.zeros((40, 4), bool)
    empty[:6, 0] = empty[10:20, 1] = empty[39, 1:] = True
    assert np.flatnonzero(~imputable(empty, y)).tolist() == [0, 1, 2, 3, 4, 5, 39]
