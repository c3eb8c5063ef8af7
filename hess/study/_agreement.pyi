from hess.core.arrays import BoolArray, FloatArray, IntArray

def find_first_matching_rows(X: FloatArray, flip_total: float) -> tuple[IntArray, BoolArray]:
    """For each row, the first distinct row that it agrees with (or itself), and whether it does so
    as `flip_total - row`, that is by counting the other allele."""
