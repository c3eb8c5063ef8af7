"""Measure how far a polygenic background inflates the tests of every predictor.

In a cross, effects too small to locate lie on every chromosome. The sampler would spend nearly all
its time on thousands of interchangeable weak signals that stand in for them. The likelihood counts
that background as noise instead, by dividing the degrees of freedom as genomic control does.
"""

from statistics import NormalDist

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.projections import ProjectedResponses
from hess.stats.linear import fill_nan_with_zero, normalize_rows

MIN_RESPONSES, MAX_RESPONSES = 20, 400
MAX_PREDICTORS = 400
NULL_MEDIAN = 0.4549  # of a chi-square variable with one degree of freedom
MARGIN_STANDARD_ERRORS = 2  # a chance excess costs no power


def estimate_inflation(
    projected: ProjectedResponses, responses: IntArray, residuals: FloatArray, genotypes: FloatArray
) -> FloatArray:
    """Return, by condition, the median squared z-score over its null value; at least 1.

    `residuals` are those of `responses` without their clear signals, and `genotypes` a sample of
    the predictors. The median over predictors ignores a few hotspots, however large.
    """
    fractions = np.full(residuals.shape[:2], np.nan)
    df, indices = projected.residual_df[responses], projected.projection_indices[responses]
    centered = genotypes - genotypes.mean(axis=1, keepdims=True)
    for index in np.unique(indices):
        selected = (indices == index) & (df > 0)
        X = projected.projections[index].apply(centered)
        X = normalize_rows(X[np.linalg.norm(X, axis=1) > 1e-3 * np.linalg.norm(centered, axis=1)])
        if len(X):
            r2 = (normalize_rows(fill_nan_with_zero(residuals[selected])) @ X.T) ** 2
            # The fraction below the null median is unbiased even with few independent predictors.
            fractions[selected] = (r2 * (df[selected, None] - 1) < NULL_MEDIAN * (1 - r2)).mean(
                axis=1
            )
    return np.array([_convert_to_inflation(column[~np.isnan(column)]) for column in fractions.T])


def _convert_to_inflation(fractions_below: FloatArray) -> float:
    if len(fractions_below) < MIN_RESPONSES:
        return 1.0
    standard_error = fractions_below.std() / np.sqrt(len(fractions_below))
    fraction = np.clip(fractions_below.mean() + MARGIN_STANDARD_ERRORS * standard_error, 0.1, 0.5)
    return max(NULL_MEDIAN / NormalDist().inv_cdf((1 + fraction) / 2) ** 2, 1.0)
