"""Run independent chains in threads, thin their draws, and stop on convergence."""

import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from typing import Any, cast

import numpy as np

from hess.core.arrays import FloatArray, IntArray, StringArray
from hess.core.errors import InputError
from hess.core.protocols import Progress, Snapshot, Trace
from hess.core.records import decode_record, decode_value, stored_as
from hess.mcmc.chain import AdjustableChain, Chain
from hess.mcmc.convergence import ACCEPTABLE_RMS_MCSE, assess_convergence, pool_inclusion
from hess.mcmc.effort import update_efforts
from hess.mcmc.record import ChainAccumulator, Draws, stack_draws, unstack_draws
from hess.mcmc.samples import Convergence, GammaDraws, Inclusion, Samples
from hess.spec.sampler import Sampler

CHECK_GROWTH = 1.15  # growth factor of the kept sweeps between convergence checks
INITIAL_STRIDE = 2
EFFORT_SWEEPS = 25  # efforts are updated at this many kept sweeps, and whenever those double


@dataclass(frozen=True)
class SamplingPlan:
    """A model's settings for running its chains. They must depend only on the data and spec."""

    n_responses: int
    n_predictors: int
    chunk_sweeps: int  # sweeps between possible checkpoints
    burn_in: int  # for `burn_in: auto`
    min_sweeps: int  # kept sweeps before `sweeps: auto` may stop
    relaxed_mcse_after_sweeps: int  # kept sweeps until the acceptable MCSE replaces the target
    monitored: tuple[str, ...]  # traced parameters whose R-hat must be low
    rhat_limit: float = 1.05
    target_rms_mcse: float = 0.01
    target_max_mcse: float = 0.03
    axes: dict[str, dict[str, StringArray]] = field(default_factory=dict)  # of traced vectors
    max_draws: int = 256  # per chain
    relaxed_mcse_after_pair_sweeps: float = math.inf  # that limit in sweeps x selected pairs
    single_sweep_chunks: int = 0  # initial sweeps that each form their own chunk
    max_concurrent_chains: int = 1024
    # The region of each predictor. A signal spread over many predictors shows only in their sum.
    predictor_regions: IntArray | None = None
    max_unresolved_fraction: float = 0  # of the responses, whose chains may disagree
    # Applied to the results, but not to the state from which a run resumes.
    adjust_samples: Callable[[Samples], Samples] | None = None
    min_relative_sd: float = 0  # of a monitored parameter, in its R-hat
    adapts_efforts: bool = False  # whether the chains are `AdjustableChain`s


@stored_as(
    burn_in="burn_in",
    sweeps="sweeps",
    stride="stride",
    next_check="next_check",
    expected_sweeps="expected",
    has_stopped="settled",
)
@dataclass
class SamplingPosition:
    burn_in: int
    sweeps: int = 0
    stride: int = INITIAL_STRIDE
    next_check: int = 0
    expected_sweeps: int = 0
    has_stopped: bool = False  # `sweeps: auto` has decided to stop

    @property
    def kept_sweeps(self) -> int:
        return max(self.sweeps - self.burn_in, 0)


