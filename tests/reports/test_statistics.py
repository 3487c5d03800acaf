import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tf_agents_lite.reports.analysis import statistics
from tf_agents_lite.reports.scores.metrics import mean_of_last, thin

SCORES = [100, 1, 7, 2, 20, 3, 9, 4]


def test_centres_by_hand():
    assert statistics.mean(SCORES).value == 146 / 8
    assert statistics.median(SCORES).value == (4 + 7) / 2
    assert statistics.interquartile_mean(SCORES).value == (3 + 4 + 7 + 9) / 4
    assert statistics.interquartile_mean([1, 2, 3, 10, 99]).value == (2 + 3 + 10) / 3


def test_intervals_by_hand():
    reach = 4.303 * 10 / 3**0.5  # Student's table for two degrees of freedom.
    assert statistics.mean([10, 20, 30]) == pytest.approx((20, 20 - reach, 20 + reach), abs=0.01)
    # Six seeds all fall on one side of the median 1 time in 32, and five 1 time in 16.
    assert statistics.median([5, 1, 2, 3, 4, 9]) == (3.5, 1, 9)
    assert statistics.median([5, 1, 2, 3, 4]) == (3, None, None)


def coverage(estimates, truth):
    return np.mean([low <= truth <= high for _, low, high in estimates])


@pytest.mark.parametrize("seeds", range(3, 11))
def test_the_mean_s_interval_holds_its_level(seeds):
    samples = np.random.default_rng(seeds).normal(5, 2, (seeds, 20_000))
    low, high = statistics.mean_band(samples)
    assert np.mean((low <= 5) & (high >= 5)) == pytest.approx(0.95, abs=0.005)
    assert statistics.mean(samples[:, 0].tolist())[1:] == pytest.approx((low[0], high[0]))


@pytest.mark.parametrize(
    ("draw", "truth", "at_three", "at_ten"),
    [
        (lambda rng, size: rng.exponential(size=size), 1, 0.88, 0.90),
        (lambda rng, size: (rng.random(size) < 0.8) + rng.normal(0, 0.05, size), 0.8, 0.52, 0.88),
    ],
    ids=["skewed", "one seed in five fails"],
)
def test_the_manual_s_coverage_of_scores_that_are_not_normal(draw, truth, at_three, at_ten):
    for seeds, expected in ((3, at_three), (10, at_ten)):
        low, high = statistics.mean_band(draw(np.random.default_rng(0), (seeds, 40_000)))
        assert np.mean((low <= truth) & (truth <= high)) == pytest.approx(expected, abs=0.01)


# Of 600 draws, a level of 95% covers at least 92% but for one time in a thousand.
@pytest.mark.parametrize(
    ("estimate", "seeds"),
    [(statistics.median, 6), (statistics.median, 10)]
    + [(statistics.interquartile_mean, seeds) for seeds in (3, 6, 10)],
)
def test_the_robust_intervals_hold_their_level(estimate, seeds):
    samples = np.random.default_rng(seeds).normal(5, 2, (600, seeds)).tolist()
    assert 0.92 <= coverage(map(estimate, samples), 5) <= 0.995


@pytest.mark.parametrize(("ours", "theirs"), [(3, 3), (10, 3), (10, 10)])
def test_the_interval_of_a_difference_holds_its_level(ours, theirs):
    rng = np.random.default_rng(0)
    samples = rng.normal(5, 3, (600, ours)), rng.normal(1, 1, (600, theirs))
    assert 0.92 <= coverage(map(statistics.difference, *samples), 4) <= 0.98


def test_one_seed_has_no_interval_and_equal_seeds_an_empty_one():
    assert statistics.mean([3.0]) == (3.0, None, None)
    assert statistics.difference([3.0], [1.0, 2.0]) == (1.5, None, None)
    for estimate in (statistics.mean, statistics.median, statistics.interquartile_mean):
        assert estimate([30.0] * 6) == (30.0, 30.0, 30.0)
    assert statistics.difference([3.0] * 3, [1.0] * 3) == (2.0, 2.0, 2.0)


@settings(deadline=None, derandomize=True, max_examples=40)
@given(*[st.lists(st.integers(-3, 3), min_size=1, max_size=6)] * 2)
def test_probability_of_beating_counts_pairs(ours, theirs):
    wins = [(a > b) + (a == b) / 2 for a in ours for b in theirs]
    assert statistics.probability_of_beating(ours, theirs) == pytest.approx(np.mean(wins))


def test_share_has_the_exact_binomial_interval():
    # Ten of ten happens 2.5% of the time at the lower end p, so p ** 10 = 0.025.
    assert statistics.share(10, 10) == pytest.approx((1, 0.025**0.1, 1))
    assert statistics.share(0, 4) == pytest.approx((0, 0, 1 - 0.025**0.25))


def test_last_episodes_are_weighted_by_count():
    values, episodes = np.array([1000.0, 10.0, 40.0]), np.array([50.0, 4.0, 2.0])
    assert mean_of_last(values, episodes, 5) == pytest.approx((3 * 10 + 2 * 40) / 5)


def test_thinning_averages_rather_than_skips():
    steps = np.arange(1.0, 101.0)
    curve = thin(steps, steps / 10, np.tile([0.0, 8.0], 50), np.tile([3.0, 1.0], 50))
    assert curve.env_steps == list(range(2, 101, 2))
    assert curve.values == [2.0] * 50


def test_the_interquartile_mean_does_not_hide_a_failed_seed():
    value, low, high = statistics.interquartile_mean([500, 500, 500, 500, 20])
    assert (value, high) == (500, 500) and low < 400
