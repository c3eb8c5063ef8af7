"""`footprint.py` restates the allocations of `PrecomputedArrays` and memory.pyx; compare them."""

import tracemalloc

import numpy as np
import pytest

from hess.hotspot.sampler import footprint, tuning
from hess.hotspot.sampler.engine import Engine
from hess.hotspot.sampler.precomputed import PrecomputedArrays
from tests.hotspot.sampler.problems import SmallProblem, build_priors, simulate_predictors

N, P, Q, R = 64, 800, 300, 3


def build_setup(n_incomplete=0, n_replicas=1):
    rng = np.random.default_rng(0)
    X, basis = simulate_predictors(rng, P, N)
    Y = rng.normal(size=(Q, R, N))
    Y[:n_incomplete, 0, :8] = np.nan
    problem = SmallProblem(X, basis, Y, build_priors([R] * Q, N, len(basis)))
    return problem.build_setup({"lone"}, n_replicas, singleton_shape_threshold=np.inf)


def trace_allocations(construct):
    """Return the new object, and the bytes that it retains in Python and NumPy."""
    tracemalloc.start()
    try:
        return construct(), tracemalloc.get_traced_memory()[0]
    finally:
        tracemalloc.stop()


def measure_engine_bytes(setup, threads=1):
    """Bytes after one sweep from models of the size that the estimate assumes."""
    precomputed = PrecomputedArrays(setup.shard)
    engine, n_bytes = trace_allocations(
        lambda: Engine(precomputed, setup.priors, setup.tuning, 1, 1, threads)
    )
    pairs = (P * np.arange(Q)[:, None] + np.arange(footprint.PREDICTORS_PER_RESPONSE)).ravel()
    scalars = {"g": 10.0, "omega_b": 4.0, "rho_shape": 1.0, "rho_rate": 1.0}
    imputed = np.zeros(len(precomputed.missing))
    for index, arrays in enumerate(engine.arrays):
        arrays["omega"][:], arrays["rho"][:] = 0.01, 1
        engine.load_replica(index, scalars, pairs, np.full(Q, 10.0), np.zeros(Q), imputed)
    engine.run_sweeps(1, 1, False)
    return n_bytes + engine.count_resizable_bytes()


@pytest.mark.parametrize(
    "disabled_cache",
    [None, "MAX_GRAM_PREDICTORS", "MAX_EXACT_GRAM_PREDICTORS", "MAX_CROSS_PRODUCTS"],
)
def test_precomputed_arrays(disabled_cache, monkeypatch):
    if disabled_cache:
        monkeypatch.setattr(tuning, disabled_cache, 0)
    shard = build_setup().shard
    _, n_bytes = trace_allocations(lambda: PrecomputedArrays(shard))
    assert footprint.estimate_precomputed_bytes(shard.shape, 1) == pytest.approx(n_bytes, rel=0.05)


# The estimates below omit the spare capacity of resizable buffers and terms that do not grow with
# p or q, hence the wider tolerance.


@pytest.mark.parametrize("n_incomplete", [0, Q])
def test_each_additional_replica(n_incomplete):
    one, two = build_setup(n_incomplete, 1), build_setup(n_incomplete, 2)
    n_bytes = measure_engine_bytes(two) - measure_engine_bytes(one)
    estimate = footprint.estimate_replica_bytes(one.shard.shape, one.tuning, 1)
    assert estimate == pytest.approx(n_bytes, rel=0.2)


def test_each_additional_thread():
    setup = build_setup()
    n_bytes = measure_engine_bytes(setup, threads=2) - measure_engine_bytes(setup)
    estimate = footprint.estimate_workspace_bytes(setup.shard.shape, setup.tuning)
    assert estimate == pytest.approx(n_bytes, rel=0.2)
