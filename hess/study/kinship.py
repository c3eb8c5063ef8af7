"""Read `data.kinship`, a square matrix of relatedness, for the analysed samples."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray, StringArray
from hess.core.errors import InputError
from hess.readers.formats import read_matrix
from hess.readers.matrix import Matrix, find_indices
from hess.spec.data import Source
from hess.stats.structure import factor_kinship
from hess.study.orientation import orient_matrices
from hess.study.processing_log import ProcessingLog

SYMMETRY_TOLERANCE = 1e-3  # of the largest value, which allows for rounding


def _name_samples(matrix: Matrix, genotypes: Matrix, processing_log: ProcessingLog) -> Matrix:
    """Return the matrix with both axes in the order of its `samples`, named as the genotypes'."""
    rows, columns = matrix.samples, matrix.features.names
    if len(rows) != len(columns):
        raise InputError(
            f"{matrix.path}: data.kinship must be square, but it has {len(rows):,} rows and "
            f"{len(columns):,} columns of numbers."
        )
    has_column_names = bool((columns != "").any())
    # A header may spell the names differently, as R's does. Symmetry then checks its order.
    if has_column_names and ((order := find_indices(rows, columns)) >= 0).all():
        matrix = matrix.take_features(order)
    if matrix.has_sample_names or has_column_names:
        named = replace(matrix, samples=rows if matrix.has_sample_names else columns, oriented=True)
        return orient_matrices(genotypes, named)[1]
    if len(rows) != len(genotypes.samples):
        raise InputError(
            f"{matrix.path} has {len(rows):,} rows without sample names, but {genotypes.path.name} "
            f"has {len(genotypes.samples):,} samples. Add the names as a header and a first column."
        )
    processing_log.add_entry(
        f"Took the rows of {matrix.path.name} to be in the order of {genotypes.path.name}"
    )
    return replace(matrix, samples=genotypes.samples)


def read_kinship_loadings(
    source: Source, genotypes: Matrix, samples: StringArray, processing_log: ProcessingLog
) -> FloatArray:
    """Return the matrix over `samples` in low rank, as (rank, samples) loadings."""
    matrix = _name_samples(read_matrix(source), genotypes, processing_log)
    indices = find_indices(samples, matrix.samples)
    if len(absent := samples[indices < 0]):
        raise InputError(
            f"{matrix.path} lacks {len(absent):,} of the analysed samples, such as {absent[0]}. "
            "Add them, or list them under data.exclude_samples."
        )
    kinship = matrix.values[np.ix_(indices, indices)].astype(float, copy=False)
    is_symmetric = np.abs(kinship - kinship.T) <= SYMMETRY_TOLERANCE * np.nanmax(np.abs(kinship))
    if not is_symmetric.all():
        row, column = np.argwhere(~is_symmetric)[0]
        raise InputError(
            f"{matrix.path} must be symmetric and complete, but it has {kinship[row, column]:g} "
            f"and {kinship[column, row]:g} for {samples[row]} and {samples[column]}."
        )
    if np.diag(kinship).mean() <= kinship.mean():
        raise InputError(
            f"{matrix.path}: the diagonal does not exceed the other values on average, so these "
            "are not kinships. Convert distances to similarities."
        )
    return factor_kinship(kinship)
