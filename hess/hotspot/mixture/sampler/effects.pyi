from hess.core.arrays import FloatArray, IntArray
from hess.hotspot.mixture.sampler.regression import Regression

def update_effects(
    regression: Regression,
    responses: IntArray,
    weights: FloatArray,
    weight_rows: IntArray,
    sweep: int,
) -> None: ...
