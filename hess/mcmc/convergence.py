"""Monte Carlo error and R-hat: cheap enough to decide, during a run, when to stop.

`hess diagnose` gives the rank-normalised diagnostics of a finished run.
"""

import math

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.mcmc.record import ChainAccumulator, merge_sorted_unique
from hess.mcmc.samples import Convergence, Inclusion

RELEVANT_MPPI = 0.05
ACCEPTABLE_RMS_MCSE = 0.025
UNRESOLVED_MCSE = 0.1
MIN_DRAWS = 20


def pool_inclusion(
    accumulators: list[ChainAccumulator], n_predictors: int, max_mppi: float = 1
) -> Inclusion:
    """Pool the chains' inclusion sums into MPPIs with Monte Carlo standard errors.

    The error is the larger of the batch-means and the between-chain estimate. The latter has few
    degrees of freedom, but only it detects a chain that is trapped in one mode.
    """
    pairs = merge_sorted_unique([accumulator.pairs for accumulator in accumulators])
    batch_lengths = accumulators[0].batch_sweeps[accumulators[0].batch_sweeps > 0]
    n_chains, n_sweeps = len(accumulators), batch_lengths.sum()
    by_chain = np.zeros((n_chains, len(pairs)))
    squares = np.zeros(len(pairs))
    for means, accumulator in zip(by_chain, accumulators, strict=True):
        pair_index = np.searchsorted(pairs, accumulator.pairs)
        batches = accumulator.batches[: len(batch_lengths)].astype(float)
        means[pair_index] = batches.sum(axis=0) / n_sweeps
        squares[pair_index] += np.einsum("bp,bp,b->p", batches, batches, 1 / batch_lengths)
    mppi = by_chain.mean(axis=0)
    n_batches = n_chains * len(batch_lengths)
    variance = (squares / (n_chains * n_sweeps) - mppi**2).clip(0) / max(n_batches - 1, 1)
    if n_chains > 1:
        variance = np.maximum(variance, by_chain.var(axis=0, ddof=1) / n_chains)
    response, predictor = (part.astype(np.int32) for part in np.divmod(pairs, n_predictors))
    mcse = np.sqrt(variance).astype(np.float32)
    return Inclusion(response, predictor, mppi.clip(0, max_mppi), mcse, by_chain.astype(np.float32))


def compute_split_rhat(draws: FloatArray, min_relative_sd: float = 0) -> float:
    """Return the maximum split R-hat over the elements of (chain, draw, ...) draws.

    The SD within chains counts as at least `min_relative_sd` times the mean.
    """
    half = draws.shape[1] // 2
    halves = np.concatenate([draws[:, :half], draws[:, -half:]]).astype(float)
    varies = np.ptp(halves, axis=(0, 1)) > 0
    within = halves.var(axis=1, ddof=1).mean(axis=0)
    within = np.maximum(within, (min_relative_sd * halves.mean(axis=(0, 1))) ** 2)
    between = halves.mean(axis=1).var(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        return float(np.where(varies, np.sqrt((half - 1) / half + between / within), 1).max())


def _rank_unresolved_responses(levels: list[Inclusion]) -> IntArray:
    """Return the responses with a Monte Carlo error above `UNRESOLVED_MCSE`, worst first."""
    mcse = np.concatenate([level.mcse for level in levels])
    responses = np.concatenate([level.response for level in levels])[mcse > UNRESOLVED_MCSE]
    responses = responses[np.argsort(-mcse[mcse > UNRESOLVED_MCSE], kind="stable")]
    return responses[np.sort(np.unique(responses, return_index=True)[1])]


def assess_convergence(
    levels: list[Inclusion],
    monitored: dict[str, FloatArray],
    rhat_limit: float,
    max_unresolved_fraction: float = 0,
    min_relative_sd: float = 0,
) -> Convergence:
    """The error is that of the worst of `levels`: the pairs, and any sums of them."""
    unresolved: IntArray = np.empty(0, np.int32)
    excused = unresolved
    if max_unresolved_fraction:
        unresolved = _rank_unresolved_responses(levels)
        count = len(np.unique(levels[-1].response[levels[-1].mppi > RELEVANT_MPPI]))
        excused = unresolved[: min(math.ceil(max_unresolved_fraction * count), max(count - 1, 0))]
    errors_by_level = [
        level.mcse[(level.mppi > RELEVANT_MPPI) & ~np.isin(level.response, excused)].astype(float)
        for level in levels
    ]
    error = max(float(np.sqrt(np.mean(part**2))) if len(part) else 0.0 for part in errors_by_level)
    largest_error = max(float(part.max(initial=0)) for part in errors_by_level)
    reasons, rhat = [], {}
    if any(draws.shape[1] < MIN_DRAWS for draws in monitored.values()):
        reasons.append("there are too few draws to judge")
    else:
        rhat = {
            name: compute_split_rhat(draws, min_relative_sd) for name, draws in monitored.items()
        }
    if error > ACCEPTABLE_RMS_MCSE:
        reasons.append(f"the MPPIs' Monte Carlo error is {error:.3f} (limit {ACCEPTABLE_RMS_MCSE})")
    if exceeding := [f"{name} ({value:.2f})" for name, value in rhat.items() if value > rhat_limit]:
        reasons.append(f"R-hat is above {rhat_limit} for {', '.join(exceeding)}")
    return Convergence(
        not reasons, error, largest_error, rhat, "; ".join(reasons), np.sort(unresolved)
    )
