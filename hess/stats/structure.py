"""A low-rank kinship: the directions among samples in which unlinked predictors vary together.

Only such a direction can confound. An eigenvalue of the usual kinship also counts chance and the LD
of single loci, so each is replaced by the variance that held-out chromosomes have along its
eigenvector.
"""

from collections.abc import Callable
from functools import reduce

import numpy as np

from hess.core.arrays import FloatArray
from hess.stats.linear import compute_sum_of_squares

MAX_RANK = 200
TEST_RANK = 20
MIN_STRUCTURE_Z = 4.0
# Directions are kept until the next eigenvalue is within this factor of the mean of the remainder.
EIGENVALUE_TOLERANCE = 1.15
MAX_DENSE_SAMPLES = 2500  # for a kinship to be formed
MAX_EXACT_SAMPLES = 600  # for it to be decomposed in full
ITERATION_COUNT = 3
OVERSAMPLING = 10


def _compute_eigenpairs(matrix: FloatArray) -> tuple[FloatArray, FloatArray]:
    values, vectors = np.linalg.eigh(matrix.astype(float))
    return values[::-1], vectors.T[::-1]


def _orthonormalize_rows(rows: FloatArray) -> FloatArray:
    """Far faster than QR for long rows. Directions within rounding error become zero."""
    exact = rows.astype(float)
    values, rotation = _compute_eigenpairs(exact @ exact.T)
    scales = (values > 1e-12 * values[0]) / np.sqrt(values.clip(1e-300))
    return (scales[:, None] * rotation @ exact).astype(rows.dtype)


