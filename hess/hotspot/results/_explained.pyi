from hess.core.arrays import FloatArray, IntArray

def compute_explained_scatter(
    X: FloatArray, Z: FloatArray, offsets: IntArray, members: IntArray
) -> FloatArray: ...
