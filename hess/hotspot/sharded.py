"""Chains whose responses are partitioned over MPI ranks, behind the `Chain` protocol."""

from collections.abc import Callable, Iterable
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from threadpoolctl import threadpool_limits

from hess.core.arrays import FloatArray, IntArray
from hess.core.errors import InputError
from hess.hotspot.backend import ShardSetup
from hess.mcmc.chain import AdjustableChain, Chain, Totals

if TYPE_CHECKING:  # importing it initialises MPI
    from hess.runtime.mpi import Communicator

# Scalars and the arrays and groups named here are replicated on all ranks; others are partitioned.
REPLICATED_NAMES = frozenset(
    {"rho", "rho_above_one", "hotspot_predictor", "hotspot_rho"}
    | {"cis_rates", "mixture_weights", "hierarchy"}
)


def split_responses(response_count: int, shard_count: int, block_size: int = 1) -> list[range]:
    """Return each rank's responses, as a contiguous range of whole blocks."""
    block_count = -(-response_count // block_size)
    boundaries = [
        min(block_size * -(-block_count * shard // shard_count), response_count)
        for shard in range(shard_count + 1)
    ]
    return [range(start, stop) for start, stop in pairwise(boundaries)]


class ChainShards:
    """One rank's shard of every chain."""

    def __init__(self, world: "Communicator", setup: ShardSetup) -> None:
        threadpool_limits(1, "blas")
        self.create_chain, self.threads = (
            setup.build_chain_factory(world.allreduce_sum),
            world.threads,
        )
        self.chains: dict[int, Chain] = {}

    def add_chain(self, chain_number: int) -> None:
        self.chains[chain_number] = self.create_chain(chain_number, self.threads)

    def call_chain(self, chain_number: int, method: str, *arguments: Any) -> Any:
        return getattr(self.chains[chain_number], method)(*arguments)


class ShardedChain:
    """Only one instance may run at a time, because the ranks share one communicator."""

    def __init__(self, world: "Communicator", chain_number: int) -> None:
        self.world, self.chain_number = world, chain_number
        world.call_workers(ChainShards.add_chain.__name__, chain_number)

    def _call_all_ranks(self, method: Callable[..., Any], *arguments: Any) -> list[Any]:
        return self.world.call_workers(
            ChainShards.call_chain.__name__, self.chain_number, method.__name__, *arguments
        )

    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool) -> None:
        self._call_all_ranks(Chain.run_sweeps, first_sweep, n_sweeps, adapting)

    def get_draw(self) -> tuple[IntArray, dict[str, FloatArray]]:
        pairs_by_rank, values = zip(*self._call_all_ranks(Chain.get_draw), strict=True)
        pairs = np.concatenate(pairs_by_rank)
        return pairs, _merge_shards(
            [rank_values | {"n_pairs": len(pairs)} for rank_values in values]
        )

    def take_totals(self) -> Totals:
        shards = [vars(totals) for totals in self._call_all_ranks(Chain.take_totals)]
        moves = [shard.pop("moves") for shard in shards]
        return Totals(
            **_merge_shards(shards),
            moves={
                name: np.sum([rank_moves[name] for rank_moves in moves], 0) for name in moves[0]
            },
        )

    def set_efforts(self, efforts: FloatArray) -> None:
        self._call_all_ranks(AdjustableChain.set_efforts, efforts)

    def save_state(self) -> dict[str, Any]:
        return _merge_shards(self._call_all_ranks(Chain.save_state))

    def restore_state(self, state: dict[str, Any]) -> None:
        self._call_all_ranks(Chain.restore_state, state)


def _merge_shards(shards: list[Any], name: str = "", is_replicated: bool = False) -> Any:
    first, is_replicated = shards[0], is_replicated or name in REPLICATED_NAMES
    if isinstance(first, dict):
        return {
            key: _merge_shards([shard[key] for shard in shards], key, is_replicated)
            for key in first
        }
    if np.ndim(first) and not is_replicated:
        return np.concatenate(shards)
    for rank, shard in enumerate(shards[1:], 1):
        if not np.array_equal(shard, first):
            raise InputError(
                f"MPI ranks 0 and {rank} disagree on {name}, a replicated parameter. Use the same "
                "build of hess and CPU model on every node, then continue with --resume."
            )
    return first


def create_sharded_chain_factory(
    world: "Communicator", setups: Iterable[ShardSetup]
) -> Callable[[int, int], Chain]:
    """Return a chain factory. It ignores `threads`: each rank uses its own core count."""
    world.create_workers(ChainShards, setups)
    return lambda chain_number, threads: ShardedChain(world, chain_number)
