from hess.core.arrays import FloatArray, IntArray

def run_lander_green(
    genotypes: IntArray, parents: FloatArray, recombination: FloatArray, penetrance: FloatArray
) -> tuple[FloatArray, FloatArray]: ...
