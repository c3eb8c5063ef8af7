"""The compiled engine as a `hess.mcmc.chain.Chain`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.initialization import InitialValues
from hess.hotspot.priors import Priors
from hess.hotspot.sampler.engine import Engine
from hess.hotspot.sampler.precomputed import PrecomputedArrays, Shard
from hess.hotspot.sampler.tuning import MOVES, Tuning
from hess.mcmc.chain import Totals

INITIAL_LOG_TEMPERATURE_RATIO = 0.2


@dataclass(frozen=True)
class ChainSetup:
    """All that a process needs to create chains for its responses."""

    shard: Shard
    priors: Priors
    tuning: Tuning
    start: InitialValues
    seed: int

    def build_chain_factory(
        self, allreduce: Callable[[IntArray], None] | None = None
    ) -> Callable[[int, int], "HotspotChain"]:
        precomputed = PrecomputedArrays(self.shard)
        priors, tuning, start, seed = self.priors, self.tuning, self.start, self.seed

        def create_chain(chain_number: int, threads: int) -> HotspotChain:
            engine = Engine(precomputed, priors, tuning, seed, chain_number, threads, allreduce)
            chain = HotspotChain(engine, precomputed, priors.g_per_response)
            chain.initialize_state(start, priors, np.random.default_rng([seed, chain_number]))
            return chain

        return create_chain


class HotspotChain:
    """Returned values cover this process's responses; restoring takes the state of all."""

    def __init__(
        self, engine: Engine, precomputed: PrecomputedArrays, g_per_response: bool
    ) -> None:
        self.engine, self.g_per_response = engine, g_per_response
        self.n_predictors, self.n_responses = len(precomputed.X), precomputed.n_responses
        self.response_slice = slice(
            precomputed.first_response, precomputed.first_response + len(precomputed.nu)
        )
        self.cell_slice = slice(
            precomputed.first_missing_cell,
            precomputed.first_missing_cell + len(precomputed.missing),
        )

    def initialize_state(
        self, start: InitialValues, priors: Priors, rng: np.random.Generator
    ) -> None:
        self.engine.log_temperature_ratio = INITIAL_LOG_TEMPERATURE_RATIO
        for index, arrays in enumerate(self.engine.arrays):
            scalars, arrays["omega"][:], arrays["rho"][:] = start.draw_parameters(priors, rng)
            g = np.full(self.n_responses, scalars["g"])
            self._load_replica(
                index, scalars, start.pairs, g, 0 * g, np.zeros(self.cell_slice.stop)
            )

    def _load_replica(
        self,
        index: int,
        scalars: dict[str, float],
        pairs: IntArray,
        g: FloatArray,
        mean_model_size: FloatArray,
        imputed: FloatArray,
    ) -> None:
        response = pairs // self.n_predictors
        local_pairs = pairs[
            (self.response_slice.start <= response) & (response < self.response_slice.stop)
        ]
        self.engine.load_replica(
            index,
            scalars,
            local_pairs,
            g[self.response_slice],
            mean_model_size[self.response_slice],
            imputed[self.cell_slice],
        )

    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool) -> None:
        self.engine.run_sweeps(first_sweep, n_sweeps, adapting)

    def get_draw(self) -> tuple[IntArray, dict[str, FloatArray]]:
        pairs, arrays = self.engine.get_pairs(), self.engine.arrays[0]
        pairs.sort()
        values: dict[str, Any] = self.engine.get_scalars()
        del values["rho_rate"]
        values |= {"n_pairs": len(pairs), "omega": arrays["omega"][self.response_slice].copy()}
        values["rho"] = arrays["rho"].copy()
        if self.g_per_response:
            values["g"] = self.engine.get_response_values()[0]
        return pairs, values

    def take_totals(self) -> Totals:
        self.engine.rebuild_factors()
        sampled_pairs, (omega, g), (rho, rho_above_one), moves = self.engine.drain_records()
        pairs, counts = np.unique(sampled_pairs, return_counts=True)
        sums = {"g": g, "omega": omega, "rho": rho, "rho_above_one": rho_above_one}
        return Totals(pairs, counts.astype(np.float32), sums, dict(zip(MOVES, moves, strict=True)))

    def save_state(self) -> dict[str, Any]:
        replicas = {}
        for index, arrays in enumerate(self.engine.arrays):
            g, mean_model_size, imputed = self.engine.get_response_values(index)
            replicas[str(index)] = {
                "scalars": self.engine.get_scalars(index),
                "pairs": self.engine.get_pairs(index),
                "omega": arrays["omega"][self.response_slice].copy(),
                "rho": arrays["rho"].copy(),
                "shortlist": arrays["shortlist"].copy(),
                "merit": arrays["merit"].copy(),
                "g": g,
                "usual_size": mean_model_size,
                "imputed": imputed,
            }
        return {"spacing": self.engine.log_temperature_ratio, "rungs": replicas}

    def restore_state(self, state: dict[str, Any]) -> None:
        self.engine.log_temperature_ratio = state["spacing"]
        for index, arrays in enumerate(self.engine.arrays):
            replica = state["rungs"][str(index)]
            arrays["omega"][:], arrays["rho"][:] = replica["omega"], replica["rho"]
            for name in ("shortlist", "merit"):
                arrays[name][:] = replica[name][self.response_slice]
            parts = (replica[name] for name in ("scalars", "pairs", "g", "usual_size", "imputed"))
            self._load_replica(index, *parts)
