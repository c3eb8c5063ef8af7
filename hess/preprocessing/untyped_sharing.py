"""Learn from the responses the sharing among relatives that the kinship misses.

Relatives share each untyped locus more or less than their kinship says. Every heritable response
varies along those directions, so a predictor that matches one by chance looks like a hotspot.
"""

import numpy as np

from hess.core.arrays import FloatArray
from hess.stats.components import compute_spectrum
from hess.stats.heritability import Spectrum
from hess.stats.linear import extend_basis, fill_nan_with_zero, normalize_rows, project_out

MIN_RESPONSES, MAX_RESPONSES = 50, 2000
MAX_DIRECTIONS = 30
MAX_PROTECTED_PREDICTORS = 30
# A hotspot has a larger mean squared z-score than the directions could give it, or has it from few
# responses, and so exceeds the value that its smaller z-scores imply.
MAX_POLYGENIC_INFLATION = 2.5
MAX_TAIL_RATIO = 1.45
BULK_FRACTION, BULK_MEAN = 0.7, 0.474  # the mean of the smallest 70% of Gaussian |z|


def _remove_hotspots(rows: FloatArray, predictors: FloatArray, df: int) -> FloatArray:
    """Return `rows` without the predictors that are hotspots. Both have unit norm."""
    z = rows @ predictors.T * df**0.5
    protected: FloatArray = np.zeros((0, rows.shape[1]))
    for _ in range(MAX_PROTECTED_PREDICTORS):
        inflation = (z**2).mean(axis=0)
        bulk = np.sort(np.abs(z), axis=0)[: int(BULK_FRACTION * len(z))].mean(axis=0) / BULK_MEAN
        excess = inflation - (MAX_TAIL_RATIO * bulk**2).clip(1.7, MAX_POLYGENIC_INFLATION)
        if excess.max() <= 0:
            break
        protected = extend_basis(protected, predictors[[excess.argmax()]])
        z -= np.outer(rows @ protected[-1], predictors @ protected[-1]) * df**0.5
    return project_out(rows, protected)


def estimate_untyped_loadings(
    rows: FloatArray, predictors: FloatArray, ratios: FloatArray, spectrum: Spectrum
) -> FloatArray:
    """Return rows to append to the kinship's loadings. `rows` and `predictors` are residuals."""
    step, ratio = -(-len(rows) // MAX_RESPONSES), float(np.median(ratios))
    if len(rows) < MIN_RESPONSES or ratio < 0.05:
        return rows[:0]

    def transform_rows(values: FloatArray, power: float) -> FloatArray:
        return spectrum.transform_rows(values, np.full(len(values), ratio), power)

    rows = fill_nan_with_zero(spectrum.transform_rows(rows[::step], ratios[::step], -0.5))
    predictors = normalize_rows(transform_rows(predictors, -0.5))
    rows = normalize_rows(_remove_hotspots(normalize_rows(rows), predictors, spectrum.df))
    values, vectors = compute_spectrum(rows, MAX_DIRECTIONS)
    aspect = spectrum.df / len(rows)
    values *= aspect  # white noise has a mean of 1, and a maximum of (1 + sqrt(aspect))^2
    is_kept = values > (1 + aspect**0.5) ** 2
    variances = (values[is_kept] / (1 + aspect) - 1) / ratio
    return transform_rows(np.sqrt(variances)[:, None] * vectors[is_kept], 0.5)
