"""The results of an MCMC fit, stored in a run file's `/results`."""

from dataclasses import dataclass, field

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import OptionalName, stored_as


@stored_as(
    response="response", predictor="predictor", mppi="mppi", mcse="mcse", by_chain="by_chain"
)
@dataclass(frozen=True)
class Inclusion:
    """Marginal posterior probabilities of inclusion, from every kept sweep.

    Pairs are sorted by response, then predictor. A pair that is absent was never selected.
    """

    response: IntArray
    predictor: IntArray
    mppi: FloatArray
    mcse: FloatArray
    by_chain: FloatArray  # (chains, pairs)


@stored_as(pairs="pairs", offsets="offsets")
@dataclass(frozen=True)
class GammaDraws:
    """Thinned draws of Gamma, chain after chain, in step with the arrays of `/posterior`."""

    pairs: IntArray  # response * p + predictor, ascending within a draw
    offsets: IntArray  # draw i is pairs[offsets[i]:offsets[i + 1]]


@stored_as(
    converged="converged",
    error="error",
    largest_error="largest_error",
    rhat="rhat",
    reason="reason",
    unresolved_responses=OptionalName("unresolved_responses"),
)
@dataclass(frozen=True)
class Convergence:
    converged: bool
    error: float  # root mean square Monte Carlo error of the MPPIs above 0.05
    largest_error: float
    rhat: dict[str, float]  # split R-hat of each monitored parameter, at its worst element
    reason: str  # why not converged; empty if converged
    # Responses whose chains disagree. As far as the model allows, the errors leave them out.
    unresolved_responses: IntArray = field(default_factory=lambda: np.empty(0, np.int32))


@stored_as(
    sweeps="sweeps",
    burn_in="burn_in",
    stride="stride",
    chains="chains",
    inclusion="inclusion",
    gamma="gamma",
    means="means",
    moves="moves",
    convergence="convergence",
    history="history",
)
@dataclass(frozen=True)
class Samples:
    sweeps: int  # done by each chain, burn-in included
    burn_in: int
    stride: int  # sweeps between stored draws
    chains: IntArray  # the chains' numbers, from 1
    inclusion: Inclusion
    gamma: GammaDraws
    means: dict[str, FloatArray]  # over all chains and every kept sweep
    moves: dict[str, IntArray]  # per move: (proposed, accepted) after burn-in
    convergence: Convergence
    history: dict[str, FloatArray] = field(
        default_factory=dict
    )  # (chain, sweep, ...), if asked for
