"""Refuse the founder probabilities of multi-parent populations."""

from pathlib import Path

import numpy as np

from hess.core.errors import InputError
from hess.readers.matrix import Matrix

MIN_STATES, MAX_STATES = 3, 36  # 8 founders have 36 genotypes
SAMPLES_CHECKED = 50


def make_multi_parent_error(path: Path, evidence: str) -> InputError:
    return InputError(
        f"{path}: {evidence}. Multi-parent founder probabilities cannot be analysed, because a"
        " predictor is one allele count. Give SNP dosages, such as those of R/qtl2's"
        " genoprob_to_snpprob."
    )


def reject_founder_probabilities(matrix: Matrix) -> None:
    """Raise if the leading predictors form groups of fractions that sum to 1 in every sample."""
    for option in matrix.list_orientations():
        values = option.values[: 3 * MAX_STATES, :SAMPLES_CHECKED]
        if not (np.all((values >= 0) & (values <= 1)) and np.any(values % 1)):
            continue
        for size in range(MIN_STATES, min(MAX_STATES, len(values) // 2) + 1):
            groups = values[: len(values) // size * size].reshape(-1, size, values.shape[1])
            if np.allclose(groups.sum(axis=1), 1, rtol=0, atol=0.005 * size):
                raise make_multi_parent_error(
                    matrix.path, f"each {size} consecutive predictors sum to 1 in every sample"
                )
