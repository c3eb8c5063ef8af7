"""Group predictors into loci by linkage disequilibrium."""

from dataclasses import dataclass

import numpy as np

from hess.core.arrays import BoolArray, FloatArray, IntArray
from hess.stats.linear import normalize_rows
from hess.study.study import Study
from hess.summaries.genome import index_chromosomes

LEAD_BATCH_SIZE = 256
ROW_BATCH_SIZE = 1024
R2_TOLERANCE = 1e-5  # of r^2 in single precision


@dataclass(frozen=True)
class Clumps:
    leads: IntArray  # each locus's lead predictor, in order of evidence
    locus_of: IntArray  # for each predictor; -1 if it is in no locus


def standardize_rows(X: FloatArray) -> FloatArray:
    """Return centred float32 rows of unit norm, whose inner products are correlations."""
    result = np.empty(X.shape, np.float32)
    # With thousands of samples, the error of a float32 norm would exceed R2_TOLERANCE.
    for start in range(0, len(X), ROW_BATCH_SIZE):
        rows = X[start : start + ROW_BATCH_SIZE].astype(float)
        rows -= rows.mean(axis=1, keepdims=True)
        result[start : start + ROW_BATCH_SIZE] = normalize_rows(rows)
    return result


def clump_predictors(
    study: Study,
    evidence: FloatArray,
    min_evidence: float,
    r2: float,
    is_eligible: BoolArray | bool = True,
) -> Clumps:
    """Clump greedily, in descending order of `evidence`.

    Each unassigned predictor with at least `min_evidence` leads a locus of the unassigned eligible
    predictors on its chromosome whose squared correlation with it is at least `r2`.
    """
    lead_of = np.full(len(evidence), -1)
    chromosome = index_chromosomes(study.predictors.chrom)[1]
    for name in np.unique(chromosome[evidence >= min_evidence]):
        on_chromosome = np.flatnonzero((chromosome == name) & is_eligible)
        rows = standardize_rows(study.X[on_chromosome])
        unassigned = np.ones(len(on_chromosome), dtype=bool)
        queue = np.argsort(-evidence[on_chromosome], kind="stable")[
            : (evidence[on_chromosome] >= min_evidence).sum()
        ]
        while len(queue):
            batch = queue[:LEAD_BATCH_SIZE]
            linked = np.square(rows[batch] @ rows.T) >= r2 - R2_TOLERANCE
            for lead, members in zip(batch, linked, strict=True):
                if unassigned[lead]:
                    members[lead] = True
                    lead_of[on_chromosome[members & unassigned]] = on_chromosome[lead]
                    unassigned &= ~members
            queue = queue[unassigned[queue]]
    leads = np.flatnonzero(lead_of == np.arange(len(evidence)))
    leads = leads[np.argsort(-evidence[leads], kind="stable")]
    locus_index = np.full(len(evidence) + 1, -1)
    locus_index[leads] = np.arange(len(leads))
    return Clumps(leads, locus_index[lead_of])
