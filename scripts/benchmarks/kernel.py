"""Compare the scan kernel's throughput on one core with BLAS sgemm and with a memory copy."""

import ctypes as c
import timeit
from collections.abc import Callable

import click
import numpy as np
from threadpoolctl import threadpool_limits

from hess.hotspot.sampler import candidates
from scripts.validation.reporting import print_header, print_row

LANES = 32
FLOPS_BEYOND_SOLVE = 33  # the logarithm, the exponential and the prior odds


class ScanInput(c.Structure):  # as in csrc/hotspot/scan.h
    _fields_ = (
        *((name, c.c_int) for name in ("size", "n_conditions")),
        *((name, c.c_void_p) for name in ("triangle", "products", "rho")),
        *((name, c.c_float) for name in ("omega", "shrinkage", "half_nu")),
        ("scratch", c.c_void_p),
    )


def time_call(call: Callable[[], object]) -> float:
    return min(timeit.repeat(call, number=20, repeat=50)) / 20


def time_kernel(size: int, conditions: int, predictors: int) -> float:
    row_count = size + conditions
    products = np.random.default_rng(1).uniform(-0.1, 0.1, (row_count, predictors)).astype("f4")
    triangle = np.eye(row_count, dtype="f4")[np.tril_indices(row_count)]
    pointers = np.array([row.ctypes.data for row in products])
    rho, weights, sums = np.ones((3, predictors), "f4")
    scratch = np.empty((row_count, LANES), "f4")
    inputs = (array.ctypes.data for array in (triangle, pointers, rho))
    scan = ScanInput(size, conditions, *inputs, 1e-4, 0.95, 30, scratch.ctypes.data)
    outputs = (c.c_void_p(array.ctypes.data) for array in (weights, sums))
    arguments = (c.byref(scan), predictors, *outputs, c.byref(c.c_double()))
    kernel = c.CDLL(candidates.__file__).compute_scan_weights
    return time_call(lambda: kernel(*arguments))


@click.command(help=__doc__)
@click.option("--predictors", default=21_788, show_default=True)
@click.option("--conditions", default=3, show_default=True)
def main(predictors: int, conditions: int) -> None:
    predictors -= predictors % -LANES
    square = np.ones((500, 500), "f4")
    with threadpool_limits(1, "blas"):
        peak_flops = 2 * 500**3 / time_call(lambda: square @ square)
    print(f"Single-precision matrix product: {peak_flops / 1e9:.0f} GFLOP/s")
    print_header(
        "model size", "ns per predictor", "GFLOP/s", "fraction of sgemm", "fraction of copy speed"
    )
    for size in (0, 2, 6):
        row_count, seconds = size + conditions, time_kernel(size, conditions, predictors)
        flops = predictors * (row_count * (row_count + 2) + FLOPS_BEYOND_SOLVE) / seconds
        copy_seconds = time_call(np.ones((row_count + 1, predictors), "f4").copy)
        fractions = f"{flops / peak_flops:.0%}", f"{copy_seconds / seconds:.0%}"
        print_row(size, f"{1e9 * seconds / predictors:.2f}", flops / 1e9, *fractions)


if __name__ == "__main__":
    main()
