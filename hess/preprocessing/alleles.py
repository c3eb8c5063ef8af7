"""Find predictors whose minor allele is too rare to separate an effect from outliers."""

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, split_blocks
from hess.stats.scan import PREDICTORS_PER_TILE

MAX_CALL_DISTANCE = 0.2
MIN_CALLED_FRACTION = 0.75
MAX_DOSAGE = 2.01


def _count_minor_alleles(X: FloatArray, are_dosages: bool) -> FloatArray:
    calls = np.rint(X)
    low, high = calls.min(axis=1), calls.max(axis=1)
    total = calls.sum(axis=1)
    count = np.minimum(total - low * X.shape[1], high * X.shape[1] - total)
    # Inbred lines count once each, whether they are coded 0/1, 0/2 or -1/1.
    count[(high - low == 2) & ~(calls == low[:, None] + 1).any(axis=1)] /= 2
    distance = np.abs(X - calls)
    is_called = (distance < MAX_CALL_DISTANCE).mean(axis=1) >= MIN_CALLED_FRACTION
    count = np.where(is_called & (high > low) & (high - low <= 2), count, np.inf)
    if not are_dosages or not distance.any():
        return count
    # Without a called carrier, only dosages beyond the noise of imputation count.
    uncertain_count = distance.sum(axis=1, where=distance >= MAX_CALL_DISTANCE)
    dosage_count = np.minimum(X.sum(axis=1), 2 * X.shape[1] - X.sum(axis=1))
    has_no_carrier = (high == low) & (low != 1)
    return np.minimum(count, np.where(has_no_carrier, uncertain_count, dosage_count.round()))


def flag_rare_alleles(X: FloatArray, min_count: int) -> BoolArray:
    """Flag the rows whose minor-allele count is below `min_count`.

    Only genotypes can be flagged: rows mostly near two or three consecutive integers, or any row
    of a matrix of dosages from 0 to 2.
    """
    are_dosages = bool(X.min() >= 0 and 1.5 < X.max() <= MAX_DOSAGE)
    block_counts = [
        _count_minor_alleles(X[block], are_dosages)
        for block in split_blocks(len(X), PREDICTORS_PER_TILE)
    ]
    return np.concatenate(block_counts) < min_count
