"""Credible sets, from the joint draws of one response."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.summaries.draws import Models

LEVEL = 0.95
MIN_SET_PROBABILITY = 0.25  # of a link or a signal, for its candidates to be listed
MIN_OUTSIDE_R2 = 0.1
MAX_OVERLAP_RATIO = 0.5


@dataclass(frozen=True)
class CredibleSet:
    members: IntArray  # by descending MPPI
    probability: float  # that at least one of them is selected
    purity: float  # the smallest absolute correlation between two of them


class SelectionMatrix:
    """One response's predictors, by descending MPPI, and the draws that select each."""

    def __init__(
        self,
        predictors: IntArray,
        mppi: FloatArray,
        draws: Models,
        normalized_X: FloatArray,
        chromosome: IntArray,
    ) -> None:
        self.predictors, self.mppi = predictors, mppi
        self.normalized_X, self.chromosome = normalized_X, chromosome[predictors]
        self.n_draws = len(draws)
        row = np.full(len(normalized_X), len(predictors))
        row[predictors] = np.arange(len(predictors))
        selected = np.zeros((len(predictors) + 1, -(-self.n_draws // 64) * 64), dtype=bool)
        selected[row[draws.members], draws.model_index] = True
        self.bits = np.packbits(selected[:-1], axis=1).view(np.uint64)

    def _compute_frequency(self, bits: IntArray) -> FloatArray:
        return np.bitwise_count(bits).sum(axis=-1) / self.n_draws

    def compute_locus_probabilities(self, locus: IntArray) -> tuple[IntArray, FloatArray]:
        """Per locus, its first row and the probability that it holds a selected predictor.

        Few draws are stored, so the estimate is clipped to [maximum MPPI, sum of MPPIs].
        """
        order = np.argsort(locus, kind="stable")
        starts = np.flatnonzero(np.diff(locus[order], prepend=-2))
        frequency = self._compute_frequency(np.bitwise_or.reduceat(self.bits[order], starts))
        first = order[starts]
        return first, frequency.clip(self.mppi[first], np.add.reduceat(self.mppi[order], starts))

    def build_credible_set(self, in_locus: BoolArray) -> CredibleSet:
        """Return the fewest top predictors that include a selected one with 95% probability.

        The locus's lead may have been chosen for other responses, so the set may include correlated
        predictors outside `in_locus` that are selected instead of the locus rather than with it. If
        the total probability is below 95%, the set covers 95% of that total.
        """
        top = in_locus.argmax()
        if self.mppi[top] >= LEVEL:
            return CredibleSet(self.predictors[top : top + 1], self.mppi[top], 1.0)
        locus_bits = np.bitwise_or.reduce(self.bits[in_locus])
        others = np.flatnonzero(~in_locus & (self.chromosome == self.chromosome[top]))
        expected_overlap = self._compute_frequency(self.bits[others]) * self._compute_frequency(
            locus_bits
        )
        others = others[
            self._compute_frequency(self.bits[others] & locus_bits)
            < MAX_OVERLAP_RATIO * expected_overlap
        ]
        r = self.normalized_X[self.predictors[others]] @ self.normalized_X[self.predictors[top]]
        candidates = np.union1d(np.flatnonzero(in_locus), others[r * r >= MIN_OUTSIDE_R2])
        coverage = self._compute_frequency(np.bitwise_or.accumulate(self.bits[candidates]))
        coverage = coverage.clip(self.mppi[candidates[0]], self.mppi[candidates].cumsum())
        last = np.searchsorted(coverage, LEVEL if coverage[-1] >= LEVEL else LEVEL * coverage[-1])
        members = self.predictors[candidates[: last + 1]]
        rows = self.normalized_X[members]
        return CredibleSet(members, coverage[last], min(float(abs(rows @ rows.T).min()), 1.0))