class ChainFit:
    """A `hess.core.protocols.Fit`. `make_chain` takes a 1-based chain number and a thread count."""

    def __init__(
        self,
        make_chain: Callable[[int, int], Chain],
        plan: SamplingPlan,
        sampler: Sampler,
        threads: int,
        state: dict[str, Any] | None = None,
    ) -> None:
        self.plan, self.sampler = plan, sampler
        self.chain_numbers = (
            [sampler.chain] if sampler.chain else list(range(1, sampler.chains + 1))
        )
        # Whole chains per thread need no synchronisation; spare threads work inside each chain.
        self.worker_count = math.gcd(
            threads, min(len(self.chain_numbers), plan.max_concurrent_chains)
        )
        self.chains = [
            make_chain(number, threads // self.worker_count) for number in self.chain_numbers
        ]
        self.accumulators = [ChainAccumulator() for _ in self.chains]
        self.draws = [Draws() for _ in self.chains]
        self.max_sweeps = sampler.max_sweeps if sampler.sweeps == "auto" else sampler.sweeps
        burn_in = sampler.burn_in
        if burn_in == "auto":
            burn_in = min(plan.burn_in, self.max_sweeps // 2)
        self.position = SamplingPosition(
            burn_in, next_check=plan.min_sweeps, expected_sweeps=plan.min_sweeps
        )
        self.rms_mcse = math.nan
        self.efforts: FloatArray | None = None
        if state:
            self._restore_state(state)

    @property
    def finished(self) -> bool:
        return self.position.sweeps >= self.max_sweeps or (
            self.position.has_stopped and self.sampler.sweeps == "auto"
        )

    def run_step(self) -> Progress:
        position, chunk = self.position, self.plan.chunk_sweeps
        if position.sweeps < position.burn_in:
            step = 1 if position.sweeps < self.plan.single_sweep_chunks else chunk
            end = min(position.sweeps + step, position.burn_in)
        else:
            end = min(position.sweeps + chunk - position.kept_sweeps % chunk, self.max_sweeps)
            while math.ceil((end - position.burn_in) / position.stride) > self.plan.max_draws:
                position.stride *= 2
                for draws in self.draws:
                    draws.double_thinning()
        with ThreadPoolExecutor(self.worker_count) as pool:
            list(pool.map(lambda index: self._advance_chain(index, end), range(len(self.chains))))
        previous_kept, position.sweeps = position.kept_sweeps, end

        if self.sampler.sweeps != "auto":
            return Progress(end, self.max_sweeps, "sweeps")
        doublings = [
            (kept // EFFORT_SWEEPS).bit_length() for kept in (previous_kept, position.kept_sweeps)
        ]
        if self.plan.adapts_efforts and doublings[0] < doublings[1]:
            self._update_efforts()
        if position.kept_sweeps >= position.next_check:
            self._update_stopping_rule()
        expected = (
            end
            if self.finished
            else min(position.burn_in + position.expected_sweeps, self.max_sweeps)
        )
        detail = "" if math.isnan(self.rms_mcse) else f"Monte Carlo error {self.rms_mcse:.3f}"
        return Progress(end, max(expected, end), "sweeps", detail)

    def _update_efforts(self) -> None:
        inclusion = self._pool_regions() or pool_inclusion(
            self.accumulators, self.plan.n_predictors
        )
        efforts = np.ones(self.plan.n_responses) if self.efforts is None else self.efforts
        draw_count = self.position.kept_sweeps * len(self.chains)
        self._set_efforts(update_efforts(efforts, inclusion, draw_count))

    def _pool_regions(self) -> Inclusion | None:
        if (regions := self.plan.predictor_regions) is None:
            return None
        accumulators = [part.sum_by_region(regions) for part in self.accumulators]
        return pool_inclusion(accumulators, self.plan.n_predictors, max_mppi=math.inf)

    def _set_efforts(self, efforts: FloatArray) -> None:
        self.efforts = efforts
        for chain in self.chains:
            cast(AdjustableChain, chain).set_efforts(efforts)

    def _advance_chain(self, index: int, end: int) -> None:
        chain, draws, position = self.chains[index], self.draws[index], self.position
        adapting = position.sweeps < position.burn_in
        pair_dtype = np.min_scalar_type(self.plan.n_responses * self.plan.n_predictors + 2**16)
        thinned_sweeps = (
            []
            if adapting
            else range(
                position.sweeps + -position.kept_sweeps % position.stride, end, position.stride
            )
        )
        recorded_sweeps = range(position.sweeps, end) if self.sampler.history else thinned_sweeps
        next_sweep = position.sweeps
        for sweep in recorded_sweeps:
            chain.run_sweeps(next_sweep, sweep + 1 - next_sweep, adapting)
            next_sweep = sweep + 1
            pairs, values = chain.get_draw()
            values = {name: _convert_trace_precision(value) for name, value in values.items()}
            if self.sampler.history:
                draws.history.append(values)
            if sweep in thinned_sweeps:
                draws.gamma.append(pairs.astype(pair_dtype))
                draws.values.append(values)
        if next_sweep < end:
            chain.run_sweeps(next_sweep, end - next_sweep, adapting)
        totals = chain.take_totals()
        if not adapting:
            self.accumulators[index].add_totals(totals, end - position.sweeps)

    def _assess_convergence(self, inclusion: Inclusion) -> Convergence:
        monitored = {
            name: np.array([[draw[name] for draw in draws.values] for draws in self.draws])
            for name in self.plan.monitored
        }
        plan, levels = self.plan, list(filter(None, [inclusion, self._pool_regions()]))
        return assess_convergence(
            levels, monitored, plan.rhat_limit, plan.max_unresolved_fraction, plan.min_relative_sd
        )

    def _update_stopping_rule(self) -> None:
        position = self.position
        inclusion = pool_inclusion(self.accumulators, self.plan.n_predictors)
        convergence = self._assess_convergence(inclusion)
        relaxed_after = min(
            self.plan.relaxed_mcse_after_sweeps,
            self.plan.relaxed_mcse_after_pair_sweeps / (inclusion.mppi.sum() + 1),
        )
        self.rms_mcse = convergence.error
        mcse_ratio = max(
            convergence.error / self.plan.target_rms_mcse,
            convergence.largest_error / self.plan.target_max_mcse,
        )
        is_precise = mcse_ratio <= 1 and not len(convergence.unresolved_responses)
        position.has_stopped = convergence.converged and bool(
            is_precise or position.kept_sweeps >= relaxed_after
        )
        next_check = position.kept_sweeps * CHECK_GROWTH
        position.next_check = math.ceil(
            min(next_check, relaxed_after) if position.kept_sweeps < relaxed_after else next_check
        )
        sweeps_to_target = min(position.kept_sweeps * mcse_ratio**2, relaxed_after)
        sweeps_to_acceptable = position.kept_sweeps * (convergence.error / ACCEPTABLE_RMS_MCSE) ** 2
        position.expected_sweeps = int(
            max(sweeps_to_target, sweeps_to_acceptable, position.next_check)
        )

    def collect_samples(self) -> Samples:
        samples = self._pool_samples()
        return self.plan.adjust_samples(samples) if self.plan.adjust_samples else samples

    def _pool_samples(self) -> Samples:
        position, accumulators = self.position, self.accumulators
        inclusion = pool_inclusion(accumulators, self.plan.n_predictors)
        gamma = [pairs for draws in self.draws for pairs in draws.gamma]
        n_sweeps, names = position.kept_sweeps * len(accumulators), accumulators[0].sums
        return Samples(
            sweeps=position.sweeps,
            burn_in=position.burn_in,
            stride=position.stride,
            chains=np.array(self.chain_numbers),
            inclusion=inclusion,
            gamma=GammaDraws(np.concatenate(gamma), np.cumsum([0, *map(len, gamma)])),
            means={
                name: np.sum([part.sums[name] for part in accumulators], 0) / n_sweeps
                for name in names
            },
            moves={
                name: np.sum([part.moves[name] for part in accumulators], 0)
                for name in accumulators[0].moves
            },
            convergence=self._assess_convergence(inclusion),
            history=stack_draws([draws.history for draws in self.draws]),
        )

    def create_snapshot(self) -> Snapshot:
        samples = self._pool_samples() if self.position.kept_sweeps else None
        values = stack_draws([draws.values for draws in self.draws])
        state = {
            "position": self.position,
            "chains": [chain.save_state() for chain in self.chains],
            "tallies": self.accumulators,
            "efforts": self.efforts,
            "values": values,
            "gamma": samples.gamma if samples else None,
            "history": samples.history if samples else stack_draws([d.history for d in self.draws]),
        }
        if samples and self.plan.adjust_samples:
            samples, traced = self.plan.adjust_samples(samples), values["n_pairs"]
            sizes = np.diff(samples.gamma.offsets).reshape(traced.shape)
            values = values | {"n_pairs": sizes.astype(traced.dtype)}
        axes = self.plan.axes
        posterior = {name: Trace(draws, axes.get(name, {})) for name, draws in values.items()}
        return Snapshot(samples, state, posterior)

    def _restore_state(self, state: dict[str, Any]) -> None:
        self.position = decode_record(SamplingPosition, state["position"])
        if self.sampler.sweeps != "auto" and self.max_sweeps <= self.position.burn_in:
            raise InputError(
                f"sampler.sweeps must exceed the run's burn-in of {self.position.burn_in}."
            )
        if self.position.sweeps > self.max_sweeps:
            raise InputError(
                f"The run has {self.position.sweeps} sweeps and cannot be shortened to "
                f"{self.max_sweeps}."
            )
        self.accumulators = decode_value(list[ChainAccumulator], state["tallies"])
        if (efforts := state.get("efforts")) is not None:
            self._set_efforts(efforts)
        gamma = state["gamma"] if self.position.kept_sweeps else None
        pairs = np.split(gamma["pairs"], gamma["offsets"][1:-1]) if gamma else []
        draws_per_chain = len(pairs) // len(self.chains)
        for index, chain in enumerate(self.chains):
            chain.restore_state(state["chains"][str(index)])
            self.draws[index] = Draws(
                [
                    draw.copy()
                    for draw in pairs[index * draws_per_chain : (index + 1) * draws_per_chain]
                ],
                unstack_draws(state["values"], index),
                unstack_draws(state["history"], index),
            )

    def format_headline(self) -> str:
        inclusion = pool_inclusion(self.accumulators, self.plan.n_predictors)
        convergence = self._assess_convergence(inclusion)
        run_length = f"{self.position.sweeps:,} sweeps of {len(self.chains)} chain(s)"
        count = len(convergence.unresolved_responses)
        unresolved = f" The chains disagree on {count:,} response(s)." if count else ""
        if convergence.converged:
            return (
                f"Converged after {run_length} (Monte Carlo error {convergence.error:.3f})."
                f"{unresolved}"
            )
        return (
            f"NOT CONVERGED after {run_length}: {convergence.reason}. "
            "Another seed may give other calls. "
            f"Continue with --resume --set sampler.sweeps={2 * self.position.sweeps}."
            f"{unresolved}"
        )


def _convert_trace_precision(value: FloatArray) -> FloatArray:
    """Vectors are traced in single precision, which halves the run file."""
    return np.asarray(value, np.float32 if np.ndim(value) else float)
