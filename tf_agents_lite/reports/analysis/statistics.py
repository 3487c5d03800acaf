"""Statistics over seeds, all by SciPy. Every interval is at 95%.

None is a bootstrap's alone, which at three seeds covers the true mean only three times in four.
"""

import functools
import math
import warnings
from collections.abc import Sequence
from typing import NamedTuple, SupportsFloat

import numpy as np
from scipy import stats

LEVEL = 0.95


class Estimate(NamedTuple):
    value: float
    low: float | None = None  # Too few seeds have no interval.
    high: float | None = None


def mean(scores: Sequence[float]) -> Estimate:
    """With Student's t interval."""
    if len(scores) < 2:
        return Estimate(float(scores[0]))
    return _estimate(np.mean(scores), *mean_band(np.array(scores)))


def median(scores: Sequence[float]) -> Estimate:
    """With the sign test's interval, which needs six seeds."""
    return _estimate(np.median(scores), *stats.quantile_test(scores).confidence_interval(LEVEL))


def interquartile_mean(scores: Sequence[float]) -> Estimate:
    """The mean without the best and the worst quarter of the seeds, each rounded down.

    The interval spans Yuen's and a bootstrap's. Yuen's alone sees nothing of the seeds that are
    left out, so it has no width if the others are equal.
    """
    if len(scores) < 4:
        return mean(scores)
    trimmed = functools.partial(stats.trim_mean, proportiontocut=0.25)
    value, low, high = _welch(trimmed(scores), scores, np.zeros(len(scores)), trim=0.25)
    resampled = stats.bootstrap(
        (np.sort(scores),), trimmed, confidence_level=LEVEL, method="percentile", rng=0
    )
    ends = [end for end in (low, high, *resampled.confidence_interval) if end is not None]
    return _estimate(value, min(ends), max(ends))


def difference(ours: Sequence[float], theirs: Sequence[float]) -> Estimate:
    """Between the means of two independent samples, with Welch's interval."""
    value = float(np.mean(ours) - np.mean(theirs))
    return Estimate(value) if min(len(ours), len(theirs)) < 2 else _welch(value, ours, theirs)


def mean_band(curves: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The interval of the mean at each point of `[seeds, points]` curves."""
    error = curves.std(axis=0, ddof=1) / math.sqrt(len(curves))
    reach = stats.t.ppf((1 + LEVEL) / 2, len(curves) - 1) * error
    return curves.mean(axis=0) - reach, curves.mean(axis=0) + reach


def probability_of_beating(ours: Sequence[float], theirs: Sequence[float]) -> float:
    """The chance that a seed of ours scores higher than one of theirs. A tie counts half."""
    wins = stats.mannwhitneyu(ours, theirs, method="asymptotic").statistic
    return float(wins) / (len(ours) * len(theirs))


def share(good: int, seeds: int) -> Estimate:
    """With Clopper and Pearson's exact interval."""
    low, high = stats.binomtest(good, seeds).proportion_ci(LEVEL, method="exact")
    return Estimate(good / seeds, float(low), float(high))


def _welch(
    value: float, ours: Sequence[float], theirs: Sequence[float] | np.ndarray, trim: float = 0
) -> Estimate:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # Equal scores have no variance.
        test = stats.ttest_ind(ours, theirs, equal_var=False, trim=trim)
        return _estimate(value, *test.confidence_interval(LEVEL))


def _estimate(*numbers: SupportsFloat) -> Estimate:
    value, low, high = map(float, numbers)
    return Estimate(value, low, high) if math.isfinite(high - low) else Estimate(value)
