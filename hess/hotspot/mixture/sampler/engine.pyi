from collections.abc import Callable

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.priors import MixturePriors
from hess.hotspot.mixture.sampler.arrays import LikelihoodArrays, ProposalArrays, SignalTable
from hess.hotspot.mixture.sampler.hierarchy import Hierarchy

class Engine:
    signals: SignalTable
    hierarchy: Hierarchy
    efforts: FloatArray
    def __init__(
        self,
        arrays: LikelihoodArrays,
        proposals: ProposalArrays,
        priors: MixturePriors,
        is_enabled: list[bool],
        rows: range,
        seed: int,
        chain: int,
        thread_count: int,
        reduce: Callable[[IntArray], None] | None = None,
    ) -> None: ...
    def run_sweep(self, sweep: int) -> None: ...
    def fit_hierarchy(self, step_count: int) -> None: ...
    def get_pairs(self) -> IntArray: ...
    def sum_log_likelihoods(self) -> float: ...
    def count_scales(self) -> IntArray: ...
    def take_move_counts(self) -> IntArray: ...
