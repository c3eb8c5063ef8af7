"""Rank-normalise responses, except where that would attenuate a strong genetic effect."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, split_blocks
from hess.stats.linear import compute_r2_p_value, compute_squared_correlation, fill_nan_with_zero
from hess.stats.ranks import VALUES_PER_BLOCK, rank_normalize_residuals
from hess.stats.scan import Scanner

STRONG_EFFECT_LEVEL = 0.01  # family-wise over the predictors


def rank_normalize_unless_strong_effect(
    rows: FloatArray, scanner: Scanner
) -> tuple[FloatArray, BoolArray]:
    """Rank-normalise residuals on the scanner's basis; also return which rows were transformed.

    A row is unchanged if its best predictor is significant on the ranks, which rules out an outlier
    as the cause, and has a larger r^2 with the values than with their ranks.
    """
    blocks = split_blocks(len(rows), max(1, VALUES_PER_BLOCK // rows.shape[1]))
    scores, df = np.empty_like(rows), np.empty(len(rows), int)
    for block in blocks:
        scores[block], df[block] = rank_normalize_residuals(rows[block], scanner.basis)
    best = scanner.find_best_predictors(fill_nan_with_zero(scores))
    is_unchanged = np.empty(len(rows), bool)
    for block in blocks:
        predictors = scanner.compute_exact_residuals(best[block], reference_rows=rows[block])
        r2, raw_r2 = (
            compute_squared_correlation(predictors, fill_nan_with_zero(values[block]))
            for values in (scores, rows)
        )
        is_strong = len(scanner) * compute_r2_p_value(r2, 1, df[block]) < STRONG_EFFECT_LEVEL
        is_unchanged[block] = is_strong & (raw_r2 > r2)
    scores[is_unchanged] = rows[is_unchanged]
    return scores, ~is_unchanged
