from collections.abc import Callable
from typing import Any

from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.priors import Priors
from hess.hotspot.sampler.precomputed import PrecomputedArrays
from hess.hotspot.sampler.tuning import Tuning

class Engine:
    log_temperature_ratio: float
    arrays: list[dict[str, Any]]
    def __init__(
        self,
        precomputed: PrecomputedArrays,
        priors: Priors,
        tuning: Tuning,
        seed: int,
        chain: int,
        threads: int,
        allreduce: Callable[[IntArray], None] | None = None,
    ) -> None: ...
    def run_sweeps(self, first_sweep: int, n_sweeps: int, adapting: bool) -> None: ...
    def drain_records(self) -> tuple[IntArray, FloatArray, FloatArray, IntArray]: ...
    def get_timings(self) -> tuple[list[float], float]: ...
    def get_pairs(self, index: int = 0) -> IntArray: ...
    def get_scalars(self, index: int = 0) -> dict[str, float]: ...
    def get_response_values(self, index: int = 0) -> tuple[FloatArray, FloatArray, FloatArray]: ...
    def compute_log_likelihoods(self) -> FloatArray: ...
    def measure_cache_errors(self, index: int = 0) -> dict[str, float]: ...
    def count_resizable_bytes(self) -> int: ...
    def load_replica(
        self,
        index: int,
        scalars: dict[str, float],
        pairs: IntArray,
        g: FloatArray,
        mean_model_size: FloatArray,
        imputed: FloatArray,
    ) -> None: ...
    def rebuild_factors(self) -> None: ...
