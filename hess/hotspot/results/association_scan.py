"""Single-predictor tests of a few responses, adjusted as in the fit."""

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.projections import ProjectedResponses
from hess.stats.linear import compute_r2_p_value, fill_nan_with_zero

MIN_P_VALUE = 1e-300


def compute_neg_log10_p(
    projected: ProjectedResponses, responses: IntArray, condition: int, X: FloatArray
) -> FloatArray:
    """Return (responses, rows of `X`) t tests; 0 where the condition lacks the response."""
    X = np.asarray(X, float)
    result = np.zeros((len(responses), len(X)))
    indices = projected.projection_indices[responses, condition]
    for index in np.unique(indices):
        rows = np.flatnonzero(indices == index)
        Y = projected.Y[responses[rows], condition].astype(float)
        x, y = projected.projections[index].apply(X), fill_nan_with_zero(Y)
        x[np.vecdot(x, x) <= 1e-10 * np.vecdot(X, X)] = 0  # constant in this condition
        norms = np.vecdot(y, y)[:, None] * (~np.isnan(Y) @ np.square(x).T)
        r2 = (np.square(y @ x.T) / np.where(norms > 0, norms, 1)).clip(max=1 - 1e-15)
        df = projected.residual_df[responses[rows], condition, None].clip(2)
        p_value = compute_r2_p_value(r2, 1, df)
        # Where the p-value underflows, the leading term of its expansion in 1 - r^2.
        log_tail = (df - 1) / 2 * np.log1p(-r2) - np.log(np.pi * (df - 1) / 2 * r2.clip(1e-9)) / 2
        log_p = np.where(p_value > MIN_P_VALUE, np.log(p_value.clip(MIN_P_VALUE)), log_tail)
        result[rows] = abs(log_p) / np.log(10)
    return result