def _iterate_subspace(
    multiply: Callable[[FloatArray], FloatArray], start: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return approximate leading eigenvalues and eigenvectors, one for each row of `start`."""
    product = start
    for _ in range(ITERATION_COUNT):
        rows = _orthonormalize_rows(product)
        product = multiply(rows)
    values, rotation = _compute_eigenpairs(product @ rows.T)
    return values, rotation.astype(rows.dtype) @ rows


def _combine_rows(rows: FloatArray, count: int) -> FloatArray:
    """Return fixed pseudo-random combinations, which do not depend on the order of the columns."""
    return np.random.default_rng(0).standard_normal((count, len(rows)), np.float32) @ rows


def _decompose_matrix(matrix: FloatArray, rank: int) -> tuple[FloatArray, FloatArray]:
    """Return at least `rank` leading eigenvalues and eigenvectors."""
    if len(matrix) <= MAX_EXACT_SAMPLES:
        return _compute_eigenpairs(matrix)
    # Ordering the rows by their norms keeps the start independent of the order of the samples.
    order = np.argsort(compute_sum_of_squares(matrix))
    start = _combine_rows(matrix[order], rank + OVERSAMPLING)
    return _iterate_subspace(lambda rows: rows @ matrix, start)


class _FoldKinships:
    """The kinship Z'Z of each fold Z, which is formed only if the samples are few."""

    def __init__(self, folds: list[FloatArray], df: int) -> None:
        self.folds, self.df = folds, df
        is_dense = folds[0].shape[1] <= MAX_DENSE_SAMPLES
        self.matrices = [fold.T @ fold for fold in folds] if is_dense else []

    def _multiply(self, rows: FloatArray, index: int) -> FloatArray:
        if self.matrices:
            return rows @ self.matrices[index]
        return rows @ self.folds[index].T @ self.folds[index]

    def decompose(self, indices: list[int], rank: int) -> tuple[FloatArray, FloatArray]:
        """Return the leading eigenpairs of these folds' kinship; the mean eigenvalue is 1."""
        if self.matrices:
            values, vectors = _decompose_matrix(
                reduce(np.add, (self.matrices[i] for i in indices)), rank
            )
        else:
            values, vectors = _iterate_subspace(
                lambda rows: reduce(np.add, (self._multiply(rows, i) for i in indices)),
                reduce(
                    np.add, (_combine_rows(self.folds[i], rank + OVERSAMPLING) for i in indices)
                ),
            )
        return values[:rank] * self.df / sum(len(self.folds[i]) for i in indices), vectors[:rank]

    def cross_validate(self, rank: int) -> tuple[FloatArray, FloatArray]:
        """Return (folds, rank) eigenvalues without each fold, and its variances along them."""
        trained, held_out = np.zeros((2, len(self.folds), rank))
        for index, fold in enumerate(self.folds):
            others = [other for other in range(len(self.folds)) if other != index]
            trained[index], vectors = self.decompose(others, rank)
            vectors = vectors.astype(fold.dtype)
            held_out[index] = np.vecdot(self._multiply(vectors, index), vectors)
            held_out[index] *= self.df / len(fold)
        return trained, held_out


def _has_shared_structure(trained: FloatArray, held_out: FloatArray) -> bool:
    """Test whether the held-out variances exceed 1, their mean among unrelated samples."""
    weights = (trained.mean(axis=0) - 1).clip(0)
    # Every pair of folds enters twice, once with either held out, which doubles the variance.
    variance = 2 * held_out.var(axis=0, ddof=1).mean() / len(held_out)
    excess = weights @ (held_out.mean(axis=0) - 1)
    return bool(excess > MIN_STRUCTURE_Z * np.sqrt(variance * weights @ weights))


def _compute_excess_variances(values: FloatArray, df: int) -> FloatArray:
    """Return by how much the leading eigenvalues exceed the mean of the remainder.

    `values` descend, and are the first of `df` eigenvalues with a mean of 1. The last is left out.
    """
    floors = ((df - np.cumsum(values) + values) / (df - np.arange(len(values)))).clip(0)
    is_flat = values <= EIGENVALUE_TOLERANCE * floors + 1e-6
    rank = int(is_flat.argmax()) if is_flat.any() else len(values) - 1
    return (values[:rank] - floors[rank]).clip(0)


def estimate_kinship_loadings(folds: list[FloatArray], df: int) -> FloatArray:
    """Return (rank, samples) L: the kinship is L'L plus a multiple of I. L may have no rows.

    Each fold holds unit-norm predictors, unlinked to those of other folds, in a subspace of `df`
    dimensions.
    """
    from scipy.optimize import isotonic_regression  # slow to import

    kinships, sizes = _FoldKinships(folds, df), [len(fold) for fold in folds]
    max_rank = min(MAX_RANK + 1, df - 1, sum(sizes) - max(sizes))
    for rank in (min(TEST_RANK, max_rank), max_rank):
        trained, held_out = kinships.cross_validate(rank)
        if rank <= TEST_RANK and not _has_shared_structure(trained, held_out):
            return np.zeros((0, folds[0].shape[1]))
        values = isotonic_regression(held_out.mean(axis=0), increasing=False).x
        variances = _compute_excess_variances(values, df)
        if len(variances) < rank // 2:  # ancestry alone needs few directions
            break
    vectors = kinships.decompose(list(range(len(folds))), rank)[1]
    return np.sqrt(variances)[:, None] * vectors[: len(variances)]


def factor_kinship(kinship: FloatArray) -> FloatArray:
    """Return the loadings of a given symmetric matrix, once it is centred and scaled."""
    means = kinship.mean(axis=0)
    centered = kinship - means
    centered -= (means - means.mean())[:, None]
    df, trace = len(kinship) - 1, np.trace(centered)
    if trace <= 1e-9 * np.abs(np.diag(kinship)).sum():
        return np.zeros((0, len(kinship)))
    values, vectors = _decompose_matrix(centered, MAX_RANK + 1)
    variances = _compute_excess_variances(values[: min(MAX_RANK + 1, df)] * df / trace, df)
    return np.sqrt(variances)[:, None] * vectors[: len(variances)]
