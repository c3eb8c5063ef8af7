"""The X chromosome of a cross, whose codes depend on sex."""

import numpy as np

from hess.core.arrays import BoolArray
from hess.readers.chromosomes import normalize_chromosomes
from hess.readers.matrix import Matrix
from hess.readers.variants import FEMALE, MALE


def recode_x_chromosome(matrix: Matrix, is_reverse_cross: BoolArray | None = None) -> None:
    """Give X the counts 0 or 2 in males, in place, by the conventions of R/qtl.

    Males may be coded A and H for the two hemizygotes; beside B, a male's H is an error. Females
    of the reverse cross, who cannot be A, may be coded A for B.
    """
    rows = np.flatnonzero(normalize_chromosomes(matrix.features.chrom) == "X")
    if matrix.sex is None or not len(rows):
        return
    values = matrix.values[rows]
    is_male = matrix.sex == MALE
    values[(values == 1) & is_male] = np.nan if (values[:, is_male] == 2).any() else 2
    if is_reverse_cross is not None:
        is_reversed = is_reverse_cross & (matrix.sex == FEMALE)
        if not (values[:, is_reversed] == 2).any():
            values[(values == 0) & is_reversed] = 2
    matrix.values[rows] = values
