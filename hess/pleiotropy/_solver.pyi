from hess.core.arrays import FloatArray, IntArray
from hess.pleiotropy.design import Design
from hess.pleiotropy.priors import PenaltyWeights
from hess.pleiotropy.solver import SolverState

LANES: int

def pack_columns(X: FloatArray, packed: IntArray) -> FloatArray: ...
def follow_path(
    design: Design,
    counts: FloatArray,
    penalty: PenaltyWeights,
    lambdas: FloatArray,
    tolerances: FloatArray,
    start: SolverState,
    admm: bool,
    max_iterations: int,
) -> tuple[FloatArray, FloatArray, FloatArray]: ...
