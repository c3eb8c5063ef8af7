"""The interface of a likelihood. The driver, the checkpoints and MPI know only this."""

from collections.abc import Callable, Iterator
from typing import Protocol

from hess.core.arrays import IntArray
from hess.mcmc.chain import Chain
from hess.mcmc.fit import SamplingPlan


class ShardSetup(Protocol):
    """All that one process needs for its responses. It is pickled to the other MPI ranks."""

    def build_chain_factory(
        self, reduce: Callable[[IntArray], None] | None = None, /
    ) -> Callable[[int, int], Chain]:
        """`reduce` sums an array over the ranks. The factory takes a chain number and threads."""


class Backend(Protocol):
    def choose_plan(self) -> SamplingPlan: ...

    def estimate_memory(self, threads: int) -> int:
        """Return the peak bytes of a fit."""

    def iterate_setups(self, shard_count: int = 1) -> Iterator[ShardSetup]:
        """Yield one setup for each MPI rank, with a contiguous range of responses."""
