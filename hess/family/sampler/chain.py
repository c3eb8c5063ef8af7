"""One Markov chain of the family model, behind `hess.mcmc.chain.Chain`."""

from collections.abc import Collection
from typing import Any

import numpy as np

from hess.core.arrays import FloatArray, IntArray
from hess.core.records import encode_record
from hess.family.priors import RATE, SIZE, Priors
from hess.family.sampler import _columns, _hierarchy, _sweep, _traits
from hess.family.sampler.layout import SamplerLayout
from hess.family.sampler.state import UNLINKED, State
from hess.mcmc.chain import Totals

MOVES = (*_traits.MOVES, *_hierarchy.MOVES, "exchange")
ALWAYS_ACCEPTED = (
    "residual_variance",
    "coefficients",
    "linked_rate",
    "slab_variance",
    "gamma_size",
    "random_sizes",
    "recentre",
    "random_covariance",
)


class FamilyChain:
    """`moves` lists the enabled moves, so that a test can run one in isolation."""

    def __init__(
        self,
        layout: SamplerLayout,
        priors: Priors,
        seed: int,
        chain_index: int = 1,
        threads: int = 1,
        moves: Collection[str] = MOVES,
    ) -> None:
        self.seed, self.chain_index = seed, chain_index
        rng = np.random.default_rng([seed, chain_index])
        self.state = State.draw_dispersed(
            layout.n_traits, layout.n_snps, len(layout.covariates), priors, rng
        )
        self.traits = _traits.TraitMoves(layout, priors, self.state, threads)
        self.hierarchy = _hierarchy.HierarchyMoves(layout, priors, self.state, self.traits, threads)
        self.columns = _columns.ColumnMoves(self.traits)
        self.columns.enabled = "exchange" in moves
        self.traits.enabled = _build_move_mask(_traits.MOVES, moves)
        self.hierarchy.enabled = _build_move_mask(_hierarchy.MOVES, moves)

    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool = False) -> None:
        _sweep.run_sweeps(
            self.columns,
            self.traits,
            self.hierarchy,
            self.seed,
            self.chain_index,
            first_sweep,
            n_sweeps,
        )

    def get_draw(self) -> tuple[IntArray, dict[str, FloatArray]]:
        state = self.state
        pairs = np.flatnonzero(state.effect != 0)
        values = {
            "size_intercept": state.gamma[SIZE, 0],
            "size_cis": state.gamma[SIZE, 1],
            "rate_intercept": state.gamma[RATE, 0],
            "rate_cis": state.gamma[RATE, 1],
            "slab_sd": np.sqrt(state.slab_variance[0]),
            "linked_rate": state.linked_rate[0],
            **_decompose_covariance("predictor", state.snp_covariance),
            **_decompose_covariance("response", state.trait_covariance),
            "n_pairs": len(pairs),
            "n_linked": np.count_nonzero(state.locus != UNLINKED),
            "log_likelihood": np.sum(self.traits.log_likelihood),
            "predictor_size": state.snp_effects[SIZE],
            "predictor_rate": state.snp_effects[RATE],
            "response_size": state.trait_effects[SIZE],
            "response_rate": state.trait_effects[RATE],
            "residual_variance": state.variance,
            "sib_correlation": state.correlation,
            "locus": state.locus,
            "locus_slope": state.slope,
            "r2": self.traits.r2,
            "linkage_r2": self.traits.pair_r2,
        }
        return pairs, {name: np.array(value, float) for name, value in values.items()}

    def take_totals(self) -> Totals:
        inclusion = _copy_and_reset(self.traits.inclusion).ravel()
        pairs = np.flatnonzero(inclusion > 0)
        counts = np.vstack(
            [
                _copy_and_reset(self.traits.counts).sum(axis=0),
                _copy_and_reset(self.hierarchy.counts),
                _copy_and_reset(self.columns.counts),
            ]
        )
        moves = {name: counts[i] for i, name in enumerate(MOVES) if name not in ALWAYS_ACCEPTED}
        sums = {
            "effect": _copy_and_reset(self.traits.effect_sum),
            "locus": _copy_and_reset(self.traits.locus_sum),
        }
        return Totals(pairs, inclusion[pairs], sums, moves)

    def save_state(self) -> dict[str, Any]:
        pairs = np.flatnonzero(self.state.effect != 0)
        saved = {
            name: value.copy()
            for name, value in encode_record(self.state).items()
            if name != "effect"
        }
        return saved | {"pairs": pairs, "effect": self.state.effect.flat[pairs]}

    def restore_state(self, state: dict[str, Any]) -> None:
        for name, value in encode_record(self.state).items():
            value[...] = 0 if name == "effect" else state[name]
        self.state.effect.flat[state["pairs"]] = state["effect"]


def _build_move_mask(names: tuple[str, ...], requested: Collection[str]) -> int:
    return sum(1 << index for index, name in enumerate(names) if name in requested)


def _decompose_covariance(axis: str, covariance: FloatArray) -> dict[str, FloatArray]:
    size, rate = np.sqrt(covariance.diagonal())
    return {
        f"{axis}_size_sd": size,
        f"{axis}_rate_sd": rate,
        f"{axis}_correlation": covariance[0, 1] / (size * rate),
    }


def _copy_and_reset(accumulator: Any) -> Any:
    """Return a copy of a compiled accumulator array, and reset the array to zero."""
    view = np.asarray(accumulator)
    snapshot = view.copy()
    view[...] = 0
    return snapshot
