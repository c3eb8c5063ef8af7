"""False discovery rates: Bayesian from probabilities, Benjamini-Hochberg from p-values."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray

DEFAULT_BFDR = 0.05
MIN_CALLED_PROBABILITY = 0.5  # otherwise certain calls would pay for improbable ones
BFDR_TOLERANCE = 1e-12  # so that a probability of 0.95 is called at a bFDR of 0.05


@dataclass(frozen=True)
class Calls:
    called: BoolArray  # the probabilities above `threshold`, or above their class's higher one
    entry_bfdr: FloatArray  # the smallest bFDR at which each would be called
    threshold: float
    bfdr: float  # the target; or, where a threshold was given, `achieved`
    achieved: float  # the mean of 1 - probability over the calls
    class_thresholds: tuple[float, ...] = ()  # of cis and of the rest, if they are called apart

    def take(self, indices: IntArray) -> Self:
        return replace(self, called=self.called[indices], entry_bfdr=self.entry_bfdr[indices])


def compute_bayesian_fdr(probability: FloatArray) -> FloatArray:
    """For each probability, the mean of 1 - p over all that are at least as large."""
    values, inverse, counts = np.unique(-probability, return_inverse=True, return_counts=True)
    return (np.cumsum((1 + values) * counts) / np.cumsum(counts))[inverse]


def make_calls(
    probability: FloatArray,
    bfdr: float | None = None,
    threshold: float | None = None,
    min_probability: float = 0,
) -> Calls:
    """Call all above `threshold`, or else as many as `bfdr` allows. Ties are never split."""
    entry_bfdr = compute_bayesian_fdr(probability)
    target = None
    if threshold is None:
        target = DEFAULT_BFDR if bfdr is None else bfdr
        allowed = (entry_bfdr <= target + BFDR_TOLERANCE) & (probability > 0)
        allowed &= probability >= min_probability
        # Midway, so that the threshold gives the same calls under > and under >=.
        gap = probability[~allowed].max(initial=0), probability[allowed].min(initial=1)
        threshold = float(np.mean(gap)) if allowed.any() else 1.0
        threshold = max(threshold, min_probability - BFDR_TOLERANCE)
    called = probability > threshold
    achieved = float(entry_bfdr[called].max(initial=0))
    return Calls(called, entry_bfdr, threshold, achieved if target is None else target, achieved)


def make_calls_by_class(
    probability: FloatArray, is_cis: BoolArray, bfdr: float | None, threshold: float | None
) -> Calls:
    """Call cis and the rest apart, each at `bfdr`, and nothing below MIN_CALLED_PROBABILITY.

    An explicit `threshold` applies to both as it is.
    """
    called, entry_bfdr = np.zeros(len(probability), bool), np.zeros(len(probability))
    thresholds = []
    for mask in (is_cis, ~is_cis):
        calls = make_calls(probability[mask], bfdr, threshold, MIN_CALLED_PROBABILITY)
        called[mask], entry_bfdr[mask] = calls.called, calls.entry_bfdr
        thresholds.append(calls.threshold)
    achieved = float(np.mean(1 - probability[called])) if called.any() else 0.0
    target = calls.bfdr if threshold is None else achieved
    return Calls(called, entry_bfdr, min(thresholds), target, achieved, tuple(thresholds))


def adjust_benjamini_hochberg(p_values: FloatArray, n_tests: int | None = None) -> FloatArray:
    """Adjusted p-values. With `n_tests`, those given are the smallest of that many."""
    order = np.argsort(p_values)
    scaled = p_values[order] * (n_tests or len(order)) / np.arange(1, len(order) + 1)
    adjusted = np.empty(len(order))
    adjusted[order] = np.minimum.accumulate(scaled[::-1])[::-1].clip(max=1)
    return adjusted
