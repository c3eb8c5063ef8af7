"""Find the predictors that correlate with a few rows, without a copy of the genotypes."""

from functools import cached_property

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, split_blocks
from hess.preprocessing.hidden_factors.whitening import KinshipWhitener, Whitener
from hess.stats.components import compute_spectrum
from hess.stats.linear import compute_sum_of_squares, extend_basis, project_and_normalize
from hess.stats.scan import COLLINEARITY_TOLERANCE

MAX_CANDIDATES = 4096
CELLS_PER_BLOCK = 2**21
MAX_CANDIDATE_CELLS = 2**24
CHI_SQUARED_MEDIAN = 0.455
STRUCTURE_AXES = 3
MIN_STRUCTURE_EIGENVALUE = 2.0  # chance alone gives up to this in a cross of unrelated samples


class FactorScanner:
    """The predictors over `samples`, whitened and with the covariates projected out.

    `order` is the genome's. `self.basis` spans the whitened covariates.
    """

    def __init__(
        self,
        X: FloatArray,
        basis: FloatArray,
        order: IntArray,
        samples: BoolArray | slice = slice(None),
        whitener: Whitener | None = None,
    ) -> None:
        self._X, self._order, self._samples, self._whitener = X, order, samples, whitener
        self.basis = extend_basis(basis[:0], whitener(basis)) if whitener else basis
        self.df = basis.shape[1] - len(basis)
        self.eigenvalue_margin = (
            whitener.eigenvalue_margin if isinstance(whitener, KinshipWhitener) else 0.0
        )
        self.capacity = min(MAX_CANDIDATES, MAX_CANDIDATE_CELLS // basis.shape[1])
        self._blocks = split_blocks(len(X), max(CELLS_PER_BLOCK // basis.shape[1], 1))

    def __len__(self) -> int:
        return len(self._order)

    def whiten(self, rows: FloatArray) -> FloatArray:
        return self._whitener(rows).astype(rows.dtype, copy=False) if self._whitener else rows

    def unwhiten(self, rows: FloatArray) -> FloatArray:
        return self._whitener.invert(rows) if self._whitener else rows

    def _read_rows(self, indices: IntArray | slice) -> FloatArray:
        """Subtracting the first sample keeps a large offset out of single precision."""
        rows = np.asarray(self._X[indices])[:, self._samples]
        return np.subtract(rows, rows[:, :1], out=np.empty(rows.shape, np.float32))

    def get_normalized(self, indices: IntArray) -> FloatArray:
        """Return projected predictors of unit norm; zero if the basis explains them."""
        rows = self.whiten(self._read_rows(indices))
        basis = self.basis.astype(np.float32)
        return project_and_normalize(rows, basis, COLLINEARITY_TOLERANCE**0.5)

    @cached_property
    def _inverse_norms(self) -> FloatArray:
        inverse_norms, basis = np.zeros(len(self), np.float32), self.basis.astype(np.float32)
        for block in self._blocks:
            rows = self.whiten(self._read_rows(block))
            totals = compute_sum_of_squares(rows)
            squares = totals - compute_sum_of_squares(rows @ basis.T)
            is_usable = squares > COLLINEARITY_TOLERANCE * totals
            inverse_norms[block][is_usable] = squares[is_usable] ** -0.5
        return inverse_norms

    def find_best(self, rows: FloatArray, count: int) -> IntArray:
        """Return the `count` most correlated predictors of each of the projected `rows`."""
        rows = self.whiten(rows.astype(np.float32))
        indices, scores = np.empty((len(rows), 0), int), np.empty((len(rows), 0), np.float32)
        for block in self._blocks:
            products = np.abs(rows @ self._read_rows(block).T) * self._inverse_norms[block]
            best = _find_largest(products, count)
            indices = np.hstack([indices, block.start + best])
            scores = np.hstack([scores, np.take_along_axis(products, best, axis=1)])
            best = _find_largest(scores, count)
            indices, scores = (np.take_along_axis(item, best, 1) for item in (indices, scores))
        return indices

    def find_candidates(self, rows: FloatArray) -> tuple[IntArray, FloatArray]:
        """Return the indices and normalised values of the predictors that may explain `rows`."""
        if len(self) <= self.capacity:
            return self._order, self._spaced_predictors
        indices = np.unique(self.find_best(rows, max(self.capacity // len(rows), 1)))
        return indices, self.get_normalized(indices)

    @cached_property
    def _spaced_predictors(self) -> FloatArray:
        return self.get_normalized(self._order[:: -(-len(self) // self.capacity)])

    @cached_property
    def _max_inflation(self) -> float:
        """The largest kinship eigenvalue, with axes from one half of the genome and their variance
        from the other: ancestry and relatedness show in both halves, and linkage does not.
        """
        halves = np.array_split(self._spaced_predictors[:: -(-self.capacity // 2048)], 2)
        if min(map(len, halves)) < 2 * STRUCTURE_AXES:
            return 1.0
        eigenvalues = [
            ((second @ compute_spectrum(first, STRUCTURE_AXES)[1].T) ** 2).mean(axis=0) * self.df
            for first, second in (halves, halves[::-1])
        ]
        largest = float(np.mean(eigenvalues, axis=0).max())
        return largest if largest > MIN_STRUCTURE_EIGENVALUE else 1.0

    def estimate_inflation(self, rows: FloatArray) -> FloatArray:
        """Return the genomic-control factor of each unit-norm row.

        Structure cannot inflate a row by more than the largest kinship eigenvalue. Any excess over
        that is real linkage, as in a cross, and is not corrected.
        """
        squares = (rows.astype(np.float32) @ self._spaced_predictors.T) ** 2
        inflation = self.df * np.median(squares, axis=1) / CHI_SQUARED_MEDIAN
        return inflation.clip(1, self._max_inflation)


def _find_largest(scores: FloatArray, count: int) -> IntArray:
    if count == 1:
        return scores.argmax(axis=1)[:, None]
    count = min(count, scores.shape[1])
    return np.argpartition(scores, -count, axis=1)[:, -count:]
