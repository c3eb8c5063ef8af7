"""Known genomic positions and the default cis window."""

import numpy as np

from hess.core.arrays import BoolArray, IntArray, StringArray
from hess.core.features import Features

MAX_DEFAULT_WINDOW = 1_000_000
WINDOWS_PER_CHROMOSOME = 20


def has_position(features: Features) -> BoolArray:
    return (features.chrom != "") & ~np.isnan(features.pos)


def index_chromosomes(chrom: StringArray) -> tuple[StringArray, IntArray]:
    """Return `np.unique(chrom, return_inverse=True)`, sorting only the first name of each run."""
    starts = np.flatnonzero(np.append(True, chrom[1:] != chrom[:-1])[: len(chrom)])
    names, run_index = np.unique(chrom[starts], return_inverse=True)
    return names, np.repeat(run_index, np.diff(starts, append=len(chrom)))


def compute_default_cis_window(predictors: Features) -> float:
    """Return 1 Mb, capped at 1/20 of the median over chromosomes of the last marker position."""
    if not (is_known := has_position(predictors)).any():
        return MAX_DEFAULT_WINDOW
    names, chromosome_index = index_chromosomes(predictors.chrom[is_known])
    lengths = np.zeros(len(names))
    np.maximum.at(lengths, chromosome_index, predictors.pos[is_known])
    return min(MAX_DEFAULT_WINDOW, round(np.median(lengths) / WINDOWS_PER_CHROMOSOME))
