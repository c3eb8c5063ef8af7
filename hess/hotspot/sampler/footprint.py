"""Estimate a run's peak memory from its shape, before anything large is allocated."""

from hess.hotspot.sampler.tuning import ProblemShape, Tuning, choose_max_draws
from hess.runtime.resources import INTERPRETER_BYTES
from hess.spec.hotspot import TemperedSampler

# These two are known only after sampling; the values are from a dense study, the yeast cross.
PREDICTORS_PER_RESPONSE = 5
VISITED_PER_RESPONSE = 150


def estimate_precomputed_bytes(shape: ProblemShape, local_fraction: float) -> float:
    """Bytes of `PrecomputedArrays` in a process that owns `local_fraction` of the responses."""
    n, p, q, r = shape.n_samples, shape.n_predictors, shape.n_responses, shape.n_conditions
    n_bytes = 12 * n * p + 256 * p + 8 * n * q * r * local_fraction
    n_bytes += (4 * shape.caches_gram + 8 * shape.caches_exact_gram) * p * p
    return n_bytes + 4 * shape.caches_cross * p * q * r * local_fraction


def estimate_replica_bytes(shape: ProblemShape, tuning: Tuning, local_fraction: float) -> float:
    n, p, q, r = shape.n_samples, shape.n_predictors, shape.n_responses, shape.n_conditions
    per_response = 400 + 8 * r * r + 4 * tuning.shortlist_size * (2 + r + PREDICTORS_PER_RESPONSE)
    return (q * per_response + shape.n_incomplete * 12 * r * n) * local_fraction + 100 * p


def estimate_workspace_bytes(shape: ProblemShape, tuning: Tuning) -> int:
    return (4 * tuning.max_vectors + 40) * shape.n_predictors


def estimate_peak_memory(
    shape: ProblemShape, tuning: Tuning, sampler: TemperedSampler, threads: int, n_processes: int
) -> int:
    """Peak bytes in the first process, which also holds the input data and the draws."""
    n, p, q, r = shape.n_samples, shape.n_predictors, shape.n_responses, shape.n_conditions
    n_chains, local_fraction = 1 if sampler.chain else sampler.chains, 1 / n_processes

    data = 8 * n * (p + 2 * q * r)
    precomputed = estimate_precomputed_bytes(shape, local_fraction)
    chains = n_chains * tuning.n_replicas * estimate_replica_bytes(shape, tuning, local_fraction)
    chains += max(n_chains, threads) * estimate_workspace_bytes(shape, tuning)

    sweeps = sampler.max_sweeps if sampler.sweeps == "auto" else sampler.sweeps
    traces = 4 * (p + q) * (min(choose_max_draws(shape), sweeps) + sampler.history * sweeps)
    gamma = 4 * q * PREDICTORS_PER_RESPONSE * min(choose_max_draws(shape), sweeps)
    output = n_chains * (traces + gamma + 24 * q * min(VISITED_PER_RESPONSE, p))

    # The peak comes as the predictors are projected, or as the output is copied to be written.
    return int(INTERPRETER_BYTES + data + precomputed + max(8 * n * p, chains + 2 * output))
