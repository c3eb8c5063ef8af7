"""Logistic regressions on one predictor at a time, beside the intercept and covariates."""

import numpy as np

from hess.core.arrays import FloatArray
from hess.pleiotropy.design import Design

VALUES_PER_BLOCK = 2**16
MAX_NEWTON_STEPS = 30
MAX_STEP = 3.0  # in log odds
STEP_TOLERANCE = 1e-3  # the error after it is about its square
# These three are on the scale where the predictor's range is 1.
NUMERICAL_RIDGE = 1e-6
MIN_INFORMATION = 5e-3  # below it, the predictor separates the classes
SEPARATION_RIDGE = 0.1


def estimate_marginal_effects(design: Design, counts: FloatArray) -> FloatArray:
    """Maximum-likelihood slopes, (studies, columns), among samples with a non-zero count."""
    effects = np.zeros((len(design.sample_slices), len(design.X)))
    for k, study_slice in enumerate(design.sample_slices):
        sample_indices = study_slice.start + np.flatnonzero(counts[study_slice])
        U, y = (
            design.X[: design.n_unpenalised, sample_indices].astype(float),
            design.y[sample_indices],
        )
        null = _fit_newton(np.zeros((1, len(y))), U, y, np.zeros(len(U)), NUMERICAL_RIDGE)[0][
            0, :-1
        ]
        step = max(1, VALUES_PER_BLOCK // len(y))
        for first in range(design.n_unpenalised, len(design.X), step):
            x = design.X[first : first + step].take(sample_indices, axis=1).astype(float)
            value_range = np.ptp(x, axis=1)
            value_range[value_range == 0] = np.abs(x[value_range == 0, 0]) + design.root_mean_square
            x /= value_range[:, None]
            coefs, information = _fit_newton(x, U, y, null, NUMERICAL_RIDGE)
            if (separates := information < MIN_INFORMATION).any():
                coefs[separates] = _fit_newton(x[separates], U, y, null, SEPARATION_RIDGE)[0]
            effects[k, first : first + step] = coefs[:, -1] / value_range
    return effects


def _fit_newton(
    x: FloatArray, U: FloatArray, y: FloatArray, start: FloatArray, ridge: float
) -> tuple[FloatArray, FloatArray]:
    """For each row of x, the coefficients of U then x, and the information about x's."""
    q = len(U)
    products = (U[:, None] * U).reshape(q * q, len(y)).T
    ridges = np.append(np.full(q, NUMERICAL_RIDGE * (U**2).sum() / max(1, U.size)), ridge)
    coefs, information = np.tile(np.append(start, 0), (len(x), 1)), np.empty(len(x))
    eta, rows = np.tile(start @ U, (len(x), 1)), np.arange(len(x))
    for _ in range(MAX_NEWTON_STEPS):
        mu = 1 / (1 + np.exp(-eta))
        variance, residual = mu * (1 - mu), y - mu
        weighted = variance * x
        hessian = np.empty((len(x), q + 1, q + 1))
        hessian[:, :q, :q] = (variance @ products).reshape(len(x), q, q)
        hessian[:, q, :q] = hessian[:, :q, q] = weighted @ U.T
        hessian[:, q, q] = np.einsum("ji,ji->j", weighted, x)
        score = np.column_stack([residual @ U.T, np.einsum("ji,ji->j", residual, x)])
        inverse = np.linalg.inv(hessian + np.diag(ridges))
        step = np.einsum("jab,jb->ja", inverse, score - ridges * coefs[rows])
        change = step[:, :q] @ U + step[:, q:] * x
        length = np.abs(change).max(axis=1, keepdims=True)
        damping = MAX_STEP / np.maximum(length, MAX_STEP)
        coefs[rows] += damping * step
        information[rows] = 1 / inverse[:, q, q]
        unconverged = length[:, 0] > STEP_TOLERANCE
        if not unconverged.any():
            break
        x, eta, rows = x[unconverged], (eta + damping * change)[unconverged], rows[unconverged]
    return coefs, information
