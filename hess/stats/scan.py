"""Find each row's most correlated predictor in single precision; callers test it in double."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cached_property

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.stats.linear import (
    compute_residuals,
    compute_sum_of_squares,
    extend_basis,
    fill_nan_with_zero,
    project_and_normalize,
)

ROWS_PER_TILE = 512
PREDICTORS_PER_TILE = 1024
COLLINEARITY_TOLERANCE = (
    1e-4  # a predictor with a smaller unexplained variance fraction is collinear
)


def process_blocks(
    process_block: Callable[[slice], None], count: int, size: int, threads: int
) -> None:
    """Call `process_block` on fixed blocks, so that the result does not depend on `threads`."""
    if threads == 1 or count <= size:
        for block in split_blocks(count, size):
            process_block(block)
    else:
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(process_block, split_blocks(count, size)))


class Scanner:
    """The predictors on a subset of samples, with `basis` projected out and unit norm."""

    def __init__(
        self,
        X: FloatArray,
        basis: FloatArray,
        samples: BoolArray | slice = slice(None),
        threads: int = 1,
    ) -> None:
        self.basis, self.threads = basis, threads
        self._X, self._samples = X, samples

    def __len__(self) -> int:
        return len(self._X)

    @cached_property
    def normalized_predictors(self) -> FloatArray:
        """A row is zero if `basis` explains the predictor."""
        normalized = np.empty((len(self), self.basis.shape[1]), np.float32)

        def normalize_block(block: slice) -> None:
            normalized[block] = project_and_normalize(self.get_predictors(block), self.basis)

        process_blocks(normalize_block, len(self), PREDICTORS_PER_TILE, self.threads)
        return normalized

    def condition_on(self, rows: FloatArray) -> "Scanner":
        """Return a scanner of the same predictors whose basis also spans `rows`."""
        return Scanner(self._X, extend_basis(self.basis, rows), self._samples, self.threads)

    def get_predictors(self, indices: IntArray | slice) -> FloatArray:
        return self._X[indices][..., self._samples]

    def compute_exact_residuals(self, indices: IntArray, reference_rows: FloatArray) -> FloatArray:
        """Return double-precision residuals of the predictors; 0 where the reference rows are NaN.

        The regression on the basis uses only the samples that the reference rows observe.
        """
        masked = np.where(np.isnan(reference_rows), np.nan, self.get_predictors(indices))
        residual_rows, _ = compute_residuals(masked.reshape(-1, masked.shape[-1]), self.basis)
        return fill_nan_with_zero(residual_rows).reshape(masked.shape)

    def find_best_predictors(self, rows: FloatArray, models: FloatArray | None = None) -> IntArray:
        """Return, per row, the index of the predictor with the largest partial correlation.

        `rows` are complete residuals on the basis and on `models`, which holds an orthonormal
        set for each of them: (rows, model size, samples).
        """
        stack = rows[:, None] if models is None else np.concatenate([rows[:, None], models], 1)
        depth, predictors = stack.shape[1], self.normalized_predictors
        best = np.zeros(len(rows), int)

        def scan_block(block: slice) -> None:
            tile = stack[block].transpose(1, 0, 2)
            norms = np.sqrt(compute_sum_of_squares(tile))[..., None]
            tile = (tile / np.where(norms > 0, norms, 1)).astype(np.float32, order="C")
            count = tile.shape[1]
            best_score, row_index = np.full(count, -1.0), np.arange(count)
            for predictor_block in split_blocks(len(self), PREDICTORS_PER_TILE):
                products = tile.reshape(depth * count, -1) @ predictors[predictor_block].T
                squares = np.square(products, out=products).reshape(depth, count, -1)
                score = squares[0]
                if depth > 1:
                    unexplained = 1 - squares[1:].sum(axis=0)
                    score *= unexplained > COLLINEARITY_TOLERANCE
                    score /= np.maximum(unexplained, COLLINEARITY_TOLERANCE, out=unexplained)
                block_best = score.argmax(axis=1)
                is_better = score[row_index, block_best] > best_score
                best_score[is_better] = score[row_index, block_best][is_better]
                best[block][is_better] = predictor_block.start + block_best[is_better]

        process_blocks(scan_block, len(rows), max(1, ROWS_PER_TILE // depth), self.threads)
        return best
