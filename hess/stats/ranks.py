"""The rank-based inverse normal transform."""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from hess.core.arrays import FloatArray, IntArray, split_blocks
from hess.stats.linear import RELATIVE_TOLERANCE, compute_residuals

VALUES_PER_BLOCK = 2**20
QUANTILE_CACHE_SIZE = 256


def compute_normal_scores(values: FloatArray) -> FloatArray:
    """Return the normal quantile of (rank - 1/2) / n along the last axis.

    Ties get their mean rank, and NaN stays NaN.
    """
    rows = values.reshape(-1, values.shape[-1])
    scores = np.empty_like(rows)
    for block in split_blocks(len(rows), max(1, VALUES_PER_BLOCK // max(rows.shape[1], 1))):
        scores[block] = _compute_row_scores(rows[block])
    return scores.reshape(values.shape)


@lru_cache(QUANTILE_CACHE_SIZE)
def _compute_quantiles(n: int) -> FloatArray:
    """Return the normal score of each doubled rank from 0 to 2n - 2."""
    quantile = NormalDist().inv_cdf  # avoids the slow import of scipy.stats
    return np.array([quantile((doubled_rank + 1) / (2 * n)) for doubled_rank in range(2 * n - 1)])


def _compute_row_scores(rows: FloatArray) -> FloatArray:
    order = np.argsort(rows, axis=1)
    sorted_rows = np.take_along_axis(rows, order, axis=1)
    position = np.arange(rows.shape[1])
    is_run_start = np.ones((len(rows), rows.shape[1] + 1), dtype=bool)
    is_run_start[:, 1:-1] = sorted_rows[:, 1:] != sorted_rows[:, :-1]
    first = np.maximum.accumulate(np.where(is_run_start[:, :-1], position, 0), axis=1)
    last = np.minimum.accumulate(
        np.where(is_run_start[:, 1:], position, len(position))[:, ::-1], axis=1
    )[:, ::-1]
    observed_counts = (~np.isnan(rows)).sum(axis=1)
    for n in set(observed_counts.tolist()) - {0}:
        quantiles = _compute_quantiles(n)
        row_mask = observed_counts == n
        sorted_rows[row_mask, :n] = quantiles[first[row_mask, :n] + last[row_mask, :n]]
    scores = np.empty_like(rows)
    np.put_along_axis(scores, order, sorted_rows, axis=1)
    return scores


def rank_normalize_residuals(
    rows: FloatArray, basis: FloatArray, tie_resolution: float | None = None
) -> tuple[FloatArray, IntArray]:
    """Rank-normalise residuals on `basis` and regress `basis` out again; also return each df.

    Regression leaves equal values a rounding error apart, so values are first rounded to
    multiples of `tie_resolution`: by default 1e-8 times the row's largest absolute value.
    """
    if tie_resolution is None:
        largest = np.fmax.reduce(np.abs(rows), axis=1, keepdims=True)
        rounded = np.rint(rows / (RELATIVE_TOLERANCE * np.where(largest > 0, largest, 1)))
    else:
        rounded = np.rint(rows / tie_resolution)
    return compute_residuals(compute_normal_scores(rounded), basis)
