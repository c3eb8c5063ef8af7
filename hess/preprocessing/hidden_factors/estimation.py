"""Estimate hidden factors that hold no response's direct genetic effects."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.preprocessing.hidden_factors.direct_effects import subtract_direct_effects
from hess.preprocessing.hidden_factors.locus_effects import MAX_LEVERAGE
from hess.preprocessing.hidden_factors.mapping import map_factors
from hess.preprocessing.hidden_factors.scanner import FactorScanner
from hess.stats.components import (
    compute_leading_components,
    compute_varimax_rotation,
    compute_whitening_matrices,
)
from hess.stats.linear import compute_sum_of_squares, extend_basis, normalize_rows, project_out

MIN_RESPONSES = 20
MIN_COLUMNS_PER_FACTOR = 6
MAX_FACTORS = 60
MAX_ROUNDS = 5
# A less probable locus stays in the components, and is weighed when the factors are mapped.
PROTECTION_PROBABILITY = 0.9


@dataclass(frozen=True)
class FactorEstimate:
    factors: FloatArray  # (factors, samples): orthonormal; they include their own genetic part
    # (responses, conditions, samples). Adding it to the responses makes their residuals on
    # `factors` those on factors estimated without that response.
    correction: FloatArray


def _compute_components(
    Y: FloatArray, known: FloatArray, scanner: FactorScanner, count: int | None
) -> FloatArray:
    """Return the leading components of `Y` given the orthonormal rows `known`."""
    df, column_count = scanner.df, int(np.count_nonzero(compute_sum_of_squares(Y)))
    limit = min(df // 3, 10 + df // 8, column_count // MIN_COLUMNS_PER_FACTOR, MAX_FACTORS)
    return compute_leading_components(
        project_out(Y, known.astype(Y.dtype)),
        df - len(known),
        count or limit,
        count is None,
        scanner.eigenvalue_margin,
    )


def _find_components(
    Y: FloatArray, scanner: FactorScanner, count: int | None
) -> tuple[FloatArray, IntArray]:
    """Return the components that remain beside the predictors that explain any, and those.

    In a cross, or with a large hotspot, the leading components are the genotypes themselves.
    """
    selected, protected = np.empty(0, int), scanner.basis[:0]
    for rounds_left in range(MAX_ROUNDS, -1, -1):
        components = _compute_components(Y, protected, scanner, count)
        if not (len(components) and rounds_left):
            break
        added = map_factors(components, scanner, PROTECTION_PROBABILITY, protected).predictors
        if not len(added):
            break
        selected = np.append(selected, added)
        protected = extend_basis(protected, scanner.get_normalized(added).astype(float))
    return components.astype(np.float32), selected


def _whiten_responses(Y: FloatArray, known: FloatArray, df: int) -> tuple[FloatArray, FloatArray]:
    """Return the matrices that give the noise beside `known` unit covariance, and the flat rows."""
    df = max(df - len(known), 1)
    noise = project_out(Y, np.linalg.qr(known.T)[0].T)
    matrices = compute_whitening_matrices(noise, df) * df**0.5
    return matrices, (matrices @ Y).reshape(-1, Y.shape[2])


def _orthonormalize(rows: FloatArray) -> FloatArray:
    """Return the orthonormal rows that are closest to `rows`."""
    left, _, right = np.linalg.svd(rows, full_matrices=False)
    return left @ right


def estimate_factors(
    Y: FloatArray, scanner: FactorScanner, count: int | None = None
) -> FactorEstimate | None:
    """`Y` is (responses, conditions, samples): residuals on the scanner's basis, 0 where missing.

    If `count` is None, the significant factors are returned, or None if there is none.
    """
    if count is None and len(Y) < MIN_RESPONSES:
        return None
    norms = np.sqrt(compute_sum_of_squares(Y))[..., None]
    Y = np.divide(Y, np.where(norms > 0, norms, 1), out=np.empty(Y.shape, np.float32))
    components, protected = _find_components(Y, scanner, count)
    if not len(components):
        return None
    predictors = scanner.get_normalized(protected)
    whitening, rows = _whiten_responses(Y, np.vstack([components, predictors]), scanner.df)
    excess = subtract_direct_effects(rows, components, predictors, scanner)
    Y, excess = (np.linalg.inv(whitening) @ item.reshape(Y.shape) for item in (rows, excess))

    # Components fit the noise of the directions that they were estimated in. The protected ones are
    # therefore included again, or null responses would keep more variance along them.
    components = _compute_components(Y, predictors[:0], scanner, count).astype(np.float32)
    if not len(components):
        return None
    whitening, rows = _whiten_responses(Y, components, scanner.df)
    loadings = rows @ components.T
    weights = np.linalg.pinv(loadings)
    factors = _orthonormalize(project_out((weights @ rows).astype(float), scanner.basis))
    correlations = normalize_rows(rows.copy()) @ factors.T.astype(np.float32)
    factors = compute_varimax_rotation(correlations).T @ factors

    # A response's own noise is in the factors with the weight H, but its subtracted effects are
    # not, so its residual would shrink around a chance effect. (I - H)^-1 H restores the noise.
    shape = (*Y.shape[:2], -1)
    values, vectors = np.linalg.eigh(loadings.reshape(shape) @ weights.T.reshape(shape).mT)
    values = values.clip(0, MAX_LEVERAGE)
    gains = vectors * (values / (1 - values))[:, None] @ vectors.mT
    gains = (norms * np.linalg.solve(whitening, gains)).astype(np.float32)
    correction = gains @ project_out(rows, factors.astype(np.float32)).reshape(shape)
    return FactorEstimate(factors, correction - norms * excess)
