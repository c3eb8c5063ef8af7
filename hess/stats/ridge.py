"""Ridge regression with leave-one-out predictions in closed form."""

import numpy as np

from hess.core.arrays import FloatArray
from hess.stats.linear import compute_sum_of_squares, normalize_rows, project_out

RELATIVE_PENALTIES = np.geomspace(0.01, 1000, 11)  # times the mean squared norm of a feature
MIN_LEVERAGE_GAP = 1e-3


def predict_leave_one_out(features: FloatArray, y: FloatArray, basis: FloatArray) -> FloatArray:
    """Predict each element of `y` from its own features, with weights fitted to the other samples.

    `features`, (features, samples), and `y` are residuals on the orthonormal rows of `basis`. The
    result has unit norm, at the penalty that maximises its correlation with `y`.
    """
    values, vectors = np.linalg.eigh(features @ features.T)
    components = vectors.T @ features
    inverses = 1 / (values + RELATIVE_PENALTIES[:, None] * max(values.mean(), 1e-30))
    fitted = (inverses * (components @ y)) @ components
    # The divisor also cancels what a sample's own y passes to the others through `basis`.
    leverage = inverses @ components**2
    leverage /= (1 - compute_sum_of_squares(basis.T)).clip(MIN_LEVERAGE_GAP)
    predictions = (fitted - leverage * y) / (1 - leverage).clip(MIN_LEVERAGE_GAP)
    predictions = normalize_rows(project_out(predictions, basis))
    return predictions[(predictions @ y).argmax()]
