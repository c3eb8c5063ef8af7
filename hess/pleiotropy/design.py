"""The studies as one matrix, laid out for the solvers."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray, allocate_aligned_zeros
from hess.pleiotropy._solver import LANES, pack_columns
from hess.pleiotropy.studies import Cohort, Studies
from hess.stats.linear import compute_sum_of_squares, project_predictors

ROWS_PER_BLOCK = 256
RANK_TOLERANCE = 1e-6


@dataclass(frozen=True)
class Design:
    """The first group holds the unpenalised columns; the predictors follow, group by group.

    The unpenalised columns are an orthogonal basis of each study's intercept and covariates, and
    the predictors are made orthogonal to them. Neither changes the predictors' coefficients at the
    minimum, and both speed up convergence.
    """

    X: FloatArray  # (columns, samples), single precision
    packed: IntArray  # X in 16 bits, for the solvers' inner steps
    packed_unit: FloatArray
    y: FloatArray
    study_start: IntArray  # studies are padded to whole SIMD vectors with samples of count 0
    sample_slices: list[slice]  # of each study, without the padding
    group_start: IntArray
    column_index: IntArray  # each predictor's column
    units: FloatArray  # (studies, predictors): what the input was divided by
    root_mean_square: float  # the root mean square of X

    @property
    def n_unpenalised(self) -> int:
        return int(self.group_start[1])

    def build_full_counts(self) -> FloatArray:
        """Return the sample multiplicities of the full data: 1, or 0 for padding."""
        counts = np.zeros(len(self.y))
        for sample_slice in self.sample_slices:
            counts[sample_slice] = 1
        return counts

    def sum_by_group(self, values: FloatArray | BoolArray) -> FloatArray:
        """Sum one value per column within each group of predictors."""
        return np.add.reduceat(values, self.group_start[1:-1], axis=-1)

    def to_input_units(self, coefs: FloatArray) -> FloatArray:
        """The predictors' coefficients in the input's order and units."""
        return coefs[..., self.column_index] / self.units + 0.0  # the sum turns -0 into 0


def build_unpenalised_terms(cohort: Cohort, intercept: bool) -> FloatArray:
    return np.vstack([np.ones((int(intercept), len(cohort.samples))), cohort.covariates.values])


def _orthonormalize_rows(terms: FloatArray, intercept: bool) -> FloatArray:
    """Unlike `build_covariate_basis`, this allows a model without an intercept."""
    if intercept:
        terms = np.vstack([terms[:1], terms[1:] - terms[1:].mean(axis=1, keepdims=True)])
    lengths = np.linalg.norm(terms, axis=1, keepdims=True)
    _, sizes, basis = np.linalg.svd(terms / np.where(lengths, lengths, 1), full_matrices=False)
    return basis[sizes > RANK_TOLERANCE]


def build_design(studies: Studies, *, intercept: bool, scale: bool = False) -> Design:
    cohorts, p = studies.cohorts, len(studies.predictors)
    _, group_index, sizes = np.unique(studies.groups, return_inverse=True, return_counts=True)
    bases = [
        _orthonormalize_rows(build_unpenalised_terms(c, intercept), intercept) for c in cohorts
    ]
    n_unpenalised = max(len(basis) for basis in bases)
    column_index = n_unpenalised + np.argsort(np.argsort(group_index, kind="stable"))
    starts = np.cumsum([0, *(-(-len(c.samples) // LANES) * LANES for c in cohorts)])
    sample_slices = [
        slice(start, start + len(c.samples)) for start, c in zip(starts[:-1], cohorts, strict=True)
    ]

    X, y = allocate_aligned_zeros((n_unpenalised + p, starts[-1]), np.float32), np.zeros(starts[-1])
    units, squares = np.ones((len(cohorts), p)), 0.0
    for k, (cohort, basis) in enumerate(zip(cohorts, bases, strict=True)):
        y[sample_slices[k]] = cohort.is_case
        for first in range(0, p, ROWS_PER_BLOCK):
            rows = slice(first, first + ROWS_PER_BLOCK)
            block = cohort.X[rows].astype(float)
            if scale:
                units[k, rows] = np.where(np.ptp(block, axis=1) > 0, block.std(axis=1), 1)
                block /= units[k, rows, None]
            block = project_predictors(block, basis, RANK_TOLERANCE)
            X[column_index[rows], sample_slices[k]] = block
            squares += compute_sum_of_squares(block).sum()
    root_mean_square = float(np.sqrt(squares / (p * sum(len(c.samples) for c in cohorts)))) or 1.0
    for basis, study_slice in zip(bases, sample_slices, strict=True):
        X[: len(basis), study_slice] = basis * (root_mean_square * np.sqrt(basis.shape[1]))
    group_start = np.cumsum([0, n_unpenalised, *sizes]).astype(np.intc)
    packed = allocate_aligned_zeros((len(X), starts[-1] // 2), np.int32)
    return Design(
        X,
        packed,
        pack_columns(X, packed),
        y,
        starts.astype(np.intc),
        sample_slices,
        group_start,
        column_index,
        units,
        root_mean_square,
    )
