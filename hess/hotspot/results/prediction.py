"""Student-t predictions of samples that a regression has not seen, with g integrated out."""

from dataclasses import dataclass

import numpy as np
from scipy.special import gammaln, softmax

from hess.core.arrays import BoolArray, FloatArray
from hess.hotspot.results.regression import RegressionColumn
from hess.stats.linear import RELATIVE_TOLERANCE, compute_sum_of_squares


@dataclass(frozen=True)
class PredictionErrors:
    """Per predicted sample. NaN where the covariates give a sample a leverage of 1."""

    error: FloatArray  # observed minus predicted
    variance: FloatArray
    log_density: FloatArray


def _compute_mixture(
    error: FloatArray, scaled_variance: FloatArray, df: float, *, reweight: bool
) -> PredictionErrors:
    """Combine (nodes of g, samples) t distributions with squared scale `scaled_variance` / `df`.

    Nodes come from the posterior given all samples; `reweight` applies importance weights
    1 / density, which give each sample's leave-one-out posterior.
    """
    log_density = gammaln((df + 1) / 2) - gammaln(df / 2) - np.log(np.pi * scaled_variance) / 2
    log_density -= (df + 1) / 2 * np.log1p(error**2 / scaled_variance)
    weights = softmax(-log_density, axis=0) if reweight else np.full(error.shape, 1 / len(error))
    mean = (weights * error).sum(axis=0)
    within = scaled_variance / (df - 2) if df > 2 else np.nan
    variance = (weights * (within + (error - mean) ** 2)).sum(axis=0)
    max_log_density = log_density.max(axis=0)
    return PredictionErrors(
        mean,
        variance,
        max_log_density + np.log((weights * np.exp(log_density - max_log_density)).sum(axis=0)),
    )


def predict_leave_one_out(
    column: RegressionColumn, X: FloatArray, g: FloatArray
) -> PredictionErrors:
    """With Q the precision of y over its variance, sample i has error (Q y)_i / Q_ii, and leaving
    it out lowers the sum of squares y'Q y by (Q y)_i^2 / Q_ii."""
    adjusted = column.adjust_predictors(X)
    solved = np.linalg.inv(adjusted @ adjusted.T + X @ X.T / g[:, None, None]) @ adjusted
    Qy = column.y - (adjusted @ column.y) @ solved
    residual_leverage = 1 - compute_sum_of_squares(column.basis.T)
    diagonal = np.where(residual_leverage > RELATIVE_TOLERANCE, residual_leverage, np.nan) - (
        solved * adjusted
    ).sum(axis=1)
    squares = column.scale + (Qy @ column.y)[:, None] - Qy**2 / diagonal
    return _compute_mixture(Qy / diagonal, squares / diagonal, column.df - 1, reweight=True)


def predict_held_out(
    column: RegressionColumn, X: FloatArray, g: FloatArray, test: BoolArray
) -> PredictionErrors:
    """Predict the observed samples in `test` from the others."""
    test = test[column.observed]
    left_vectors, singular_values, _ = np.linalg.svd(column.basis[:, ~test], full_matrices=False)
    estimable = left_vectors[:, singular_values > RELATIVE_TOLERANCE].T @ column.basis
    rows = np.vstack([X[:, column.observed], estimable])
    train, test_rows = rows[:, ~test], rows[:, test]
    precision = np.tile(train @ train.T, (len(g), 1, 1))
    precision[:, : len(X), : len(X)] += X @ X.T / g[:, None, None]
    inverse = np.linalg.inv(precision)
    products = train @ column.y[~test]
    beta = inverse @ products
    squares = column.scale + compute_sum_of_squares(column.y[~test]) - beta @ products
    scaled_variance = squares[:, None] * (1 + ((inverse @ test_rows) * test_rows).sum(axis=1))
    inestimable_leverage = compute_sum_of_squares(column.basis.T[test]) - compute_sum_of_squares(
        estimable.T[test]
    )
    scaled_variance[:, inestimable_leverage > RELATIVE_TOLERANCE] = np.nan
    df = column.df - test.sum() + len(column.basis) - len(estimable)
    return _compute_mixture(column.y[test] - beta @ test_rows, scaled_variance, df, reweight=False)
