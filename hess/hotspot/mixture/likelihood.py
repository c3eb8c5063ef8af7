"""The data and the effect scales of the mixture likelihood, laid out for the compiled sampler."""

import math
from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray, allocate_aligned_zeros, split_blocks
from hess.hotspot.mixture.covariance import ResidualCovariance
from hess.hotspot.mixture.projections import ProjectedResponses, Projection
from hess.study.study import Study

# In the order of csrc/mixture/components.h. A pattern for each single condition follows.
SHARED_PATTERNS = ("equal", "equal_raw", "correlated", "independent", "subset")
MAX_SUBSET_CONDITIONS = 64
SCALE_COUNT = 4
SAMPLE_PADDING = 8
ROWS_PER_BLOCK = 1024


@dataclass(frozen=True)
class Likelihood:
    """An effect is in residual SDs per unit-norm predictor, so it is on the scale of a z-score."""

    Y: FloatArray  # (responses, conditions, padded samples): over `covariance.sd`; NaN if missing
    projections: list[Projection]
    projection_indices: IntArray
    residual_df: FloatArray
    covariance: ResidualCovariance
    raw_directions: FloatArray  # (responses, conditions): an effect that is equal in input units
    genotypes: FloatArray  # (predictors, samples), in the study's order
    genotype_means: FloatArray
    genotype_multipliers: FloatArray
    study_indices: IntArray  # of the predictors in genome order, which the sampler uses
    scales: FloatArray
    max_size: int

    @property
    def pattern_count(self) -> int:
        return count_patterns(self.Y.shape[1])

    @property
    def subset_probabilities(self) -> FloatArray:
        """By size, the prior of one subset. Size m, from 2 to r - 1, has the weight 1/m."""
        count = self.Y.shape[1]
        probabilities = np.zeros(count + 1)
        if count <= MAX_SUBSET_CONDITIONS:
            total = sum(1 / size for size in range(2, count))
            probabilities[2:count] = [
                1 / (m * total * math.comb(count, m)) for m in range(2, count)
            ]
        return probabilities


def count_patterns(condition_count: int) -> int:
    return 1 if condition_count == 1 else len(SHARED_PATTERNS) + condition_count


def choose_scales(sample_count: int) -> FloatArray:
    """Return the prior mean squared z-scores. The largest explains most of the variance.

    The smallest centres on a z-score of 3.8, and reaches down to 2. Weaker effects cannot be told
    from none, so counting them would inflate the rates, and with those every probability.
    """
    return np.array([18.0, 55.0, 170.0, max(500.0, 2.0 * sample_count)])


def _compute_moments(rows: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return each row's mean and SD, without a double-precision copy of them all."""
    means, sd = np.zeros((2, len(rows)))
    for block in split_blocks(len(rows), ROWS_PER_BLOCK):
        values = np.asarray(rows[block], float)
        means[block], sd[block] = values.mean(axis=1), values.std(axis=1)
    return means, np.where(sd > 0, sd, 1)


def _compute_input_units(inputs: FloatArray, analyzed: FloatArray) -> FloatArray:
    """Return the slope of each input column on its analysed values, which lack the covariates."""
    slopes = np.ones(analyzed.shape[:2])
    for block in split_blocks(len(analyzed) * (analyzed.shape[1] > 1), ROWS_PER_BLOCK):
        products = np.nansum(inputs[block] * analyzed[block], axis=2)
        squares = np.nansum(analyzed[block] ** 2, axis=2)
        np.divide(products, squares, out=slopes[block], where=products > 0)
    return slopes


class LikelihoodBuilder:
    """Holds what does not depend on the residual covariance, which the search estimates again."""

    def __init__(
        self, study: Study, responses: ProjectedResponses, order: IntArray, max_size: int
    ) -> None:
        self.responses, self.order, self.max_size = responses, order, max_size
        self.genotypes = np.ascontiguousarray(study.X, np.float32)
        self.means, genotype_sd = _compute_moments(study.X)
        # A predictor has a norm of about 1 in a typical condition, after its projection.
        typical_df = responses.residual_df[responses.residual_df > 0].mean()
        self.multipliers = 1 / (genotype_sd * math.sqrt(typical_df))
        self.scales = choose_scales(round(typical_df))
        self.input_units = _compute_input_units(study.Y, responses.Y)

    def build(self, covariance: ResidualCovariance) -> Likelihood:
        responses = self.responses
        response_count, condition_count, sample_count = responses.Y.shape
        padded_count = sample_count + -sample_count % SAMPLE_PADDING
        Y = allocate_aligned_zeros((response_count, condition_count, padded_count), np.float32)
        np.divide(responses.Y, covariance.sd[..., None], out=Y[..., :sample_count])
        Y[..., sample_count:] = np.nan
        is_present = responses.residual_df > 0
        directions = is_present / (self.input_units * covariance.sd)
        mean_squares = (directions**2).sum(axis=1) / is_present.sum(axis=1).clip(1)
        return Likelihood(
            Y,
            responses.projections,
            responses.projection_indices,
            responses.residual_df / covariance.inflation,
            covariance,
            directions / np.sqrt(mean_squares.clip(1e-300))[:, None],
            self.genotypes,
            self.means,
            self.multipliers,
            self.order,
            self.scales,
            self.max_size,
        )
