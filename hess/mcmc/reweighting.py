"""Multiply the probabilities of pairs by weights that the sampler did not know."""

from dataclasses import replace

import numpy as np

from hess.core.arrays import FloatArray
from hess.mcmc.samples import GammaDraws, Samples

GOLDEN_RATIO = (1 + 5**0.5) / 2


def reweight_pairs(samples: Samples, weights: FloatArray, predictor_count: int) -> Samples:
    """Keep each pair of `samples.inclusion` in the fraction `weights` of its sweeps and draws.

    A draw has one threshold for all its pairs, so the links of a doubtful locus leave it together.
    """
    inclusion, gamma = samples.inclusion, samples.gamma
    keys = inclusion.response.astype(np.int64) * predictor_count + inclusion.predictor
    thresholds = np.arange(1, len(gamma.offsets)) * GOLDEN_RATIO % 1
    is_kept = weights[np.searchsorted(keys, gamma.pairs)] > thresholds.repeat(
        np.diff(gamma.offsets)
    )
    scaled = {
        name: (values * weights).astype(values.dtype)
        for name in ("mppi", "mcse", "by_chain")
        for values in [getattr(inclusion, name)]
    }
    return replace(
        samples,
        inclusion=replace(inclusion, **scaled),
        gamma=GammaDraws(gamma.pairs[is_kept], np.append(0, is_kept.cumsum())[gamma.offsets]),
    )
