"""The variance ratio s of rows with a covariance proportional to I + s K, for a low-rank K."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.stats.linear import compute_sum_of_squares, fill_nan_with_zero, project_out

# Up to 1 is heritability; more is an environment that follows ancestry.
VARIANCE_RATIOS = np.append(0, 2 ** np.arange(-4, 5.01, 2 / 3))
MIN_EIGENVALUE = 0.05
PRIOR_ITERATION_COUNT = 100
IMPUTATION_ITERATION_COUNT = 10


@dataclass(frozen=True)
class Spectrum:
    """The eigenpairs of K, once the covariates are projected out."""

    values: FloatArray
    vectors: FloatArray  # (rank, samples)
    df: int  # samples less covariates

    @classmethod
    def from_loadings(cls, loadings: FloatArray, basis: FloatArray) -> Self:
        projected = project_out(loadings.astype(float), basis)
        values, rotation = np.linalg.eigh(projected @ projected.T)
        is_kept = values > MIN_EIGENVALUE
        vectors = (rotation[:, is_kept] / np.sqrt(values[is_kept])).T @ projected
        return cls(values[is_kept], vectors, basis.shape[1] - len(basis))

    def compute_shrinkage(self, ratios: FloatArray, power: float = -0.5) -> FloatArray:
        """Return the fraction of each eigenvector that (I + s K)^power removes."""
        return 1 - (1 + np.multiply.outer(ratios, self.values)) ** power

    def transform_rows(self, rows: FloatArray, ratios: FloatArray, power: float) -> FloatArray:
        """Multiply each row by (I + s K)^power, with its own s. NaN stays NaN."""
        is_missing, filled = np.isnan(rows), fill_nan_with_zero(rows)
        if power < 0 and len(incomplete := np.flatnonzero(is_missing.any(axis=1))):
            # Zeros would leave part of the polygenic effect in place, unlike its conditional mean.
            shrinkage, part = self.compute_shrinkage(ratios[incomplete], -1), filled[incomplete]
            for _ in range(IMPUTATION_ITERATION_COUNT):
                predicted = (part @ self.vectors.T * shrinkage) @ self.vectors
                np.copyto(part, predicted, where=is_missing[incomplete])
            filled[incomplete] = part
        filled -= (filled @ self.vectors.T * self.compute_shrinkage(ratios, power)) @ self.vectors
        filled[is_missing] = np.nan
        return filled

    def compute_log_likelihoods(self, rows: FloatArray, predictors: FloatArray) -> FloatArray:
        """Return (rows, `VARIANCE_RATIOS`) restricted log likelihoods of complete residuals.

        Each row has the matching row of `predictors` as a fixed effect, unless that is zero.
        """
        shrinkage = self.compute_shrinkage(VARIANCE_RATIOS, -1)
        y, x = rows @ self.vectors.T, predictors @ self.vectors.T
        yy = compute_sum_of_squares(rows)[:, None] - y**2 @ shrinkage.T
        xx = compute_sum_of_squares(predictors)[:, None] - x**2 @ shrinkage.T
        xy = np.vecdot(rows, predictors)[:, None] - (x * y) @ shrinkage.T
        df = self.df - (xx > 0)
        xx = np.where(xx > 0, xx, 1)
        squares = np.maximum(yy - xy**2 / xx, 1e-12 * yy + 1e-300)
        return (np.log1p(-shrinkage).sum(axis=1) - np.log(xx) - df * np.log(squares)) / 2


def estimate_variance_ratios(log_likelihoods: FloatArray) -> FloatArray:
    """Return each row's posterior s, under a prior on `VARIANCE_RATIOS` fitted to all rows."""
    likelihoods = np.exp(log_likelihoods - log_likelihoods.max(axis=1, keepdims=True))
    # One pseudo-row keeps every ratio possible, and matters only where the rows are few.
    pseudo_counts = 1 / (1 + VARIANCE_RATIOS) ** 2
    pseudo_counts /= pseudo_counts.sum()
    prior = pseudo_counts
    for _ in range(PRIOR_ITERATION_COUNT):
        prior = prior * (1 / (likelihoods @ prior) @ likelihoods) + pseudo_counts
        prior /= prior.sum()
    # On this scale a small probability of a very large ratio does not dominate the mean.
    return np.expm1(likelihoods @ (prior * np.log1p(VARIANCE_RATIOS)) / (likelihoods @ prior))


def find_nearest_ratios(ratios: FloatArray) -> IntArray:
    """Return the index of the nearest of `VARIANCE_RATIOS`."""
    return np.searchsorted((VARIANCE_RATIOS[1:] + VARIANCE_RATIOS[:-1]) / 2, ratios)
