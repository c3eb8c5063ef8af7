"""Batched least squares on rows that each have their own missing values."""

from collections.abc import Iterator

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray

RELATIVE_TOLERANCE = 1e-8  # relative norm at or below which a vector is treated as rounding error
MAX_BATCHED_MISSING = 32
ROWS_PER_BATCH = 1024


def compute_sum_of_squares(rows: FloatArray) -> FloatArray:
    return np.einsum("...i,...i->...", rows, rows)


def fill_nan_with_zero(values: FloatArray) -> FloatArray:
    return np.where(np.isnan(values), 0, values)


def compute_nanmedian(values: FloatArray, axis: int) -> FloatArray:
    """Return `np.nanmedian(keepdims=True)`, but faster and without the all-NaN warning."""
    sorted_values = np.sort(values, axis=axis)
    count = (~np.isnan(values)).sum(axis=axis, keepdims=True)
    low, high = (
        np.take_along_axis(sorted_values, index, axis) for index in ((count - 1) // 2, count // 2)
    )
    return (low + high) / 2


def compute_squared_correlation(first: FloatArray, second: FloatArray) -> FloatArray:
    """Return r^2 between matching rows of residuals; 0 where either row is zero."""
    scale = compute_sum_of_squares(first) * compute_sum_of_squares(second)
    return np.einsum("...i,...i->...", first, second) ** 2 / np.where(scale > 0, scale, 1)


def project_out(rows: FloatArray, basis: FloatArray) -> FloatArray:
    """Remove the span of an orthonormal basis from complete rows."""
    flat = rows.reshape(-1, rows.shape[-1])
    fitted = np.dot(flat @ basis.T, basis)
    return np.subtract(flat, fitted, out=fitted).reshape(rows.shape)


def normalize_rows(rows: FloatArray) -> FloatArray:
    """Scale each row to unit Euclidean norm, in place, and return `rows`. Zero rows stay zero."""
    norms = np.sqrt(compute_sum_of_squares(rows))[..., None]
    rows /= np.where(norms > 0, norms, 1)
    return rows


def project_predictors(
    rows: FloatArray, basis: FloatArray, tolerance: float = RELATIVE_TOLERANCE
) -> FloatArray:
    """Return `project_out(rows, basis)`, with exact zeros in the rows that `basis` explains.

    A row is explained if its residual norm is at most `tolerance` times its original norm.
    """
    projected = project_out(rows, basis)
    projected[compute_sum_of_squares(projected) <= tolerance**2 * compute_sum_of_squares(rows)] = 0
    return projected


def project_and_normalize(
    rows: FloatArray, basis: FloatArray, tolerance: float = RELATIVE_TOLERANCE
) -> FloatArray:
    """Return `project_predictors` scaled to unit norm: inner products are partial correlations."""
    return normalize_rows(project_predictors(rows, basis, tolerance))


def compute_orthonormal_basis(rows: FloatArray) -> FloatArray:
    """Return an orthonormal basis of the row space. Row norms must be at most about 1."""
    _, singular_values, right_vectors = np.linalg.svd(rows, full_matrices=False)
    return right_vectors[singular_values > RELATIVE_TOLERANCE]


def build_intercept_basis(n_samples: int) -> FloatArray:
    return np.full((1, n_samples), n_samples**-0.5)


def extend_basis(basis: FloatArray, rows: FloatArray) -> FloatArray:
    """Return `basis` extended by orthonormal rows so that it also spans `rows`."""
    norms = np.sqrt(compute_sum_of_squares(rows))[:, None]
    added = compute_orthonormal_basis(project_out(rows / np.where(norms > 0, norms, 1), basis))
    return np.vstack([basis, project_out(added, basis)])


def build_covariate_basis(covariates: FloatArray, basis: FloatArray | None = None) -> FloatArray:
    """Return orthonormal rows that span `basis` and the (covariates, samples) matrix.

    `basis` must be orthonormal and span the intercept; by default it is the intercept alone.
    """
    if basis is None:
        basis = build_intercept_basis(covariates.shape[1])
    # Subtracting the first sample makes a constant covariate exactly zero; centring may not.
    return extend_basis(basis, covariates - covariates[:, :1])


def group_by_missingness(observed: BoolArray) -> Iterator[tuple[IntArray, BoolArray]]:
    """Yield the row indices and the mask of each distinct pattern of observed values."""
    groups: dict[bytes, list[int]] = {}
    for row, pattern in enumerate(np.packbits(observed, axis=1)):
        groups.setdefault(pattern.tobytes(), []).append(row)
    for rows in groups.values():
        yield np.array(rows), observed[rows[0]]


def _impute_fitted_values(rows: FloatArray, basis: FloatArray) -> tuple[FloatArray, BoolArray]:
    """Impute missing values by their fitted values, which leaves the observed fit unchanged.

    All rows must have the same number of missing values. Also returns, per row, whether the
    imputation is unique.
    """
    filled, row_index = fill_nan_with_zero(rows), np.arange(len(rows))[:, None]
    cell_index = np.nonzero(np.isnan(rows))[1].reshape(len(rows), -1)
    missing_basis = basis.T[cell_index]
    residual_projection = np.eye(cell_index.shape[1]) - missing_basis @ missing_basis.mT
    is_unique = np.linalg.eigvalsh(residual_projection)[:, 0] > 1e-3
    residual_projection[~is_unique] = np.eye(cell_index.shape[1])
    filled[row_index, cell_index] = np.linalg.solve(
        residual_projection, missing_basis @ (filled @ basis.T)[..., None]
    )[..., 0]
    return filled, is_unique


def compute_residuals(rows: FloatArray, basis: FloatArray) -> tuple[FloatArray, IntArray]:
    """Regress each row on `basis` over its observed values; return residuals and their df."""
    observed = ~np.isnan(rows)
    result = project_out(rows, basis)
    df = np.full(len(rows), basis.shape[1] - len(basis))
    n_missing = (~observed).sum(axis=1)
    # Scattered missing values give each row its own pattern: too many for one SVD each.
    for count in set(n_missing[(n_missing > 0) & (n_missing <= MAX_BATCHED_MISSING)].tolist()):
        row_indices = np.flatnonzero(n_missing == count)
        for group in np.array_split(row_indices, -(-len(row_indices) // ROWS_PER_BATCH)):
            filled, is_unique = _impute_fitted_values(rows[group], basis)
            solved = group[is_unique]
            result[solved] = np.where(
                observed[solved], project_out(filled[is_unique], basis), np.nan
            )
            df[solved] -= count
            n_missing[solved] = 0
    incomplete = np.flatnonzero(n_missing)
    for members, observed_mask in group_by_missingness(observed[incomplete]):
        group = incomplete[members]
        observed_basis = compute_orthonormal_basis(basis[:, observed_mask])
        df[group] = observed_mask.sum() - len(observed_basis)
        if observed_mask.any():
            cell_index = group[:, None], np.flatnonzero(observed_mask)
            result[cell_index] = project_out(rows[cell_index], observed_basis)
    return result, df


def compute_r2_p_value(r2: FloatArray | float, n_terms: int, df: IntArray | int) -> FloatArray:
    """Return the null probability that `n_terms` regressors exceed `r2`, given `df` dimensions."""
    from scipy.special import betainc  # slow to import, and most importers never call this

    return betainc(np.maximum(df - n_terms, 1e-9) / 2, n_terms / 2, np.clip(1 - r2, 0, 1))
