"""Detect samples whose measurements are much noisier than those of the other samples."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray
from hess.stats.linear import (
    compute_nanmedian,
    compute_sum_of_squares,
    fill_nan_with_zero,
    project_out,
)

MIN_RESPONSES = 20
MAX_RESPONSES = 1000  # more would not change a median
OUTLIER_RATIO = 2.0
SUSPECT_RATIO = 1.5
MEDIAN_RELATIVE_SD = 1.17  # sqrt(m) times the relative SD of the median of m half-normals
Z_THRESHOLD = 6  # standard deviations
MAX_COMPONENTS = 10


def _compute_robust_z(Y: FloatArray) -> FloatArray:
    """Return (Y - median) / MAD; NaN where most values are tied, which makes the MAD useless."""
    deviation = Y - compute_nanmedian(Y, axis=-1)
    mad = compute_nanmedian(np.abs(deviation), axis=-1)
    largest = np.fmax.reduce(np.abs(deviation), axis=-1, keepdims=True)
    return deviation / np.where(mad > 1e-6 * largest, mad, np.nan)


def _flag_large_scores(z: FloatArray, min_ratio: float) -> BoolArray:
    """Flag samples whose median |z| over columns is at least `min_ratio` times the typical one."""
    median_score = compute_nanmedian(np.abs(z), axis=0)[0]
    count = np.maximum((~np.isnan(z)).sum(axis=0), 1)
    null_ratio = 1 + Z_THRESHOLD * MEDIAN_RELATIVE_SD / np.sqrt(count)
    return median_score >= np.maximum(min_ratio, null_ratio) * compute_nanmedian(
        median_score, axis=0
    )


def _remove_shared_components(z: FloatArray, is_inlier: BoolArray) -> FloatArray:
    """Return the scores with the leading principal components of the inliers projected out."""
    filled = fill_nan_with_zero(z)
    reference = np.clip(filled[:, is_inlier], -Z_THRESHOLD, Z_THRESHOLD)
    count = min(MAX_COMPONENTS, min(reference.shape) // 5)
    _, singular_values, components = np.linalg.svd(reference.T, full_matrices=False)
    residual_scores = project_out(filled.T, components[:count]).T
    # The components are estimates, and their error grows with a sample's leverage.
    leverage = compute_sum_of_squares(
        filled.T @ components[:count].T / singular_values[:count].clip(min=1)
    )
    return np.where(np.isnan(z), np.nan, residual_scores / np.sqrt(1 + leverage * ~is_inlier))


def flag_outlying_samples(Y: FloatArray) -> BoolArray:
    """Return the (conditions, samples) outlier mask of (responses, conditions, samples) residuals.

    A sample is an outlier in a condition if its median absolute robust z-score is `OUTLIER_RATIO`
    times the typical sample's. If it reaches that ratio over all conditions, `SUSPECT_RATIO` is
    enough in each. An extreme value on a factor shared with other samples is not an outlier.
    """
    n_responses, n_conditions, n_samples = Y.shape
    is_outlier = np.zeros((n_conditions, n_samples), bool)
    if n_responses < MIN_RESPONSES:
        return is_outlier
    z = _compute_robust_z(Y[:: -(-n_responses // MAX_RESPONSES)])
    is_overall_outlier = _flag_large_scores(z.reshape(-1, n_samples), OUTLIER_RATIO)
    for condition_z, flags in zip(z.transpose(1, 0, 2), is_outlier, strict=True):
        flags[:] = _flag_large_scores(
            condition_z, OUTLIER_RATIO
        ) | is_overall_outlier & _flag_large_scores(condition_z, SUSPECT_RATIO)
        if flags.any():
            is_inlier = ~flags & ~np.isnan(condition_z).all(axis=0)
            flags &= _flag_large_scores(
                _remove_shared_components(condition_z, is_inlier), SUSPECT_RATIO
            )
    return is_outlier
