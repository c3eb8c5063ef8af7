from collections.abc import Sequence

from hess.core.arrays import BoolArray, FloatArray, IntArray

class Partitioner:
    signals: list[tuple[int, float, float, float, Sequence[int]]]
    signal_of_pair: IntArray
    class_probabilities: FloatArray
    def __init__(
        self,
        response_offsets: IntArray,
        predictor: IntArray,
        chromosome: IntArray,
        mppi: FloatArray,
        is_cis: BoolArray,
        draw_offsets: IntArray,
        predictor_count: int,
        level: float,
        min_set_probability: float,
    ) -> None: ...
    def partition_responses(
        self, draws: IntArray, start: int, stop: int, X: FloatArray, rows: IntArray
    ) -> None: ...
