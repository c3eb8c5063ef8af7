"""The compiled mixture sampler as a `hess.mcmc.chain.Chain`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.likelihood import Likelihood
from hess.hotspot.mixture.priors import MixturePriors
from hess.hotspot.mixture.proposals import Proposals
from hess.hotspot.mixture.sampler.arrays import LikelihoodArrays, ProposalArrays
from hess.hotspot.mixture.sampler.engine import Engine
from hess.mcmc.chain import Totals

# The order of `moves/statistics.pxd`.
MOVES = (
    "interval",
    "hotspot_link",
    "neighbor",
    "precision",
    "rates",
    "hotspot",
    "weights",
    "pair",
    "birth",
)
SIGNAL_MOVES = frozenset(MOVES[:4])  # the others change the hierarchy
TRANS_MOVES = frozenset({"hotspot_link", "hotspot", "pair", "birth"})
MAX_DENSE_RHO_PREDICTORS = 5000
TRACED_HOTSPOTS = 256  # above that size, a draw of rho holds only its largest values
START_DROP_PROBABILITY = 0.2  # chains start from different subsets of the search's signals
START_HIERARCHY_STEPS = 10


@dataclass(frozen=True)
class MixtureChainSetup:
    """All that a process needs to create chains for the responses in `rows`."""

    likelihood: Likelihood
    priors: MixturePriors
    proposals: Proposals
    rows: range
    seed: int
    moves: frozenset[str] = frozenset(MOVES)
    hierarchy: dict[str, Any] | None = None  # a starting state, as `Hierarchy.save` gives it

    def build_chain_factory(
        self, reduce: Callable[[IntArray], None] | None = None
    ) -> Callable[[int, int], "MixtureChain"]:
        arrays = LikelihoodArrays(self.likelihood)
        proposals = ProposalArrays(arrays, self.proposals)
        moves = self.moves if self.priors.has_trans_pairs else self.moves - TRANS_MOVES
        is_enabled = [move in moves for move in MOVES]

        def create_chain(number: int, threads: int) -> MixtureChain:
            engine = Engine(
                arrays,
                proposals,
                self.priors,
                is_enabled,
                self.rows,
                self.seed,
                number,
                threads,
                reduce,
            )
            engine.signals.restore(self._draw_starting_signals(number))
            engine.hierarchy.restore(self.hierarchy or self._build_starting_hierarchy())
            return MixtureChain(engine, self)

        return create_chain

    def _draw_starting_signals(self, chain_number: int) -> dict[str, Any]:
        reference = self.proposals.reference
        rng = np.random.default_rng([self.seed, chain_number])
        is_kept = rng.random(len(reference["response"])) >= START_DROP_PROBABILITY
        return {
            name: values if name == "precisions" else values[is_kept]
            for name, values in reference.items()
        }

    def _build_starting_hierarchy(self) -> dict[str, Any]:
        prior, weights = self.priors.hyperprior, self.priors.mean_weights
        response_count, bin_count = self.priors.cis_starts.shape
        return {
            "background": prior.background_shape / prior.background_rate,
            "hotspot_fraction": prior.hotspot_a / (prior.hotspot_a + prior.hotspot_b),
            "omega": np.ones(response_count),
            "kappa": np.ones(response_count),
            "cis_rates": np.full(bin_count, prior.cis_shape / prior.cis_rate),
            "class_weights": weights,
            "hotspot_predictors": np.empty(0, np.intc),
            "excess": np.empty(0),
            "hotspot_weights": weights[:0],
        }


class MixtureChain:
    """What it returns covers this process's responses; `restore_state` takes the state of all.

    Omega and rho are reported as the paper defines them: rho has a mean of 1 over the predictors.
    """

    def __init__(self, engine: Engine, setup: MixtureChainSetup) -> None:
        self.engine, self.rows = engine, slice(setup.rows.start, setup.rows.stop)
        self.study_indices, self.scales = setup.likelihood.study_indices, setup.likelihood.scales
        self.prior_scale = float(setup.priors.reference_weights[-len(self.scales) :] @ self.scales)
        widths = setup.priors.cis_stops - setup.priors.cis_starts
        self.mean_bin_widths = np.diff(widths.sum(axis=0), prepend=0) / max(
            widths.any(axis=1).sum(), 1
        )
        self.visits: list[IntArray] = []
        self.sums: dict[str, Any] = {}
        self.hotspot_draws: list[tuple[IntArray, FloatArray, float]] = []

    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool) -> None:
        if first_sweep == 0:
            self.engine.fit_hierarchy(START_HIERARCHY_STEPS)
        for sweep in range(first_sweep, first_sweep + n_sweeps):
            self.engine.run_sweep(sweep)
            if not adapting:
                self._record_sweep()

    def _read_parameters(self) -> tuple[dict[str, Any], tuple[IntArray, FloatArray, float]]:
        """Return the dense parameters, and rho as hotspots, their excesses and the background."""
        state, counts = self.engine.hierarchy.save(), self.engine.count_scales()
        mean_rho = state["background"] + state["excess"].sum() / len(self.study_indices)
        values = {
            "g": float((counts @ self.scales + self.prior_scale) / (counts.sum() + 1)),
            "omega": state["omega"][self.rows] * mean_rho,
            "trans_rate": float(mean_rho * len(self.study_indices)),
            "cis_rate": float(state["cis_rates"] @ self.mean_bin_widths),
            "cis_rates": state["cis_rates"],
            "mixture_weights": state["class_weights"],
        }
        divisor = mean_rho or 1.0
        hotspots = self.study_indices[state["hotspot_predictors"]]
        return values, (hotspots, state["excess"] / divisor, state["background"] / divisor)

    def _record_sweep(self) -> None:
        values, rho = self._read_parameters()
        self.visits.append(self.engine.get_pairs())
        self.hotspot_draws.append(rho)
        self.sums = {name: self.sums.get(name, 0) + value for name, value in values.items()}

    def get_draw(self) -> tuple[IntArray, dict[str, FloatArray]]:
        pairs = np.sort(self.engine.get_pairs())
        values, (hotspots, excess, background) = self._read_parameters()
        values |= {
            "n_pairs": len(pairs),
            "n_hotspots": len(hotspots),
            "log_likelihood": self.engine.sum_log_likelihoods(),
        }
        if len(self.study_indices) <= MAX_DENSE_RHO_PREDICTORS:
            values["rho"] = background + np.bincount(hotspots, excess, len(self.study_indices))
        else:
            largest = np.argsort(-excess, kind="stable")[:TRACED_HOTSPOTS]
            padding = 0, TRACED_HOTSPOTS - len(largest)
            values["rho_background"] = background
            values["hotspot_predictor"] = np.pad(hotspots[largest], padding, constant_values=-1)
            values["hotspot_rho"] = np.pad(background + excess[largest], padding)
        return pairs, values

    def take_totals(self) -> Totals:
        pairs, counts = np.unique(
            np.concatenate([np.empty(0, np.int64), *self.visits]), return_counts=True
        )
        sums = self.sums
        if self.hotspot_draws:
            sums["rho"] = np.full(
                len(self.study_indices), sum(draw[2] for draw in self.hotspot_draws)
            )
            sums["rho_above_one"] = np.zeros(len(self.study_indices))
            for hotspots, excess, background in self.hotspot_draws:
                sums["rho"][hotspots] += excess
                sums["rho_above_one"][hotspots] += background + excess > 1
        self.visits, self.sums, self.hotspot_draws = [], {}, []
        moves = dict(zip(MOVES, self.engine.take_move_counts(), strict=True))
        moves = {
            name: moves[name]
            for name in ("interval", "hotspot_link", "neighbor", "hotspot", "pair", "birth")
        }
        return Totals(pairs, counts.astype(np.float32), sums, moves)

    def set_efforts(self, efforts: FloatArray) -> None:
        self.engine.efforts[:] = efforts[self.rows]

    def save_state(self) -> dict[str, Any]:
        return {"signals": self.engine.signals.save(), "hierarchy": self.engine.hierarchy.save()}

    def restore_state(self, state: dict[str, Any]) -> None:
        self.engine.signals.restore(state["signals"])
        self.engine.hierarchy.restore(state["hierarchy"])
