"""Measure the correlation that remains between responses after the hidden factors are removed.

The model takes responses to be independent. Among thousands that are not, some predictor lines up
with their shared noise by chance, and gathers a hotspot of weak links. Hotspots are therefore
charged for their links as if there were further responses without any.
"""

import numpy as np

from hess.core.arrays import FloatArray
from hess.stats.linear import fill_nan_with_zero, normalize_rows

MIN_RESPONSES, MAX_RESPONSES = 20, 1500
MAX_EXTRA_RESPONSES = 3.0  # for each real one


def estimate_design_effect(residuals: FloatArray, df: FloatArray, response_count: int) -> float:
    """Return the chance variance of a predictor's mean squared z-score, over that if independent.

    `residuals` and `df` are those of a sample of the responses. Conditions are averaged.
    """
    effects = []
    for rows, column_df in zip(residuals.transpose(1, 0, 2), df.T, strict=True):
        rows = normalize_rows(fill_nan_with_zero(rows[column_df > 0]))
        if (count := len(rows)) >= MIN_RESPONSES:
            gram = rows @ rows.T if count < rows.shape[1] else rows.T @ rows
            mean_square = (np.sum(gram.astype(float) ** 2) - count) / (count * (count - 1))
            effects.append(1 + (response_count - 1) * (mean_square - 1 / column_df.max()))
    return max(float(np.mean(effects or 1)), 1.0)


def count_extra_responses(design_effect: float, response_count: int) -> float:
    """A chance excess of weak links grows with the root of the design effect."""
    return response_count * min(design_effect**0.5 - 1, MAX_EXTRA_RESPONSES)
