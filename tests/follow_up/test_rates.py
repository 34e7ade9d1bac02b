"""A small seeded version of the simulation behind the docs' error rates."""

import numpy as np
import pytest

from benchmarks.follow_up_rates import PAPER, population, two_visits

EYES = 10_000


@pytest.mark.parametrize("device", ["ms39", "pentacam"])
def test_at_most_three_stable_eyes_in_a_hundred_are_called_progressing(device):
    rng = np.random.default_rng(0)
    shares = two_visits(population(EYES, rng), rng.integers(3, 25, EYES), device, rng)
    assert 0.02 < shares["progressing"] <= 0.03


def test_the_papers_rule_calls_one_in_eight_at_seven_months():
    # The limit is 1.96 SD of a difference, and 7/12 of that leaves 12.6% in the upper tail.
    rng = np.random.default_rng(1)
    assert two_visits(population(EYES // 2, rng), 7, "ms39", rng)[PAPER] == pytest.approx(0.126, abs=0.02)


def test_a_true_rise_of_the_limits_size_is_found_half_the_time():
    rng = np.random.default_rng(2)
    shares = two_visits(np.full(2000, 55.0), 12, "pentacam", rng, rise_d=1.42)
    assert shares["progressing"] == pytest.approx(0.5, abs=0.04)
