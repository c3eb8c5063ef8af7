"""Merge the loci into which one hotspot splits when its causal variant is untyped.

Two imperfect tags of one variant each carry part of its effect, so the responses of either are
also affected by the other, in the same direction. Those of two linked hotspots are not.
"""

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.study.study import Study
from hess.summaries.clumps import Clumps, standardize_rows

MIN_TARGET_LINKS = 3  # for a locus to absorb others
MIN_LINKED_R2 = 0.1
MIN_MEDIAN_Z = 1.0  # most of the responses must be shared, however many there are
MIN_POOLED_Z = 3.0


def _shares_responses(Y: FloatArray, own: FloatArray, other: FloatArray) -> bool:
    """Test whether `other` adds to the effects of `own` on `Y`; both have unit norm."""
    correlation = own @ other
    partial = np.sign(correlation) * (other - correlation * own)
    partial /= max(float(np.linalg.norm(partial)), 1e-6)
    values = np.nan_to_num(Y)
    scale = np.sqrt(np.vecdot(values, values) / len(own)).clip(1e-30)
    own_z, partial_z = values @ own / scale, values @ partial / scale
    z = np.vecdot(own_z, partial_z) / np.linalg.norm(own_z, axis=1).clip(1e-30)
    return bool(np.median(z) >= MIN_MEDIAN_Z and z.sum() / np.sqrt(len(z)) >= MIN_POOLED_Z)


def merge_split_hotspots(
    clumps: Clumps, study: Study, adjusted_Y: FloatArray, response: IntArray, lead: IntArray
) -> Clumps:
    """`response` and `lead` are those of the called trans signals."""
    locus = clumps.locus_of[lead]
    sizes = np.bincount(locus, minlength=len(clumps.leads))
    by_size = np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]
    X = standardize_rows(study.X[clumps.leads[by_size]])
    chromosome = study.predictors.chrom[clumps.leads[by_size]]
    target_of = np.arange(len(clumps.leads))
    is_target = sizes[by_size] >= MIN_TARGET_LINKS
    for rank, source in enumerate(by_size):
        larger = np.flatnonzero(is_target[:rank])
        larger = larger[chromosome[larger] == chromosome[rank]]
        r2 = (X[larger] @ X[rank]) ** 2
        for target in larger[np.argsort(-r2)[: (r2 >= MIN_LINKED_R2).sum()]]:
            if _shares_responses(adjusted_Y[response[locus == source]], X[rank], X[target]):
                target_of[source], is_target[rank] = by_size[target], False
                break
    kept, new_index = np.unique(target_of, return_inverse=True)
    return Clumps(clumps.leads[kept], np.append(new_index, -1)[clumps.locus_of])
