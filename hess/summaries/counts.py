"""The posterior of how many responses a predictor, or a locus, acts on."""

from itertools import pairwise

import numpy as np
from scipy import sparse

from hess.core.arrays import FloatArray, IntArray
from hess.mcmc.samples import GammaDraws

INTERVAL_QUANTILES = (0.025, 0.975)
GROUP_BATCH_SIZE = 4096


def count_responses(
    gamma: GammaDraws, n_predictors: int, locus_of: IntArray | None = None
) -> sparse.csc_array:
    """(draws, predictors): the responses that select each. With `locus_of`, (draws, loci)."""
    n_groups = n_predictors if locus_of is None else int(locus_of.max(initial=-1)) + 1
    groups, counts = [], []
    for start, stop in pairwise(gamma.offsets):
        # Past 2^32 the pairs are uint64, which `bincount` rejects in NumPy 2.0.
        response, group = np.divmod(gamma.pairs[start:stop].astype(np.int64), n_predictors)
        if locus_of is not None:
            group = locus_of[group]
            links = np.sort((response * n_groups + group)[group >= 0])
            group = links[np.diff(links, prepend=-1) > 0] % max(n_groups, 1)
        # Not bincount, whose cost for each draw would grow with the number of predictors.
        selected, count = np.unique(group, return_counts=True)
        groups.append(selected.astype(np.int32))
        counts.append(count.astype(np.int32))
    offsets = np.cumsum([0, *map(len, groups)])
    shape = len(groups), n_groups
    return sparse.csr_array(
        (np.concatenate(counts), np.concatenate(groups), offsets), shape
    ).tocsc()


def summarize_counts(counts: sparse.csc_array, size: int) -> dict[str, IntArray | FloatArray]:
    """The central 95% interval of each column, and the probability that it reaches `size`."""
    n_draws, n_groups = counts.shape
    ranks = np.ceil(np.multiply(INTERVAL_QUANTILES, n_draws)).astype(int) - 1
    interval = np.zeros((2, n_groups), dtype=int)
    nonzero_groups = np.flatnonzero(np.diff(counts.indptr) >= n_draws - ranks[1])
    for start in range(0, len(nonzero_groups), GROUP_BATCH_SIZE):
        block = nonzero_groups[start : start + GROUP_BATCH_SIZE]
        interval[:, block] = np.sort(counts[:, block].toarray(), axis=0)[ranks]
    return {
        "responses_low": interval[0],
        "responses_high": interval[1],
        "size_probability": (counts >= size).sum(axis=0) / n_draws,
    }
