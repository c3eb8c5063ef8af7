"""Principal components in sample space, with a Tracy-Widom test against noise."""

import numpy as np

from hess.core.arrays import FloatArray
from hess.stats.linear import compute_sum_of_squares, project_out

TRACY_WIDOM_QUANTILE = 2.02  # 99%
MIN_EIGENVALUE_RATIO = 0.5  # eigenvalue ratio to the largest that needs no new whitening
MAX_EXACT_DIMENSION = 1024
POWER_ITERATIONS = 5
MAX_VARIMAX_STEPS = 50


def compute_whitening_matrices(Y: FloatArray, df: int) -> FloatArray:
    """Return, per response, the matrix that makes its conditions orthonormal (regularised)."""
    products = (Y @ Y.mT).astype(float)
    variance = np.einsum("kll->kl", products)
    variance += np.where(variance > 1e-12 * variance.max(), variance / df, 1)
    return np.linalg.inv(np.linalg.cholesky(products)).astype(Y.dtype)


def _compute_null_threshold(df: FloatArray, n_columns: FloatArray) -> FloatArray:
    """Return the null quantile of the largest eigenvalue over the trace (Johnstone 2001)."""
    roots = np.sqrt(df) + np.sqrt(n_columns)
    scale = roots * np.cbrt(1 / np.sqrt(df) + 1 / np.sqrt(n_columns))
    return (roots**2 + TRACY_WIDOM_QUANTILE * scale) / (df * n_columns)


def compute_spectrum(rows: FloatArray, count: int) -> tuple[FloatArray, FloatArray]:
    """Return the `count` largest eigenvalues of `rows.T @ rows`, and their eigenvectors as rows."""
    if min(rows.shape) > max(MAX_EXACT_DIMENSION, 2 * count):
        return compute_spectrum(_reduce_rows(rows, count), count)
    is_wide = len(rows) < rows.shape[1]
    eigenvalues, eigenvectors = np.linalg.eigh(rows @ rows.T if is_wide else rows.T @ rows)
    eigenvalues, eigenvectors = eigenvalues[::-1][:count], eigenvectors.T[::-1][:count]
    if is_wide:
        eigenvectors = eigenvectors @ rows
    return eigenvalues.astype(float), np.linalg.qr(eigenvectors.T.astype(float))[0].T


def _reduce_rows(rows: FloatArray, count: int) -> FloatArray:
    """Return 2 x `count` combinations of `rows` with the same leading spectrum, in linear time."""
    weights = np.random.default_rng(0).standard_normal((2 * count, len(rows)), rows.dtype)
    for _ in range(POWER_ITERATIONS):
        weights = np.linalg.qr(rows @ (weights @ rows).T)[0].T
    return weights @ rows


def compute_varimax_rotation(loadings: FloatArray) -> FloatArray:
    """Return the orthogonal matrix that makes (rows, factors) `loadings` sparsest (Kaiser 1958)."""
    rotation, previous = np.eye(loadings.shape[1], dtype=loadings.dtype), 0.0
    for _ in range(MAX_VARIMAX_STEPS):
        rotated = loadings @ rotation
        squares = rotated**2
        left, values, right = np.linalg.svd(loadings.T @ (rotated * (squares - squares.mean(0))))
        rotation = left @ right
        if values.sum() <= previous * (1 + 1e-4):
            break
        previous = values.sum()
    return rotation


def compute_leading_components(
    Y: FloatArray, df: int, max_count: int, significant_only: bool = True, margin: float = 0
) -> FloatArray:
    """Return up to `max_count` orthonormal components of complete residuals `Y`.

    `Y` is (responses, conditions, samples). With `significant_only`, components must pass the
    Tracy-Widom test. Each response is whitened, so that correlation between its conditions is not
    taken for a factor, and is whitened again after strong components are removed. `margin`, in mean
    eigenvalues, is added to the test's threshold.
    """
    n_samples = Y.shape[2]
    n_columns = int(np.count_nonzero(compute_sum_of_squares(Y)))
    max_count = min(max_count, n_columns // 2, df - 1)
    components = np.empty((0, n_samples))
    while len(components) < max_count:
        whitened = (compute_whitening_matrices(Y, df - len(components)) @ Y).reshape(-1, n_samples)
        component_index = np.arange(len(components), max_count)
        leading, eigenvectors = compute_spectrum(whitened, len(component_index))
        accepted = leading > MIN_EIGENVALUE_RATIO * leading[0]
        if significant_only:
            remaining = (
                compute_sum_of_squares(whitened).sum(dtype=float) - leading.cumsum() + leading
            )
            accepted &= leading > remaining * (
                margin / df
                + _compute_null_threshold(
                    df - 1.0 * component_index, n_columns - 1.0 * component_index
                )
            )
        new_components = eigenvectors[: np.cumprod(accepted).sum()]
        if not len(new_components):
            break
        components = np.vstack([components, new_components])
        Y = project_out(Y, new_components.astype(Y.dtype))
    return components
