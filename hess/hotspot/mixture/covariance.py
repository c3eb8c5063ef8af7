"""Estimate each response's residual correlation between conditions, as diagonal plus low rank.

A raw estimate with many conditions or few samples has chance directions of small variance, in
which noise would pass for an effect. Each is therefore shrunk towards the mean over responses, by
as much as two halves of the samples show the differences between responses to be noise.
"""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.core.records import OptionalName, stored_as

MAX_RANK = 8
MIN_SPECIFIC_VARIANCE = 0.02
MAX_SHRINKAGE_STANDARD_ERRORS = 2  # protects the few responses that differ a lot from the mean
# A factor is added while the next eigenvalue exceeds the mean of the remaining ones by this
# ratio. The first is cheap, and a shared effect lies along it.
FIRST_EIGENVALUE_RATIO, LATER_EIGENVALUE_RATIO = 1.03, 1.15
RESPONSES_PER_BLOCK = 256


@stored_as(
    sd="sd",
    specific_sd="specific_sd",
    loadings="loadings",
    ranks="ranks",
    inflation=OptionalName("inflation"),
)
@dataclass(frozen=True)
class ResidualCovariance:
    """Residuals over `sd * specific_sd` have the covariance I + loadings' loadings."""

    sd: FloatArray  # (responses, conditions), in the units of the design
    specific_sd: FloatArray  # (responses, conditions): the part that no other condition shares
    loadings: FloatArray  # (responses, largest rank, conditions); zero from a response's rank on
    ranks: IntArray
    inflation: FloatArray | float = 1.0  # by condition: the variance in `sd` is this much larger


def estimate_covariance(
    residuals: FloatArray, residual_df: FloatArray, inflation: FloatArray | float = 1.0
) -> ResidualCovariance:
    """`residuals` are (responses, conditions, samples), with NaN where missing."""
    response_count, condition_count, _ = residuals.shape
    blocks = split_blocks(response_count, RESPONSES_PER_BLOCK)
    squares = np.concatenate([np.nansum(residuals[block] ** 2, axis=2) for block in blocks])
    sd = np.sqrt(np.where(squares > 0, inflation * squares / np.maximum(residual_df, 1), 1))
    correlation = np.tile(np.eye(condition_count), (response_count, 1, 1))
    if condition_count > 1:
        rows, columns = np.triu_indices(condition_count, 1)
        correlation[:, rows, columns] = correlation[:, columns, rows] = _shrink_correlations(
            residuals
        )
    return ResidualCovariance(sd, *factor_correlations(correlation), inflation)


def _correlate_conditions(residuals: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Return the correlation and the sample count of each response and pair of conditions."""
    rows, columns = np.triu_indices(residuals.shape[1], 1)
    correlations, counts = np.zeros((2, len(residuals), len(rows)))
    for block in split_blocks(len(residuals), RESPONSES_PER_BLOCK):
        is_observed = ~np.isnan(residuals[block])
        values, observed = np.where(is_observed, residuals[block], 0.0), is_observed.astype(float)
        squares = values**2 @ observed.mT
        scale = np.sqrt(squares * squares.mT).clip(1e-30)
        correlations[block] = (values @ values.mT / scale)[:, rows, columns]
        counts[block] = (observed @ observed.mT)[:, rows, columns]
    return correlations, np.where(counts > 3, counts, 0)


def _shrink_correlations(residuals: FloatArray) -> FloatArray:
    correlations, counts = _correlate_conditions(residuals)
    totals, sums = counts.sum(axis=0), (counts * correlations).sum(axis=0)
    # With few responses the mean is noisy too, and is shrunk towards one common correlation.
    prior_count = 2 * residuals.shape[1]
    mean = (sums + prior_count * sums.sum() / max(totals.sum(), 1)) / (totals + prior_count)

    def split_deviations(values: FloatArray, weights: FloatArray) -> list[FloatArray]:
        """Return the deviation that all pairs of a response share, and the remainder."""
        deviations = np.where(weights > 0, values - mean, 0)
        level = (deviations * weights).sum(axis=1) / weights.sum(axis=1).clip(1)
        return [level[:, None], np.where(weights > 0, deviations - level[:, None], 0)]

    halves = [split_deviations(*_correlate_conditions(residuals[..., h::2])) for h in (0, 1)]
    shrunk = np.broadcast_to(mean, correlations.shape)
    for whole, first, second in zip(split_deviations(correlations, counts), *halves, strict=True):
        reliability = (first * second).sum() / max((whole**2).sum(), 1e-30)
        shrunk = shrunk + np.clip(reliability, 0, 1) * whole
    with np.errstate(divide="ignore", invalid="ignore"):
        limit = MAX_SHRINKAGE_STANDARD_ERRORS / np.sqrt(counts - 3)
        center = np.arctanh(correlations.clip(-0.999, 0.999))
        bounded = shrunk.clip(np.tanh(center - limit), np.tanh(center + limit))
    return np.where(counts > 0, bounded, shrunk)


def factor_correlations(correlation: FloatArray) -> tuple[FloatArray, FloatArray, IntArray]:
    """Return the specific SDs, scaled loadings and ranks, by probabilistic PCA."""
    condition_count = correlation.shape[1]
    values, vectors = np.linalg.eigh(correlation)
    values, vectors = values[:, ::-1].clip(MIN_SPECIFIC_VARIANCE), vectors[..., ::-1]
    remaining_means = values[:, ::-1].cumsum(axis=1)[:, ::-1] / np.arange(condition_count, 0, -1)
    tolerances = np.where(
        np.arange(condition_count), LATER_EIGENVALUE_RATIO, FIRST_EIGENVALUE_RATIO
    )
    ranks = (values <= tolerances * remaining_means).argmax(axis=1).clip(max=MAX_RANK)
    max_rank = ranks.max()
    noise = np.take_along_axis(remaining_means, ranks[:, None], axis=1)
    variances = (values - noise)[:, :max_rank].clip(0) * (np.arange(max_rank) < ranks[:, None])
    loadings = vectors[..., :max_rank].mT * np.sqrt(variances)[..., None]
    specific_sd = np.sqrt((1 - (loadings**2).sum(axis=1)).clip(MIN_SPECIFIC_VARIANCE))
    return specific_sd, (loadings / specific_sd[:, None]).astype(np.float32), ranks.astype(np.intc)
