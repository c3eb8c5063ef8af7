"""The peak memory of a fit of the mixture model."""

import numpy as np

from hess.hotspot.mixture.plan import count_max_draws
from hess.hotspot.mixture.preparation import MixtureSetup
from hess.hotspot.mixture.sampler.arrays import EVIDENCE_TABLE_BYTES, PREDICTOR_TABLE_BYTES
from hess.hotspot.mixture.sampler.chain import MAX_DENSE_RHO_PREDICTORS
from hess.runtime.resources import INTERPRETER_BYTES
from hess.spec.sampler import Sampler
from hess.study.study import Study


def estimate_mixture_memory(
    study: Study, setup: MixtureSetup, sampler: Sampler, threads: int
) -> int:
    """Return the peak bytes of the process, the study and the design included."""
    response_count, condition_count, sample_count = study.Y.shape
    predictor_count, chain_count = len(study.predictors), 1 if sampler.chain else sampler.chains
    cell_count, rank = condition_count * sample_count, setup.covariance.loadings.shape[1]
    data = study.X.nbytes + 4 * study.X.size * (study.X.dtype != np.float32) + 2.5 * study.Y.nbytes
    tables = min(PREDICTOR_TABLE_BYTES, 4 * cell_count * predictor_count)
    tables += min(EVIDENCE_TABLE_BYTES, response_count * predictor_count) / 2
    signal_count = 2 * len(setup.proposals.reference["response"]) + 100
    traced = response_count + (
        predictor_count if predictor_count <= MAX_DENSE_RHO_PREDICTORS else 0
    )
    # Draws are held twice while a snapshot is written.
    draws = 2 * count_max_draws(response_count) * 4 * (traced + signal_count)
    state = response_count * setup.max_size * (24 + 4 * condition_count) + 40 * predictor_count
    sums = 60 * (20 * signal_count + len(setup.proposals.entry_predictors) // 2)
    workspaces = max(threads, chain_count) * 8 * cell_count * (3 * rank + 12)
    chains = chain_count * (draws + state + sums)
    return int(INTERPRETER_BYTES + data + tables + chains + workspaces)
